/* The fields of exceptions, which Python.h declares. */
#ifndef FARPICKLE_CPYTHON_EXCEPTIONS_H
#define FARPICKLE_CPYTHON_EXCEPTIONS_H

#include "cpython/threads.h"

/* Borrowed. Either may be NULL. */
typedef struct {
    PyObject *arguments, *dict;
    bool is_chained; /* it has a cause or a context, or hides one */
} ExceptionParts;

static inline ExceptionParts exception_parts(PyObject *obj) {
    assert(PyExceptionInstance_Check(obj));
    PyBaseExceptionObject *error = (PyBaseExceptionObject *)obj;
    ExceptionParts parts;
    BEGIN_LOCKED(obj);
    parts = (ExceptionParts){on_loan(Py_XNewRef(error->args)), on_loan(Py_XNewRef(error->dict)),
                             error->cause || error->context || error->suppress_context};
    END_LOCKED();
    return parts;
}

/* Whether calling the class of an OSError with (errno, strerror, filename) gives the same fields.
 * Its `arguments` are a tuple. */
static inline bool os_error_matches_its_arguments(PyObject *obj, PyObject *arguments) {
    PyOSErrorObject *error = (PyOSErrorObject *)obj;
#ifdef MS_WINDOWS
    if (error->winerror) {
        return false;
    }
#endif
    bool matches;
    BEGIN_LOCKED(obj);
    matches = PyTuple_GET_SIZE(arguments) == 2 &&
              PyTuple_GET_ITEM(arguments, 0) == error->myerrno &&
              PyTuple_GET_ITEM(arguments, 1) == error->strerror &&
              (!error->filename || PyUnicode_CheckExact(error->filename)) && !error->filename2 &&
              error->written == -1;
    END_LOCKED();
    return matches;
}

#endif
