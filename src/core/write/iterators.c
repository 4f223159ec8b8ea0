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

static int write_entry(Writer *w, Frame *frame, PyObject *item, Opcode closer) {
    PyObject *key = item, *value = NULL;
    if (frame->flags & FRAME_PAIRS) {
        if (!PyTuple_Check(item) || PyTuple_GET_SIZE(item) != 2) {
            PyErr_SetString(PyExc_TypeError, "dict items iterator must return 2-tuples");
            return -1;
        }
        key = PyTuple_GET_ITEM(item, 0);
        value = PyTuple_GET_ITEM(item, 1);
    }
    bool hashed = value || closer == OP_ADDITEMS;
    int deferred = hashed && hash_may_need_state(key) ? defer_if_unbuilt(w, key, value) : 0;
    if (deferred) {
        if (w->options.protocol > 0) {
            put_opcode(&w->out, closer);
        }
        return deferred < 0 ? -1 : pop_frame(w);
    }
    frame->cursor = value != NULL;
    if (value && PyList_SetItem(frame->held, 1, Py_NewRef(value)) < 0) {
        return -1;
    }
    return write_hashed(w, key, false);
}

static Opcode closer_of(const Writer *w, const Frame *frame) {
    bool batched = w->options.protocol > 0;
    if (frame->flags & FRAME_PAIRS) {
        return batched ? OP_SETITEMS : OP_SETITEM;
    }
    return frame->flags & FRAME_RESUMED ? OP_ADDITEMS : batched ? OP_APPENDS : OP_APPEND;
}

/* A frame that was put off holds its first item in a third place. */
static PyObject *next_item(PyObject *held) {
    if (PyList_GET_SIZE(held) == 2) {
        return PyIter_Next(PyList_GET_ITEM(held, 0));
    }
    PyObject *first = Py_NewRef(PyList_GET_ITEM(held, 2));
    if (PyList_SetSlice(held, 2, 3, NULL) < 0) {
        Py_CLEAR(first);
    }
    return first;
}

int step_iterator(Writer *w, Frame *frame) {
    bool batched = w->options.protocol > 0;
    Opcode closer = closer_of(w, frame);
    if (frame->cursor) {
        return write_pending_value(w, frame);
    }
    PyObject *item = enter_python(w) < 0 ? NULL : next_item(frame->held);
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
    int status = write_entry(w, frame, item, closer);
    release(w, item);
    return status < 0 ? -1 : MOVED;
}
