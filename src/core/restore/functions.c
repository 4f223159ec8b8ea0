/* Makes and fills functions that came by value. */
#include "restore/api.h"
#include "restore/script.h"

/* A process that loads what it wrote itself is no later run: it gets a copy. */
static bool was_sent_as(State *state, PyObject *function, PyObject *blob) {
    PyObject *sent = sent_code(state, PyFunction_GET_CODE(function));
    PyObject *own = sent ? blob_of_parts(PyTuple_GET_ITEM(sent, SENT_PARTS)) : NULL;
    return own && PyObject_RichCompareBool(own, blob, Py_EQ) == 1;
}

/* The script's own function, or None. */
static PyObject *adopt_function(State *state, PyObject *origin, PyObject *blob) {
    PyObject *own = own_definition(state, origin);
    if (!own) {
        return NULL;
    }
    int declined = !PyFunction_Check(own) || was_sent_as(state, own, blob) ? 1 : is_worker(state);
    if (declined) {
        Py_SETREF(own, declined < 0 ? NULL : Py_NewRef(Py_None));
    }
    return own;
}

static bool cells_fit(PyObject *cells, PyObject *code) {
    Py_ssize_t needed = code_free_count(code);
    if (cells == Py_None) {
        return needed == 0;
    }
    bool fit = PyTuple_CheckExact(cells) && PyTuple_GET_SIZE(cells) == needed;
    for (Py_ssize_t i = 0; fit && i < needed; i++) {
        fit = PyCell_Check(PyTuple_GET_ITEM(cells, i));
    }
    return fit;
}

static PyObject *new_function(State *state, PyObject *globals, PyObject *cells, PyObject *code) {
    if (!PyCode_Check(code) || !cells_fit(cells, code)) {
        return refuse_arguments(state, "function");
    }
    if (!PyDict_GetItem(globals, state->text.__builtins__)) {
        /* The real builtins, whatever the calling frame uses. */
        PyObject *builtins = PyImport_AddModule("builtins");
        if (!builtins ||
            PyDict_SetItem(globals, state->text.__builtins__, PyModule_GetDict(builtins)) < 0) {
            return NULL;
        }
    }
    PyObject *function = PyFunction_New(code, globals);
    if (function && cells != Py_None && PyFunction_SetClosure(function, cells) < 0) {
        Py_CLEAR(function);
    }
    return function;
}

PyObject *restore_function(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    State *state = state_of_module(module);
    if (count != 4 || !PyDict_CheckExact(args[0]) || !blob_of_parts(args[3])) {
        return refuse_arguments(state, "function");
    }
    PyObject *globals = args[0], *cells = args[1], *origin = args[2], *parts = args[3];
    PyObject *own = adopt_function(state, origin, blob_of_parts(parts));
    if (own != Py_None) {
        return own;
    }
    Py_DECREF(own);
    PyObject *code = restore_code(module, parts);
    PyObject *function = code ? new_function(state, globals, cells, code) : NULL;
    Py_XDECREF(code);
    return function;
}

static int refuse_label(State *state) {
    refuse_arguments(state, "fill_function");
    return -1;
}

static int set_cell(State *state, PyObject *function, PyObject *label, PyObject *value) {
    PyObject *cells = PyFunction_GET_CLOSURE(function);
    int32_t index;
    if (!cells || !small_int_value(label, &index) || index < 0 ||
        index >= PyTuple_GET_SIZE(cells)) {
        return refuse_label(state);
    }
    return PyCell_Set(PyTuple_GET_ITEM(cells, index), value);
}

static int set_attribute(PyObject *function, PyObject *label, PyObject *value) {
    PyObject *name = PyUnicode_Substring(label, 1, PyUnicode_GET_LENGTH(label));
    int status = name ? PyObject_SetAttr(function, name, value) : -1;
    Py_XDECREF(name);
    return status;
}

static int set_global(PyObject *function, PyObject *name, PyObject *value) {
    /* The interpreter finds an interned name by its address. */
    Py_INCREF(name);
    PyUnicode_InternInPlace(&name);
    int status = PyDict_SetItem(PyFunction_GET_GLOBALS(function), name, value);
    Py_DECREF(name);
    return status;
}

static int import_guess(PyObject *name) {
    PyObject *submodule = PyImport_Import(name);
    if (!submodule && !PyErr_ExceptionMatches(PyExc_ImportError)) {
        return -1;
    }
    PyErr_Clear();
    Py_XDECREF(submodule);
    return 0;
}

static int take_from_script(State *state, PyObject *function, PyObject *name) {
    PyObject *globals = script_globals(state);
    /* A spawned child's __main__ is only a copy of the globals that its functions use. */
    PyObject *live = globals ? PyDict_GetItemString(globals, "__farpickle_globals__") : NULL;
    PyObject *value = live && PyDict_Check(live) ? Py_XNewRef(PyDict_GetItem(live, name)) : NULL;
    if (!value && globals) {
        value = Py_XNewRef(PyDict_GetItem(globals, name));
    }
    int status = value ? set_global(function, name, value) : 0;
    Py_XDECREF(value);
    return status;
}

static int fill_one(State *state, PyObject *function, PyObject *label, PyObject *value) {
    if (PyLong_CheckExact(label)) {
        return set_cell(state, function, label, value);
    }
    if (!PyUnicode_CheckExact(label)) {
        return refuse_label(state);
    }
    if (PyUnicode_GET_LENGTH(label) == 0) {
        return 0;
    }
    switch (PyUnicode_READ_CHAR(label, 0)) {
    case '.':
        return set_attribute(function, label, value);
    case '?':
        return PyUnicode_CheckExact(value) ? import_guess(value) : refuse_label(state);
    case '=':
        return PyUnicode_CheckExact(value) ? take_from_script(state, function, value)
                                           : refuse_label(state);
    default:
        return set_global(function, label, value);
    }
}

PyObject *fill_function(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    State *state = state_of_module(module);
    if (count < 2 || count % 2 || !PyFunction_Check(args[0])) {
        return refuse_arguments(state, "fill_function");
    }
    bool adopted = PyFunction_GET_GLOBALS(args[0]) != args[1];
    for (Py_ssize_t i = 2; !adopted && i < count; i += 2) {
        if (fill_one(state, args[0], args[i], args[i + 1]) < 0) {
            return NULL;
        }
    }
    Py_RETURN_NONE;
}
