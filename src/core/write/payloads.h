/* Steps that arrays and tensors share. */
#ifndef FARPICKLE_PAYLOADS_H
#define FARPICKLE_PAYLOADS_H

#include "write/program.h"

/* Memory as a bytes or bytearray value in the stream. */
static inline void add_payload(Program *program, const Payload *payload, bool as_bytearray) {
    Writer *w = program->w;
    bool converts = as_bytearray && w->options.protocol < 5;
    if (converts) {
        open_call(program, NAME_BYTEARRAY);
    }
    if (w->options.protocol < 3) {
        add_new(program, STEP_VALUE, PyBytes_FromStringAndSize(payload->data, payload->size));
    } else {
        PyObject *buffer = raw_buffer_new(w->state, payload);
        program->failed |= !buffer;
        add_raw(program, STEP_PAYLOAD, buffer, as_bytearray && !converts);
    }
    if (converts) {
        close_call(program);
    }
}

static inline PyObject *pickle_buffer_of(State *state, const Payload *payload) {
    PyObject *buffer = raw_buffer_new(state, payload);
    PyObject *wrapped = buffer ? PyPickleBuffer_FromObject(buffer) : NULL;
    Py_XDECREF(buffer);
    return wrapped;
}

#endif
