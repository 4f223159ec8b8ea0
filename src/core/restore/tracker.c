#include "restore/tracker.h"

/* Both tables hold the same entries: lists with these items, and the TrackedFields. */
enum { ENTRY_CLASS, ENTRY_ID, ENTRY_HOME };
enum { NO_HOME = -1, FIRST_SWEEP = 64, ID_BYTES = 12 };

/* A forked worker inherits the tables, but its classes are copies that a send updates. */
static long this_process(void) {
#ifdef HAVE_FORK
    return (long)getpid();
#else
    return 0;
#endif
}

static PyObject *class_of_entry(PyObject *entry) {
    return entry ? weak_target(PyList_GET_ITEM(entry, ENTRY_CLASS)) : NULL;
}

static bool entry_is_for(PyObject *entry, PyObject *cls) {
    PyObject *target = class_of_entry(entry);
    bool same = target == cls;
    Py_XDECREF(target);
    return same;
}

static int drop_dead_entries(PyObject *table) {
    PyObject *keys = PyDict_Keys(table);
    int status = keys ? 0 : -1;
    for (Py_ssize_t i = 0; status == 0 && i < PyList_GET_SIZE(keys); i++) {
        PyObject *key = PyList_GET_ITEM(keys, i), *entry = dict_item(table, key);
        if (entry && entry_is_for(entry, NULL)) {
            status = PyDict_DelItem(table, key);
        }
    }
    Py_XDECREF(keys);
    return status;
}

static int sweep_if_doubled(State *state) {
    Py_ssize_t size =
        Py_MAX(PyDict_GET_SIZE(state->classes_by_id), PyDict_GET_SIZE(state->classes_by_address));
    if (size < 2 * state->classes_at_last_sweep + FIRST_SWEEP) {
        return 0;
    }
    if (drop_dead_entries(state->classes_by_id) < 0 ||
        drop_dead_entries(state->classes_by_address) < 0) {
        return -1;
    }
    state->classes_at_last_sweep = PyDict_GET_SIZE(state->classes_by_id);
    return 0;
}

/* The entry of `cls`, borrowed, or NULL with or without an error. */
static PyObject *entry_of_class(State *state, PyObject *cls) {
    PyObject *address = PyLong_FromVoidPtr(cls);
    PyObject *entry = address ? dict_item(state->classes_by_address, address) : NULL;
    Py_XDECREF(address);
    return entry_is_for(entry, cls) ? entry : NULL;
}

/* Leaves a class or an id alone that another thread has entered meanwhile. */
static int track(State *state, PyObject *cls, PyObject *id, long home) {
    PyObject *entry =
        Py_BuildValue("[NOlOO]", PyWeakref_NewRef(cls, NULL), id, home, Py_None, Py_None);
    PyObject *address = entry ? PyLong_FromVoidPtr(cls) : NULL;
    int status;
    BEGIN_LOCKED(state->lock);
    status = address ? sweep_if_doubled(state) : -1;
    if (status == 0 && entry_is_for(dict_item(state->classes_by_id, id), NULL) &&
        !entry_is_for(dict_item(state->classes_by_address, address), cls)) {
        status = PyDict_SetItem(state->classes_by_id, id, entry) < 0
                     ? -1
                     : PyDict_SetItem(state->classes_by_address, address, entry);
    }
    END_LOCKED();
    Py_XDECREF(address);
    Py_XDECREF(entry);
    return status;
}

PyObject *new_class_id(State *state) {
    PyObject *bytes = PyObject_CallFunction(state->random_bytes, "i", ID_BYTES);
    PyObject *id = bytes ? PyObject_CallMethodNoArgs(bytes, state->text.hex) : NULL;
    Py_XDECREF(bytes);
    return id;
}

PyObject *id_of_class(State *state, PyObject *cls) {
    PyObject *entry;
    while (!(entry = entry_of_class(state, cls))) {
        PyObject *id = PyErr_Occurred() ? NULL : new_class_id(state);
        int status = id ? track(state, cls, id, this_process()) : -1;
        Py_XDECREF(id);
        if (status < 0) {
            return NULL;
        }
    }
    return Py_NewRef(PyList_GET_ITEM(entry, ENTRY_ID));
}

PyObject *class_with_id(State *state, PyObject *id) {
    return class_of_entry(dict_item(state->classes_by_id, id));
}

int track_arrival(State *state, PyObject *cls, PyObject *id, bool at_home) {
    return track(state, cls, id, at_home ? this_process() : NO_HOME);
}

int track_alias(State *state, PyObject *cls, PyObject *alias) {
    PyObject *entry = entry_of_class(state, cls);
    return entry ? PyDict_SetItem(state->classes_by_id, alias, entry) : PyErr_Occurred() ? -1 : 0;
}

PyObject *tracked_field(State *state, PyObject *cls, TrackedField field) {
    PyObject *entry = entry_of_class(state, cls);
    return entry ? on_loan(list_item_ref(entry, field)) : NULL;
}

int set_tracked_field(State *state, PyObject *cls, TrackedField field, PyObject *value) {
    PyObject *entry = value ? entry_of_class(state, cls) : NULL;
    if (entry) {
        return PyList_SetItem(entry, field, value);
    }
    Py_XDECREF(value);
    return PyErr_Occurred() ? -1 : 0;
}

bool is_copy_of(State *state, PyObject *cls, PyObject *id) {
    PyObject *entry = dict_item(state->classes_by_id, id);
    if (!entry_is_for(entry, cls)) {
        return false;
    }
    long home = PyLong_AsLong(PyList_GET_ITEM(entry, ENTRY_HOME));
    return home == NO_HOME || home != this_process();
}
