/* Numbers, text and bytes. */
#ifndef FARPICKLE_CPYTHON_ATOMS_H
#define FARPICKLE_CPYTHON_ATOMS_H

#include "cpython/python.h"

/* ---- Reading ---- */

/* Reads an exact int whose magnitude is under 2**30. Returns false for any other. */
static ALWAYS_INLINE bool small_int_value(PyObject *obj, int32_t *value) {
#if SINCE_3_12
    if (!PyUnstable_Long_IsCompact((PyLongObject *)obj)) {
        return false;
    }
    *value = (int32_t)PyUnstable_Long_CompactValue((PyLongObject *)obj);
#elif PRIVATE_LAYOUTS
    Py_ssize_t size = Py_SIZE(obj);
    if ((size_t)(size + 1) > 2) {
        return false;
    }
    *value = (int32_t)(size * (Py_ssize_t)((PyLongObject *)obj)->ob_digit[0]);
#else
    int overflow;
    long number = PyLong_AsLongAndOverflow(obj, &overflow);
    if (overflow || number <= -(1L << 30) || number >= 1L << 30) {
        return false;
    }
    *value = (int32_t)number;
#endif
    return true;
}

/* Enough bytes for the exact int in two's complement, or -1. Runs no Python code. */
Py_ssize_t int_byte_count(PyObject *obj);

/* Writes it as `count` bytes, little-endian. Runs no Python code. */
int int_to_bytes(PyObject *obj, unsigned char *bytes, size_t count);

/* The int of these bytes in two's complement, little-endian. Runs no Python code. */
PyObject *int_from_bytes(const char *bytes, size_t count);

/* The characters of a string that is ASCII, or NULL. May be NULL for an instance of a subclass. */
static ALWAYS_INLINE char *ascii_data(PyObject *text) {
#if PRIVATE_LAYOUTS
    return PyUnicode_IS_COMPACT_ASCII(text) ? (char *)((PyASCIIObject *)text + 1) : NULL;
#else
    return PyUnicode_MAX_CHAR_VALUE(text) == 0x7F ? PyUnicode_DATA(text) : NULL;
#endif
}

/* Copies what ascii_data() gave, and may write up to eight bytes more. */
static ALWAYS_INLINE void copy_ascii(char *to, const char *from, size_t size) {
    if (!PRIVATE_LAYOUTS || !PY_LITTLE_ENDIAN || size > 16) {
        copy_short(to, from, size);
        return;
    }
    /* No branch on the size, which words would mispredict. A short one is read with its header. */
    size_t first = Py_MIN(size, 8);
    uint64_t head, tail;
    memcpy(&head, from + first - 8, 8);
    memcpy(&tail, from + size - 8, 8);
    head >>= (64 - 8 * first) & 63;
    memcpy(to + size - first, &tail, 8);
    memcpy(to, &head, 8);
}

/* Whether PyUnicode_DATA() can be read. Python 3.11 still has strings of an older kind. */
static ALWAYS_INLINE bool text_is_ready(PyObject *text) {
#if SINCE_3_12
    (void)text;
    return true;
#else
    return PyUnicode_IS_READY(text);
#endif
}

/* The UTF-8 that a string which is not ASCII keeps once it has been asked for it, or NULL without
 * an error. The public twin asks for it, as pickle does, unless the string is long. */
static ALWAYS_INLINE const char *cached_utf8(PyObject *text, Py_ssize_t *size) {
#if PRIVATE_LAYOUTS
    *size = ((PyCompactUnicodeObject *)text)->utf8_length;
    return ((PyCompactUnicodeObject *)text)->utf8;
#else
    enum { LONGEST_ASKED = 64 * 1024 };
    if (PyUnicode_GET_LENGTH(text) > LONGEST_ASKED) {
        return NULL;
    }
    bool suspended = suspend_collections(); /* a surrogate makes an exception */
    const char *utf8 = PyUnicode_AsUTF8AndSize(text, size);
    if (!utf8) {
        PyErr_Clear();
    }
    allow_collections(suspended);
    return utf8;
#endif
}

/* ---- Making ---- */

#if PRIVATE_LAYOUTS
/* For a static type that the collector does not track. */
static ALWAYS_INLINE void *new_bare_object(PyTypeObject *type, size_t size) {
    PyObject *obj = PyObject_Malloc(size);
    if (unlikely(!obj)) {
        return PyErr_NoMemory();
    }
#if SINCE_3_13
    return PyObject_Init(obj, type);
#else
    obj->ob_refcnt = 1;
    obj->ob_type = type;
    return obj;
#endif
}
#endif

static ALWAYS_INLINE PyObject *new_int(int32_t value) {
#if PRIVATE_LAYOUTS && !SINCE_3_14
    if (likely(value > 256 && value < (int64_t)PyLong_BASE)) {
        PyLongObject *number = new_bare_object(&PyLong_Type, sizeof(PyLongObject));
        if (likely(number)) {
#if SINCE_3_12
            number->long_value.lv_tag = 1 << _PyLong_NON_SIZE_BITS;
            number->long_value.ob_digit[0] = (digit)value;
#else
            Py_SET_SIZE(number, 1);
            number->ob_digit[0] = (digit)value;
#endif
        }
        return (PyObject *)number;
    }
#endif
    return PyLong_FromLong(value);
}

static ALWAYS_INLINE PyObject *new_float(double value) {
#if PRIVATE_LAYOUTS && !SINCE_3_13
    PyFloatObject *number = new_bare_object(&PyFloat_Type, sizeof(PyFloatObject));
    if (likely(number)) {
        number->ob_fval = value;
    }
    return (PyObject *)number;
#else
    return PyFloat_FromDouble(value);
#endif
}

/* A string whose `size` characters, two at least, are still to be written at `*data`. */
static ALWAYS_INLINE PyObject *new_ascii(size_t size, char **data) {
    assert(size >= 2);
#if PRIVATE_LAYOUTS
    PyASCIIObject *text = new_bare_object(&PyUnicode_Type, sizeof(PyASCIIObject) + size + 1);
    if (likely(text)) {
        memset(&text->state, 0, sizeof *text - offsetof(PyASCIIObject, state));
        text->length = (Py_ssize_t)size;
        text->hash = -1;
        text->state.kind = PyUnicode_1BYTE_KIND;
        text->state.compact = 1;
        text->state.ascii = 1;
#if !SINCE_3_12
        text->state.ready = 1;
#endif
        *data = (char *)(text + 1);
        (*data)[size] = '\0';
    }
    return (PyObject *)text;
#else
    PyObject *text = PyUnicode_New((Py_ssize_t)size, 127);
    *data = text ? PyUnicode_DATA(text) : NULL;
    return text;
#endif
}

/* For bytes that nothing else holds. Where it fails, they are freed and `*bytes` is NULL. The
 * call is documented, despite its name. */
static inline int bytes_resize(PyObject **bytes, Py_ssize_t size) {
    return _PyBytes_Resize(bytes, size);
}

/* The same for a slightly smaller size, where the memory is not worth giving back. */
static inline int bytes_shorten(PyObject **bytes, Py_ssize_t size) {
    assert(Py_REFCNT(*bytes) == 1 && size <= PyBytes_GET_SIZE(*bytes));
#if PRIVATE_LAYOUTS
    Py_SET_SIZE(*bytes, size);
    PyBytes_AS_STRING(*bytes)[size] = '\0';
    return 0;
#else
    return bytes_resize(bytes, size);
#endif
}

#endif
