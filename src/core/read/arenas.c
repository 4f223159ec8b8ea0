/* Python takes the memory for small objects in arenas of half a huge page, one at a time, so the
 * kernel never finds room for one. Here two more are always mapped ahead. They come from the
 * allocator that was in place, and go back to it. */
#include "wire/pages.h"

#include "read/arenas.h"

#if defined(MADV_HUGEPAGE) && !defined(Py_GIL_DISABLED)

enum {
    ARENA = 1024 * 1024,
    AHEAD = WORTH_HUGE_PAGES / ARENA,
    ORDINARY = 6 * AHEAD, /* so many come first: a last huge page left empty adds a sixth at most */
};

static PyObjectArenaAllocator usual;

static _Thread_local struct {
    int loads;
    size_t taken;
    void *ahead[AHEAD];
} filling;

static void *map_ahead(void) {
    void *arena = usual.alloc(usual.ctx, ARENA);
    if (arena) {
        (void)madvise(arena, ARENA, MADV_HUGEPAGE);
    }
    return arena;
}

static void *allocate_arena(void *context, size_t size) {
    if (size != ARENA || !filling.loads || ++filling.taken < ORDINARY ||
        !huge_pages_are_allowed()) {
        return usual.alloc(context, size);
    }
    void **place = &filling.ahead[filling.taken % AHEAD];
    void *arena = *place ? *place : usual.alloc(context, size);
    *place = map_ahead();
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
}

#else

void arenas_expect_many(void) {}

void arenas_expect_no_more(void) {}

#endif
