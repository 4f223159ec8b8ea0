/* The common items that need no frame, no allocation and no Python code, for protocol 4 and up. */
#ifndef FARPICKLE_LEAVES_H
#define FARPICKLE_LEAVES_H

#include "write/writer.h"

enum { SHORT_ASCII = 255, SHORT_TEXT = 63 };

/* Surrogates are encoded like any other code point, as pickle does. */
char *encode_utf8(char *to, PyObject *text);

static ALWAYS_INLINE char *store_int32(char *cursor, int32_t value) {
    uint32_t bits = (uint32_t)value;
    store_little(cursor + 1, bits, 4);
    /* Arithmetic instead of branches, which a mix of sizes would mispredict. */
    int two = bits > 0xff, four = bits > 0xffff;
    *cursor =
        (char)(OP_BININT1 + two * (OP_BININT2 - OP_BININT1) + four * (OP_BININT - OP_BININT2));
    return cursor + 2 + two + four + four;
}

static ALWAYS_INLINE char *store_get(char *cursor, Py_ssize_t index) {
    store_little(cursor + 1, (uint64_t)index, 4);
    *cursor = (char)(index < 256 ? OP_BINGET : OP_LONG_BINGET);
    return cursor + (index < 256 ? 2 : 5);
}

static ALWAYS_INLINE char *store_text(Memo *memo, char *cursor, PyObject *text, bool trusted) {
    MemoSlot *slot = NULL;
    if (!trusted || !has_one_reference(text)) {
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
    if (likely(ascii && size <= SHORT_ASCII)) {
        copy_short(cursor + 2, ascii, (size_t)size);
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
        return store_text(&w->memo, cursor, obj, trusted);
    }
    if (type == &PyLong_Type) {
        return small_int_value(obj, &number) ? store_int32(cursor, number) : NULL;
    }
    if (type == &PyFloat_Type) {
        *cursor = (char)OP_BINFLOAT;
        store_double(cursor + 1, PyFloat_AS_DOUBLE(obj));
        return cursor + 9;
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
