/* Where the reader's bytes come from: memory, or a file that is never read past STOP.
 *
 * The bytes from `cursor` to `end` are at hand. A function that takes more from a file runs
 * Python code and ends the life of every pointer into them. */
#ifndef FARPICKLE_INPUT_H
#define FARPICKLE_INPUT_H

#include "wire/opcodes.h"
#include "wire/raw_buffer.h"

/* A declared length is believed up to here. */
enum { TRUSTED_SIZE = 1024 * 1024 };

/* A file and its methods; `readinto` and `peek` may be NULL. */
typedef struct {
    PyObject *file, *read, *readline, *readinto, *peek;
} Source;

typedef struct {
    const char *cursor;
    const char *end;
    const char *peeked;   /* where the bytes start that the file has only shown, or NULL */
    PyObject *chunk;      /* owns the bytes at hand */
    const Source *source; /* NULL for memory */
    Py_ssize_t received;  /* bytes that have come to hand or been passed over, in all */
    bool can_peek;
    bool ran_out; /* the error that is set says that the bytes ended too soon */
    State *state;
} Input;

/* `source` starts out all NULL, and needs source_clear() after a failure too. */
int source_open(Source *source, State *state, PyObject *file);

/* Drops its references, and leaves it all NULL. */
void source_clear(Source *source);

/* Starts with nothing at hand. It borrows `source`, and reads nothing yet. */
void input_from_file(Input *in, const Source *source);

/* Gets all of a contiguous buffer to hand, and holds it in `chunk`. */
int input_from_memory(Input *in, PyObject *data);

static inline Py_ssize_t input_at_hand(const Input *in) { return in->end - in->cursor; }

/* How many bytes lie before the cursor. */
static inline Py_ssize_t input_position(const Input *in) {
    return in->received - input_at_hand(in);
}

/* Asks a file once for `size` bytes behind those at hand. It may give fewer, and none at its end.
 * With nothing at hand, a file that can peek may show more. */
int input_extend(Input *in, Py_ssize_t size);

/* Takes `size` bytes without keeping them. */
int input_skip(Input *in, Py_ssize_t size);

/* Gets the next opcode to hand. Raises EOFError where the stream has ended. */
int input_next_opcode(Input *in);

/* Gets `size` bytes to hand, which is more than are there. */
int input_refill(Input *in, Py_ssize_t size);

/* Takes a line. Returns its length without the newline, or -1. */
Py_ssize_t input_line(Input *in, const char **line);

/* Takes `size` bytes as a new bytearray or bytes. */
PyObject *input_payload(Input *in, Py_ssize_t size, bool writable);

/* Whether `size` bytes may be allocated before they have been read: 1, 0 or -1. */
int input_vouches_for(Input *in, Py_ssize_t size);

/* Takes bytes until `target` is full. */
int input_into(Input *in, const Payload *target);

/* Moves the file to the cursor. */
int input_finish(Input *in);

#endif
