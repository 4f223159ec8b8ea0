/* A graph that outgrows the cache costs a wait for memory at each step down. Fetching siblings
 * level by level lets them wait together. Always inlined: GCC drops a call that only prefetches. */
#ifndef FARPICKLE_CPYTHON_LOOKAHEAD_H
#define FARPICKLE_CPYTHON_LOOKAHEAD_H

#include "cpython/instances.h"
#include "cpython/sequences.h"

enum { SIBLINGS = 8 };

/* Objects of one size that were made in a row lie in a row, and are mostly walked in that order.
 * The processor misses this, as the walk takes turns among several sizes. */
static ALWAYS_INLINE void prefetch_neighbours(const void *block) {
    enum { AHEAD = 1024 };
    prefetch((const char *)block + AHEAD);
}

/* For a walk through a large dict: the key and value that come some entries later. */
static ALWAYS_INLINE void prefetch_entry_ahead(const DictView *view, Py_ssize_t cursor) {
#if PRIVATE_LAYOUTS
    enum { AHEAD = 16 };
    PyObject *key;
    if (cursor + AHEAD < view->positions) {
        prefetch(*view_entry(view, cursor + AHEAD, &key));
        prefetch(key);
    }
#endif
}

/* The first items of a list. */
static ALWAYS_INLINE void prefetch_items(PyObject *list) {
    enum {
        PRE_HEADER = 4 * sizeof(PyObject *)
    }; /* holds an instance's pointer to its attributes */
    for (Py_ssize_t i = 0; i < Py_MIN(PyList_GET_SIZE(list), SIBLINGS); i++) {
        prefetch(PyList_GET_ITEM(list, i));
        if (PRIVATE_LAYOUTS) {
            prefetch((char *)PyList_GET_ITEM(list, i) - PRE_HEADER);
        }
    }
}

/* The inline attributes of the first instances in `list`, and the items of lists among those. */
static ALWAYS_INLINE void prefetch_parts_of_items(PyObject *list) {
    Py_ssize_t count = 0, list_count = 0;
    DictView views[SIBLINGS];
    PyObject *lists[SIBLINGS], *key, *value;
    for (Py_ssize_t i = 0; i < Py_MIN(PyList_GET_SIZE(list), SIBLINGS); i++) {
        if (has_inline_values(PyList_GET_ITEM(list, i))) {
            (void)view_attributes(&views[count++], PyList_GET_ITEM(list, i));
        }
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        for (Py_ssize_t at = 0; view_next(&views[i], &at, &key, &value);) {
            prefetch(value);
        }
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        for (Py_ssize_t at = 0; list_count < SIBLINGS && view_next(&views[i], &at, &key, &value);) {
            if (PyList_CheckExact(value) && PyList_GET_SIZE(value)) {
                prefetch((void *)list_items(value));
                lists[list_count++] = value;
            }
        }
    }
    for (Py_ssize_t i = 0; i < list_count; i++) {
        prefetch_items(lists[i]);
    }
}

#endif
