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

/* run(source, gate, persistent_load, encoding, map_location), for Python: the object of a pickle in
 * a file or a memoryview, which is part of another load or of its check. All but the first may be
 * None. The gate's load goes on, so it is not finished. */
PyObject *farpickle_run(PyObject *module, PyObject *args);

/* names_in(data), for Python: a set of (module, name, whether it is before protocol 3). It is None
 * for a stream that is malformed, or that names something in an unusual way. */
PyObject *farpickle_names_in(PyObject *module, PyObject *data);

/* build(obj, state), for Python: what the opcode BUILD does. */
PyObject *farpickle_build(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* Copies Files.signatures into the state. */
int learn_signatures(State *state, PyObject *signatures);

extern PyType_Spec unpickler_spec;

struct Reader;

/* Frees a spare reader. Takes NULL. */
void reader_free(struct Reader *reader);

#endif
