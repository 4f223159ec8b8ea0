/* Lists and tuples. */
#ifndef FARPICKLE_CPYTHON_SEQUENCES_H
#define FARPICKLE_CPYTHON_SEQUENCES_H

#include "cpython/threads.h"

/* The items of a list, in place. Valid until Python code runs. */
static ALWAYS_INLINE PyObject **list_items(PyObject *list) {
    assert(PyList_Check(list));
    return ((PyListObject *)list)->ob_item;
}

/* Whether a container that holds `obj` needs the collector. */
static ALWAYS_INLINE bool may_join_cycle(PyObject *obj) {
#if PRIVATE_LAYOUTS
    return PyType_IS_GC(Py_TYPE(obj)) && (!PyTuple_CheckExact(obj) || _PyObject_GC_IS_TRACKED(obj));
#else
    return PyType_IS_GC(Py_TYPE(obj)) && (!PyTuple_CheckExact(obj) || PyObject_GC_IsTracked(obj));
#endif
}

/* Steals the items, unless it fails. One that `stays` need not come from the free list. The result
 * is tracked only if an item needs that, as it would be after its first collection. */
static ALWAYS_INLINE PyObject *tuple_take_all(PyObject *const *items, Py_ssize_t size, bool stays) {
    bool is_bare = PRIVATE_LAYOUTS && !SINCE_3_14 && stays && size, needs_collector = false;
    PyObject *tuple = is_bare ? (PyObject *)PyObject_GC_NewVar(PyTupleObject, &PyTuple_Type, size)
                              : PyTuple_New(size);
    if (unlikely(!tuple)) {
        return NULL;
    }
    for (Py_ssize_t i = 0; i < size; i++) {
        needs_collector |= may_join_cycle(items[i]);
        PyTuple_SET_ITEM(tuple, i, items[i]);
    }
    if (is_bare && needs_collector) {
        PyObject_GC_Track(tuple);
    } else if (!is_bare && !needs_collector && size) {
        PyObject_GC_UnTrack(tuple);
    }
    return tuple;
}

/* Grows the list once, through a second list. */
static inline int list_append_many(PyObject *list, PyObject *const *items, Py_ssize_t count) {
    bool suspended = suspend_collections();
    PyObject *batch = PyList_New(count);
    allow_collections(suspended);
    if (!batch) {
        return -1;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        PyList_SET_ITEM(batch, i, items[i]);
    }
    int status = PyList_SetSlice(list, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX, batch);
    for (Py_ssize_t i = 0; status < 0 && i < count; i++) {
        Py_INCREF(items[i]);
    }
    Py_DECREF(batch);
    return status;
}

static inline int list_append_all(PyObject *list, PyObject *const *items, Py_ssize_t count) {
    enum { MANY = 8 };
    if (count > MANY) {
        return list_append_many(list, items, count);
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        if (PyList_Append(list, items[i]) < 0) {
            return -1;
        }
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_DECREF(items[i]);
    }
    return 0;
}

/* Puts `items` at the end of an exact list. Steals them unless it fails. Runs no Python code. */
static ALWAYS_INLINE int list_take_all(PyObject *obj, PyObject *const *items, Py_ssize_t count) {
#if PRIVATE_LAYOUTS
    PyListObject *list = (PyListObject *)obj;
    Py_ssize_t size = Py_SIZE(list);
    if (unlikely(list->allocated < 0)) { /* it is being sorted */
        return list_append_all(obj, items, count);
    }
    if (size + count > list->allocated) {
        Py_ssize_t room = size + count + size / 4;
        size_t bytes = (size_t)room * sizeof(PyObject *);
        void *grown =
            list->ob_item ? PyMem_Realloc((void *)list->ob_item, bytes) : PyMem_Malloc(bytes);
        if (unlikely(!grown)) {
            PyErr_NoMemory();
            return -1;
        }
        list->ob_item = (PyObject **)grown;
        list->allocated = room;
    }
    if (count) {
        copy_short((char *)(list->ob_item + size), (const char *)items,
                   (size_t)count * sizeof(PyObject *));
    }
    Py_SET_SIZE(list, size + count);
    return 0;
#else
    return list_append_all(obj, items, count);
#endif
}

/* An instance of a subclass of tuple, with the items of the tuple `items`. */
static inline PyObject *new_tuple_of_type(PyTypeObject *type, PyObject *items) {
#if PRIVATE_LAYOUTS && !SINCE_3_14
    PyObject *tuple = type->tp_alloc(type, PyTuple_GET_SIZE(items));
    for (Py_ssize_t i = 0; tuple && i < PyTuple_GET_SIZE(items); i++) {
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(PyTuple_GET_ITEM(items, i)));
    }
#else
    PyObject *arguments = PyTuple_Pack(1, items);
    PyObject *tuple = arguments ? PyTuple_Type.tp_new(type, arguments, NULL) : NULL;
    Py_XDECREF(arguments);
#endif
    return tuple;
}

#endif
