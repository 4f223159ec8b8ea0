/* The running script, and what it defines at its top level. */
#ifndef FARPICKLE_RESTORE_SCRIPT_H
#define FARPICKLE_RESTORE_SCRIPT_H

#include "state.h"

/* The globals of __main__, borrowed, or NULL without an error. */
PyObject *script_globals(State *state);

/* The script's name if it defines `obj` as `qualname`, or else None. */
PyObject *script_that_defines(State *state, PyObject *obj, PyObject *module, PyObject *qualname);

/* What this process defines under `origin`, if it is a run of that script; or else None. */
PyObject *own_definition(State *state, PyObject *origin);

/* Whether this process only works for the one that runs the script: 1, 0 or -1. */
int is_worker(State *state);

#endif
