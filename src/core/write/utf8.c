/* str to UTF-8, straight into the output. */
#include "write/leaves.h"

static ALWAYS_INLINE char *encode_code_point(char *to, Py_UCS4 point) {
    if (point < 0x80) {
        *to++ = (char)point;
        return to;
    }
    if (point < 0x800) {
        *to++ = (char)(0xc0 | point >> 6);
    } else {
        if (point < 0x10000) {
            *to++ = (char)(0xe0 | point >> 12);
        } else {
            *to++ = (char)(0xf0 | point >> 18);
            *to++ = (char)(0x80 | (point >> 12 & 0x3f));
        }
        *to++ = (char)(0x80 | (point >> 6 & 0x3f));
    }
    *to++ = (char)(0x80 | (point & 0x3f));
    return to;
}

/* No branch depends on the character. May write one byte past the end. */
static ALWAYS_INLINE char *encode_latin1(char *to, Py_UCS4 point) {
    unsigned int high = point >> 7, pair = (0xc0 | point >> 6) | (point & 0xbf) << 8;
    store_little(to, point ^ ((point ^ pair) & (0U - high)), 2);
    return to + 1 + high;
}

/* Most such text is ASCII with a few other characters. The loops over a run become vector code. */
static ALWAYS_INLINE char *encode_kind(char *to, int kind, const void *data, Py_ssize_t length) {
    enum { RUN = 16 };
    const char *last_run = to;
    for (Py_ssize_t at = 0; at < length;) {
        Py_ssize_t end = Py_MIN(at + RUN, length);
        bool is_promising = at && to - last_run < RUN + RUN / 4;
        last_run = to;
        if (end - at == RUN && is_promising) {
            Py_UCS4 bits = 0;
            char narrow[RUN];
            for (int i = 0; i < RUN; i++) {
                bits |= PyUnicode_READ(kind, data, at + i);
                narrow[i] = (char)PyUnicode_READ(kind, data, at + i);
            }
            if (bits < 0x80) {
                to = (char *)memcpy(to, narrow, RUN) + RUN;
                at = end;
            }
        }
        for (; at < end; at++) {
            Py_UCS4 point = PyUnicode_READ(kind, data, at);
            to = kind == PyUnicode_1BYTE_KIND ? encode_latin1(to, point)
                                              : encode_code_point(to, point);
        }
    }
    return to;
}

char *encode_utf8(char *to, PyObject *text) {
    Py_ssize_t length = PyUnicode_GET_LENGTH(text), size = 0;
    const char *cached = PyUnicode_IS_ASCII(text) ? NULL : cached_utf8(text, &size);
    if (cached) {
        copy_short(to, cached, (size_t)size);
        return to + size;
    }
    switch (PyUnicode_KIND(text)) {
    case PyUnicode_1BYTE_KIND:
        return encode_kind(to, PyUnicode_1BYTE_KIND, PyUnicode_DATA(text), length);
    case PyUnicode_2BYTE_KIND:
        return encode_kind(to, PyUnicode_2BYTE_KIND, PyUnicode_DATA(text), length);
    default:
        return encode_kind(to, PyUnicode_4BYTE_KIND, PyUnicode_DATA(text), length);
    }
}
