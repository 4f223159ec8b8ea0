/* Keyword arguments for vector calls, without a tuple or a dict. */
#ifndef FARPICKLE_ARGUMENTS_H
#define FARPICKLE_ARGUMENTS_H

#include "compat.h"

typedef struct {
    const char *function;
    PyObject *const *names; /* interned; NULL for a positional-only argument */
    int count;
    int required;
    int positional;
} Signature;

/* Fills `values`, which starts out all NULL, with borrowed references. */
int parse_arguments(const Signature *signature, PyObject *const *args, Py_ssize_t count,
                    PyObject *keywords, PyObject **values);

/* The same for a tuple and a dict. */
int parse_tuple_arguments(const Signature *signature, PyObject *args, PyObject *keywords,
                          PyObject **values);

/* Leaves `flag` alone where `value` is NULL. */
int parse_flag(PyObject *value, bool *flag);

#endif
