/* Reads chunks into their final memory and checks them there, while they are still in the cache. */
#include "chunks/api.h"
#include "chunks/index.h"
#include "wire/checksum.h"

#include <errno.h>
#ifndef MS_WINDOWS
#include <fcntl.h>
#include <unistd.h>
#endif

typedef enum { WHOLE, CUT, DAMAGED, UNREADABLE } Outcome;

typedef struct {
    const char *entries;
    Py_ssize_t count;
    int descriptor;   /* or -1 for `memory` */
    Py_buffer memory; /* its `obj` is NULL where it is not used, as is that of `target` */
    Py_buffer target;
    long long base;
    char *scratch; /* for a descriptor without a target */
    bool verifies;
    uint64_t offset; /* of the chunk at hand */
    int error;       /* errno, with UNREADABLE */
} Transfer;

static Outcome read_at(Transfer *t, char *to, size_t size, long long position) {
#ifdef MS_WINDOWS
    t->error = ENOSYS; /* it has no read that leaves the file's position alone */
    return UNREADABLE;
#else
    while (size) {
        ssize_t count = pread(t->descriptor, to, size, (off_t)position);
        if (count == 0) {
            return CUT;
        }
        if (count > 0) {
            to += count;
            size -= (size_t)count;
            position += count;
        } else if ((t->error = errno) != EINTR) {
            return UNREADABLE;
        }
    }
    return WHOLE;
#endif
}

/* `to` is NULL where the chunk is checked in the memory that it comes from. */
static Outcome transfer_chunk(Transfer *t, const Entry *entry, char *to) {
    long long position = t->base + (long long)entry->offset;
    const char *bytes = to;
    t->offset = entry->offset;
    if (t->descriptor >= 0) {
        Outcome outcome = read_at(t, to, entry->stored, position);
        if (outcome != WHOLE) {
            return outcome;
        }
    } else if (position < 0 || position > t->memory.len - (long long)entry->stored) {
        return CUT;
    } else if (to) {
        memcpy(to, (const char *)t->memory.buf + position, entry->stored);
    } else {
        bytes = (const char *)t->memory.buf + position;
    }
    return !t->verifies || checksum_of(bytes, entry->stored) == entry->checksum ? WHOLE : DAMAGED;
}

static Outcome transfer_all(Transfer *t) {
    char *to = t->target.obj ? t->target.buf : t->scratch;
    Outcome outcome = WHOLE;
    for (Py_ssize_t i = 0; outcome == WHOLE && i < t->count; i++) {
        Entry entry = entry_at(t->entries, i);
        outcome = transfer_chunk(t, &entry, to);
        to = t->target.obj ? to + entry.stored : to;
    }
    return outcome;
}

/* Makes sure that the transfer stays inside its memory, whatever the entries say. */
static int prepare(Transfer *t, PyObject *source, PyObject *target) {
    const long long farthest = LLONG_MAX / 4;
    uint64_t total = 0, largest = 1;
    bool is_near = t->base < farthest && t->base > -farthest;
    for (Py_ssize_t i = 0; i < t->count; i++) {
        Entry entry = entry_at(t->entries, i);
        total += entry.stored;
        largest = Py_MAX(largest, entry.stored);
        is_near = is_near && entry.offset < (uint64_t)farthest;
    }
    if (PyLong_Check(source) ? (t->descriptor = PyObject_AsFileDescriptor(source)) < 0
                             : PyObject_GetBuffer(source, &t->memory, PyBUF_SIMPLE) < 0) {
        return -1;
    }
    if (target != Py_None && PyObject_GetBuffer(target, &t->target, PyBUF_WRITABLE) < 0) {
        return -1;
    }
    if (!is_near || largest > LARGEST_CHUNK ||
        (t->target.obj && total != (uint64_t)t->target.len)) {
        PyErr_SetString(PyExc_ValueError, "the entries do not fit their target");
        return -1;
    }
    if (!t->target.obj && t->descriptor >= 0 && !(t->scratch = PyMem_Malloc((size_t)largest))) {
        PyErr_NoMemory();
        return -1;
    }
    return 0;
}

static void report(State *state, const Transfer *t, Outcome outcome) {
    if (outcome == UNREADABLE) {
        errno = t->error;
        PyErr_SetFromErrno(PyExc_OSError);
    } else if (outcome == CUT) {
        PyErr_SetString(state->CorruptError, "it was cut short while it was being read");
    } else if (outcome == DAMAGED) {
        PyErr_Format(state->CorruptError,
                     "its bytes do not match its checksum, in the chunk at byte %llu: it was "
                     "damaged after it was saved",
                     (unsigned long long)t->offset);
    }
}

PyObject *read_chunks(PyObject *module, PyObject *args) {
    Transfer t = {.descriptor = -1};
    PyObject *entries, *source, *target;
    int verifies;
    if (!PyArg_ParseTuple(args, "SOLOp:read_chunks", &entries, &source, &t.base, &target,
                          &verifies)) {
        return NULL;
    }
    t.entries = PyBytes_AS_STRING(entries);
    t.count = PyBytes_GET_SIZE(entries) / ENTRY_SIZE;
    t.verifies = verifies;
    if (prepare(&t, source, target) == 0) {
        PyThreadState *thread = PyEval_SaveThread();
        Outcome outcome = transfer_all(&t);
        PyEval_RestoreThread(thread);
        report(state_of_module(module), &t, outcome);
    }
    PyMem_Free(t.scratch);
    PyBuffer_Release(&t.memory);
    PyBuffer_Release(&t.target);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

PyObject *start_writeback(PyObject *module, PyObject *file) {
    int descriptor = PyObject_AsFileDescriptor(file);
    if (descriptor < 0) {
        return NULL;
    }
#ifdef SYNC_FILE_RANGE_WRITE
    PyThreadState *thread = PyEval_SaveThread();
    (void)sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    PyEval_RestoreThread(thread);
#endif
    Py_RETURN_NONE;
}

PyObject *farpickle_checksum(PyObject *module, PyObject *args) {
    Py_buffer data;
    if (!PyArg_ParseTuple(args, "y*:checksum", &data)) {
        return NULL;
    }
    /* Beside a busy thread, getting the GIL back takes milliseconds. */
    PyThreadState *thread = data.len > LARGEST_CHUNK ? PyEval_SaveThread() : NULL;
    uint64_t sum = checksum_of(data.buf, (size_t)data.len);
    if (thread) {
        PyEval_RestoreThread(thread);
    }
    PyBuffer_Release(&data);
    return PyLong_FromUnsignedLongLong(sum);
}
