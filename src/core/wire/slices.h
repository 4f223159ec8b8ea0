/* A copy of gigabytes goes in slices, so that Ctrl-C need not wait for its end. */
#ifndef FARPICKLE_SLICES_H
#define FARPICKLE_SLICES_H

#include "cpython/python.h"
#include "system/copies.h"

enum {
    COPY_SLICE = 64 * 1024 * 1024, /* enough for memcpy to bypass the cache */
    TEXT_SLICE = 256 * 1024,       /* of a text longer than that: its copy stays in the cache */
};

/* Runs Python code if a signal has come. */
static inline int run_signal_handlers(void) {
    return signals_may_be_pending() ? PyErr_CheckSignals() : 0;
}

/* Above COPY_SLICE this may run Python code, which must not be able to free either block. */
static inline int copy_in_slices(char *to, const char *from, Py_ssize_t size) {
    for (; unlikely(size > COPY_SLICE); to += COPY_SLICE, from += COPY_SLICE, size -= COPY_SLICE) {
        copy_large(to, from, COPY_SLICE);
        if (run_signal_handlers() < 0) {
            return -1;
        }
    }
    copy_large(to, from, (size_t)size);
    return 0;
}

/* The same, and above COPY_SLICE other threads run meanwhile. The writer does not use it: a thread
 * could change an array half way through. */
static inline int copy_without_gil(char *to, const char *from, Py_ssize_t size) {
    if (likely(size <= COPY_SLICE)) {
        copy_large(to, from, (size_t)size);
        return 0;
    }
    for (Py_ssize_t done = 0; done < size; done += COPY_SLICE) {
        PyThreadState *thread = PyEval_SaveThread();
        copy_large(to + done, from + done, (size_t)Py_MIN(size - done, COPY_SLICE));
        PyEval_RestoreThread(thread);
        if (run_signal_handlers() < 0) {
            return -1;
        }
    }
    return 0;
}

#endif
