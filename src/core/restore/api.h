/* The functions that a stream calls to get code by value back. Frozen: stored streams use them.
 *
 *   code(parts)
 *       `parts` is a blob (wire/code_blob.h), or (blob, patches or None, source or None).
 *       The source is a Snippet (restore/_definitions/snippets.py), compiled where the bytecode is
 * foreign. scope(purpose, origin or None) Stands for the program that made some of the definitions.
 * See scope.h. function(namespace, cells or None, place or None, parts) `place` is (scope,
 * qualified name or None, flags, digests or None). See choice.h. fill_function(function, scope or
 * namespace, label, value, ...) An int is the index of a cell, ".name" an attribute, and any other
 * name a global.
 *       ""   the value is a submodule, which loading it has imported
 *       "?"  the value names a submodule that the code may use; it is imported if it can be
 *       "="  the value names a global to take from the receiver's __main__, if that has it
 *       "!"  the value names a global that was not stored
 *   skeleton(metaclass, name, bases, seed, class_id, place)
 *       `seed` is what must be in the class body. Under None it may hold an enum's members.
 *   fill_class(cls, scope, label, value, ...)
 *       A label is an attribute's name, or None for a dict of what no attribute holds.
 *   finish_class(cls, scope, label, value, ...)
 *       The last filling, which has every attribute.
 *   module(scope, name, namespace)
 *       A module whose globals are that dict.
 *
 * Objects are made empty and filled later, so that they can refer to themselves.
 *
 * The first release had no scopes. Its `place` is None or (script's file name, qualified name),
 * it fills a class under the class's id, and it finishes none. */
#ifndef FARPICKLE_RESTORE_API_H
#define FARPICKLE_RESTORE_API_H

#include "base/state.h"

extern PyMethodDef restore_methods[];

enum { RESTORE_METHOD_COUNT = 8 }; /* those that streams call */

static inline bool is_restore_function(PyObject *callable) {
    return Py_IS_TYPE(callable, &PyCFunction_Type) &&
           (uintptr_t)builtin_definition(callable) - (uintptr_t)restore_methods <
               RESTORE_METHOD_COUNT * sizeof(PyMethodDef);
}

/* Makes the tables and the type that these functions need. */
int restore_init(PyObject *module);

/* code(parts): a new code object. It refuses bytecode whose checksum is wrong. */
PyObject *restore_code(PyObject *module, PyObject *parts);

/* scope(...): a new Scope, which joins the load in progress if there is one. */
PyObject *restore_scope(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* function(...): the loader's own function or a new empty one, as choice.h decides. */
PyObject *restore_function(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* fill_function(...): returns None. It leaves the loader's own function as it is. */
PyObject *fill_function(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* skeleton(...): a class that is here already, or a new empty one. */
PyObject *restore_skeleton(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* fill_class(...): returns None. */
PyObject *fill_class(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* finish_class(...): returns None. */
PyObject *finish_class(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* module(...): the imported module in the program that made it, and else a new one. */
PyObject *restore_module(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* For recipes that make a class in their own way: own_class(place) is the class to use, or None. */
PyObject *own_class(PyObject *module, PyObject *place);

/* Sets the error for a call that no writer would have made. Returns NULL. */
PyObject *refuse_arguments(State *state, const char *function);

/* The blob in `parts`, borrowed, or NULL without an error. */
PyObject *blob_of_parts(PyObject *parts);

/* A function without state. It gets a code object that no function of other globals has: tools
 * such as torch.compile keep what they learn about the globals on the code object. */
PyObject *make_function(State *state, PyObject *globals, PyObject *cells, PyObject *parts);

#endif
