#include "wire/raw_buffer.h"

typedef struct {
    PyObject ob_base;
    Payload payload;
} RawBuffer;

PyObject *raw_buffer_new(State *state, const Payload *payload) {
    RawBuffer *self = PyObject_New(RawBuffer, (PyTypeObject *)state->raw_buffer_type);
    if (self) {
        self->payload = *payload;
        Py_INCREF(payload->owner);
    }
    return (PyObject *)self;
}

PyObject *raw_buffer_view(State *state, const Payload *payload) {
    PyObject *buffer = raw_buffer_new(state, payload);
    PyObject *view = buffer ? PyMemoryView_FromObject(buffer) : NULL;
    Py_XDECREF(buffer);
    return view;
}

const Payload *raw_buffer_payload(PyObject *buffer) { return &((RawBuffer *)buffer)->payload; }

static int raw_buffer_get(PyObject *self, Py_buffer *view, int flags) {
    const Payload *payload = raw_buffer_payload(self);
    return PyBuffer_FillInfo(view, self, payload->data, payload->size, payload->readonly, flags);
}

static void raw_buffer_dealloc(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    Py_DECREF(raw_buffer_payload(self)->owner);
    type->tp_free(self);
    Py_DECREF(type);
}

static PyType_Slot slots[] = {
    {Py_bf_getbuffer, raw_buffer_get},
    {Py_tp_dealloc, raw_buffer_dealloc},
    {0, NULL},
};

PyType_Spec raw_buffer_spec = {
    .name = "farpickle._core.RawBuffer",
    .basicsize = sizeof(RawBuffer),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = slots,
};
