/* The running script, and how a namespace leads to a definition. */
#ifndef FARPICKLE_CODE_NAMES_H
#define FARPICKLE_CODE_NAMES_H

#include "base/state.h"

/* The globals of __main__, borrowed, or NULL without an error. */
PyObject *script_globals(State *state);

/* Whether `name`, which may be NULL or any object, is __main__ or a spawned child's name for it. */
bool is_script_name(State *state, PyObject *name);

/* Whether two module names, of which each may be NULL or any object, mean one module. */
bool is_same_module(State *state, PyObject *first, PyObject *second);

/* What code that runs on `globals` finds there, or NULL with or without an error. */
PyObject *global_named(PyObject *globals, PyObject *name);

/* What `qualname` leads to through the classes of `namespace`, or None. With `wrapped`, the
 * function of that name inside it, under whatever decorators. Runs none of the user's code. */
PyObject *find_definition(State *state, PyObject *namespace, PyObject *qualname, bool wrapped);

/* The function that a decorator's result holds, borrowed, or NULL. `which` counts from 0, for a
 * property's several. Where memory runs out, the error stays set. */
PyObject *decorated_function(State *state, PyObject *wrapper, int which);

enum { MOST_DECORATED = 3 };

/* Whether it is a module, a class or a function, as opposed to data. */
static inline bool is_code(PyObject *value) {
    return PyModule_Check(value) || PyType_Check(value) || PyFunction_Check(value) ||
           (PyCFunction_Check(value) &&
            (!PyCFunction_GET_SELF(value) || PyModule_Check(PyCFunction_GET_SELF(value))));
}

/* What an imported module binds under `name`, if that is written in C. Borrowed, or NULL without an
 * error. Such an object is whole even while its module is being imported, so nothing has to wait.
 */
PyObject *native_global(PyObject *module_name, PyObject *name);

#endif
