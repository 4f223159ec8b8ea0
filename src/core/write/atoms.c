/* Numbers, text and bytes, in every protocol. */
#include "write/canonical.h"
#include "write/leaves.h"
#include "write/program.h"

void put_bool(Writer *w, bool value) {
    if (w->options.protocol >= 2) {
        put_opcode(&w->out, value ? OP_NEWTRUE : OP_NEWFALSE);
    } else {
        memcpy(w->out.cursor, value ? "I01\n" : "I00\n", 4);
        w->out.cursor += 4;
    }
}

/* Steals `text`. */
static int put_line(Writer *w, Opcode opcode, PyObject *text) {
    Py_ssize_t size;
    const char *data = text ? PyUnicode_AsUTF8AndSize(text, &size) : NULL;
    int status = data ? output_line(&w->out, opcode, data, size) : -1;
    Py_XDECREF(text);
    return status;
}

/* Without the top bytes that only repeat the sign. */
static size_t shortest_length(const unsigned char *bytes, size_t size) {
    while (size > 1 && bytes[size - 1] == (bytes[size - 2] & 0x80 ? 0xff : 0)) {
        size--;
    }
    return size;
}

int put_size(Writer *w, Py_ssize_t value) {
    bool fits = value >= INT32_MIN && value <= INT32_MAX;
    if (w->options.protocol < (fits ? 1 : 2)) {
        return put_line(w, fits ? OP_INT : OP_LONG,
                        PyUnicode_FromFormat(fits ? "%zd" : "%zdL", value));
    }
    if (fits) {
        w->out.cursor = store_int32(w->out.cursor, (int32_t)value);
        return 0;
    }
    store_little(w->out.cursor + 2, (uint64_t)(int64_t)value, 8);
    size_t size = shortest_length((unsigned char *)w->out.cursor + 2, 8);
    put_number(&w->out, OP_LONG1, size, 1);
    w->out.cursor += size;
    return 0;
}

static int put_large_int(Writer *w, PyObject *obj) {
    Py_ssize_t room = int_byte_count(obj);
    if (room > INT32_MAX) {
        PyErr_SetString(PyExc_OverflowError, "int too large to pickle");
        return -1;
    }
    if (room < 0 || output_reserve(&w->out, room) < 0) {
        return -1;
    }
    unsigned char *bytes = (unsigned char *)w->out.cursor + 5;
    if (int_to_bytes(obj, bytes, (size_t)room) < 0) {
        return -1;
    }
    size_t size = shortest_length(bytes, (size_t)room);
    if (size < 256) {
        put_number(&w->out, OP_LONG1, size, 1);
        memmove(w->out.cursor, bytes, size);
    } else {
        put_number(&w->out, OP_LONG4, size, 4);
    }
    w->out.cursor += size;
    return 0;
}

int put_int(Writer *w, PyObject *obj) {
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(obj, &overflow);
    if (!overflow && value >= PY_SSIZE_T_MIN && value <= PY_SSIZE_T_MAX) {
        return put_size(w, (Py_ssize_t)value);
    }
    if (w->options.protocol >= 2) {
        return put_large_int(w, obj);
    }
    /* The decimal digits of a huge int come from Python code. */
    Py_INCREF(obj);
    int status = enter_python(w) < 0 ? -1 : put_line(w, OP_LONG, PyUnicode_FromFormat("%RL", obj));
    Py_DECREF(obj);
    return status;
}

int put_float(Writer *w, double value) {
    if (w->options.protocol > 0) {
        put_opcode(&w->out, OP_BINFLOAT);
        store_double(w->out.cursor, value);
        w->out.cursor += 8;
        return 0;
    }
    char *digits = PyOS_double_to_string(value, 'r', 0, Py_DTSF_ADD_DOT_0, NULL);
    int status = digits ? output_line(&w->out, OP_FLOAT, digits, (Py_ssize_t)strlen(digits)) : -1;
    PyMem_Free(digits);
    return status;
}

static int put_escaped_text(Writer *w, PyObject *text) {
    enum { LONGEST_ESCAPE = 10 };
    put_opcode(&w->out, OP_UNICODE);
    for (Py_ssize_t i = 0; i < PyUnicode_GET_LENGTH(text); i++) {
        Py_UCS4 point = PyUnicode_READ_CHAR(text, i);
        bool interrupted = (i + 1) % TEXT_SLICE == 0 && signals_may_be_pending();
        if ((interrupted && (enter_python(w) < 0 || PyErr_CheckSignals() < 0)) ||
            output_reserve(&w->out, LONGEST_ESCAPE) < 0) {
            return -1;
        }
        if (point > 0xff || point == 0 || strchr("\\\n\r\x1a", (int)point)) {
            const char *format = point > 0xffff ? "\\U%08x" : "\\u%04x";
            w->out.cursor += PyOS_snprintf(w->out.cursor, LONGEST_ESCAPE + 1, format, point);
        } else {
            *w->out.cursor++ = (char)point;
        }
    }
    *w->out.cursor++ = '\n';
    return 0;
}

/* `opcodes` are for a length of 1, 4 and 8 bytes; 0 where the protocol has none. */
static int put_sized(Writer *w, const int opcodes[3], const Payload *payload) {
    int choice = payload->size < 256 && opcodes[0] ? 0 : 1;
    if ((uint64_t)payload->size > UINT32_MAX || !opcodes[choice]) {
        choice = 2;
    }
    if (!opcodes[choice]) {
        PyErr_SetString(PyExc_OverflowError,
                        "a value larger than 4 GiB needs protocol 4 or higher");
        return -1;
    }
    if (payload_calls_python(&w->out, payload->size) && enter_python(w) < 0) {
        return -1;
    }
    if (unlikely(w->canon) && payload->size >= FRAME_TARGET) {
        put_opcode(&w->out, (Opcode)opcodes[choice]);
        return put_digest_of(w, payload->data, payload->size, HASHED_PIECE);
    }
    return output_payload(&w->out, (Opcode)opcodes[choice], choice ? 4 * choice : 1, payload);
}

int put_text_in_place(Writer *w, PyObject *text) {
    if ((size_t)PyUnicode_GET_LENGTH(text) > UINT32_MAX / 4) {
        PyErr_SetString(PyExc_OverflowError, "too many digits to pickle");
        return -1;
    }
    if (output_reserve(&w->out, 4 * PyUnicode_GET_LENGTH(text)) < 0) {
        return -1;
    }
    char *body = w->out.cursor + 5;
    size_t size = (size_t)(encode_utf8(body, text) - body);
    if (size < 256 && w->options.protocol >= 4) {
        put_number(&w->out, OP_SHORT_BINUNICODE, size, 1);
        memmove(w->out.cursor, body, size);
    } else {
        put_number(&w->out, OP_BINUNICODE, size, 4);
    }
    w->out.cursor += size;
    return 0;
}

static PyObject *encode_in_slices(PyObject *text) {
    Py_ssize_t length = PyUnicode_GET_LENGTH(text), size = 0;
    Py_ssize_t widest = Py_MIN((Py_ssize_t)PyUnicode_KIND(text) + 1, 4);
    PyObject *bytes = length < PY_SSIZE_T_MAX / widest
                          ? PyBytes_FromStringAndSize(NULL, length * widest + 1)
                          : PyErr_NoMemory();
    for (Py_ssize_t at = 0; bytes && at < length; at += TEXT_SLICE) {
        PyObject *slice =
            run_signal_handlers() < 0 ? NULL : PyUnicode_Substring(text, at, at + TEXT_SLICE);
        if (!slice) {
            Py_DECREF(bytes);
            return NULL;
        }
        size = encode_utf8(PyBytes_AS_STRING(bytes) + size, slice) - PyBytes_AS_STRING(bytes);
        Py_DECREF(slice);
    }
    return bytes && bytes_resize(&bytes, size) == 0 ? bytes : NULL;
}

int put_text(Writer *w, PyObject *text) {
    bool modern = w->options.protocol >= 4;
    const int opcodes[] = {modern ? OP_SHORT_BINUNICODE : 0, OP_BINUNICODE,
                           modern ? OP_BINUNICODE8 : 0};
    Py_ssize_t length = PyUnicode_GetLength(text);
    if (length < 0 || w->options.protocol == 0) {
        return length < 0 ? -1 : put_escaped_text(w, text);
    }
    if (modern && PyUnicode_IS_ASCII(text) && length <= SHORT_ASCII) {
        if (output_reserve(&w->out, SHORT_ASCII) < 0) {
            return -1;
        }
        put_number(&w->out, OP_SHORT_BINUNICODE, (uint64_t)length, 1);
        copy_short(w->out.cursor, PyUnicode_DATA(text), (size_t)length);
        w->out.cursor += length;
        return 0;
    }
    if (PyUnicode_IS_ASCII(text)) {
        return put_sized(w, opcodes, &(Payload){PyUnicode_DATA(text), length, text, true});
    }
    Payload cached = {.owner = text, .readonly = true};
    if ((cached.data = (char *)cached_utf8(text, &cached.size))) {
        return put_sized(w, opcodes, &cached);
    }
    if (length < FRAME_TARGET / 4) {
        return put_text_in_place(w, text);
    }
    /* The error handler for surrogates allocates an exception. */
    PyObject *bytes = enter_python(w) < 0 ? NULL
                      : length > COPY_SLICE
                          ? encode_in_slices(text)
                          : PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass");
    if (!bytes) {
        return -1;
    }
    int status =
        put_sized(w, opcodes, &(Payload){PyBytes_AS_STRING(bytes), Py_SIZE(bytes), bytes, true});
    Py_DECREF(bytes);
    return status;
}

int put_payload(Writer *w, const Payload *payload, bool as_bytearray) {
    const int bytes[] = {OP_SHORT_BINBYTES, OP_BINBYTES,
                         w->options.protocol >= 4 ? OP_BINBYTES8 : 0};
    const int bytearray[] = {0, 0, OP_BYTEARRAY8};
    if (unlikely(payload->size >= FRAME_TARGET) && announce_buffer(w, payload, as_bytearray) < 0) {
        return -1;
    }
    return put_sized(w, as_bytearray ? bytearray : bytes, payload);
}
