/* Names whose module the receiver may lack: farpickle's own in a standalone stream, and those of
 * local modules. The findings say what must come before such a name, or in its place. */
#include "code/description.h"
#include "write/globals.h"
#include "write/program.h"

static bool is_ours(const State *state, PyObject *module) {
    Py_ssize_t length = PyUnicode_GET_LENGTH(state->text.farpickle);
    return PyUnicode_Tailmatch(module, state->text.farpickle, 0, length, -1) == 1 &&
           (PyUnicode_GET_LENGTH(module) == length || PyUnicode_READ_CHAR(module, length) == '.');
}

static bool follows_imports(const Writer *w) {
    return w->options.local_modules || w->hooks.policy.follows_imports;
}

bool needs_introduction(const Writer *w, PyObject *module) {
    if (w->options.standalone && is_ours(w->state, module)) {
        return true;
    }
    return follows_imports(w) && PyUnicode_CheckExact(module) &&
           !PySet_Contains(w->state->installed_modules, module);
}

static PyObject *ask(Writer *w, PyObject *obj, PyObject *module, PyObject *name) {
    PyObject *question =
        enter_python(w) < 0
            ? NULL
            : Py_BuildValue("OOii", module, name, w->options.standalone, w->options.local_modules);
    PyObject *answer =
        question ? tell_findings(w, w->state->of_findings.introduce, obj, question) : NULL;
    Py_XDECREF(question);
    return answer;
}

/* Whether the answer is opcodes that leave the stack as it is, and the module to name after them.
 */
static bool is_prelude(PyObject *answer) {
    return PyTuple_CheckExact(answer) && PyTuple_GET_SIZE(answer) == 2 &&
           PyBytes_CheckExact(PyTuple_GET_ITEM(answer, 0)) &&
           PyUnicode_CheckExact(PyTuple_GET_ITEM(answer, 1));
}

static int put_prelude(Writer *w, PyObject *answer) {
    PyObject *opcodes = PyTuple_GET_ITEM(answer, 0);
    Py_ssize_t size = PyBytes_GET_SIZE(opcodes);
    if (output_reserve(&w->out, size) < 0) {
        return -1;
    }
    memcpy(w->out.cursor, PyBytes_AS_STRING(opcodes), (size_t)size);
    w->out.cursor += size;
    return 0;
}

int introduce(Writer *w, PyObject *obj, PyObject **module, PyObject *name) {
    PyObject *answer = ask(w, obj, *module, name);
    if (!answer || !is_prelude(answer)) {
        return write_answer(w, obj, answer);
    }
    int status = put_prelude(w, answer) < 0 ? -1 : DECLINED;
    Py_SETREF(*module, Py_NewRef(PyTuple_GET_ITEM(answer, 1)));
    Py_DECREF(answer);
    return status;
}

int put_own_global(Writer *w, PyObject *module, PyObject *name) {
    if (likely(!w->options.standalone) || !is_ours(w->state, module)) {
        return put_global(w, module, name);
    }
    PyObject *answer = ask(w, w->root, module, name);
    if (answer && !is_prelude(answer)) {
        PyErr_Format(w->state->PicklingError,
                     "a standalone stream needs the source files of farpickle, for %U", name);
        Py_CLEAR(answer);
    }
    int status = !answer || put_prelude(w, answer) < 0
                     ? -1
                     : put_global(w, PyTuple_GET_ITEM(answer, 1), name);
    Py_XDECREF(answer);
    return status;
}

void add_late_imports(Program *program, PyObject *function, PyObject *described) {
    Writer *w = program->w;
    if (!follows_imports(w) || PyTuple_GET_ITEM(described, SENT_IMPORTS) == Py_False) {
        return;
    }
    PyObject *answer = ask(w, function, Py_None, Py_None);
    if (!answer) {
        program->failed = true;
    } else if (is_prelude(answer)) {
        program->failed |= put_prelude(w, answer) < 0;
    } else if (answer != Py_None && answer != Py_NotImplemented) {
        add_value(program, answer);
        add_opcode(program, OP_POP);
    }
    Py_XDECREF(answer);
}
