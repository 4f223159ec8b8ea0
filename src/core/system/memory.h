/* Copies of a few bytes. */
#ifndef FARPICKLE_MEMORY_H
#define FARPICKLE_MEMORY_H

#include "system/compiler.h"

#include <string.h>

/* memcpy for the few bytes of a typical string, without the call. Touches no byte outside. */
static ALWAYS_INLINE void copy_short(char *to, const char *from, size_t size) {
    if (size > 256) {
        memcpy(to, from, size);
    } else if (size > 16) { /* GCC would make that memcpy a `rep movs`, which is slow to start */
        for (size_t at = 0; at < size - 16; at += 16) {
            memcpy(to + at, from + at, 16);
        }
        memcpy(to + size - 16, from + size - 16, 16);
    } else if (size >= 8) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else if (size >= 4) {
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else if (size) {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
}

#endif
