/* What an instance needs before its time, where a cycle makes the receiver hash it early. */
#include "write/writer.h"

enum { MOST_PARTS = 64 };

typedef struct {
    PyObject *parts[MOST_PARTS];
    int count;
    PyObject *own_dict; /* of the part that is being visited, or NULL */
} Reach;

static int add_part(PyObject *part, void *argument) {
    Reach *reach = argument;
    if (part == reach->own_dict) { /* an instance may not have made it yet, so it does not count */
        reach->own_dict = NULL;
        return visit_referents(part, add_part, reach);
    }
    if (reach->count == MOST_PARTS) {
        return 1;
    }
    reach->parts[reach->count++] = part;
    return 0;
}

/* Whether `value` is small and cannot lead back to `owner`. Runs no Python code. */
static bool stands_alone(PyObject *value, PyObject *owner) {
    Reach reach = {{value}, 1, NULL};
    for (int i = 0; i < reach.count; i++) {
        PyObject *part = reach.parts[i];
        bool has_parts = PyObject_IS_GC(part) && !PyType_Check(part) && !PyModule_Check(part);
        DictView view = {0};
        if (has_parts && view_attributes(&view, part) < 0) {
            PyErr_Clear(); /* it still has its attributes without a dict, and those are visited */
        }
        reach.own_dict = view.dict;
        if (part == owner || (has_parts && visit_referents(part, add_part, &reach))) {
            return false;
        }
    }
    return true;
}

/* Past any __getattribute__ or __getattr__ of its class. NULL with or without an error. */
static PyObject *stored_attribute(PyObject *obj, PyObject *name) {
    PyObject *value = PyObject_GenericGetAttr(obj, name);
    if (!value && PyErr_ExceptionMatches(PyExc_AttributeError)) {
        PyErr_Clear();
    }
    return value;
}

/* A new dict of what it has in its dict and its slots. */
static PyObject *all_attributes(State *state, PyObject *obj) {
    PyObject *dict = stored_attribute(obj, state->text.__dict__), *names = NULL;
    PyObject *found = PyErr_Occurred() ? NULL : PyDict_New();
    if (found && (!dict || PyDict_Update(found, dict) == 0)) {
        names = PyObject_CallOneArg(state->slot_names, (PyObject *)Py_TYPE(obj));
    }
    if (names) {
        Py_SETREF(names, PySequence_Tuple(names));
    }
    for (Py_ssize_t i = 0; names && !PyErr_Occurred() && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *value = stored_attribute(obj, PyTuple_GET_ITEM(names, i));
        (void)(value && PyDict_SetItem(found, PyTuple_GET_ITEM(names, i), value));
        Py_XDECREF(value);
    }
    if (PyErr_Occurred()) {
        Py_CLEAR(found);
    }
    Py_XDECREF(names);
    Py_XDECREF(dict);
    return found;
}

static bool sends_attribute(PyObject *part, PyObject *name, PyObject *value) {
    return part == value || (PyDict_Check(part) && dict_item(part, name) == value);
}

/* Whether the reducer sends this attribute. It may have dropped one, such as a cached hash. */
static bool is_in_state(PyObject *name, PyObject *value, PyObject *reduced) {
    if (!PyTuple_Check(reduced) && !PyList_Check(reduced)) {
        return reduced == Py_None || sends_attribute(reduced, name, value);
    }
    for (Py_ssize_t i = 0; i < Py_SIZE(reduced); i++) {
        PyObject *part = PyList_Check(reduced) ? on_loan(list_item_ref(reduced, i))
                                               : PyTuple_GET_ITEM(reduced, i);
        if (part && sends_attribute(part, name, value)) {
            return true;
        }
    }
    return false;
}

/* Whether a property or the like would take the assignment. */
static bool has_setter(State *state, PyObject *obj, PyObject *name) {
    PyObject *descriptor = type_lookup(Py_TYPE(obj), name);
    return descriptor && type_lookup(Py_TYPE(descriptor), state->text.setter);
}

/* Whether its __hash__ is Python code that does not go by id(): 1, 0 or -1. */
static int hash_reads_attributes(State *state, PyObject *obj, PyObject *attributes) {
    PyObject *method = PyObject_GetAttr((PyObject *)Py_TYPE(obj), state->text.__hash__), *code;
    int reads = method ? optional_attribute(method, state->text.__code__, &code) : -1;
    if (reads > 0) {
        int by_id = PyCode_Check(code) ? PySequence_Contains(code_names(code), state->text.id) : 0;
        reads = by_id < 0 ? -1 : !by_id || dict_item(attributes, state->text.id);
        Py_DECREF(code);
    }
    Py_XDECREF(method);
    return reads;
}

PyObject *early_attributes(State *state, PyObject *obj, PyObject *reduced) {
    PyObject *all = all_attributes(state, obj), *name, *value;
    int is_needed = all ? hash_reads_attributes(state, obj, all) : -1;
    PyObject *early = is_needed < 0 ? NULL : PyDict_New();
    for (Py_ssize_t at = 0; early && is_needed && dict_next(all, &at, &name, &value);) {
        if (PyUnicode_CheckExact(name) && !has_setter(state, obj, name) &&
            is_in_state(name, value, reduced) && stands_alone(value, obj) &&
            PyDict_SetItem(early, name, value) < 0) {
            Py_CLEAR(early);
        }
    }
    Py_XDECREF(all);
    return early;
}
