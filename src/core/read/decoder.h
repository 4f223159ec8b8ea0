/* Cuts a stream into opcodes and their arguments. A load and an inspection both read through it. */
#ifndef FARPICKLE_READ_DECODER_H
#define FARPICKLE_READ_DECODER_H

#include "read/reader.h"

enum { LONGEST_HEADER = 9 }; /* an opcode with its fixed argument */

typedef enum {
    NO_OPCODE,
    ARGUMENT_FIXED,   /* `width` bytes, which may be none */
    ARGUMENT_COUNTED, /* a length in `width` bytes, then that many */
    ARGUMENT_LINE,
    ARGUMENT_TWO_LINES,
} ArgumentKind;

typedef struct {
    uint8_t argument; /* an ArgumentKind */
    uint8_t width;
    uint8_t protocol; /* the first that has it */
} OpcodeInfo;

extern const OpcodeInfo OPCODES[256];

/* Runs signal handlers, and takes an opcode whose fixed argument is then at hand. Returns it, or
 * -1. Raises EOFError where the stream has ended. */
int take_opcode(Reader *r);

/* Takes the fixed argument, as an unsigned number. */
static ALWAYS_INLINE uint64_t take_number(Reader *r, size_t width) {
    assert(input_at_hand(&r->in) >= (Py_ssize_t)width);
    r->in.cursor += width;
    return load_little(r->in.cursor - width, width);
}

/* Takes the argument of an opcode that has a length or a memo index. Returns it, or -1. */
Py_ssize_t take_size(Reader *r, uint8_t opcode);

/* Takes the argument of PROTO into r->protocol. */
int take_protocol(Reader *r);

/* Takes the argument of EXT1, EXT2 or EXT4. Returns that positive code, or -1. */
long take_extension_code(Reader *r, uint8_t opcode);

/* Takes one line of GLOBAL or INST, as a str. */
PyObject *take_name(Reader *r, uint8_t opcode);

/* Raises for a byte that is no opcode. Returns -1. */
int reject_opcode(Reader *r, uint8_t opcode);

/* Raises for a memo index that no object has. Returns -1. */
int reject_memo_index(Reader *r, Py_ssize_t index);

/* If `size` bytes at `head` start a pickle, how many it has at least. That is no more than `size`
 * once they hold its STOP, or are no pickle. `*next` starts at 0, and keeps the work between calls
 * for a growing head. */
Py_ssize_t least_pickle_size(const char *head, Py_ssize_t size, Py_ssize_t *next);

#endif
