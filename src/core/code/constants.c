#include "code/constants.h"

enum { DEEPEST_CONSTANT = 100 };

/* Whether marshal gives back an equal object of the same type: 1, 0 or -1. */
static int is_plain(PyObject *value, int depth_left) {
    if (!PyTuple_CheckExact(value) && !PyFrozenSet_CheckExact(value)) {
        return is_atom(value) || value == Py_Ellipsis || PyComplex_CheckExact(value);
    }
    PyObject *items = PySequence_Tuple(value);
    int plain = items ? depth_left > 0 : -1;
    for (Py_ssize_t i = 0; plain > 0 && i < PyTuple_GET_SIZE(items); i++) {
        plain = is_plain(PyTuple_GET_ITEM(items, i), depth_left - 1);
    }
    Py_XDECREF(items);
    return plain;
}

/* `constants` is a list. */
static PyObject *with_constants(State *state, PyObject *code, PyObject *constants) {
    PyObject *replace = PyObject_GetAttr(code, state->text.replace);
    PyObject *keywords =
        replace ? Py_BuildValue("{sN}", "co_consts", PyList_AsTuple(constants)) : NULL;
    PyObject *copy = keywords ? PyObject_Call(replace, state->empty_tuple, keywords) : NULL;
    Py_XDECREF(keywords);
    Py_XDECREF(replace);
    return copy;
}

static PyObject *split_below(State *state, PyObject *code, PyObject *path, PyObject *patches);

/* What stands for the constant that `path` and then `index` lead to. */
static PyObject *split_one(State *state, PyObject *constant, PyObject *path, Py_ssize_t index,
                           PyObject *patches) {
    int plain = PyCode_Check(constant) ? 0 : is_plain(constant, DEEPEST_CONSTANT);
    if (plain) {
        return plain < 0 ? NULL : Py_NewRef(constant);
    }
    PyObject *step = Py_BuildValue("(n)", index), *patch = NULL, *kept = NULL;
    PyObject *longer = step ? PySequence_Concat(path, step) : NULL;
    if (longer && PyCode_Check(constant)) {
        kept = split_below(state, constant, longer, patches);
    } else if (longer) {
        patch = PyTuple_Pack(2, longer, constant);
        kept = !patch || PyList_Append(patches, patch) < 0 ? NULL : Py_NewRef(Py_None);
    }
    Py_XDECREF(patch);
    Py_XDECREF(longer);
    Py_XDECREF(step);
    return kept;
}

static PyObject *split_below(State *state, PyObject *code, PyObject *path, PyObject *patches) {
    if (Py_EnterRecursiveCall(" while reading nested code")) {
        return NULL;
    }
    Py_ssize_t known = PyList_GET_SIZE(patches);
    PyObject *constants = PySequence_List(code_consts(code));
    for (Py_ssize_t i = 0; constants && i < PyList_GET_SIZE(constants); i++) {
        PyObject *kept = split_one(state, PyList_GET_ITEM(constants, i), path, i, patches);
        if (!kept || PyList_SetItem(constants, i, kept) < 0) {
            Py_CLEAR(constants);
        }
    }
    PyObject *plain = !constants                          ? NULL
                      : PyList_GET_SIZE(patches) == known ? Py_NewRef(code)
                                                          : with_constants(state, code, constants);
    Py_XDECREF(constants);
    Py_LeaveRecursiveCall();
    return plain;
}

PyObject *split_constants(State *state, PyObject *code, PyObject *patches) {
    return split_below(state, code, state->empty_tuple, patches);
}

static PyObject *refuse_patch(State *state) {
    PyErr_SetString(state->UnpicklingError,
                    "the stream is damaged: a constant of a function has no place in its code");
    return NULL;
}

/* The recursion is no deeper than the code, which marshal has read. */
static PyObject *patch_one(State *state, PyObject *code, PyObject *path, Py_ssize_t depth,
                           PyObject *value) {
    if (depth == PyTuple_GET_SIZE(path)) {
        return Py_NewRef(value);
    }
    int32_t index;
    PyObject *step = PyTuple_GET_ITEM(path, depth);
    if (!PyCode_Check(code) || !PyLong_CheckExact(step) || !small_int_value(step, &index) ||
        index < 0 || index >= PyTuple_GET_SIZE(code_consts(code))) {
        return refuse_patch(state);
    }
    PyObject *inner =
        patch_one(state, PyTuple_GET_ITEM(code_consts(code), index), path, depth + 1, value);
    PyObject *constants = inner ? PySequence_List(code_consts(code)) : NULL, *patched = NULL;
    if (constants && PyList_SetItem(constants, index, Py_NewRef(inner)) == 0) {
        patched = with_constants(state, code, constants);
    }
    Py_XDECREF(constants);
    Py_XDECREF(inner);
    return patched;
}

PyObject *patch_constants(State *state, PyObject *code, PyObject *patches) {
    if (!PyTuple_Check(patches)) {
        return refuse_patch(state);
    }
    Py_INCREF(code);
    for (Py_ssize_t i = 0; code && i < PyTuple_GET_SIZE(patches); i++) {
        PyObject *patch = PyTuple_GET_ITEM(patches, i);
        bool is_pair = PyTuple_Check(patch) && PyTuple_GET_SIZE(patch) == 2;
        PyObject *path = is_pair ? PyTuple_GET_ITEM(patch, 0) : Py_None;
        Py_SETREF(code, PyTuple_Check(path) && PyTuple_GET_SIZE(path)
                            ? patch_one(state, code, path, 0, PyTuple_GET_ITEM(patch, 1))
                            : refuse_patch(state));
    }
    return code;
}
