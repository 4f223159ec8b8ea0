/* What the module exports of the reader. */
#ifndef FARPICKLE_READ_API_H
#define FARPICKLE_READ_API_H

#include "state.h"

PyObject *farpickle_loads(PyObject *module, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords);
PyObject *farpickle_load(PyObject *module, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords);

/* As loads, for a writable copy-on-write mapping: large arrays and storages become views of it. */
PyObject *farpickle_load_mapped(PyObject *module, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords);

extern PyType_Spec unpickler_spec;

/* Frees state->spare_reader. Takes NULL. */
void reader_free(struct Reader *reader);

#endif
