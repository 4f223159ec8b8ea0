/* What the module exports of the reader. */
#ifndef FARPICKLE_READ_API_H
#define FARPICKLE_READ_API_H

#include "base/state.h"

/* loads(data, ...), for Python. */
PyObject *farpickle_loads(PyObject *module, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords);

/* load(file, ...), for Python. It closes a file only if it has opened it. */
PyObject *farpickle_load(PyObject *module, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords);

/* build(obj, state), for Python: what the opcode BUILD does. */
PyObject *farpickle_build(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* Copies Files.signatures into the state. */
int learn_signatures(State *state, PyObject *signatures);

extern PyType_Spec unpickler_spec;

/* Frees state->spare_reader. Takes NULL. */
void reader_free(struct Reader *reader);

#endif
