#include "restore/script.h"

PyObject *script_globals(State *state) {
    PyObject *script = PyDict_GetItem(PyImport_GetModuleDict(), state->text.__main__);
    return script && PyModule_Check(script) ? PyModule_GetDict(script) : NULL;
}

/* A string, or None in a notebook or a shell. */
static PyObject *script_name(State *state) {
    PyObject *globals = script_globals(state);
    PyObject *file = globals ? PyDict_GetItem(globals, state->text.__file__) : NULL;
    if (!file) {
        Py_RETURN_NONE;
    }
    if (file != state->script_file) {
        Py_INCREF(file);
        PyObject *name = PyObject_CallOneArg(state->hook.script_origin, file);
        if (!name) {
            Py_DECREF(file);
            return NULL;
        }
        Py_XSETREF(state->script_origin, name);
        Py_XSETREF(state->script_file, file);
    }
    return Py_NewRef(state->script_origin);
}

/* Follows `qualname` through the script's classes without running any of them. None if missing. */
static PyObject *find_in_script(State *state, PyObject *qualname) {
    PyObject *scope = script_globals(state);
    Py_ssize_t length = PyUnicode_GET_LENGTH(qualname);
    for (Py_ssize_t start = 0; scope;) {
        Py_ssize_t dot = PyUnicode_FindChar(qualname, '.', start, length, 1);
        PyObject *name = PyUnicode_Substring(qualname, start, dot < 0 ? length : dot);
        if (!name) {
            return NULL;
        }
        PyObject *found = PyDict_GetItem(scope, name);
        Py_DECREF(name);
        if (found && dot < 0) {
            return Py_NewRef(found);
        }
        scope = found && PyType_Check(found) ? ((PyTypeObject *)found)->tp_dict : NULL;
        start = dot + 1;
    }
    Py_RETURN_NONE;
}

PyObject *script_that_defines(State *state, PyObject *obj, PyObject *module, PyObject *qualname) {
    if (!module || !PyUnicode_Check(module) || PyUnicode_Compare(module, state->text.__main__)) {
        Py_RETURN_NONE;
    }
    PyObject *found = find_in_script(state, qualname);
    if (!found) {
        return NULL;
    }
    bool defines = found == obj;
    Py_DECREF(found);
    return defines ? script_name(state) : Py_NewRef(Py_None);
}

PyObject *own_definition(State *state, PyObject *origin) {
    if (!PyTuple_CheckExact(origin) || PyTuple_GET_SIZE(origin) != 2) {
        Py_RETURN_NONE;
    }
    PyObject *script = PyTuple_GET_ITEM(origin, 0), *qualname = PyTuple_GET_ITEM(origin, 1);
    PyObject *running = script_name(state);
    if (!running) {
        return NULL;
    }
    bool same = PyUnicode_Check(running) && PyUnicode_Check(script) && PyUnicode_Check(qualname) &&
                PyUnicode_Compare(running, script) == 0;
    Py_DECREF(running);
    return same ? find_in_script(state, qualname) : Py_NewRef(Py_None);
}

int is_worker(State *state) {
    PyObject *answer = PyObject_CallNoArgs(state->hook.is_worker);
    int truth = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    return truth;
}
