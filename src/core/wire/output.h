/* Where the writer's bytes go: a growing buffer that is cut into frames and, for a file, emptied.
 *
 * Room is checked once per item. While `cursor` is below `limit`, OUTPUT_SLACK bytes can be
 * written with no further check. */
#ifndef FARPICKLE_OUTPUT_H
#define FARPICKLE_OUTPUT_H

#include "wire/opcodes.h"
#include "wire/raw_buffer.h"
#include "wire/slices.h"

enum { OUTPUT_SLACK = 1024, FRAME_TARGET = 64 * 1024, OUTPUT_SCRATCH = 16 * 1024 };

typedef struct {
    char *cursor;
    char *limit;
    char *start;
    char *end;
    PyObject *bytes;      /* the buffer once it has outgrown `scratch` */
    PyObject *write;      /* borrowed: the file's method, or NULL to keep everything */
    Py_ssize_t frame;     /* where the open frame starts in the buffer */
    Py_ssize_t emptied;   /* bytes that have left the buffer */
    Py_ssize_t last_size; /* of the previous stream, as a guess for this one */
    Py_ssize_t alignment; /* of large payloads, counted from `emptied`'s zero; 0 for none */
    bool framed;
    bool discarding; /* only count */
    bool checks_every_item;
    State *state;
    char scratch[OUTPUT_SCRATCH];
} Output;

/* Starts a stream with PROTO and its first frame. It borrows `write`, and cannot fail. */
void output_begin(Output *out, PyObject *write, int protocol, bool checks_every_item);

/* Frees the buffer, whether the stream was finished or not. */
void output_release(Output *out);

/* Ends the stream. Returns its bytes, or None where they went to a file or nowhere. */
PyObject *output_finish(Output *out);

/* The slow part of output_reserve(). After a failure the bytes so far may be lost. */
int output_grow(Output *out, Py_ssize_t size);

/* Makes room for `size` bytes and the slack. Runs no Python code. */
static ALWAYS_INLINE int output_reserve(Output *out, Py_ssize_t size) {
    return likely(out->end - out->cursor - OUTPUT_SLACK > size) ? 0 : output_grow(out, size);
}

static inline Py_ssize_t output_position(const Output *out) {
    return out->emptied + (out->cursor - out->start);
}

static inline bool output_frame_is_full(const Output *out) {
    return out->cursor - out->start - out->frame >= FRAME_TARGET;
}

/* Whether output_next_frame() and a large output_payload() call the file. */
static inline bool output_calls_python(const Output *out) { return out->write && !out->discarding; }

/* Whether output_payload() may run Python code: the file's, or a signal handler. */
static inline bool payload_calls_python(const Output *out, Py_ssize_t size) {
    return size >= FRAME_TARGET && (size > COPY_SLICE || output_calls_python(out));
}

/* Closes the frame, hands the buffer to the file if there is one, and opens the next. */
int output_next_frame(Output *out);

/* Writes `opcode`, the length in `width` bytes, and the payload; a large one outside any frame. */
int output_payload(Output *out, Opcode opcode, int width, const Payload *payload);

/* For a file: a large bytearray of `size` bytes, which `next` gives as bytes objects. */
int output_pieces(Output *out, Py_ssize_t size, PyObject *(*next)(void *), void *source);

static ALWAYS_INLINE void put_opcode(Output *out, Opcode opcode) {
    assert(out->start <= out->cursor && out->cursor < out->end);
    *out->cursor++ = (char)opcode;
}

static ALWAYS_INLINE void put_number(Output *out, Opcode opcode, uint64_t number, size_t width) {
    assert(width <= 8 && out->end - out->cursor > 8);
    char *cursor = out->cursor;
    *cursor = (char)opcode;
    store_little(cursor + 1, number, width);
    out->cursor = cursor + 1 + width;
}

/* Writes `opcode`, `text` and a newline; with opcode 0, only the last two. */
int output_line(Output *out, int opcode, const char *text, Py_ssize_t size);

#endif
