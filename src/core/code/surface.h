/* The script's functions and classes that lie near the surface of a call. */
#ifndef FARPICKLE_CODE_SURFACE_H
#define FARPICKLE_CODE_SURFACE_H

#include "base/state.h"

/* surface_of(call, partial, cache_wrapper), for Python: a list of those definitions, each once. An
 * instance stands for its class. The last two arguments are the types of functools. */
PyObject *surface_of(PyObject *module, PyObject *const *args, Py_ssize_t count);

#endif
