/* UTF-8 to str. A first pass finds the length and the width, so that the second decodes into place.
 */
#include "read/reader.h"

enum { RUN = 8, COUNTED_AT_ONCE = 240 };

typedef struct {
    Py_ssize_t length;
    uint8_t highest_byte;
} Survey;

/* In blocks whose counts fit a byte, which lets the compiler use its narrowest vector lanes. */
static ALWAYS_INLINE Survey survey(const uint8_t *bytes, Py_ssize_t size) {
    Survey found = {0, 0};
    for (Py_ssize_t start = 0; start < size; start += COUNTED_AT_ONCE) {
        Py_ssize_t end = Py_MIN(size, start + COUNTED_AT_ONCE);
        uint8_t leads = 0, highest = found.highest_byte;
        for (Py_ssize_t i = start; i < end; i++) {
            leads = (uint8_t)(leads + ((bytes[i] & 0xC0) != 0x80));
            highest = bytes[i] > highest ? bytes[i] : highest;
        }
        found = (Survey){found.length + leads, highest};
    }
    return found;
}

/* How many of eight bytes are ASCII before the first that is not. */
static ALWAYS_INLINE Py_ssize_t ascii_ahead(uint64_t bytes) {
    const uint64_t ones = 0x0101010101010101U;
    uint64_t high = bytes & ones << 7, before = (high - 1) & ~high;
    return (Py_ssize_t)((before >> 7 & ones) * ones >> 56);
}

/* Writes the character that `word` starts with. Returns its size, or 0 if it is malformed.
 * Surrogates pass, as in pickle. */
static ALWAYS_INLINE int put_character(int kind, void *to, Py_ssize_t index, uint32_t word) {
    Py_UCS4 code;
    if (!(word & 0x80)) {
        PyUnicode_WRITE(kind, to, index, word & 0x7F);
        return 1;
    }
    if ((word & 0xC0E0) == 0x80C0 && likely(word & 0x1E)) {
        PyUnicode_WRITE(kind, to, index, (word & 0x1F) << 6 | (word >> 8 & 0x3F));
        return 2;
    }
    if (kind > PyUnicode_1BYTE_KIND && (word & 0xC0C0F0) == 0x8080E0 && likely(word & 0x200F)) {
        code = (word & 0x0F) << 12 | (word >> 2 & 0xFC0) | (word >> 16 & 0x3F);
        PyUnicode_WRITE(kind, to, index, code);
        return 3;
    }
    code = (word & 7) << 18 | (word << 4 & 0x3F000) | (word >> 10 & 0xFC0) | (word >> 24 & 0x3F);
    if (kind > PyUnicode_2BYTE_KIND && (word & 0xC0C0C0F8) == 0x808080F0 && code >= 0x10000 &&
        code <= 0x10FFFF) {
        PyUnicode_WRITE(kind, to, index, code);
        return 4;
    }
    return 0;
}

/* Fills all of `text`, or meets a malformed character. Each step checks its room, since another
 * process may change mapped bytes after survey() has seen them. */
static ALWAYS_INLINE bool decode_into(PyObject *text, int kind, const char *from, const char *end) {
    void *to = PyUnicode_DATA(text);
    Py_ssize_t count = 0, length = PyUnicode_GET_LENGTH(text);
    while (end - from >= RUN && length - count >= RUN) {
        uint64_t word = load_little(from, RUN);
        if (!(word & 0x8080)) {
            /* Writing too many costs less than a branch for each. */
            uint8_t run[RUN];
            memcpy(run, from, RUN);
            for (int i = 0; i < RUN; i++) {
                PyUnicode_WRITE(kind, to, count + i, run[i]);
            }
            if (!(word & 0x8080808080808080U)) {
                count += RUN;
                from += RUN;
                continue;
            }
            count += ascii_ahead(word);
            from += ascii_ahead(word);
            continue;
        }
        int size = put_character(kind, to, count++, (uint32_t)word);
        if (unlikely(!size)) {
            return false;
        }
        from += size;
    }
    for (int size = 1; size && from < end && count < length; from += size) {
        uint32_t word = 0;
        for (int i = 0; i < 4 && i < end - from; i++) {
            word |= (uint32_t)(uint8_t)from[i] << 8 * i;
        }
        size = put_character(kind, to, count++, word);
    }
    return from == end && count == length;
}

static bool fill(PyObject *text, const char *from, Py_ssize_t size) {
    if (PyUnicode_IS_ASCII(text)) {
        memcpy(PyUnicode_DATA(text), from, (size_t)PyUnicode_GET_LENGTH(text));
        return true;
    }
    switch (PyUnicode_KIND(text)) {
    case PyUnicode_1BYTE_KIND:
        return decode_into(text, PyUnicode_1BYTE_KIND, from, from + size);
    case PyUnicode_2BYTE_KIND:
        return decode_into(text, PyUnicode_2BYTE_KIND, from, from + size);
    default:
        return decode_into(text, PyUnicode_4BYTE_KIND, from, from + size);
    }
}

static Py_UCS4 widest_character(uint8_t highest_byte) {
    if (highest_byte <= 0xC3) {
        return highest_byte < 0x80 ? 0x7F : 0xFF;
    }
    return highest_byte < 0xF0 ? 0xFFFF : 0x10FFFF;
}

PyObject *decode_text(Reader *r, const char *bytes, Py_ssize_t size) {
    const uint8_t *from = (const uint8_t *)bytes;
    /* The interpreter keeps one string for each of the first 256 characters. */
    if (size == 1 && *from < 0x80) {
        return PyUnicode_FromOrdinal(*from);
    }
    if (size == 2 && (from[0] & 0xFE) == 0xC2 && (from[1] & 0xC0) == 0x80) {
        return PyUnicode_FromOrdinal((from[0] & 3) << 6 | (from[1] & 0x3F));
    }
    Survey found = survey(from, size);
    if (likely(found.length || !size)) {
        PyObject *text = PyUnicode_New(found.length, widest_character(found.highest_byte));
        if (unlikely(!text) || likely(fill(text, bytes, size))) {
            return text;
        }
        Py_DECREF(text);
    }
    resume_collector(r); /* the error handler can be replaced */
    PyObject *text = PyUnicode_DecodeUTF8(bytes, size, "surrogatepass");
    if (!text) {
        (void)blame_stream(r);
    }
    return text;
}

/* Puts `slice` behind the first `length` characters of `*text`, which is widened if need be. */
static int add_slice(PyObject **text, Py_ssize_t length, PyObject *slice) {
    if (PyUnicode_MAX_CHAR_VALUE(slice) > PyUnicode_MAX_CHAR_VALUE(*text)) {
        PyObject *wider =
            PyUnicode_New(PyUnicode_GET_LENGTH(*text), PyUnicode_MAX_CHAR_VALUE(slice));
        if (!wider || PyUnicode_CopyCharacters(wider, 0, *text, 0, length) < 0) {
            Py_XDECREF(wider);
            return -1;
        }
        Py_SETREF(*text, wider);
    }
    return PyUnicode_CopyCharacters(*text, length, slice, 0, PyUnicode_GET_LENGTH(slice)) < 0 ? -1
                                                                                              : 0;
}

static NEVER_INLINE PyObject *decode_in_slices(Reader *r, const char *bytes, Py_ssize_t size) {
    resume_collector(r);
    PyObject *text = PyUnicode_New(size, 127);
    Py_ssize_t length = 0;
    for (Py_ssize_t at = 0, end; text && at < size; at = end) {
        end = Py_MIN(at + TEXT_SLICE, size);
        for (int i = 0; i < 3 && end < size && (bytes[end] & 0xC0) == 0x80; i++) {
            end++; /* the rest of a character */
        }
        PyObject *slice = run_signal_handlers() < 0 ? NULL : decode_text(r, bytes + at, end - at);
        if (slice && add_slice(&text, length, slice) == 0) {
            length += PyUnicode_GET_LENGTH(slice);
        } else {
            Py_CLEAR(text);
        }
        Py_XDECREF(slice);
    }
    if (text && PyUnicode_Resize(&text, length) < 0) {
        Py_CLEAR(text);
    }
    return text;
}

PyObject *read_text(Reader *r, Py_ssize_t size) {
    const char *bytes = take_bytes(r, size);
    if (unlikely(size > COPY_SLICE) && bytes) {
        return decode_in_slices(r, bytes, size);
    }
    return bytes ? decode_text(r, bytes, size) : NULL;
}
