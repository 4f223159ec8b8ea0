/* The common items that need no frame, no allocation and no Python code, for protocol 4 and up. */
#ifndef FARPICKLE_LEAVES_H
#define FARPICKLE_LEAVES_H

#include "cpython/lookahead.h"
#include "write/writer.h"

enum { SHORT_ASCII = 255, SHORT_TEXT = 63, NUMBERS_AT_ONCE = 4 };

/* Surrogates are encoded like any other code point, as pickle does. */
char *encode_utf8(char *to, PyObject *text);

/* An opcode with its argument in the low bytes, and their count in the highest. */
static ALWAYS_INLINE uint64_t encode_int32(int32_t value) {
    static const uint64_t forms[] = {OP_BININT1 | 2ULL << 56, OP_BININT2 | 3ULL << 56,
                                     OP_BININT | 5ULL << 56};
    uint32_t bits = (uint32_t)value;
    /* No branch, which a mix of sizes would mispredict. */
    return forms[(bits > 0xff) + (bits > 0xffff)] | (uint64_t)bits << 8;
}

static ALWAYS_INLINE char *store_encoded(char *cursor, uint64_t encoded) {
    store_little(cursor, encoded, 8);
    return cursor + (encoded >> 56);
}

static ALWAYS_INLINE char *store_int32(char *cursor, int32_t value) {
    return store_encoded(cursor, encode_int32(value));
}

static ALWAYS_INLINE char *store_float(char *cursor, double value) {
    *cursor = (char)OP_BINFLOAT;
    store_double(cursor + 1, value);
    return cursor + 9;
}

/* Writes the ints or the floats that `items` start with, but for the last few, and counts them.
 * Reading several before writing any lets their waits for memory overlap. */
static ALWAYS_INLINE Py_ssize_t store_numbers(const Writer *w, char **cursor, PyObject **items,
                                              Py_ssize_t count) {
    PyTypeObject *type = Py_TYPE(items[0]);
    const char *limit = w->out.limit;
    Py_ssize_t done = 0;
    for (; (type == &PyLong_Type || type == &PyFloat_Type) && count - done >= NUMBERS_AT_ONCE &&
           limit - *cursor > 9 * (ptrdiff_t)NUMBERS_AT_ONCE;
         done += NUMBERS_AT_ONCE) {
        PyObject *a = items[done], *b = items[done + 1], *c = items[done + 2], *d = items[done + 3];
        if (Py_TYPE(a) != type || Py_TYPE(b) != type || Py_TYPE(c) != type || Py_TYPE(d) != type) {
            break;
        }
        int32_t n[NUMBERS_AT_ONCE];
        prefetch_neighbours(a);
        prefetch_neighbours(c);
        if (type == &PyFloat_Type) {
            double x[] = {PyFloat_AS_DOUBLE(a), PyFloat_AS_DOUBLE(b), PyFloat_AS_DOUBLE(c),
                          PyFloat_AS_DOUBLE(d)};
            *cursor = store_float(store_float(*cursor, x[0]), x[1]);
            *cursor = store_float(store_float(*cursor, x[2]), x[3]);
        } else if (small_int_value(a, &n[0]) && small_int_value(b, &n[1]) &&
                   small_int_value(c, &n[2]) && small_int_value(d, &n[3])) {
            uint64_t x[] = {encode_int32(n[0]), encode_int32(n[1]), encode_int32(n[2]),
                            encode_int32(n[3])};
            *cursor = store_encoded(store_encoded(*cursor, x[0]), x[1]);
            *cursor = store_encoded(store_encoded(*cursor, x[2]), x[3]);
        } else {
            break;
        }
    }
    return done;
}

static ALWAYS_INLINE char *store_get(char *cursor, Py_ssize_t index) {
    store_little(cursor + 1, (uint64_t)index, 4);
    *cursor = (char)(index < 256 ? OP_BINGET : OP_LONG_BINGET);
    return cursor + (index < 256 ? 2 : 5);
}

static ALWAYS_INLINE char *store_text(Memo *memo, char *cursor, PyObject *text, bool is_unique) {
    MemoSlot *slot = NULL;
    if (!is_unique) {
        slot = memo_slot(memo, text);
        if (slot->index_plus_one) {
            return store_get(cursor, (Py_ssize_t)slot->index_plus_one - 1);
        }
    }
    if (unlikely(slot ? !memo_can_hash(memo) : !memo_can_log(memo))) {
        return NULL;
    }
    if (unlikely(!text_is_ready(text))) {
        return NULL;
    }
    Py_ssize_t size = PyUnicode_GET_LENGTH(text);
    const char *ascii = ascii_data(text);
    if (likely(ascii && (size_t)size <= SHORT_ASCII)) {
        copy_ascii(cursor + 2, ascii, (size_t)size);
    } else if (size <= SHORT_TEXT) {
        size = encode_utf8(cursor + 2, text) - (cursor + 2);
    } else {
        return NULL;
    }
    if (slot) {
        memo_hash_at(memo, slot, text);
    } else {
        memo_log(memo, text);
    }
    cursor[0] = (char)OP_SHORT_BINUNICODE;
    cursor[1] = (char)size;
    cursor[size + 2] = (char)OP_MEMOIZE;
    return cursor + size + 3;
}

/* Writes `obj` at `cursor` and returns the new cursor, or NULL if it needs write_object(). */
static ALWAYS_INLINE char *store_leaf(Writer *w, char *cursor, PyObject *obj, bool trusted) {
    PyTypeObject *type = Py_TYPE(obj);
    int32_t number;
    if (unlikely(cursor >= w->out.limit)) {
        return NULL;
    }
    if (type == &PyUnicode_Type) {
        return store_text(&w->memo, cursor, obj, trusted && has_one_reference(obj));
    }
    if (type == &PyLong_Type) {
        return small_int_value(obj, &number) ? store_int32(cursor, number) : NULL;
    }
    if (type == &PyFloat_Type) {
        return store_float(cursor, PyFloat_AS_DOUBLE(obj));
    }
    if (obj == Py_None || type == &PyBool_Type) {
        *cursor = (char)(obj == Py_None ? OP_NONE : obj == Py_True ? OP_NEWTRUE : OP_NEWFALSE);
        return cursor + 1;
    }
    return NULL;
}

static ALWAYS_INLINE bool put_leaf(Writer *w, PyObject *obj, bool trusted) {
    char *cursor = store_leaf(w, w->out.cursor, obj, trusted);
    if (cursor) {
        w->out.cursor = cursor;
    }
    return cursor != NULL;
}

/* For a list whose item `at`, if there is one, is about to be written. */
static ALWAYS_INLINE void look_ahead_in_list(const Writer *w, PyObject *list, Py_ssize_t at) {
    enum { LARGE_GRAPH = 16 * 1024 /* objects written so far */ };
    Py_ssize_t size = PyList_GET_SIZE(list);
    if (size > 1 && at < size && w->memo.count > LARGE_GRAPH &&
        PyType_IS_GC(Py_TYPE(PyList_GET_ITEM(list, at)))) {
        prefetch_items(list);
        if (has_inline_values(PyList_GET_ITEM(list, at))) {
            for (Py_ssize_t i = 0; i < Py_MIN(size, SIBLINGS); i++) {
                prefetch(&w->memo.slots[memo_tag(PyList_GET_ITEM(list, i)) & w->memo.mask]);
            }
            prefetch_parts_of_items(list);
        }
    }
}

/* Counts one more item under the frame's MARK, and starts a new batch where it is full. */
static ALWAYS_INLINE void count_in_batch(Writer *w, Frame *frame, Opcode closer) {
    if (unlikely(frame->batch == BATCH_SIZE)) {
        put_opcode(&w->out, closer);
        frame->batch = 0;
    }
    if (frame->batch++ == 0) {
        put_opcode(&w->out, OP_MARK);
    }
}

#endif
