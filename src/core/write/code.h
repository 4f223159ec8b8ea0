/* What functions, classes and modules by value have in common. restore/api.h has the layout. */
#ifndef FARPICKLE_WRITE_CODE_H
#define FARPICKLE_WRITE_CODE_H

#include "code/description.h"
#include "restore/api.h"
#include "write/program.h"

/* Adds the parts of the code of `obj`, a function or a code object; with its source if portable. */
void add_code_parts(Program *program, PyObject *obj, PyObject *code, PyObject *described);

/* The key under which the memo holds the receiver's stand-in for the dict `globals`: a list of that
 * dict, and of its origin once that is known. */
PyObject *namespace_token(Writer *w, PyObject *globals);

/* Adds that stand-in. */
void add_namespace(Program *program, PyObject *token);

/* Adds the labels that import the submodules which the code reaches through `value`. */
void add_submodules(Program *program, PyObject *value, PyObject *described);

#endif
