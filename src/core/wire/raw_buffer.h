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

/* An object with the buffer protocol. It holds a reference to the payload's owner. */
PyObject *raw_buffer_new(State *state, const Payload *payload);

/* A memoryview of such an object. */
PyObject *raw_buffer_view(State *state, const Payload *payload);

/* The payload of an object made by raw_buffer_new(). */
const Payload *raw_buffer_payload(PyObject *buffer);

#endif
