/* A large call makes many containers that are all alive, and a young collection would visit each to
 * find that out. We move them to the middle generation, as it would, without the visit. The middle
 * collection still comes at its time, and finds whatever garbage went along. */
#ifndef FARPICKLE_CPYTHON_COLLECTOR_H
#define FARPICKLE_CPYTHON_COLLECTOR_H

#include "cpython/python.h"

/* From 3.14 the generations differ between patch releases. */
#define CAN_SKIP_COLLECTIONS (PRIVATE_LAYOUTS && !SINCE_3_14)

enum {
    LARGE_CALL = 512,                 /* objects in its memo */
    MOVED_PER_COLLECTION = 25 * 1000, /* count as one young collection, as do a call's first */
};

/* `*moved` counts the containers that this call has moved, from 0. Runs no Python code. */
static ALWAYS_INLINE void skip_young_collection(Py_ssize_t *moved) {
#if CAN_SKIP_COLLECTIONS
    struct _gc_runtime_state *gc = &PyInterpreterState_Get()->gc;
    struct gc_generation *young = &gc->generations[0], *middle = &gc->generations[1];
    if (likely(young->count <= young->threshold / 2) || !young->threshold || !gc->enabled ||
        gc->collecting || middle->count > middle->threshold) {
        return;
    }
    PyGC_Head *first = _PyGCHead_NEXT(&young->head), *last = _PyGCHead_PREV(&young->head);
    if (first != &young->head) {
        PyGC_Head *end = _PyGCHead_PREV(&middle->head);
        _PyGCHead_SET_NEXT(end, first);
        _PyGCHead_SET_PREV(first, end);
        _PyGCHead_SET_NEXT(last, &middle->head);
        _PyGCHead_SET_PREV(&middle->head, last);
        _PyGCHead_SET_NEXT(&young->head, &young->head);
        _PyGCHead_SET_PREV(&young->head, &young->head);
    }
    Py_ssize_t before = *moved;
    *moved += young->count;
    middle->count += !before + (int)(*moved / MOVED_PER_COLLECTION - before / MOVED_PER_COLLECTION);
    young->count = 0;
#endif
}

#endif
