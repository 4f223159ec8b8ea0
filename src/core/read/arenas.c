/* Python takes the memory for small objects in arenas of half a huge page, one at a time, so the
 * kernel never finds room for one. Here two more are always mapped ahead. They come from the
 * allocator that was in place, and go back to it. */
#include "wire/pages.h"

#include "read/arenas.h"

#if defined(MADV_HUGEPAGE) && !defined(Py_GIL_DISABLED)

#include <time.h>

enum {
    ARENA = 1024 * 1024,
    AHEAD = WORTH_HUGE_PAGES / ARENA,
    ORDINARY = 6 * AHEAD, /* so many come first: a last huge page left empty adds a sixth at most */
    SMALL_PAGES_US = 600, /* about what the faults of an arena take without huge pages */
    MOST_LOST_US = 8000,
};

static PyObjectArenaAllocator usual;

static _Thread_local struct {
    int loads;
    size_t taken;
    int64_t lost_us; /* against small pages; negative for a gain */
    void *ahead[AHEAD];
} filling;

static void *map_ahead(void) {
    void *arena = usual.alloc(usual.ctx, ARENA);
    if (arena) {
        (void)madvise(arena, ARENA, MADV_HUGEPAGE);
    }
    return arena;
}

static int64_t now_us(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* A huge page is slow where the kernel must compact memory for it, or a host must back it first.
 * So the first touch is timed, and a load that is losing goes on with small pages. */
static void touch(volatile char *arena) {
    int64_t start = now_us();
    arena[0] = arena[ARENA - 1] = 0;
    filling.lost_us += now_us() - start - SMALL_PAGES_US;
}

static void *allocate_arena(void *context, size_t size) {
    if (size != ARENA || !filling.loads || ++filling.taken < ORDINARY) {
        return usual.alloc(context, size);
    }
    void **place = &filling.ahead[filling.taken % AHEAD], *arena = *place;
    if (!arena) {
        arena = usual.alloc(context, size);
    }
    *place = filling.lost_us < MOST_LOST_US && huge_pages_are_allowed() ? map_ahead() : NULL;
    if (arena && *place) {
        touch(arena);
    }
    return arena;
}

void arenas_expect_many(void) {
    /* It stays: taking it out could drop an allocator that someone has put on top. */
    if (!usual.alloc) {
        PyObject_GetArenaAllocator(&usual);
        PyObject_SetArenaAllocator(
            &(PyObjectArenaAllocator){usual.ctx, allocate_arena, usual.free});
    }
    filling.loads++;
}

void arenas_expect_no_more(void) {
    if (--filling.loads) {
        return;
    }
    for (int i = 0; i < AHEAD; i++) {
        if (filling.ahead[i]) {
            usual.free(usual.ctx, filling.ahead[i], ARENA);
        }
        filling.ahead[i] = NULL;
    }
    filling.taken = 0;
    filling.lost_us = 0;
}

#else

void arenas_expect_many(void) {}

void arenas_expect_no_more(void) {}

#endif
