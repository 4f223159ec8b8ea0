/* The items that a reducer yields, and all lists and dicts in protocol 0, which has no batches. */
#include "write/leaves.h"
#include "write/program.h"

static PyObject *iterate_container(PyObject *obj, bool pairs) {
    PyObject *items = pairs ? PyDict_Items(obj) : Py_NewRef(obj);
    PyObject *iterator = items ? PyObject_GetIter(items) : NULL;
    Py_XDECREF(items);
    return iterator;
}

/* The frame holds a list of the iterator and, after a key, its value. */
int write_iterated(Writer *w, PyObject *obj, PyObject *iterator, bool pairs) {
    Py_INCREF(obj);
    PyObject *held = NULL;
    if (enter_python(w) == 0) {
        iterator = iterator ? Py_NewRef(iterator) : iterate_container(obj, pairs);
        held = Py_BuildValue("[NO]", iterator, Py_None);
    }
    Frame frame = {obj, held, .kind = FRAME_ITERATOR, .flags = pairs ? FRAME_PAIRS : 0};
    int status = held ? push_frame(w, &frame) : -1;
    Py_DECREF(obj);
    return status;
}

static int write_pending_value(Writer *w, Frame *frame) {
    PyObject *value = PyList_GET_ITEM(frame->held, 1);
    PyList_SET_ITEM(frame->held, 1, Py_NewRef(Py_None));
    frame->cursor = 0;
    int status = write_object(w, value, false);
    release(w, value);
    return status < 0 ? -1 : MOVED;
}

static int write_pair(Writer *w, Frame *frame, PyObject *pair) {
    if (!PyTuple_Check(pair) || PyTuple_GET_SIZE(pair) != 2) {
        PyErr_SetString(PyExc_TypeError, "dict items iterator must return 2-tuples");
        return -1;
    }
    PyObject *key = PyTuple_GET_ITEM(pair, 0), *value = PyTuple_GET_ITEM(pair, 1);
    int deferred = hash_may_need_state(key) ? defer_if_unbuilt(w, key, value) : 0;
    if (deferred) {
        if (w->options.protocol > 0) {
            put_opcode(&w->out, OP_SETITEMS);
        }
        return deferred < 0 ? -1 : pop_frame(w);
    }
    frame->cursor = 1;
    if (PyList_SetItem(frame->held, 1, Py_NewRef(value)) < 0) {
        return -1;
    }
    return write_object(w, key, false);
}

int step_iterator(Writer *w, Frame *frame) {
    bool pairs = frame->flags & FRAME_PAIRS, batched = w->options.protocol > 0;
    Opcode closer = batched ? (pairs ? OP_SETITEMS : OP_APPENDS) : (pairs ? OP_SETITEM : OP_APPEND);
    if (frame->cursor) {
        return write_pending_value(w, frame);
    }
    PyObject *item = enter_python(w) < 0 ? NULL : PyIter_Next(PyList_GET_ITEM(frame->held, 0));
    if (frame->batch && (!item || !batched)) {
        put_opcode(&w->out, closer);
    }
    if (!item) {
        return PyErr_Occurred() ? -1 : pop_frame(w);
    }
    if (batched) {
        count_in_batch(w, frame, closer);
    } else {
        frame->batch = 1;
    }
    int status = pairs ? write_pair(w, frame, item) : write_object(w, item, false);
    release(w, item);
    return status < 0 ? -1 : MOVED;
}
