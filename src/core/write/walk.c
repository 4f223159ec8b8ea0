/* The loop over the frames, and the choice of how each object is written. */
#include "write/canonical.h"
#include "write/leaves.h"
#include "write/program.h"

enum { REPEAT_SAMPLE = 64, REDUCER_SAMPLE = 4, FIRST_CYCLE_CHECK = 256 };

static int stop_endless_walk(Writer *w) {
    if (enter_python(w) < 0 || !findings_of(w)) {
        return -1;
    }
    PyObject *last = PyList_New(REPEAT_SAMPLE);
    for (Py_ssize_t i = 0; last && i < REPEAT_SAMPLE; i++) {
        PyList_SET_ITEM(last, i, Py_NewRef(w->frames[w->depth - REPEAT_SAMPLE + i].object));
    }
    PyObject *error =
        last ? ask_with(w->findings, w->state->of_findings.too_deep, "(On)", last, w->depth) : NULL;
    if (error) {
        PyErr_SetObject(PyExc_RecursionError, error);
    }
    Py_XDECREF(error);
    Py_XDECREF(last);
    return -1;
}

/* Without a memo, a cycle shows as an object that is on the stack again and again. */
static int refuse_cycle(Writer *w, PyObject *obj) {
    int seen = 0;
    for (Py_ssize_t i = 0; i < w->depth; i++) {
        seen += w->frames[i].object == obj;
    }
    if (seen < 3) {
        return 0;
    }
    PyErr_Format(PyExc_ValueError,
                 "fast mode: can't pickle cyclic objects including object type %s",
                 Py_TYPE(obj)->tp_name);
    return -1;
}

/* An object that its reducer's arguments lead back to is reduced again and again, since it cannot
 * be memoized before them. pickle's recursion limit would have ended that by now. */
static bool is_reduced_for_ever(const Writer *w) {
    int sampled = 0;
    for (Py_ssize_t top = w->depth - 1; top >= w->depth / 2 && sampled < REDUCER_SAMPLE; top--) {
        PyObject *obj = w->frames[top].object;
        if (w->frames[top].kind != FRAME_PROGRAM || memo_find(&w->memo, obj) >= 0) {
            continue;
        }
        Py_ssize_t seen = 0;
        for (Py_ssize_t i = 0; i <= top; i++) {
            seen += w->frames[i].object == obj && w->frames[i].kind == FRAME_PROGRAM;
        }
        if (seen > Py_MAX(Py_GetRecursionLimit() / 2, REPEAT_SAMPLE)) {
            return true;
        }
        sampled++;
    }
    return false;
}

int grow_frames(Writer *w, PyObject *obj) {
    if (w->depth >= DEEPEST ||
        (w->depth >= FIRST_CYCLE_CHECK && !w->options.fast && is_reduced_for_ever(w))) {
        return stop_endless_walk(w);
    }
    if (w->options.fast && w->depth >= FIRST_CYCLE_CHECK && refuse_cycle(w, obj) < 0) {
        return -1;
    }
    int status = grow_array(&w->frames, &w->frame_capacity, w->depth + 1, sizeof(Frame));
    w->frame_capacity = Py_MIN(w->frame_capacity, DEEPEST);
    return status;
}

int pop_special_frame(Writer *w) {
    Frame *top = &w->frames[w->depth - 1];
    if (top->flags & FRAME_HAS_DEFERRED) {
        return resume_deferred(w);
    }
    PyObject *obj = top->object, *held = top->held;
    bool resumed = top->flags & FRAME_RESUMED;
    w->depth--;
    bool measured = w->measuring && !resumed && w->depth < w->start_capacity &&
                    (!w->depth || top[-1].object != obj);
    int status = measured   ? report_size(w, obj, w->starts[w->depth])
                 : w->canon ? end_canonical(w)
                            : 0;
    if (held) {
        release(w, held);
    }
    release(w, obj);
    return status < 0 ? -1 : MOVED;
}

static int write_text(Writer *w, PyObject *text) {
    uint64_t epoch = w->epoch;
    Py_INCREF(text);
    int status = put_text(w, text) < 0 ? -1 : memoize(w, text);
    release(w, text);
    return status < 0 ? -1 : epoch != w->epoch;
}

static NEVER_INLINE int write_uncommon(Writer *w, PyObject *obj) {
    PyTypeObject *type = Py_TYPE(obj);
    if (type == &PyBytes_Type) {
        return write_bytes(w, obj);
    }
    if (type == &PySet_Type || type == &PyFrozenSet_Type) {
        return write_set(w, obj);
    }
    if (type == &PyByteArray_Type) {
        return write_bytearray(w, obj);
    }
    return write_pickle_buffer(w, obj);
}

static ALWAYS_INLINE int write_unseen(Writer *w, PyObject *obj) {
    PyTypeObject *type = Py_TYPE(obj);
    if (type == &PyList_Type) {
        return write_list(w, obj);
    }
    if (type == &PyDict_Type) {
        return write_dict(w, obj);
    }
    if (type == &PyTuple_Type) {
        return write_tuple(w, obj, 0);
    }
    if (type == &PyUnicode_Type) {
        return write_text(w, obj);
    }
    bool builtin = !PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
                   (type == &PyBytes_Type || type == &PySet_Type || type == &PyFrozenSet_Type ||
                    type == &PyByteArray_Type || type == &PyPickleBuffer_Type);
    uint64_t epoch = w->epoch;
    Py_INCREF(obj);
    int status = builtin ? write_uncommon(w, obj) : write_instance(w, obj);
    release(w, obj);
    return status ? status : epoch != w->epoch;
}

/* `has_room` if the output is below its limit, which it never is with hooks. */
static ALWAYS_INLINE int write_any(Writer *w, PyObject *obj, bool trusted, bool has_room) {
    PyTypeObject *type = Py_TYPE(obj);
    if (type == &PyLong_Type) {
        uint64_t epoch = w->epoch;
        return put_int(w, obj) < 0 ? -1 : epoch != w->epoch;
    }
    if (type == &PyFloat_Type) {
        return put_float(w, PyFloat_AS_DOUBLE(obj));
    }
    if (obj == Py_None) {
        put_opcode(&w->out, OP_NONE);
        return DONE;
    }
    if (type == &PyBool_Type) {
        put_bool(w, obj == Py_True);
        return DONE;
    }
    if (!FREE_THREADED && has_room) {
        int status = write_subtree(w, obj, trusted);
        if (status != DECLINED) {
            return status;
        }
        w->unique = trusted && has_one_reference(obj) ? obj : NULL;
    } else if (trusted && has_one_reference(obj)) {
        w->unique = obj;
    } else {
        Py_ssize_t index = memo_find(&w->memo, obj);
        if (index >= 0) {
            return put_get(w, index);
        }
        w->unique = NULL;
    }
    return write_unseen(w, obj);
}

int write_unhooked(Writer *w, PyObject *obj, bool trusted) {
    return unlikely(w->canon) ? write_canonical(w, obj, trusted)
                              : write_any(w, obj, trusted, false);
}

int write_by_type(Writer *w, PyObject *obj) {
    bool is_number = is_atom(obj) && !PyUnicode_CheckExact(obj) && !PyBytes_CheckExact(obj);
    return is_number ? write_any(w, obj, false, false) : write_unseen(w, obj);
}

static int end_frame_if_full(Writer *w) {
    Output *out = &w->out;
    if (output_frame_is_full(out)) {
        bool interrupted = signals_may_be_pending();
        if ((interrupted || output_calls_python(out)) && enter_python(w) < 0) {
            return -1;
        }
        if ((interrupted && PyErr_CheckSignals() < 0) || output_next_frame(out) < 0) {
            return -1;
        }
    }
    return output_reserve(out, 0);
}

static int write_persistent_id(Writer *w, PyObject *obj) {
    PyObject *id = enter_python(w) < 0 ? NULL : PyObject_CallOneArg(w->hooks.persistent_id, obj);
    if (!id) {
        return -1;
    }
    int status = DECLINED;
    if (id != Py_None && w->options.protocol > 0) {
        Program program = program_begin(w);
        add_step(&program, STEP_UNHOOKED, id);
        add_opcode(&program, OP_BINPERSID);
        status = program_run(&program, obj);
    } else if (id != Py_None) {
        Py_SETREF(id, PyObject_Str(id));
        if (id && PyUnicode_IS_ASCII(id)) {
            status = output_line(&w->out, OP_PERSID, PyUnicode_DATA(id), PyUnicode_GET_LENGTH(id));
        } else if (id) {
            PyErr_SetString(w->state->PicklingError,
                            "persistent IDs in protocol 0 must be ASCII strings");
        }
    }
    Py_XDECREF(id);
    return PyErr_Occurred() ? -1 : status;
}

static int write_measured(Writer *w, PyObject *obj) {
    Py_ssize_t depth = w->depth, start = output_position(&w->out);
    if (depth + 1 >= w->start_capacity &&
        grow_array(&w->starts, &w->start_capacity, depth + 2, sizeof(Py_ssize_t)) < 0) {
        return -1;
    }
    w->starts[depth] = start;
    if (write_unhooked(w, obj, false) < 0) {
        return -1;
    }
    return w->depth == depth ? report_size(w, obj, start) : 0;
}

/* The way of an item that finds the buffer full, and of every item when there are hooks. */
static NEVER_INLINE int write_with_checks(Writer *w, PyObject *obj) {
    uint64_t epoch = w->epoch;
    Py_ssize_t depth = w->depth;
    Py_INCREF(obj);
    int status = !w->canon && end_frame_if_full(w) < 0 ? -1 : DECLINED;
    if (status == DECLINED && w->hooks.persistent_id) {
        status = write_persistent_id(w, obj);
    }
    if (status == DECLINED && w->omitted_ids) {
        status = write_if_omitted(w, obj);
    }
    if (status == DECLINED) {
        status = w->measuring ? write_measured(w, obj) : write_unhooked(w, obj, false);
    }
    release(w, obj);
    if (status < 0 || output_reserve(&w->out, 0) < 0) {
        return -1;
    }
    return epoch != w->epoch || depth != w->depth;
}

static ALWAYS_INLINE int write_item(Writer *w, PyObject *obj, bool trusted) {
    if (unlikely(w->out.cursor >= w->out.limit)) {
        return w->canon && !w->omitted_ids ? write_canonical(w, obj, trusted)
                                           : write_with_checks(w, obj);
    }
    return write_any(w, obj, trusted, true);
}

/* `obj` may be one of them. Its MOVED tells the caller that the others are gone. */
static NEVER_INLINE int write_after_returning_loans(Writer *w, PyObject *obj) {
    Py_INCREF(obj);
    return_loans();
    int status = write_item(w, obj, false);
    Py_DECREF(obj);
    return status < 0 ? -1 : MOVED;
}

int write_object(Writer *w, PyObject *obj, bool trusted) {
    return loans_are_many() ? write_after_returning_loans(w, obj) : write_item(w, obj, trusted);
}

static ALWAYS_INLINE int step(Writer *w, Frame *frame) {
    switch ((FrameKind)frame->kind) {
    case FRAME_LIST:
        return step_list(w, frame);
    case FRAME_TUPLE:
        return step_tuple(w, frame);
    case FRAME_DICT:
    case FRAME_ATTRIBUTES:
        return step_dict(w, frame);
    case FRAME_SLOTS:
        return step_slots(w, frame);
    case FRAME_SET:
        return step_set(w, frame);
    case FRAME_ITERATOR:
        return step_iterator(w, frame);
    default:
        return step_program(w, frame);
    }
}

/* `status` is that of the call that pushed the first frame. */
static int run_frames(Writer *w, int status) {
    while (status >= 0 && w->depth && !w->failed) {
        if (loans_are_many()) {
            return_loans();
        }
        status = output_reserve(&w->out, 0) < 0 ? -1 : step(w, &w->frames[w->depth - 1]);
    }
    return status < 0 || w->failed ? -1 : output_reserve(&w->out, 0);
}

int walk(Writer *w, PyObject *root) {
    int status = run_frames(w, write_object(w, root, false));
    return status == 0 && unlikely(w->withheld) ? run_frames(w, write_withheld(w)) : status;
}
