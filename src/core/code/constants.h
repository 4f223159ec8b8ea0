/* Constants that marshal cannot carry: slices, and whatever a tool has put into a code object.
 *
 * They travel beside the code as patches. A patch is (path, constant), and its path is a tuple of
 * indices through the constants of nested code. Frozen: stored streams hold patches. */
#ifndef FARPICKLE_CODE_CONSTANTS_H
#define FARPICKLE_CODE_CONSTANTS_H

#include "base/state.h"

/* The code with None for each such constant, which may be `code` itself. Appends to `patches`, a
 * list, what puts them back. */
PyObject *split_constants(State *state, PyObject *code, PyObject *patches);

/* A copy of the code with the patches applied. They come from a stream, and may be anything. */
PyObject *patch_constants(State *state, PyObject *code, PyObject *patches);

#endif
