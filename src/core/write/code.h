/* What functions, classes and modules by value have in common. restore/api.h has the layout. */
#ifndef FARPICKLE_WRITE_CODE_H
#define FARPICKLE_WRITE_CODE_H

#include "restore/api.h"
#include "write/program.h"

/* The tuple that sent_code() returns, made on the first call. */
PyObject *describe_code(State *state, PyObject *code);

/* Adds the parts of the code of `obj`, a function or a code object; with its source if portable. */
void add_code_parts(Program *program, PyObject *obj, PyObject *code, PyObject *described);

/* The key under which the memo holds the receiver's stand-in for the dict `globals`. */
PyObject *namespace_token(Writer *w, PyObject *globals);

/* Adds (script, qualname) where the script defines `obj` under that name, or else None. */
void add_origin(Program *program, PyObject *obj, PyObject *module, PyObject *qualname);

/* Adds the labels that import the submodules which the code reaches through `value`. */
void add_submodules(Program *program, PyObject *value, PyObject *described);

#endif
