/* The fields of exceptions, which Python.h declares. */
#ifndef FARPICKLE_CPYTHON_EXCEPTIONS_H
#define FARPICKLE_CPYTHON_EXCEPTIONS_H

#include "cpython/python.h"

/* Borrowed. Either may be NULL. */
typedef struct {
    PyObject *arguments, *dict;
    bool is_chained; /* it has a cause or a context, or hides one */
} ExceptionParts;

static inline ExceptionParts exception_parts(PyObject *obj) {
    assert(PyExceptionInstance_Check(obj));
    PyBaseExceptionObject *error = (PyBaseExceptionObject *)obj;
    return (ExceptionParts){error->args, error->dict,
                            error->cause || error->context || error->suppress_context};
}

/* Whether calling the class of an OSError with (errno, strerror, filename) gives the same fields.
 * Its arguments are a tuple. */
static inline bool os_error_matches_its_arguments(PyObject *obj) {
    PyOSErrorObject *error = (PyOSErrorObject *)obj;
#ifdef MS_WINDOWS
    if (error->winerror) {
        return false;
    }
#endif
    return PyTuple_GET_SIZE(error->args) == 2 &&
           PyTuple_GET_ITEM(error->args, 0) == error->myerrno &&
           PyTuple_GET_ITEM(error->args, 1) == error->strerror &&
           (!error->filename || PyUnicode_CheckExact(error->filename)) && !error->filename2 &&
           error->written == -1;
}

#endif
