/* The little of NumPy's binary interface that we use. It is the same in NumPy 1 and 2. */
#ifndef FARPICKLE_NUMPY_ABI_H
#define FARPICKLE_NUMPY_ABI_H

#include "base/state.h"

enum {
    ARRAY_C_ORDER = 0x1,
    ARRAY_FORTRAN_ORDER = 0x2,
    ARRAY_WRITABLE = 0x400,
    ARRAY_MAX_RANK = 64
};

typedef struct {
    PyObject ob_base;
    char *data;
    int rank;
    Py_ssize_t *shape;
    Py_ssize_t *strides;
    PyObject *base;
    PyObject *dtype;
    int flags;
} Array;

static inline bool numpy_is_attached(State *state) {
    return load_shared(&state->numpy_api) != NULL;
}

/* Finds NumPy's function table if NumPy is imported. Returns whether it is usable; no error. */
bool numpy_attach(State *state);

/* The class numpy.ndarray, borrowed. This and the next two need numpy_attach() to have
 * succeeded, and run no Python code. */
PyTypeObject *numpy_array_type(State *state);

/* The class numpy.dtype, borrowed. */
PyTypeObject *numpy_dtype_type(State *state);

/* The bytes of one item. Cannot fail. */
Py_ssize_t dtype_item_size(State *state, PyObject *dtype);

/* Whether the bytes of an array of this dtype are all that there is to it. */
bool dtype_is_plain(State *state, PyObject *dtype);

/* Whether it is plain, and every one of those bytes is a part of the value. */
bool dtype_has_no_padding(State *state, PyObject *dtype);

/* Whether it is NumPy's own instance for a number or bool, which its `str` names exactly. */
bool dtype_is_builtin_number(State *state, PyObject *dtype);

/* An uninitialised array in C order that owns its memory. */
PyObject *array_new(State *state, PyObject *dtype, int rank, const Py_ssize_t *shape);

#endif
