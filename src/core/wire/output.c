#include "wire/output.h"

#include "system/pages.h"

enum { FRAME_HEADER = 9, SMALLEST_FRAME = 4 };

static void set_limit(Output *out) {
    Py_ssize_t room = out->end - out->start - OUTPUT_SLACK;
    out->limit =
        out->start + (out->checks_every_item ? 0 : Py_MIN(room, out->frame + FRAME_TARGET));
}

static void open_frame(Output *out) {
    out->cursor += out->framed ? FRAME_HEADER : 0;
    out->frame = out->cursor - out->start;
    set_limit(out);
}

static void close_frame(Output *out) {
    if (!out->framed) {
        return;
    }
    char *body = out->start + out->frame;
    size_t size = (size_t)(out->cursor - body);
    if (size < SMALLEST_FRAME) {
        memmove(body - FRAME_HEADER, body, size);
        out->cursor -= FRAME_HEADER;
    } else {
        body[-FRAME_HEADER] = (char)OP_FRAME;
        store_little(body - 8, size, 8);
    }
}

void output_begin(Output *out, PyObject *write, int protocol, bool checks_every_item) {
    out->cursor = out->start = out->scratch;
    out->end = out->scratch + OUTPUT_SCRATCH;
    out->write = write;
    out->emptied = out->alignment = 0;
    out->framed = protocol >= 4;
    out->discarding = false;
    out->checks_every_item = checks_every_item;
    if (protocol >= 2) {
        put_number(out, OP_PROTO, (uint64_t)protocol, 1);
    }
    open_frame(out);
}

void output_release(Output *out) { Py_CLEAR(out->bytes); }

/* A stream is often as long as the one before it. Asking for that size again lets the allocator
 * hand back the same pages, where a larger request would fault in new ones. */
static Py_ssize_t guessed_capacity(const Output *out) {
    return out->write ? 0 : out->last_size + 2 * (Py_ssize_t)OUTPUT_SLACK;
}

static Py_ssize_t next_capacity(const Output *out, Py_ssize_t needed) {
    Py_ssize_t capacity = out->end - out->start, guess = guessed_capacity(out);
    if (guess >= needed) {
        return guess / 8 > needed ? needed * 4 : guess;
    }
    return Py_MAX(needed + FRAME_HEADER, capacity + Py_MAX(capacity / 2, FRAME_TARGET + 8192));
}

int output_grow(Output *out, Py_ssize_t size) {
    Py_ssize_t used = out->cursor - out->start;
    if (size > PY_SSIZE_T_MAX / 2 - used - OUTPUT_SLACK) {
        PyErr_NoMemory();
        return -1;
    }
    Py_ssize_t capacity = next_capacity(out, used + size + OUTPUT_SLACK + 1);
    if (out->bytes) {
        (void)bytes_resize(&out->bytes, capacity);
    } else if ((out->bytes = PyBytes_FromStringAndSize(NULL, capacity))) {
        memcpy(PyBytes_AS_STRING(out->bytes), out->start, (size_t)used);
    }
    if (!out->bytes) {
        output_begin(out, NULL, 0, true);
        return -1;
    }
    out->start = PyBytes_AS_STRING(out->bytes);
    out->cursor = out->start + used;
    out->end = out->start + capacity;
    /* The end of a huge page may stay unused, which must be a small share of the stream. */
    if (capacity == guessed_capacity(out) || capacity - (used + size) < capacity / 16 ||
        capacity >= 12 * (Py_ssize_t)WORTH_HUGE_PAGES) {
        expect_to_fill(out->start, capacity);
    }
    set_limit(out);
    return 0;
}

/* An unbuffered file may take only a part; any other file's result means nothing. */
static int write_all(Output *out, PyObject *data, Py_ssize_t size) {
    PyObject *rest = Py_NewRef(data);
    while (rest) {
        PyObject *result = PyObject_CallOneArg(out->write, rest);
        Py_ssize_t taken = result && PyLong_CheckExact(result) ? PyLong_AsSsize_t(result) : size;
        bool may_be_short =
            !PyErr_Occurred() && (result == Py_None || (taken >= 0 && taken < size));
        bool is_short =
            may_be_short && truth_of(ASK_SEND(out->state, took_a_part, out->write, result)) > 0;
        Py_XDECREF(result);
        if (!is_short) {
            break;
        }
        Py_SETREF(rest, PyMemoryView_FromObject(rest));
        if (rest) {
            Py_SETREF(rest, PySequence_GetSlice(rest, taken, size));
        }
        size -= taken;
    }
    Py_XDECREF(rest);
    return PyErr_Occurred() ? -1 : 0;
}

static int empty_buffer(Output *out) {
    Py_ssize_t size = out->cursor - out->start;
    if (!out->write && !out->discarding) {
        return 0;
    }
    out->emptied += size;
    out->cursor = out->start;
    if (out->discarding) {
        return 0;
    }
    PyObject *chunk = PyBytes_FromStringAndSize(out->start, size);
    int status = chunk ? write_all(out, chunk, size) : -1;
    Py_XDECREF(chunk);
    return status;
}

int output_next_frame(Output *out) {
    close_frame(out);
    if (empty_buffer(out) < 0 || output_reserve(out, FRAME_HEADER) < 0) {
        return -1;
    }
    open_frame(out);
    return 0;
}

PyObject *output_finish(Output *out) {
    close_frame(out);
    if (out->write || out->discarding) {
        return empty_buffer(out) < 0 ? NULL : Py_NewRef(Py_None);
    }
    Py_ssize_t size = out->cursor - out->start;
    if (!out->bytes) {
        return PyBytes_FromStringAndSize(out->start, size);
    }
    PyObject *stream = out->bytes;
    out->bytes = NULL;
    out->last_size = size;
    bool has_much_room = out->end - out->cursor > 4 * (Py_ssize_t)OUTPUT_SLACK;
    int status = has_much_room ? bytes_resize(&stream, size) : bytes_shorten(&stream, size);
    return status < 0 ? NULL : stream;
}

/* Pushes and pops filler bytes, so that what follows a header of `header` bytes is aligned. */
static void pad(Output *out, int header) {
    const int overhead = 3;
    Py_ssize_t excess = (output_position(out) + header + overhead) % out->alignment;
    size_t filler = (size_t)(excess ? out->alignment - excess : 0);
    put_number(out, OP_SHORT_BINBYTES, filler, 1);
    memset(out->cursor, 0, filler);
    out->cursor += filler;
    put_opcode(out, OP_POP);
}

static int append(Output *out, const Payload *payload) {
    if (output_reserve(out, payload->size + FRAME_HEADER) < 0) {
        return -1;
    }
    if (copy_in_slices(out->cursor, payload->data, payload->size) < 0) {
        return -1;
    }
    out->cursor += payload->size;
    return 0;
}

static int hand_to_file(Output *out, const Payload *payload) {
    if (PyBytes_CheckExact(payload->owner) && payload->size <= COPY_SLICE) {
        return write_all(out, payload->owner, payload->size);
    }
    for (Py_ssize_t done = 0; done < payload->size; done += COPY_SLICE) {
        Payload slice = {payload->data + done, Py_MIN(payload->size - done, COPY_SLICE),
                         payload->owner, true};
        PyObject *view = raw_buffer_view(out->state, &slice);
        int status = view ? write_all(out, view, slice.size) : -1;
        Py_XDECREF(view);
        if (status < 0 || run_signal_handlers() < 0) {
            return -1;
        }
    }
    return 0;
}

static void begin_payload(Output *out, Opcode opcode, int width, Py_ssize_t size) {
    close_frame(out);
    if (out->alignment) {
        pad(out, 1 + width);
    }
    put_number(out, opcode, (uint64_t)size, (size_t)width);
}

int output_pieces(Output *out, Py_ssize_t size, PyObject *(*next)(void *), void *source) {
    begin_payload(out, OP_BYTEARRAY8, sizeof(uint64_t), size);
    int status = empty_buffer(out);
    for (Py_ssize_t done = 0; status == 0 && !out->discarding && done < size;) {
        PyObject *piece = next(source);
        done += piece ? PyBytes_GET_SIZE(piece) : 0;
        status = piece ? write_all(out, piece, PyBytes_GET_SIZE(piece)) : -1;
        Py_XDECREF(piece);
    }
    if (status == 0) {
        out->emptied += size;
        open_frame(out);
    }
    return status;
}

int output_payload(Output *out, Opcode opcode, int width, const Payload *payload) {
    if (payload->size < FRAME_TARGET) {
        put_number(out, opcode, (uint64_t)payload->size, (size_t)width);
        return payload->size ? append(out, payload) : 0;
    }
    begin_payload(out, opcode, width, payload->size);
    if (out->write || out->discarding) {
        if (empty_buffer(out) < 0 || (!out->discarding && hand_to_file(out, payload) < 0)) {
            return -1;
        }
        out->emptied += payload->size;
    } else if (append(out, payload) < 0) {
        return -1;
    }
    open_frame(out);
    return 0;
}

int output_line(Output *out, int opcode, const char *text, Py_ssize_t size) {
    if (output_reserve(out, size + 2) < 0) {
        return -1;
    }
    if (opcode) {
        put_opcode(out, (Opcode)opcode);
    }
    memcpy(out->cursor, text, (size_t)size);
    out->cursor += size;
    *out->cursor++ = '\n';
    return 0;
}
