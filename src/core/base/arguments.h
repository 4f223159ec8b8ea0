/* Keyword arguments for vector calls, without a tuple or a dict. */
#ifndef FARPICKLE_ARGUMENTS_H
#define FARPICKLE_ARGUMENTS_H

#include "cpython/python.h"

typedef struct {
    const char *function;
    PyObject *const *names; /* interned; NULL for a positional-only argument */
    int count;
    int required;
    int positional;
} Parameters;

/* Fills `values`, which starts out all NULL, with borrowed references. */
int parse_arguments(const Parameters *parameters, PyObject *const *args, Py_ssize_t count,
                    PyObject *keywords, PyObject **values);

/* The same for a tuple and a dict. */
int parse_tuple_arguments(const Parameters *parameters, PyObject *args, PyObject *keywords,
                          PyObject **values);

/* Leaves `flag` alone where `value` is NULL. */
int parse_flag(PyObject *value, bool *flag);

#endif
