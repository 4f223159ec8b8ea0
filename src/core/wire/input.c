#include "wire/input.h"

#include "system/pages.h"
#include "wire/slices.h"

enum {
    SMALL_READ = 4096,
    PEEK_SIZE = 128 * 1024,
    LARGEST_READ = 16 * 1024 * 1024, /* a file may copy what it reads, and Ctrl-C waits for it */
};

int source_open(Source *source, State *state, PyObject *file) {
    source->file = Py_NewRef(file);
    if (optional_attribute(file, state->text.peek, &source->peek) < 0 ||
        optional_attribute(file, state->text.readinto, &source->readinto) < 0 ||
        optional_attribute(file, state->text.read, &source->read) < 0 ||
        optional_attribute(file, state->text.readline, &source->readline) < 0) {
        return -1;
    }
    if (!source->read || !source->readline) {
        PyErr_Format(PyExc_TypeError,
                     "file must have 'read' and 'readline' attributes, which %.100s lacks",
                     Py_TYPE(file)->tp_name);
        return -1;
    }
    return 0;
}

void source_clear(Source *source) {
    Source old = *source;
    *source = (Source){0};
    Py_XDECREF(old.file);
    Py_XDECREF(old.read);
    Py_XDECREF(old.readline);
    Py_XDECREF(old.readinto);
    Py_XDECREF(old.peek);
}

void input_from_file(Input *in, const Source *source) {
    in->cursor = in->end = "";
    in->peeked = NULL;
    in->source = source;
    in->received = 0;
    in->ran_out = false;
    in->can_peek = source->peek != NULL;
}

/* Steals `bytes`. */
static void hold(Input *in, PyObject *bytes) {
    in->cursor = PyBytes_AS_STRING(bytes);
    in->end = in->cursor + PyBytes_GET_SIZE(bytes);
    in->peeked = NULL;
    Py_XSETREF(in->chunk, bytes);
}

int input_from_memory(Input *in, PyObject *data) {
    in->source = NULL;
    in->ran_out = false;
    if (likely(PyBytes_CheckExact(data))) {
        hold(in, Py_NewRef(data));
        in->received = PyBytes_GET_SIZE(data);
        return 0;
    }
    if (!PyObject_CheckBuffer(data)) {
        PyErr_Format(PyExc_TypeError, "a bytes-like object is required, not '%.100s'",
                     Py_TYPE(data)->tp_name);
        return -1;
    }
    Py_XSETREF(in->chunk, PyMemoryView_FromObject(data));
    if (!in->chunk) {
        return -1;
    }
    const Py_buffer *view = PyMemoryView_GET_BUFFER(in->chunk);
    if (!PyBuffer_IsContiguous(view, 'C')) {
        PyErr_SetString(PyExc_BufferError, "the data to load is not C-contiguous");
        return -1;
    }
    in->cursor = view->len ? view->buf : "";
    in->end = in->cursor + view->len;
    in->received = view->len;
    in->peeked = NULL;
    return 0;
}

static int input_truncated(Input *in) {
    in->ran_out = true;
    PyErr_SetString(in->state->UnpicklingError, "pickle data was truncated");
    return -1;
}

static void refuse_to_wait(void) {
    PyErr_SetString(PyExc_BlockingIOError, "the file has no data ready: load needs a blocking one");
}

/* Turns what a method of the file returned into bytes. Steals `result`. */
static PyObject *as_bytes(PyObject *result) {
    if (!result || PyBytes_CheckExact(result)) {
        return result;
    }
    PyObject *bytes = NULL;
    if (result == Py_None) {
        refuse_to_wait();
    } else if (PyObject_CheckBuffer(result)) {
        bytes = PyBytes_FromObject(result);
    } else {
        PyErr_Format(PyExc_TypeError, "the file returned %.100s, not bytes: open it in binary mode",
                     Py_TYPE(result)->tp_name);
    }
    Py_DECREF(result);
    return bytes;
}

static PyObject *call_with_size(PyObject *method, Py_ssize_t size) {
    PyObject *number = PyLong_FromSsize_t(size);
    PyObject *result = number ? PyObject_CallOneArg(method, number) : NULL;
    Py_XDECREF(number);
    return as_bytes(result);
}

/* At most `size` bytes; none at the end of the file. */
static PyObject *read_some(Input *in, Py_ssize_t size) {
    PyObject *bytes = call_with_size(in->source->read, size);
    if (bytes && PyBytes_GET_SIZE(bytes) > size) {
        PyErr_Format(PyExc_ValueError, "read() returned %zd bytes where %zd were asked for",
                     PyBytes_GET_SIZE(bytes), size);
        Py_CLEAR(bytes);
    }
    return bytes;
}

/* Takes from the file what it has only shown, as far as `until`. */
static int take_peeked(Input *in, const char *until) {
    Py_ssize_t left = in->peeked ? until - in->peeked : 0;
    in->peeked = NULL;
    while (left > 0) {
        PyObject *bytes = read_some(in, left);
        if (!bytes) {
            return -1;
        }
        Py_ssize_t size = PyBytes_GET_SIZE(bytes);
        Py_DECREF(bytes);
        if (!size) {
            return input_truncated(in);
        }
        left -= size;
    }
    return 0;
}

int input_finish(Input *in) { return take_peeked(in, in->cursor); }

/* With nothing at hand, gets some bytes: more than `size` only if the file still keeps them. */
static int fetch(Input *in, Py_ssize_t size) {
    if (take_peeked(in, in->end) < 0) {
        return -1;
    }
    if (in->can_peek && size <= SMALL_READ) {
        PyObject *shown = call_with_size(in->source->peek, PEEK_SIZE);
        if (shown) {
            hold(in, shown);
            in->peeked = in->cursor;
            if (input_at_hand(in)) {
                in->received += input_at_hand(in);
                return 0;
            }
        } else if (PyErr_ExceptionMatches(PyExc_NotImplementedError)) {
            PyErr_Clear();
            in->can_peek = false;
        } else {
            return -1;
        }
    }
    PyObject *bytes = read_some(in, size);
    if (!bytes) {
        return -1;
    }
    hold(in, bytes);
    in->received += input_at_hand(in);
    return 0;
}

/* Puts `more`, which is NULL after an error, behind the bytes at hand. Steals it. */
static int append(Input *in, PyObject *more) {
    assert(!in->peeked);
    in->received += more ? PyBytes_GET_SIZE(more) : 0;
    if (more && input_at_hand(in)) {
        PyObject *start = PyBytes_FromStringAndSize(in->cursor, input_at_hand(in));
        PyBytes_ConcatAndDel(&start, more);
        more = start;
    }
    if (!more) {
        return -1;
    }
    hold(in, more);
    return 0;
}

int input_extend(Input *in, Py_ssize_t size) {
    if (!input_at_hand(in)) {
        return fetch(in, size);
    }
    return take_peeked(in, in->end) < 0 ? -1 : append(in, read_some(in, size));
}

int input_next_opcode(Input *in) {
    if (!input_at_hand(in) && in->source && fetch(in, 1) < 0) {
        return -1;
    }
    if (!input_at_hand(in)) {
        in->ran_out = true;
        PyErr_SetString(PyExc_EOFError, "Ran out of input");
        return -1;
    }
    return 0;
}

/* One call of readinto(). Returns how many bytes came, or -1. */
static Py_ssize_t read_in_place(Input *in, const Payload *target) {
    PyObject *view = raw_buffer_view(in->state, target);
    PyObject *result = view ? PyObject_CallOneArg(in->source->readinto, view) : NULL;
    Py_XDECREF(view);
    if (!result) {
        return -1;
    }
    Py_ssize_t size = -1;
    if (result == Py_None) {
        refuse_to_wait();
    } else {
        size = PyNumber_AsSsize_t(result, PyExc_OverflowError);
    }
    Py_DECREF(result);
    if ((size < 0 && !PyErr_Occurred()) || size > target->size) {
        PyErr_Format(PyExc_ValueError, "readinto() returned %zd for a buffer of %zd bytes", size,
                     target->size);
        return -1;
    }
    return size < 0 ? -1 : size;
}

static Py_ssize_t read_and_copy(Input *in, const Payload *target) {
    PyObject *bytes = read_some(in, Py_MIN(target->size, TRUSTED_SIZE));
    if (!bytes) {
        return -1;
    }
    Py_ssize_t size = PyBytes_GET_SIZE(bytes);
    memcpy(target->data, PyBytes_AS_STRING(bytes), (size_t)size);
    Py_DECREF(bytes);
    return size;
}

int input_into(Input *in, const Payload *target) {
    Py_ssize_t done = Py_MIN(input_at_hand(in), target->size);
    expect_to_fill(target->data, target->size);
    if (copy_without_gil(target->data, in->cursor, done) < 0) {
        return -1;
    }
    in->cursor += done;
    if (done < target->size && (in->source ? take_peeked(in, in->end) : input_truncated(in)) < 0) {
        return -1;
    }
    while (done < target->size) {
        Payload part = {target->data + done, Py_MIN(target->size - done, LARGEST_READ),
                        target->owner, false};
        bool in_place = in->source->readinto && part.size > SMALL_READ;
        Py_ssize_t size = in_place ? read_in_place(in, &part) : read_and_copy(in, &part);
        if (size <= 0) {
            return size ? -1 : input_truncated(in);
        }
        done += size;
        in->received += size;
        if (run_signal_handlers() < 0) {
            return -1;
        }
    }
    return 0;
}

int input_vouches_for(Input *in, Py_ssize_t size) {
    if (size <= TRUSTED_SIZE || size <= input_at_hand(in)) {
        return 1;
    }
    if (!in->source) {
        return 0;
    }
    if (take_peeked(in, in->end) < 0) {
        return -1;
    }
    PyObject *answer = ASK_FILES(in->state, bytes_left, in->source->file);
    Py_ssize_t left = answer ? PyNumber_AsSsize_t(answer, NULL) : -1;
    Py_XDECREF(answer);
    return left == -1 && PyErr_Occurred() ? -1 : size - input_at_hand(in) <= left;
}

/* For a file that is known to have them. */
static int seek_past(Input *in, Py_ssize_t size) {
    PyObject *position = ask_with(in->source->file, in->state->text.seek, "(ni)", size, SEEK_CUR);
    Py_XDECREF(position);
    in->received += size;
    return position ? 0 : -1;
}

int input_skip(Input *in, Py_ssize_t size) {
    Py_ssize_t left = size - Py_MIN(size, input_at_hand(in));
    in->cursor += size - left;
    if (!left || !in->source) {
        return left ? input_truncated(in) : 0;
    }
    int can_seek = left > TRUSTED_SIZE ? input_vouches_for(in, left) : take_peeked(in, in->end);
    if (can_seek) {
        return can_seek < 0 ? -1 : seek_past(in, left);
    }
    while (left) {
        if (run_signal_handlers() < 0 || fetch(in, Py_MIN(left, TRUSTED_SIZE)) < 0) {
            return -1;
        }
        Py_ssize_t step = Py_MIN(left, input_at_hand(in));
        if (!step) {
            return input_truncated(in);
        }
        in->cursor += step;
        left -= step;
    }
    return 0;
}

static char *data_of(PyObject *payload) {
    return PyBytes_CheckExact(payload) ? PyBytes_AS_STRING(payload)
                                       : PyByteArray_AS_STRING(payload);
}

/* In two steps: where memory runs out, CPython's own call frees an object it has not initialised.
 */
static PyObject *bytearray_of(const char *bytes, Py_ssize_t size) {
    PyObject *array = PyByteArray_FromStringAndSize(NULL, 0);
    if (array && PyByteArray_Resize(array, size) < 0) {
        Py_CLEAR(array);
    }
    if (array && bytes) {
        memcpy(PyByteArray_AS_STRING(array), bytes, (size_t)size);
    }
    return array;
}

/* Gives `*payload`, which may be NULL, room for `size` bytes, and keeps its first `kept`. */
static int enlarge(PyObject **payload, Py_ssize_t kept, Py_ssize_t size, bool writable) {
    if (*payload && Py_REFCNT(*payload) == 1) {
        return writable ? PyByteArray_Resize(*payload, size) : bytes_resize(payload, size);
    }
    /* A file that has kept a view of the old memory keeps that memory. */
    PyObject *larger = writable ? bytearray_of(NULL, size) : PyBytes_FromStringAndSize(NULL, size);
    if (larger && *payload) {
        memcpy(data_of(larger), data_of(*payload), (size_t)kept);
    }
    Py_XSETREF(*payload, larger);
    return larger ? 0 : -1;
}

PyObject *input_payload(Input *in, Py_ssize_t size, bool writable) {
    if (input_at_hand(in) >= size && size < WORTH_HUGE_PAGES) {
        in->cursor += size;
        return writable ? bytearray_of(in->cursor - size, size)
                        : PyBytes_FromStringAndSize(in->cursor - size, size);
    }
    int vouched =
        input_at_hand(in) >= size || in->source ? input_vouches_for(in, size) : input_truncated(in);
    if (vouched < 0) {
        return NULL;
    }
    PyObject *payload = NULL;
    Py_ssize_t done = 0;
    do {
        Py_ssize_t step = vouched ? size : Py_MIN(size - done, Py_MAX(done, TRUSTED_SIZE));
        if (enlarge(&payload, done, done + step, writable) < 0 ||
            input_into(in, &(Payload){data_of(payload) + done, step, payload, false}) < 0) {
            Py_XDECREF(payload);
            return NULL;
        }
        done += step;
    } while (done < size);
    return payload;
}

int input_refill(Input *in, Py_ssize_t size) {
    if (!in->source) {
        return input_truncated(in);
    }
    if (!input_at_hand(in) && size <= TRUSTED_SIZE && fetch(in, size) < 0) {
        return -1;
    }
    if (input_at_hand(in) >= size) {
        return 0;
    }
    PyObject *bytes = input_payload(in, size, false);
    if (!bytes) {
        return -1;
    }
    hold(in, bytes);
    return 0;
}

/* Joins the bytes at hand and the rest of their line. */
static int complete_line(Input *in) {
    if (take_peeked(in, in->end) < 0) {
        return -1;
    }
    return append(in, as_bytes(PyObject_CallNoArgs(in->source->readline)));
}

Py_ssize_t input_line(Input *in, const char **line) {
    const char *newline = memchr(in->cursor, '\n', (size_t)input_at_hand(in));
    if (!newline && in->source) {
        if (complete_line(in) < 0) {
            return -1;
        }
        newline = memchr(in->cursor, '\n', (size_t)input_at_hand(in));
    }
    if (!newline) {
        (void)input_truncated(in);
        return -1;
    }
    *line = in->cursor;
    in->cursor = newline + 1;
    return newline - *line;
}
