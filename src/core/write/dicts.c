/* Dicts, and the attributes and slots of plain instances, which a stream holds as dicts. */
#include "write/leaves.h"
#include "write/plan.h"

/* Writes entries for as long as they are leaves. Returns NULL at the end, or the key or value
 * that needs write_object(); for a key, `*value_to_come` is its value. With `has_nodes`, an
 * OrderedDict's list is known to hold each key a second time. */
static ALWAYS_INLINE PyObject *put_entries(Writer *w, Frame *frame, const DictView *view,
                                           bool has_nodes, PyObject **value_to_come) {
    bool trusted = frame->flags & FRAME_TRUSTS_ITEMS;
    bool keys_trusted = trusted && view_owns_keys(view);
    PyObject *key, *value, *pending = NULL;
    char *cursor = w->out.cursor;
    Py_ssize_t at = frame->cursor;
    int batch = frame->batch;
    for (Py_ssize_t before = at; view_next(view, &at, &key, &value); before = at) {
        prefetch_entry_ahead(view, at);
        if (unlikely(batch == BATCH_SIZE)) {
            *cursor++ = (char)OP_SETITEMS;
            batch = 0;
        }
        if (batch++ == 0) {
            *cursor++ = (char)OP_MARK;
        }
        char *behind_key =
            has_nodes && keys_trusted && PyUnicode_CheckExact(key) && cursor < w->out.limit
                ? store_text(&w->memo, cursor, key, Py_REFCNT(key) == 2)
                : store_leaf(w, cursor, key, keys_trusted);
        char *next = behind_key ? store_leaf(w, behind_key, value, trusted) : NULL;
        if (!next) {
            cursor = behind_key ? behind_key : cursor;
            frame->last = bookmark_at(key, before);
            *value_to_come = behind_key ? NULL : value;
            pending = behind_key ? value : key;
            break;
        }
        cursor = next;
    }
    w->out.cursor = cursor;
    frame->cursor = at;
    frame->batch = (uint16_t)batch;
    return pending;
}

static ALWAYS_INLINE void put_end(Writer *w, const Frame *frame) {
    if (frame->batch) {
        put_opcode(&w->out, OP_SETITEMS);
    }
    if (frame->kind == FRAME_ATTRIBUTES) {
        put_opcode(&w->out, OP_BUILD);
    }
}

static NEVER_INLINE int write_key(Writer *w, Frame *frame, PyObject *key, PyObject *value,
                                  bool trusted) {
    if (frame->kind == FRAME_DICT && hash_may_need_state(key)) {
        int deferred = defer_if_unbuilt(w, key, value);
        if (deferred) {
            put_opcode(&w->out, OP_SETITEMS);
            return deferred < 0 ? -1 : pop_frame(w);
        }
    }
    /* Python code may drop the entry while its key is being written. */
    frame->held = Py_NewRef(value);
    return write_hashed(w, key, trusted);
}

static NEVER_INLINE int write_held_value(Writer *w, Frame *frame) {
    PyObject *value = frame->held;
    frame->held = NULL;
    uint64_t epoch = w->epoch;
    if (!FREE_THREADED && Py_REFCNT(value) > 1) {
        Py_DECREF(value);
        return write_object(w, value, frame->flags & FRAME_TRUSTS_ITEMS);
    }
    int status = write_object(w, value, false);
    release(w, value);
    return status ? status : epoch != w->epoch;
}

/* Pushes a frame only where an entry is more than leaves. That entry is then the frame's first. */
static ALWAYS_INLINE int begin_entries(Writer *w, Frame *frame, const DictView *view,
                                       bool has_nodes) {
    PyObject *value = NULL, *pending = put_entries(w, frame, view, has_nodes, &value);
    if (!pending) {
        put_end(w, frame);
        return DONE;
    }
    if (!value) {
        frame->held = Py_NewRef(pending);
    } else {
        frame->cursor = cursor_before(&frame->last, frame->cursor);
        frame->last.key = NULL;
        if (--frame->batch == 0) {
            w->out.cursor--; /* the MARK */
        }
    }
    int status = push_frame(w, frame);
    if (status > 0) {
        set_snapshot(&w->frames[w->depth - 1], view_snapshot(view));
    }
    return status;
}

static ALWAYS_INLINE int begin_dict(Writer *w, PyObject *dict, bool has_nodes) {
    DictView view;
    view_dict(&view, dict);
    if (view_freeze(&view) < 0) {
        return -1;
    }
    Frame frame = {dict, .size = view.size, .kind = FRAME_DICT, .flags = FRAME_TRUSTS_ITEMS};
    return begin_entries(w, &frame, &view, has_nodes);
}

int write_dict_items(Writer *w, PyObject *dict) {
    return unlikely(w->options.protocol == 0) ? write_iterated(w, dict, NULL, true)
                                              : begin_dict(w, dict, false);
}

int write_ordered_items(Writer *w, PyObject *dict) { return begin_dict(w, dict, true); }

int write_dict(Writer *w, PyObject *dict) {
    if (unlikely(w->options.protocol == 0)) {
        put_opcode(&w->out, OP_MARK);
    }
    put_opcode(&w->out, w->options.protocol ? OP_EMPTY_DICT : OP_DICT);
    if (memoize(w, dict) < 0) {
        return -1;
    }
    return PyDict_GET_SIZE(dict) ? write_dict_items(w, dict) : DONE;
}

int write_attributes(Writer *w, PyObject *obj, const DictView *view, bool trusted) {
    uint8_t flags = FRAME_UNBUILT | (trusted ? FRAME_TRUSTS_ITEMS : 0);
    Frame frame = {obj, .size = view->size, .kind = FRAME_ATTRIBUTES, .flags = flags};
    put_opcode(&w->out, OP_EMPTY_DICT);
    return begin_entries(w, &frame, view, false);
}

/* Makes the cursor, which counts the entries of the snapshot, one of the dict itself. */
static void leave_snapshot(Frame *frame, const DictView *view) {
    PyObject *key, *value;
    Py_ssize_t count = frame->cursor, before = 0;
    for (frame->cursor = 0; count--;) {
        before = frame->cursor;
        (void)view_next(view, &frame->cursor, &key, &value);
    }
    frame->last = bookmark_at((PyObject *)frame->last.key, before);
    (void)on_loan(Py_NewRef(snapshot_of(frame))); /* a finalizer must not run before the check */
    set_snapshot(frame, NULL);
}

/* Python code may have changed the entries, or shown the walk another way to them. */
static NEVER_INLINE int check_entries(Writer *w, Frame *frame, DictView view) {
    if (snapshot_of(frame)) {
        leave_snapshot(frame, &view);
    }
    if (!FREE_THREADED && frame->kind != FRAME_DICT && view.dict && Py_REFCNT(view.dict) > 1) {
        frame->flags &= (uint8_t)~FRAME_TRUSTS_ITEMS;
        if (memo_settle(&w->memo) < 0) {
            return -1;
        }
    }
    /* A deletion can move the entries that are still to come to before the cursor. */
    bool moved = frame->last.key && view_has_moved(&view, &frame->last, frame->cursor);
    if (view.size == frame->size && !moved) {
        return 0;
    }
    PyErr_Format(PyExc_RuntimeError, "%s changed %s during iteration",
                 frame->kind == FRAME_DICT ? "dictionary" : "the dictionary of attributes",
                 view.size == frame->size ? "keys" : "size");
    return -1;
}

int step_dict(Writer *w, Frame *frame) {
    DictView view;
    PyObject *pending, *value = NULL;
    int status = frame->held ? write_held_value(w, frame) : DONE;
    if (status) {
        return status;
    }
    bool may_have_changed = python_may_have_run(w, frame);
    if (snapshot_of(frame) && !may_have_changed) {
        view_again(&view, snapshot_of(frame));
    } else if (frame->kind == FRAME_DICT) {
        view_dict(&view, frame->object);
    } else if (view_attributes(&view, frame->object) < 0) {
        return -1;
    }
    if (unlikely(may_have_changed) && check_entries(w, frame, view) < 0) {
        return -1;
    }
    bool trusted = frame->flags & FRAME_TRUSTS_ITEMS;
    while ((pending = put_entries(w, frame, &view, false, &value))) {
        if (!value) {
            status = write_object(w, pending, trusted);
        } else if (!(status =
                         write_key(w, frame, pending, value, trusted && view_owns_keys(&view)))) {
            status = write_held_value(w, frame);
        }
        if (status) {
            return status;
        }
    }
    put_end(w, frame);
    return pop_frame(w);
}

/* Returns the first name or value that is no leaf, with the cursor on it; NULL at the end. */
static ALWAYS_INLINE PyObject *put_slots(Writer *w, Frame *frame, PyObject *slots) {
    for (; frame->cursor < frame->size; frame->cursor++) {
        PyObject *value = slot_value(frame->object, slots, frame->cursor);
        if (!(frame->cursor & 1)) {
            if (!value) {
                frame->cursor++;
                continue;
            }
            if (!put_leaf(w, PyTuple_GET_ITEM(slots, frame->cursor), false)) {
                return PyTuple_GET_ITEM(slots, frame->cursor);
            }
            frame->cursor++;
        } else if (!value) {
            PyErr_SetString(PyExc_RuntimeError, "a slot was deleted while its object was pickled");
            w->failed = true;
            return NULL;
        }
        if (!put_leaf(w, value, true)) {
            return value;
        }
    }
    put_opcode(&w->out, OP_SETITEMS);
    put_opcode(&w->out, OP_TUPLE2);
    put_opcode(&w->out, OP_BUILD);
    return NULL;
}

int write_slots(Writer *w, PyObject *obj, PyObject *slots) {
    Frame frame = {obj, .size = PyTuple_GET_SIZE(slots), .kind = FRAME_SLOTS,
                   .flags = FRAME_UNBUILT};
    while (frame.cursor < frame.size && !slot_value(obj, slots, frame.cursor)) {
        frame.cursor += 2;
    }
    if (frame.cursor == frame.size) {
        return DONE;
    }
    put_opcode(&w->out, OP_NONE);
    put_opcode(&w->out, OP_EMPTY_DICT);
    put_opcode(&w->out, OP_MARK);
    if (!put_slots(w, &frame, slots)) {
        return DONE;
    }
    frame.held = Py_NewRef(slots);
    return push_frame(w, &frame);
}

int step_slots(Writer *w, Frame *frame) {
    PyObject *pending;
    while ((pending = put_slots(w, frame, frame->held))) {
        int status = write_object(w, pending, frame->cursor++ & 1);
        if (status) {
            return status;
        }
    }
    return w->failed ? -1 : pop_frame(w);
}
