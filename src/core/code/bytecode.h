/* A digest of what a code object does, whatever its file, lines, comments and docstring. */
#ifndef FARPICKLE_CODE_BYTECODE_H
#define FARPICKLE_CODE_BYTECODE_H

#include "base/state.h"

/* An int of 64 bits. Stored streams hold digests that are made from it, so it is frozen. */
PyObject *digest_bytecode(State *state, PyObject *code);

static inline uint64_t mixed(uint64_t digest, uint64_t word) {
    digest = (digest ^ word) * 0x9E3779B97F4A7C15U;
    return (digest ^ digest >> 29) + 1;
}

/* Mixes in None, a bool, an int, a float, text or bytes: what is_atom() accepts. */
int mix_atom(uint64_t *digest, PyObject *atom);

#endif
