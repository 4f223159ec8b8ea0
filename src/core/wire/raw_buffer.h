/* Lends memory that another object owns, as flat bytes, through the buffer protocol. */
#ifndef FARPICKLE_RAW_BUFFER_H
#define FARPICKLE_RAW_BUFFER_H

#include "base/state.h"

typedef struct {
    char *data;
    Py_ssize_t size;
    PyObject *owner; /* keeps `data` alive */
    bool readonly;
} Payload;

extern PyType_Spec raw_buffer_spec;

PyObject *raw_buffer_new(State *state, const Payload *payload);
PyObject *raw_buffer_view(State *state, const Payload *payload);

/* The payload of an object made by raw_buffer_new(). */
const Payload *raw_buffer_payload(PyObject *buffer);

#endif
