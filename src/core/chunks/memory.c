/* The memory that a checkpoint's buffers are read into, and the copies of a background save. */
#include "chunks/api.h"
#include "system/pages.h"
#include "wire/raw_buffer.h"
#include "wire/slices.h"

/* Each fills `data` and `owner`, or leaves an error. */

static void allocate_bytes(Payload *payload) {
    payload->owner = PyBytes_FromStringAndSize(NULL, payload->size);
    payload->data = payload->owner ? PyBytes_AS_STRING(payload->owner) : NULL;
}

/* In two steps: where memory runs out, CPython's own call frees an object it has not initialised.
 */
static void allocate_bytearray(Payload *payload) {
    payload->owner = PyByteArray_FromStringAndSize(NULL, 0);
    if (payload->owner && PyByteArray_Resize(payload->owner, payload->size) == 0) {
        payload->data = PyByteArray_AS_STRING(payload->owner);
    }
}

static void allocate_storage(State *state, PyObject *cls, Payload *payload) {
    payload->owner = PyObject_CallFunction(cls, "n", payload->size);
    PyObject *address =
        payload->owner ? PyObject_CallMethodNoArgs(payload->owner, state->text.data_ptr) : NULL;
    payload->data = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    if (!payload->data && !PyErr_Occurred()) {
        PyErr_NoMemory();
    }
}

PyObject *new_buffer(PyObject *module, PyObject *args) {
    State *state = state_of_module(module);
    PyObject *cls;
    Payload payload = {0};
    if (!PyArg_ParseTuple(args, "On:new_buffer", &cls, &payload.size)) {
        return NULL;
    }
    if (payload.size < 2) { /* Python shares such bytes objects */
        return PyErr_Format(PyExc_ValueError, "a buffer has 2 bytes at least");
    }
    bool is_storage = false;
    if (cls == (PyObject *)&PyBytes_Type) {
        allocate_bytes(&payload);
    } else if (cls == (PyObject *)&PyByteArray_Type) {
        allocate_bytearray(&payload);
    } else {
        is_storage = true;
        allocate_storage(state, cls, &payload);
    }
    PyObject *memory = payload.data ? raw_buffer_new(state, &payload) : NULL, *pair = NULL;
    if (memory) {
        expect_to_fill(payload.data, payload.size);
        pair = PyTuple_Pack(2, is_storage ? memory : payload.owner, memory);
    }
    Py_XDECREF(memory);
    Py_XDECREF(payload.owner);
    return pair;
}

PyObject *new_storage(PyObject *module, PyObject *args) {
    State *state = state_of_module(module);
    PyObject *cls;
    Payload payload = {0};
    if (!PyArg_ParseTuple(args, "On:new_storage", &cls, &payload.size)) {
        return NULL;
    }
    allocate_storage(state, cls, &payload);
    PyObject *memory = payload.data ? raw_buffer_new(state, &payload) : NULL;
    PyObject *pair = memory ? PyTuple_Pack(2, payload.owner, memory) : NULL;
    if (pair) {
        expect_to_fill(payload.data, payload.size);
    }
    Py_XDECREF(memory);
    Py_XDECREF(payload.owner);
    return pair;
}

PyObject *lend_view(PyObject *module, PyObject *given) {
    PyObject *view = PyMemoryView_FromObject(given), *lent = NULL; /* nobody can release this one */
    if (!view) {
        return NULL;
    }
    const Py_buffer *buffer = PyMemoryView_GET_BUFFER(view);
    if (buffer->readonly || !PyBuffer_IsContiguous(buffer, 'C')) {
        PyErr_SetString(PyExc_BufferError, "only plain, writable memory can be lent");
    } else {
        Payload payload = {buffer->buf, buffer->len, view, false};
        lent = raw_buffer_new(state_of_module(module), &payload);
    }
    Py_DECREF(view);
    return lent;
}

PyObject *copy_of(PyObject *module, PyObject *args) {
    Py_buffer data;
    if (!PyArg_ParseTuple(args, "y*:copy_of", &data)) {
        return NULL;
    }
    PyObject *copy = PyBytes_FromStringAndSize(NULL, data.len);
    if (copy && data.len) {
        expect_to_fill(PyBytes_AS_STRING(copy), data.len);
        if (copy_in_slices(PyBytes_AS_STRING(copy), data.buf, data.len) < 0) {
            Py_CLEAR(copy);
        }
    }
    PyBuffer_Release(&data);
    return copy;
}

PyObject *address_of(PyObject *module, PyObject *data) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(data, &buffer, PyBUF_FULL_RO) < 0) {
        return NULL;
    }
    PyObject *address = PyLong_FromVoidPtr(buffer.buf);
    PyBuffer_Release(&buffer);
    return address;
}
