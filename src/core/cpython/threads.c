#include "cpython/threads.h"

#if FREE_THREADED

enum { FIRST_ROOM = 64, MANY = 256 };

typedef struct {
    PyObject **items;
    size_t count, capacity;
} Loans;

static THREAD_LOCAL Loans loans;

PyObject *on_loan(PyObject *obj) {
    Loans *own = &loans;
    if (obj && own->count == own->capacity) {
        size_t capacity = Py_MAX(2 * own->capacity, FIRST_ROOM);
        void *grown = PyMem_Realloc((void *)own->items, capacity * sizeof obj);
        if (!grown) {
            return obj; /* a leak is the lesser harm */
        }
        *own = (Loans){grown, own->count, capacity};
    }
    if (obj) {
        own->items[own->count++] = obj;
    }
    return obj;
}

void return_loans(void) {
    Loans old = loans;
    loans = (Loans){0}; /* a finalizer may take loans of its own */
    while (old.count) {
        Py_DECREF(old.items[--old.count]);
    }
    PyMem_Free((void *)old.items);
}

bool loans_are_many(void) { return loans.count >= MANY; }

PyObject *dict_item_or_error(PyObject *dict, PyObject *key) {
    PyObject *value;
    (void)PyDict_GetItemRef(dict, key, &value);
    return on_loan(value);
}

PyObject *dict_item(PyObject *dict, PyObject *key) {
    PyObject *pending = PyErr_GetRaisedException(), *value = dict_item_or_error(dict, key);
    PyErr_SetRaisedException(pending);
    return value;
}

int dict_next(PyObject *dict, Py_ssize_t *position, PyObject **key, PyObject **value) {
    PyObject *unused;
    PyObject *found_key, *found_value;
    if (!dict_next_ref(dict, position, &found_key, &found_value)) {
        return 0;
    }
    *(key ? key : &unused) = on_loan(found_key);
    *(value ? value : &unused) = on_loan(found_value);
    return 1;
}

PyObject *dict_snapshot(PyObject *dict) {
    PyObject *pairs, *key, *value;
    BEGIN_LOCKED(dict);
    Py_ssize_t size = PyDict_GET_SIZE(dict);
    /* An allocation may wait, and the lock is given up meanwhile. */
    while ((pairs = PyTuple_New(2 * size)) && PyDict_GET_SIZE(dict) != size) {
        size = PyDict_GET_SIZE(dict);
        Py_DECREF(pairs);
    }
    for (Py_ssize_t position = 0, at = 0; pairs && PyDict_Next(dict, &position, &key, &value);) {
        PyTuple_SET_ITEM(pairs, at++, Py_NewRef(key));
        PyTuple_SET_ITEM(pairs, at++, Py_NewRef(value));
    }
    END_LOCKED();
    return pairs;
}

int visit_referents(PyObject *obj, visitproc visit, void *argument) {
    if (PyTuple_CheckExact(obj) || PyFrozenSet_CheckExact(obj)) {
        return Py_TYPE(obj)->tp_traverse(obj, visit, argument);
    }
    PyObject *collector = PyImport_ImportModule("gc");
    PyObject *parts =
        on_loan(collector ? PyObject_CallMethod(collector, "get_referents", "(O)", obj) : NULL);
    Py_XDECREF(collector);
    PyErr_Clear();
    int status = 0;
    for (Py_ssize_t i = 0; parts && !status && i < PyList_Size(parts); i++) {
        status = visit(PyList_GET_ITEM(parts, i), argument);
    }
    return status;
}

#endif
