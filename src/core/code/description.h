/* What is worked out once for a code object, and kept on it. */
#ifndef FARPICKLE_CODE_DESCRIPTION_H
#define FARPICKLE_CODE_DESCRIPTION_H

#include "base/state.h"

/* The items of a description. SENT_IMPORTS is a bool: whether the code imports. The last is a cell,
 * which holds the parts with their source once that has been found. */
enum {
    SENT_PARTS,
    SENT_GLOBALS,
    SENT_ATTRIBUTES,
    SENT_STRINGS,
    SENT_DIGEST,
    SENT_IMPORTS,
    SENT_PORTABLE
};

/* A tuple with those items. */
PyObject *describe_code(State *state, PyObject *code);

#endif
