/* bytes, bytearray and PickleBuffer. */
#include "write/program.h"

int announce_buffer(Writer *w, const Payload *payload, bool as_bytearray) {
    PyObject *listener = w->hooks.policy.begin_buffer;
    if (!listener || !output_calls_python(&w->out)) {
        return 0;
    }
    /* The top frame is that of a storage, and the tensor above it knows the size of its items. */
    PyObject *holder = w->depth > 1 ? w->frames[w->depth - 2].object : Py_None;
    PyObject *answer =
        enter_python(w) < 0
            ? NULL
            : PyObject_CallFunction(listener, "nOOO", payload->size,
                                    as_bytearray ? Py_True : Py_False, payload->owner, holder);
    Py_XDECREF(answer);
    return answer ? 0 : -1;
}

int write_bytes(Writer *w, PyObject *obj) {
    Payload payload = {PyBytes_AS_STRING(obj), PyBytes_GET_SIZE(obj), obj, true};
    if (w->options.protocol >= 3) {
        return put_payload(w, &payload, false) < 0 ? -1 : memoize(w, obj);
    }
    Program program = program_begin(w);
    open_call(&program, payload.size ? NAME_ENCODE : NAME_BYTES);
    if (payload.size) {
        add_new(&program, STEP_TEXT, PyUnicode_DecodeLatin1(payload.data, payload.size, NULL));
        add_value(&program, w->state->text.latin1);
    }
    return run_call(&program, obj);
}

static PyObject *bytes_of_bytearray(PyObject *obj) {
    PyObject *bytes;
    BEGIN_LOCKED(obj);
    bytes = PyBytes_FromStringAndSize(PyByteArray_AS_STRING(obj), PyByteArray_GET_SIZE(obj));
    END_LOCKED();
    return bytes;
}

int write_bytearray(Writer *w, PyObject *obj) {
    Payload payload = {NULL, PyByteArray_GET_SIZE(obj), obj, false};
    if (w->options.protocol < 5) {
        Program program = program_begin(w);
        open_call(&program, NAME_BYTEARRAY);
        if (payload.size) {
            add_new(&program, STEP_VALUE, bytes_of_bytearray(obj));
        }
        return run_call(&program, obj);
    }
    if (!payload_calls_python(&w->out, payload.size)) {
        int status;
        BEGIN_LOCKED(obj);
        payload = (Payload){PyByteArray_AS_STRING(obj), PyByteArray_GET_SIZE(obj), obj, false};
        status =
            payload_calls_python(&w->out, payload.size) ? DECLINED : put_payload(w, &payload, true);
        END_LOCKED();
        if (status != DECLINED) {
            return status < 0 ? -1 : memoize(w, obj);
        }
    }
    /* A view keeps it from being resized while Python code runs. */
    payload.owner = enter_python(w) < 0 ? NULL : PyMemoryView_FromObject(obj);
    if (!payload.owner) {
        return -1;
    }
    payload.data = PyMemoryView_GET_BUFFER(payload.owner)->buf;
    payload.size = PyMemoryView_GET_BUFFER(payload.owner)->len;
    int status = put_payload(w, &payload, true);
    Py_DECREF(payload.owner);
    return status < 0 ? -1 : memoize(w, obj);
}

int put_out_of_band(Writer *w, PyObject *buffer, bool readonly) {
    if (!w->options.buffer_callback || w->out.discarding) {
        return 0;
    }
    assert(may_run_python(w));
    PyObject *answer = PyObject_CallOneArg(w->options.buffer_callback, buffer);
    int in_band = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    if (in_band) {
        return in_band < 0 ? -1 : 0;
    }
    put_opcode(&w->out, OP_NEXT_BUFFER);
    if (readonly) {
        put_opcode(&w->out, OP_READONLY_BUFFER);
    }
    return 1;
}

int write_pickle_buffer(Writer *w, PyObject *obj) {
    if (w->options.protocol < 5) {
        PyErr_SetString(w->state->PicklingError,
                        "PickleBuffer can only be pickled with protocol >= 5");
        return -1;
    }
    /* Our own view, since the callback may release the PickleBuffer. */
    PyObject *owner = enter_python(w) < 0 ? NULL : PyMemoryView_FromObject(obj);
    if (!owner) {
        return -1;
    }
    const Py_buffer *view = PyMemoryView_GET_BUFFER(owner);
    int status = -1;
    if (view->suboffsets || !PyBuffer_IsContiguous(view, 'A')) {
        PyErr_SetString(w->state->PicklingError,
                        "PickleBuffer can not be pickled when pointing to a non-contiguous buffer");
    } else if ((status = put_out_of_band(w, obj, view->readonly)) == 0) {
        Payload payload = {view->buf, view->len, owner, view->readonly};
        status = put_payload(w, &payload, !view->readonly) < 0 ? -1 : memoize(w, obj);
    }
    Py_DECREF(owner);
    return status;
}
