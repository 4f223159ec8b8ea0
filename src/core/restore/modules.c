/* Finds or makes a module that came by value. */
#include "restore/api.h"
#include "restore/scope.h"

PyObject *restore_module(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    State *state = state_of_module(module);
    (void)take_load();
    if (count != 3 || !PyUnicode_Check(args[1]) || !PyDict_CheckExact(args[2])) {
        return refuse_arguments(state, "module");
    }
    const Scope *scope = as_scope(state, args[0]);
    PyObject *name = args[1], *namespace = args[2];
    if (scope && scope->relation == MAKER && scope->origin != Py_None) {
        return PyImport_Import(name);
    }
    PyObject *made = PyModule_NewObject(name);
    /* Its functions may have come first, so the module takes their dict. */
    if (made && (PyDict_Merge(namespace, PyModule_GetDict(made), 0) < 0 ||
                 PyObject_GenericSetDict(made, namespace, NULL) < 0)) {
        Py_CLEAR(made);
    }
    return made;
}
