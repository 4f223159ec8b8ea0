/* A graph that outgrows the cache costs a wait for memory at each step down. Fetching siblings
 * level by level lets them wait together. Always inlined: GCC drops a call that only prefetches. */
#ifndef FARPICKLE_LOOKAHEAD_H
#define FARPICKLE_LOOKAHEAD_H

#include "write/writer.h"

enum {
    SIBLINGS = 8,
    LARGE_GRAPH = 16 * 1024,             /* objects written so far */
    PRE_HEADER = 4 * sizeof(PyObject *), /* an instance's pointer to its attributes lies there */
};

static ALWAYS_INLINE void expect_items(PyObject *list) {
    for (Py_ssize_t i = 0; i < Py_MIN(PyList_GET_SIZE(list), SIBLINGS); i++) {
        prefetch(PyList_GET_ITEM(list, i));
        prefetch((char *)PyList_GET_ITEM(list, i) - PRE_HEADER);
    }
}

/* The attributes of the first instances in `list`, and the items of lists among those. */
static ALWAYS_INLINE void expect_parts_of_items(const Memo *memo, PyObject *list) {
    Py_ssize_t count = 0, list_count = 0;
    DictView views[SIBLINGS];
    PyObject *lists[SIBLINGS], *key;
    for (Py_ssize_t i = 0; i < Py_MIN(PyList_GET_SIZE(list), SIBLINGS); i++) {
        PyObject *item = PyList_GET_ITEM(list, i);
        prefetch(&memo->slots[memo_tag(item) & memo->mask]);
        if (instance_values(item)) {
            (void)view_attributes(&views[count++], item);
        }
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        for (Py_ssize_t at = 0; at < views[i].positions; at++) {
            prefetch(*view_entry(&views[i], at, &key));
        }
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        for (Py_ssize_t at = 0; at < views[i].positions && list_count < SIBLINGS; at++) {
            PyObject *value = *view_entry(&views[i], at, &key);
            if (value && PyList_CheckExact(value) && PyList_GET_SIZE(value)) {
                prefetch(((PyListObject *)value)->ob_item);
                lists[list_count++] = value;
            }
        }
    }
    for (Py_ssize_t i = 0; i < list_count; i++) {
        expect_items(lists[i]);
    }
}

#endif
