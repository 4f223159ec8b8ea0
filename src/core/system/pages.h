/* Filling fresh memory costs more in page faults than in copying. */
#ifndef FARPICKLE_PAGES_H
#define FARPICKLE_PAGES_H

#include "system/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __linux__
#include <sys/mman.h>
#endif

enum { PAGE = 4096, WORTH_HUGE_PAGES = 2 * 1024 * 1024 };

/* They cost more than they save in a virtual machine whose host takes free ones back. */
static inline bool huge_pages_are_allowed(void) {
    const char *setting = getenv("FARPICKLE_HUGE_PAGES");
    return !setting || strcmp(setting, "0") != 0;
}

/* A hint that all of this block is about to be written. It covers the block's first and last page
 * too: a mapping that is split in three could not be resized in place. */
static inline void expect_to_fill(const char *data, ptrdiff_t size) {
#ifdef MADV_HUGEPAGE
    if (unlikely(size >= WORTH_HUGE_PAGES) && huge_pages_are_allowed()) {
        size_t before = (uintptr_t)data % PAGE;
        (void)madvise((void *)(data - before), (size_t)size + before, MADV_HUGEPAGE);
    }
#else
    (void)data;
    (void)size;
#endif
}

#endif
