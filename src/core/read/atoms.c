/* Long numbers, the strings of Python 2, and the lines of protocol 0. */
#include "read/reader.h"

enum { SAFE_DIGITS = 18 };

static PyObject *blamed(Reader *r, PyObject *result) {
    if (!result) {
        (void)blame_stream(r);
    }
    return result;
}

PyObject *read_long(Reader *r, Py_ssize_t size) {
    const char *bytes = take_bytes(r, size);
    if (!bytes) {
        return NULL;
    }
    if (size == 0 || size > 8) {
        return int_from_bytes(bytes, (size_t)size);
    }
    return PyLong_FromLongLong(sign_extended(load_little(bytes, (size_t)size), (size_t)size));
}

static PyObject *decode_python2_string(Reader *r, const char *bytes, Py_ssize_t size) {
    const ReadOptions *options = r->options;
    const char *usual = r->persistent ? "utf-8" : "ASCII"; /* as torch.load has it */
    const char *encoding = options->encoding ? PyUnicode_AsUTF8(options->encoding) : usual;
    const char *errors = options->errors ? PyUnicode_AsUTF8(options->errors) : "strict";
    if (strcmp(encoding, "bytes") == 0) {
        return PyBytes_FromStringAndSize(bytes, size);
    }
    resume_collector(r);
    PyObject *text = PyUnicode_Decode(bytes, size, encoding, errors);
    return text || !PyErr_ExceptionMatches(PyExc_UnicodeDecodeError) ? text : blamed(r, NULL);
}

PyObject *read_python2_string(Reader *r, Py_ssize_t size) {
    const char *bytes = take_bytes(r, size);
    return bytes ? decode_python2_string(r, bytes, size) : NULL;
}

Py_ssize_t take_line(Reader *r, const char **line) {
    if (r->in.source) {
        resume_collector(r);
    }
    return input_line(&r->in, line);
}

/* Reads an optional minus and a few digits, which nearly every number is. */
static bool parse_short_decimal(const char *line, Py_ssize_t size, long long *value) {
    bool negative = size && *line == '-';
    if (size == negative || size > SAFE_DIGITS) {
        return false;
    }
    *value = 0;
    for (Py_ssize_t i = negative; i < size; i++) {
        if (line[i] < '0' || line[i] > '9') {
            return false;
        }
        *value = *value * 10 + (line[i] - '0');
    }
    *value = negative ? -*value : *value;
    return true;
}

static PyObject *parse_int(Reader *r, const char *line, Py_ssize_t size) {
    long long value;
    if (parse_short_decimal(line, size, &value)) {
        return PyLong_FromLongLong(value);
    }
    resume_collector(r); /* long numbers are parsed in Python */
    PyObject *text = PyUnicode_DecodeASCII(line, size, NULL);
    PyObject *number = text ? PyLong_FromUnicodeObject(text, 0) : NULL;
    Py_XDECREF(text);
    return blamed(r, number);
}

static PyObject *parse_float(Reader *r, const char *line, Py_ssize_t size) {
    /* A copy, because the parser needs a null at the end. */
    PyObject *copy = PyBytes_FromStringAndSize(line, size);
    if (!copy) {
        return NULL;
    }
    char *end;
    double value = PyOS_string_to_double(PyBytes_AS_STRING(copy), &end, PyExc_OverflowError);
    if (!PyErr_Occurred() && end != PyBytes_AS_STRING(copy) + size) {
        PyErr_SetString(PyExc_ValueError, "could not convert string to float");
    }
    Py_DECREF(copy);
    return PyErr_Occurred() ? blamed(r, NULL) : new_float(value);
}

static PyObject *parse_quoted(Reader *r, const char *line, Py_ssize_t size) {
    if (size < 2 || line[0] != line[size - 1] || (line[0] != '\'' && line[0] != '"')) {
        (void)reject(r, "the STRING opcode argument must be quoted");
        return NULL;
    }
    resume_collector(r); /* an unknown escape warns */
    PyObject *bytes = PyBytes_DecodeEscape(line + 1, size - 2, NULL, 0, NULL);
    if (!bytes) {
        return blamed(r, NULL);
    }
    PyObject *text = decode_python2_string(r, PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes));
    Py_DECREF(bytes);
    return text;
}

static PyObject *parse_persistent_id(Reader *r, const char *line, Py_ssize_t size) {
    PyObject *text = PyUnicode_DecodeASCII(line, size, NULL);
    if (!text && PyErr_ExceptionMatches(PyExc_UnicodeDecodeError)) {
        PyErr_Clear();
        (void)reject(r, "persistent IDs in protocol 0 must be ASCII strings");
    }
    return text;
}

PyObject *read_line_atom(Reader *r, Opcode opcode) {
    const char *line;
    Py_ssize_t size = take_line(r, &line);
    if (size < 0) {
        return NULL;
    }
    switch (opcode) {
    case OP_INT:
        if (size == 2 && line[0] == '0' && (line[1] == '0' || line[1] == '1')) {
            return PyBool_FromLong(line[1] == '1');
        }
        return parse_int(r, line, size);
    case OP_LONG:
        return parse_int(r, line, size - (size && line[size - 1] == 'L'));
    case OP_FLOAT:
        return parse_float(r, line, size);
    case OP_STRING:
        return parse_quoted(r, line, size);
    case OP_UNICODE:
        return blamed(r, PyUnicode_DecodeRawUnicodeEscape(line, size, NULL));
    default:
        return parse_persistent_id(r, line, size);
    }
}

Py_ssize_t read_line_index(Reader *r, Opcode opcode) {
    const char *line;
    Py_ssize_t size = take_line(r, &line);
    PyObject *number = size < 0 ? NULL : parse_int(r, line, size);
    if (!number) {
        return -1;
    }
    Py_ssize_t index = PyLong_AsSsize_t(number);
    Py_DECREF(number);
    if (index >= 0) {
        return index;
    }
    if (PyErr_Occurred()) {
        return blame_stream(r);
    }
    return reject_as(r, PyExc_ValueError, "negative %s argument", opcode == OP_PUT ? "PUT" : "GET");
}
