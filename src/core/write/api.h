/* What the writer adds to the module. */
#ifndef FARPICKLE_WRITE_API_H
#define FARPICKLE_WRITE_API_H

#include "write/writer.h"

enum { HIGHEST_WRITTEN_PROTOCOL = 5 };

/* The arguments that dumps, dump and Pickler share, in the order of dumps. */
enum {
    OPTION_PROTOCOL,
    OPTION_BUFFER_CALLBACK,
    OPTION_FIX_IMPORTS,
    OPTION_BY_VALUE,
    OPTION_REBUILD,
    OPTION_OMIT,
    OPTION_PORTABLE,
    OPTION_COUNT,
};

/* `values` has OPTION_COUNT items, NULL where not given. The options borrow from it. */
int parse_write_options(PyObject *const *values, WriteOptions *options);
PyObject *write_method_of(State *state, PyObject *file);

PyObject *farpickle_dumps(PyObject *module, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords);
PyObject *farpickle_dump(PyObject *module, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords);

extern PyType_Spec pickler_spec;

#endif
