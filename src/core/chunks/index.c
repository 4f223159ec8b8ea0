/* Checks an index, and turns the opcodes between the buffers into one stream. */
#include "chunks/index.h"
#include "chunks/api.h"

enum { SMALLEST_BUFFER = 64 * 1024, SHORT_HEADER = 5, LONG_HEADER = 9 };

/* Whether an entry makes sense behind `last`, which is NULL for the first. */
static bool is_sound(const Entry *entry, const Entry *last, bool is_packed) {
    bool has_sizes = entry->size && entry->size <= LARGEST_CHUNK && entry->stored &&
                     entry->stored <= LARGEST_CHUNK && (is_packed || entry->stored == entry->size);
    bool has_items = entry->item_size && entry->item_size <= LARGEST_ITEM &&
                     (entry->planes == 1 || (is_packed && entry->planes == entry->item_size));
    if (!has_sizes || !has_items || entry->kind >= PART_KINDS || entry->reserved ||
        entry->offset != (last ? last->offset + last->stored : 0) ||
        entry->is_first > is_buffer(entry->kind)) {
        return false;
    }
    if (!last || entry->kind == PART_OPCODES) {
        return entry->kind == PART_OPCODES && (!last || last->kind != PART_PLAIN_INDEX);
    }
    if (entry->kind == PART_PLAIN_INDEX) {
        return is_packed && !is_buffer(last->kind);
    }
    return entry->is_first ? last->kind == PART_OPCODES : last->kind == entry->kind;
}

static bool are_sound(const char *table, Py_ssize_t count, uint64_t length, bool is_packed) {
    Entry last = {0};
    for (Py_ssize_t i = 0; i < count; i++) {
        Entry entry = entry_at(table, i);
        if (!is_sound(&entry, i ? &last : NULL, is_packed)) {
            return false;
        }
        last = entry;
    }
    return count && !is_buffer(last.kind) && last.offset + last.stored == length;
}

/* Steals `item`, which is NULL after an error. */
static int append_new(PyObject *list, PyObject *item) {
    int status = item ? PyList_Append(list, item) : -1;
    Py_XDECREF(item);
    return status;
}

/* Each as its kind, its size, its entries, and the number of opcode chunks before it. */
static PyObject *buffers_in(const char *table, Py_ssize_t count) {
    PyObject *buffers = PyList_New(0);
    for (Py_ssize_t i = 0, opcode_chunks = 0; buffers && i < count;) {
        Py_ssize_t first = i;
        uint8_t kind = entry_at(table, i).kind;
        uint64_t size = 0;
        do {
            size += entry_at(table, i++).size;
        } while (is_buffer(kind) && entry_at(table, i).kind == kind);
        opcode_chunks += kind == PART_OPCODES;
        if (is_buffer(kind) &&
            append_new(buffers, Py_BuildValue("iKy#n", kind, (unsigned long long)size,
                                              table + first * ENTRY_SIZE, (i - first) * ENTRY_SIZE,
                                              opcode_chunks)) < 0) {
            Py_CLEAR(buffers);
        }
    }
    return buffers;
}

static PyObject *entries_of_kind(const char *table, Py_ssize_t count, PartKind kind) {
    Py_ssize_t found = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        found += entry_at(table, i).kind == kind;
    }
    PyObject *entries = PyBytes_FromStringAndSize(NULL, found * ENTRY_SIZE);
    for (Py_ssize_t i = 0, at = 0; entries && i < count; i++) {
        if (entry_at(table, i).kind == kind) {
            memcpy(PyBytes_AS_STRING(entries) + ENTRY_SIZE * at++, table + i * ENTRY_SIZE,
                   ENTRY_SIZE);
        }
    }
    return entries;
}

PyObject *parse_index(PyObject *module, PyObject *args) {
    PyObject *bytes;
    unsigned long long length;
    int is_packed;
    if (!PyArg_ParseTuple(args, "SKp:parse_index", &bytes, &length, &is_packed)) {
        return NULL;
    }
    const char *table = PyBytes_AS_STRING(bytes);
    Py_ssize_t count = PyBytes_GET_SIZE(bytes) / ENTRY_SIZE;
    if (PyBytes_GET_SIZE(bytes) % ENTRY_SIZE || !are_sound(table, count, length, is_packed)) {
        return PyErr_Format(state_of_module(module)->CorruptError,
                            "its index does not describe its chunks: it is damaged");
    }
    PyObject *opcodes = entries_of_kind(table, count, PART_OPCODES);
    PyObject *buffers = opcodes ? buffers_in(table, count) : NULL;
    PyObject *others = buffers ? entries_of_kind(table, count, PART_PLAIN_INDEX) : NULL;
    PyObject *parts = others ? PyTuple_Pack(3, opcodes, buffers, others) : NULL;
    Py_XDECREF(opcodes);
    Py_XDECREF(buffers);
    Py_XDECREF(others);
    return parts;
}

/* The length of the header for `size` bytes that ends a chunk, or 0 if it ends otherwise. */
static Py_ssize_t header_length(const char *chunk, Py_ssize_t length, uint64_t size) {
    const char *end = chunk + length;
    if (size < SMALLEST_BUFFER) {
        return 0;
    }
    if (length >= LONG_HEADER && load_little(end - 8, 8) == size &&
        ((uint8_t)end[-LONG_HEADER] == OP_BYTEARRAY8 ||
         (uint8_t)end[-LONG_HEADER] == OP_BINBYTES8)) {
        return LONG_HEADER;
    }
    bool is_short = length >= SHORT_HEADER && (uint8_t)end[-SHORT_HEADER] == OP_BINBYTES &&
                    load_little(end - 4, 4) == size;
    return is_short ? SHORT_HEADER : 0;
}

/* Returns the new length, or -1. */
static Py_ssize_t close_gaps(State *state, const Py_buffer *target, PyObject *entries,
                             PyObject *sizes) {
    char *bytes = target->buf;
    Py_ssize_t from = 0, to = 0;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(sizes); i++) {
        Py_ssize_t length = entry_at(PyBytes_AS_STRING(entries), i).size;
        unsigned long long size = PyLong_AsUnsignedLongLong(PyTuple_GET_ITEM(sizes, i));
        if (PyErr_Occurred()) {
            return -1;
        }
        if (length > target->len - from) {
            PyErr_SetString(PyExc_ValueError, "the target is smaller than the chunks");
            return -1;
        }
        Py_ssize_t header = size ? header_length(bytes + from, length, size) : 0;
        if (size && !header) {
            PyErr_SetString(state->CorruptError,
                            "its index does not describe its buffers: it is damaged");
            return -1;
        }
        memmove(bytes + to, bytes + from, (size_t)(length - header));
        from += length;
        to += length - header;
        if (header) {
            bytes[to++] = (char)OP_NEXT_BUFFER;
        }
    }
    return to;
}

PyObject *join_opcodes(PyObject *module, PyObject *args) {
    Py_buffer target;
    PyObject *entries, *sizes;
    if (!PyArg_ParseTuple(args, "w*SO!:join_opcodes", &target, &entries, &PyTuple_Type, &sizes)) {
        return NULL;
    }
    Py_ssize_t length = -1;
    if (PyBytes_GET_SIZE(entries) == PyTuple_GET_SIZE(sizes) * ENTRY_SIZE) {
        length = close_gaps(state_of_module(module), &target, entries, sizes);
    } else {
        PyErr_SetString(PyExc_ValueError, "each chunk needs a size");
    }
    PyBuffer_Release(&target);
    return length < 0 ? NULL : PyLong_FromSsize_t(length);
}
