/* Lists and tuples. Their leaves are written at once; a frame is pushed only for the rest. */
#include "write/leaves.h"

enum { PREFETCH_DISTANCE = 8, LONGEST_SNAPSHOT = 1 << 20 };

/* Writes leaves from `at` on, and returns the index of the first item that is none. */
static ALWAYS_INLINE Py_ssize_t put_leaves(Writer *w, PyObject **items, Py_ssize_t at,
                                           Py_ssize_t end, bool trusted) {
    char *cursor = w->out.cursor;
    if (end - at >= NUMBERS_AT_ONCE) {
        at += store_numbers(w, &cursor, items + at, end - at);
    }
    for (; at < end; at++) {
        char *next = store_leaf(w, cursor, items[at], trusted);
        if (!next) {
            break;
        }
        cursor = next;
    }
    w->out.cursor = cursor;
    return at;
}

static ALWAYS_INLINE int begin_items(Writer *w, PyObject *list) {
    if (FREE_THREADED && PyList_GET_SIZE(list) > LONGEST_SNAPSHOT) {
        put_opcode(&w->out, OP_MARK);
        return push_frame(w, &(Frame){list, .size = LONGEST_SNAPSHOT, .kind = FRAME_LIST});
    }
    PyObject *snapshot = FREE_THREADED ? on_loan(PyList_AsTuple(list)) : NULL;
    if (FREE_THREADED && !snapshot) {
        return -1;
    }
    PyObject **items = snapshot ? &PyTuple_GET_ITEM(snapshot, 0) : list_items(list);
    Py_ssize_t size = Py_SIZE(snapshot ? snapshot : list);
    if (!size) {
        return DONE;
    }
    /* A single item goes without a MARK. The frame's `size` says so. */
    if (size > 1) {
        put_opcode(&w->out, OP_MARK);
    }
    Py_ssize_t done = put_leaves(w, items, 0, Py_MIN(size, BATCH_SIZE), true);
    if (done == size) {
        put_opcode(&w->out, size > 1 ? OP_APPENDS : OP_APPEND);
        return DONE;
    }
    if (!snapshot) {
        look_ahead_in_list(w, list, done);
    }
    Frame frame = {list, NULL, done, size, .batch = (uint16_t)done, .kind = FRAME_LIST};
    int status = push_frame(w, &frame);
    if (status > 0) {
        set_snapshot(&w->frames[w->depth - 1], snapshot);
    }
    return status;
}

int write_list_items(Writer *w, PyObject *list) { return begin_items(w, list); }

int write_list(Writer *w, PyObject *list) {
    if (unlikely(w->options.protocol == 0)) {
        put_opcode(&w->out, OP_MARK);
        put_opcode(&w->out, OP_LIST);
        return memoize(w, list) < 0 ? -1 : write_iterated(w, list, NULL, false);
    }
    put_opcode(&w->out, OP_EMPTY_LIST);
    return memoize(w, list) < 0 ? -1 : begin_items(w, list);
}

static ALWAYS_INLINE void make_room_in_batch(Writer *w, Frame *frame) {
    if (frame->batch == BATCH_SIZE) {
        put_opcode(&w->out, OP_APPENDS);
        put_opcode(&w->out, OP_MARK);
        frame->batch = 0;
    }
}

static ALWAYS_INLINE int end_list(Writer *w, const Frame *frame) {
    if (frame->size > 1 || frame->cursor) {
        put_opcode(&w->out, frame->size > 1 ? OP_APPENDS : OP_APPEND);
    }
    return pop_frame(w);
}

/* Without the GIL, once Python code may have changed the list, or if it is too long to copy. */
static int step_changing_list(Writer *w, Frame *frame) {
    while (frame->size > 1 || !frame->cursor) {
        PyObject *item = list_item_ref(frame->object, frame->cursor);
        if (!item) {
            break;
        }
        make_room_in_batch(w, frame);
        frame->cursor++;
        frame->batch++;
        int status = write_object(w, item, false);
        Py_DECREF(item);
        if (status) {
            return status;
        }
    }
    return end_list(w, frame);
}

int step_list(Writer *w, Frame *frame) {
    PyObject *snapshot = snapshot_of(frame);
    if (FREE_THREADED && (!snapshot || python_may_have_run(w, frame))) {
        return step_changing_list(w, frame);
    }
    PyObject **items = snapshot ? &PyTuple_GET_ITEM(snapshot, 0) : list_items(frame->object);
    Py_ssize_t size = Py_SIZE(snapshot ? snapshot : frame->object);
    if (frame->size == 1) {
        size = Py_MIN(size, 1);
    }
    while (frame->cursor < size) {
        make_room_in_batch(w, frame);
        Py_ssize_t first = frame->cursor, end = Py_MIN(size, first + BATCH_SIZE - frame->batch);
        Py_ssize_t at = FREE_THREADED ? put_leaves(w, items, first, end, true)
                                      : put_subtrees(w, items, first, end);
        frame->cursor = at + (at < end);
        frame->batch = (uint16_t)(frame->batch + frame->cursor - first);
        if (at < end) {
            prefetch(items[Py_MIN(at + PREFETCH_DISTANCE, size - 1)]);
            int status =
                w->begun_count || w->failed ? push_begun(w) : write_object(w, items[at], true);
            if (status) {
                return status;
            }
        }
    }
    return end_list(w, frame);
}

static ALWAYS_INLINE bool tuple_is_marked(const Writer *w, Py_ssize_t size) {
    return size > 3 || w->options.protocol < 2;
}

static ALWAYS_INLINE void put_tuple_end(Writer *w, Py_ssize_t size, uint8_t flags) {
    put_opcode(&w->out, tuple_is_marked(w, size) ? OP_TUPLE : (Opcode)(OP_TUPLE1 + size - 1));
    if (flags & FRAME_NAMED_TUPLE) {
        put_opcode(&w->out, OP_NEWOBJ);
    }
}

int write_tuple(Writer *w, PyObject *tuple, uint8_t flags) {
    Py_ssize_t size = PyTuple_GET_SIZE(tuple);
    if (!size && w->options.protocol > 0) {
        put_opcode(&w->out, OP_EMPTY_TUPLE);
        return DONE;
    }
    if (tuple_is_marked(w, size)) {
        put_opcode(&w->out, OP_MARK);
    }
    /* A tuple is memoized last, so one that can be met again can be walked twice. */
    bool trusted = w->unique == tuple;
    Py_ssize_t done = put_leaves(w, &PyTuple_GET_ITEM(tuple, 0), 0, size, trusted);
    if (done == size) {
        put_tuple_end(w, size, flags);
        return size ? memoize(w, tuple) : DONE;
    }
    flags |= trusted ? FRAME_TRUSTS_ITEMS : 0;
    return push_frame(w, &(Frame){tuple, NULL, done, size, .kind = FRAME_TUPLE, .flags = flags});
}

int step_tuple(Writer *w, Frame *frame) {
    PyObject *tuple = frame->object, **items = &PyTuple_GET_ITEM(tuple, 0);
    bool trusted = frame->flags & FRAME_TRUSTS_ITEMS;
    while ((frame->cursor = put_leaves(w, items, frame->cursor, frame->size, trusted)) <
           frame->size) {
        int status = write_object(w, items[frame->cursor++], trusted);
        if (status) {
            return status;
        }
    }
    put_tuple_end(w, frame->size, frame->flags);
    int status;
    if (!FREE_THREADED && trusted && Py_REFCNT(tuple) == 2) { /* its parent and the frame */
        w->unique = tuple;
        status = memoize(w, tuple);
    } else {
        status = memoize_last(w, tuple, false);
    }
    return status < 0 ? -1 : pop_frame(w);
}
