/* The functions that a stream calls to get code by value back. Frozen: stored streams use them.
 *
 *   code(parts)
 *       `parts` is a blob (wire/code_blob.h), or (blob, patches or None, source or None).
 *       The source is a Snippet (_source/snippets.py), compiled where the bytecode is foreign.
 *   function(namespace, cells or None, origin or None, parts)
 *       `origin` is (script, qualified name): a later run of that script uses its own function.
 *   fill_function(function, namespace, label, value, ...)
 *       An int is the index of a cell, ".name" an attribute, and any other name a global.
 *       ""   the value is a submodule, which loading it has imported
 *       "?"  the value names a submodule that the code may use; it is imported if it can be
 *       "="  the value names a global to take from the receiver's __main__, if that has it
 *   skeleton(metaclass, name, bases, seed, class_id, origin or None)
 *       `seed` is what must be in the class body. Under None it may hold an enum's members.
 *   fill_class(cls, class_id, label, value, ...)
 *       A label is an attribute's name, or None for a dict of what no attribute holds.
 *
 * Objects are made empty and filled later, so that they can refer to themselves. */
#ifndef FARPICKLE_RESTORE_API_H
#define FARPICKLE_RESTORE_API_H

#include "state.h"

extern PyMethodDef restore_methods[];

int restore_init(State *state);

PyObject *restore_code(PyObject *module, PyObject *parts);
PyObject *restore_function(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *fill_function(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *restore_skeleton(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *fill_class(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* Sets the error for a call that no writer would have made. Returns NULL. */
PyObject *refuse_arguments(State *state, const char *function);

/* The blob in `parts`, borrowed, or NULL without an error. */
PyObject *blob_of_parts(PyObject *parts);

/* What the writer keeps on a code object that it has sent: a tuple with these items. The last is a
 * cell, which holds the parts with their source once that has been found. */
enum { SENT_PARTS, SENT_GLOBALS, SENT_ATTRIBUTES, SENT_STRINGS, SENT_PORTABLE };

/* That tuple, borrowed, or NULL without an error. */
static inline PyObject *sent_code(State *state, PyObject *code) {
    void *sent = NULL;
    (void)code_extra_get(code, state->code_extra, &sent);
    return sent;
}

#endif
