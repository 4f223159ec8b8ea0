/* Ints of any size, to and from bytes. */
#include "cpython/atoms.h"

#if PRIVATE_LAYOUTS

Py_ssize_t int_byte_count(PyObject *obj) { return (Py_ssize_t)(_PyLong_NumBits(obj) / 8) + 1; }

int int_to_bytes(PyObject *obj, unsigned char *bytes, size_t count) {
#if SINCE_3_13
    return _PyLong_AsByteArray((PyLongObject *)obj, bytes, count, 1, 1, 1);
#else
    return _PyLong_AsByteArray((PyLongObject *)obj, bytes, count, 1, 1);
#endif
}

PyObject *int_from_bytes(const char *bytes, size_t count) {
    return _PyLong_FromByteArray((const unsigned char *)bytes, count, 1, 1);
}

#elif SINCE_3_13

Py_ssize_t int_byte_count(PyObject *obj) {
    return PyLong_AsNativeBytes(obj, NULL, 0, Py_ASNATIVEBYTES_LITTLE_ENDIAN);
}

int int_to_bytes(PyObject *obj, unsigned char *bytes, size_t count) {
    int flags = Py_ASNATIVEBYTES_LITTLE_ENDIAN;
    return PyLong_AsNativeBytes(obj, bytes, (Py_ssize_t)count, flags) < 0 ? -1 : 0;
}

PyObject *int_from_bytes(const char *bytes, size_t count) {
    return PyLong_FromNativeBytes(bytes, count, Py_ASNATIVEBYTES_LITTLE_ENDIAN);
}

#else

/* Hexadecimal text is the one form that these versions convert in linear time, with no call. */
static const char DIGITS[] = "0123456789abcdef";

/* Turns little-endian bytes into those of the negated number. */
static void negate(unsigned char *bytes, size_t count) {
    unsigned int carry = 1;
    for (size_t i = 0; i < count; i++, carry >>= 8) {
        carry += (unsigned char)~bytes[i];
        bytes[i] = (unsigned char)carry;
    }
}

Py_ssize_t int_byte_count(PyObject *obj) {
    PyObject *text = PyNumber_ToBase(obj, 16);
    Py_ssize_t count = text ? PyUnicode_GET_LENGTH(text) / 2 : -1; /* "0x" pays for the sign */
    Py_XDECREF(text);
    return count;
}

int int_to_bytes(PyObject *obj, unsigned char *bytes, size_t count) {
    PyObject *text = PyNumber_ToBase(obj, 16);
    if (!text) {
        return -1;
    }
    const char *start = PyUnicode_DATA(text), *digit = start + PyUnicode_GET_LENGTH(text);
    memset(bytes, 0, count);
    for (size_t i = 0; *--digit != 'x'; i++) {
        assert(i / 2 < count);
        bytes[i / 2] |= (*digit <= '9' ? *digit - '0' : *digit - 'a' + 10) << i % 2 * 4;
    }
    if (*start == '-') {
        negate(bytes, count);
    }
    Py_DECREF(text);
    return 0;
}

PyObject *int_from_bytes(const char *bytes, size_t count) {
    char *text = PyMem_Malloc(3 * count + 3);
    if (!text) {
        return PyErr_NoMemory();
    }
    unsigned char *magnitude = memcpy(text + 2 * count + 3, bytes, count);
    bool is_negative = count && magnitude[count - 1] & 0x80;
    if (is_negative) {
        negate(magnitude, count);
    }
    char *end = text;
    *end++ = is_negative ? '-' : '+';
    *end++ = '0';
    while (count--) {
        *end++ = DIGITS[magnitude[count] >> 4];
        *end++ = DIGITS[magnitude[count] & 15];
    }
    *end = '\0';
    PyObject *number = PyLong_FromString(text, NULL, 16);
    PyMem_Free(text);
    return number;
}

#endif
