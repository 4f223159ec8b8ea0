/* Where a writer or the like waits between calls, so that small messages allocate nothing. Without
 * the GIL there are many places, and two threads seldom use the same one. */
#ifndef FARPICKLE_SPARES_H
#define FARPICKLE_SPARES_H

#include "cpython/threads.h"

enum { SPARE_PLACES = FREE_THREADED ? 64 : 1, CACHE_LINE = 64 };

typedef struct {
    void *item;
    char padding[CACHE_LINE - sizeof(void *)];
} Spares[SPARE_PLACES];

/* Leaves `item` in this thread's place, and returns what was there. Either may be NULL. */
static inline void *swap_spare(Spares spares, void *item) {
    uint64_t thread = FREE_THREADED ? PyThreadState_GetID(PyThreadState_Get()) : 0;
    return swap_shared(&spares[thread % SPARE_PLACES].item, item);
}

#endif
