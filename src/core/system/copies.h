/* Large copies. One core cannot keep the memory busy, least of all where the pages are fresh. */
#ifndef FARPICKLE_COPIES_H
#define FARPICKLE_COPIES_H

#include "system/compiler.h"

#include <stddef.h>
#include <string.h>

#ifndef _WIN32
#include <pthread.h>
#endif

enum { WORTH_A_THREAD = 16 * 1024 * 1024 };

typedef struct {
    char *to;
    const char *from;
    size_t size;
} Copy;

static inline void *run_copy(void *argument) {
    const Copy *copy = argument;
    return memcpy(copy->to, copy->from, copy->size);
}

/* memcpy. A second thread may do half of it, and has ended when this returns. */
static inline void copy_large(char *to, const char *from, size_t size) {
#ifndef _WIN32
    Copy rest = {to + size / 2, from + size / 2, size - size / 2};
    pthread_t helper;
    if (unlikely(size >= WORTH_A_THREAD) && pthread_create(&helper, NULL, run_copy, &rest) == 0) {
        memcpy(to, from, size / 2);
        (void)pthread_join(helper, NULL);
        return;
    }
#endif
    memcpy(to, from, size);
}

#endif
