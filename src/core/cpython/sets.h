/* The members of sets and frozensets. Nothing here runs Python code. */
#ifndef FARPICKLE_CPYTHON_SETS_H
#define FARPICKLE_CPYTHON_SETS_H

#include "cpython/threads.h"

/* A tuple of them, whatever __iter__ a subclass has. */
static inline PyObject *set_members(PyObject *set) {
    if (FREE_THREADED) { /* only a copy is made in one step, and that of a subclass has no __iter__
                          */
        PyObject *exact = PyAnySet_CheckExact(set) ? Py_NewRef(set) : PySet_New(set);
        PyObject *list = exact ? PySequence_List(exact) : NULL;
        PyObject *tuple = list ? PyList_AsTuple(list) : NULL;
        Py_XDECREF(list);
        Py_XDECREF(exact);
        return tuple;
    }
    bool suspended = suspend_collections();
    PyObject *iterator = PySet_Type.tp_iter(set);
    PyObject *members = iterator ? PyTuple_New(PySet_GET_SIZE(set)) : NULL;
    for (Py_ssize_t i = 0; members && i < PyTuple_GET_SIZE(members); i++) {
        PyTuple_SET_ITEM(members, i, PyIter_Next(iterator));
    }
    Py_XDECREF(iterator);
    allow_collections(suspended);
    return members;
}

/* Gives a new set the table that adding `count` members would end with. It is only a short cut. */
static inline void set_reserve(PyObject *obj, Py_ssize_t count) {
#if PRIVATE_LAYOUTS
    enum { MOST_RESERVED = 50 * 1000 };
    PySetObject *set = (PySetObject *)obj;
    Py_ssize_t size = PySet_MINSIZE;
    while (count <= MOST_RESERVED && count * 5 >= (size - 1) * 3) {
        size *= 4;
    }
    setentry *table = size > PySet_MINSIZE && !set->fill && set->table == set->smalltable
                          ? PyMem_Calloc((size_t)size, sizeof(setentry))
                          : NULL;
    if (table) {
        set->table = table;
        set->mask = size - 1;
    }
#endif
}

/* Gets ready for set_next(). `*snapshot` is a new reference, or NULL if none is needed. */
static ALWAYS_INLINE int set_begin(PyObject *set, PyObject **snapshot) {
    *snapshot = PRIVATE_LAYOUTS ? NULL : set_members(set);
    return PRIVATE_LAYOUTS || *snapshot ? 0 : -1;
}

/* Yields borrowed members. `*position` starts at 0. */
static inline bool set_next(PyObject *set, PyObject *snapshot, Py_ssize_t *position,
                            PyObject **member) {
#if PRIVATE_LAYOUTS
    const PySetObject *table = (PySetObject *)set;
    while (*position <= table->mask) {
        const setentry *entry = &table->table[(*position)++];
        if (entry->key && entry->hash != -1) { /* that is the hash of a deleted one */
            *member = entry->key;
            return true;
        }
    }
    return false;
#else
    bool has_more = *position < PyTuple_GET_SIZE(snapshot);
    *member = has_more ? PyTuple_GET_ITEM(snapshot, (*position)++) : NULL;
    return has_more;
#endif
}

enum { SMALL_SET_TABLE = 128 };

/* Whether set_positions() can read it. The public twin cannot read any. */
static ALWAYS_INLINE bool set_is_small(PyObject *set) {
#if PRIVATE_LAYOUTS
    return ((PySetObject *)set)->mask < SMALL_SET_TABLE;
#else
    return false;
#endif
}

/* Where set_next() would find the members, and how many there are. No branch depends on the gaps.
 */
static ALWAYS_INLINE Py_ssize_t set_positions(PyObject *set, uint8_t positions[SMALL_SET_TABLE]) {
    Py_ssize_t count = 0;
#if PRIVATE_LAYOUTS
    const setentry *table = ((PySetObject *)set)->table;
    for (Py_ssize_t at = 0, mask = ((PySetObject *)set)->mask; at <= mask; at++) {
        positions[count] = (uint8_t)at;
        count += (table[at].key != NULL) & (table[at].hash != -1);
    }
#endif
    return count;
}

/* Borrowed. */
static ALWAYS_INLINE PyObject *set_member_at(PyObject *set, Py_ssize_t position) {
#if PRIVATE_LAYOUTS
    return ((PySetObject *)set)->table[position].key;
#else
    return NULL;
#endif
}

/* Whether going on would skip or repeat members, as `last` is no longer where set_next() found it.
 */
static inline bool set_has_moved(PyObject *obj, Py_ssize_t position, const void *last) {
#if PRIVATE_LAYOUTS
    PySetObject *set = (PySetObject *)obj;
    return position - 1 > set->mask || set->table[position - 1].key != last;
#else
    return false;
#endif
}

/* After the last member: whether the set has others by now than its snapshot. 1, 0 or -1. */
static inline int set_has_left_snapshot(PyObject *set, PyObject *snapshot) {
    if (PRIVATE_LAYOUTS) {
        return 0;
    }
    PyObject *now = set_members(set);
    int differs = now ? PyTuple_GET_SIZE(now) != PyTuple_GET_SIZE(snapshot) : -1;
    for (Py_ssize_t i = 0; !differs && i < PyTuple_GET_SIZE(now); i++) {
        differs = PyTuple_GET_ITEM(now, i) != PyTuple_GET_ITEM(snapshot, i);
    }
    Py_XDECREF(now);
    return differs;
}

#endif
