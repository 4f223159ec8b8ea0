/* What each opcode of this Python's bytecode is to a digest. */
#ifndef FARPICKLE_CODE_INSTRUCTIONS_H
#define FARPICKLE_CODE_INSTRUCTIONS_H

#include "base/state.h"

typedef enum {
    PLAIN,
    IGNORED, /* depends only on the layout of the text */
    CACHE,
    PREFIX,  /* EXTENDED_ARG */
    FORWARD, /* a jump */
    BACKWARD,
    CONSTANT,  /* its argument is the index of a constant */
    ATTRIBUTE, /* these two differ by whether a call's target was imported in the same file */
    FLAGGED,
} InstructionKind;

/* An InstructionKind for each of the 256 opcodes, or NULL. The first call runs Python code. */
const uint8_t *instruction_kinds(State *state);

#endif
