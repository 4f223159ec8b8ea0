/* A lost background save must not end in status 0. Python's own exit handlers cannot set the
 * status, and os._exit() in one of them would cost the program the others and its open files. */
#include "chunks/api.h"

/* The process has one status, so these do not belong to a module. */
static bool is_registered, must_fail;

static void end_process(void) {
    if (must_fail) {
        (void)fputs("farpickle: a background save was lost, so the exit status is 1.\n", stderr);
        exit(EXIT_FAILURE);
    }
}

PyObject *fail_at_exit(PyObject *module, PyObject *fails) {
    if (!is_registered && fails == Py_True) {
        if (Py_AtExit(end_process) < 0) {
            return PyErr_Format(PyExc_RuntimeError, "Python has no room for another exit function");
        }
        is_registered = true;
    }
    must_fail = fails == Py_True;
    Py_RETURN_NONE;
}
