/* Digests by which a loader tells whether it has a definition already. Stored streams hold them,
 * so what counts toward `own` and `whole` is frozen. */
#ifndef FARPICKLE_CODE_DIGEST_H
#define FARPICKLE_CODE_DIGEST_H

#include "base/state.h"

enum { UNKNOWN_DIGEST = 0 };

/* What a function or a class says, apart from the values of the globals that it reads. */
typedef struct {
    uint64_t own;    /* its code, defaults and plain attributes */
    uint64_t whole;  /* with that of each definition of its module that it leads to */
    int others;      /* how many those are */
    bool reads_data; /* whether any of them reads a global that is data, or is not bound */
    PyObject *reads; /* if the caller gives a dict: those globals, by name, each with its dict */
    PyObject *parts; /* if the caller gives a list: their code objects and classes. `reads` then
                        has the globals that are code too. */
} Outline;

/* What a closure has captured counts only if it `is_named`: otherwise that is its state. */
int outline_definition(State *state, PyObject *definition, bool is_named, Outline *outline);

/* Which values of globals count toward a revision. Any other makes it unknown. */
typedef enum { ALL_GLOBALS, IMMUTABLE_GLOBALS, NUMERIC_GLOBALS } CountedGlobals;

/* A digest of all that `cls` brings along, data too, for comparing two sends of one process.
 * What only a pickler can read is appended to the list `opaque` instead. */
int digest_revision(State *state, PyObject *cls, CountedGlobals counted, PyObject *opaque,
                    uint64_t *revision);

#endif
