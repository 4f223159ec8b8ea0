/* Sets and frozensets. */
#include "write/leaves.h"
#include "write/program.h"

static int push_members(Writer *w, Frame *frame) {
    if (set_begin(frame->object, &frame->held) < 0) {
        return -1;
    }
    frame->size = frame->held ? PyTuple_GET_SIZE(frame->held) : frame->size;
    return push_frame(w, frame);
}

static int refuse_change(const char *what) {
    PyErr_Format(PyExc_RuntimeError, "set changed %s during iteration", what);
    return -1;
}

int write_set(Writer *w, PyObject *set) {
    bool frozen = PyFrozenSet_CheckExact(set);
    Frame frame = {set, .size = PySet_Size(set), .kind = FRAME_SET};
    if (w->options.protocol < 4) {
        if (enter_python(w) < 0) {
            return -1;
        }
        Program program = program_begin(w);
        add_priming_of_members(&program, set);
        add_name(&program, frozen ? NAME_FROZENSET : NAME_SET);
        add_new(&program, STEP_VALUE, Py_BuildValue("(N)", PySequence_List(set)));
        add_opcode(&program, OP_REDUCE);
        add_created(&program, false);
        return program_run(&program, set);
    }
    if (frozen) {
        put_opcode(&w->out, OP_MARK);
        frame.flags = FRAME_FROZEN | (w->unique == set ? FRAME_TRUSTS_ITEMS : 0);
        return push_members(w, &frame);
    }
    put_opcode(&w->out, OP_EMPTY_SET);
    if (memoize(w, set) < 0) {
        return -1;
    }
    frame.flags = FRAME_TRUSTS_ITEMS;
    return frame.size ? push_members(w, &frame) : DONE;
}

int step_set(Writer *w, Frame *frame) {
    PyObject *set = frame->object, *item;
    bool frozen = frame->flags & FRAME_FROZEN, trusted = frame->flags & FRAME_TRUSTS_ITEMS;
    bool may_have_changed = !FREE_THREADED || python_may_have_run(w, frame);
    if (may_have_changed && PySet_Size(set) != frame->size) {
        return refuse_change("size");
    }
    /* A new table has another order, so the walk would skip some members and repeat others. */
    if (frame->last.key && set_has_moved(set, frame->cursor, frame->last.key)) {
        return refuse_change("members");
    }
    while (set_next(set, frame->held, &frame->cursor, &item)) {
        if (!frozen) {
            count_in_batch(w, frame, OP_ADDITEMS);
        }
        if (put_leaf(w, item, trusted)) {
            continue;
        }
        frame->last.key = item;
        int deferred = hash_may_need_state(item) ? defer_if_unbuilt(w, item, NULL) : 0;
        if (deferred > 0) {
            break;
        }
        int status = deferred < 0 ? -1 : write_hashed(w, item, trusted);
        if (status) {
            return status;
        }
    }
    int changed = may_have_changed && frame->last.key ? set_has_left_snapshot(set, frame->held) : 0;
    if (changed) {
        return changed < 0 ? -1 : refuse_change("members");
    }
    if (frozen) {
        put_opcode(&w->out, OP_FROZENSET);
        if (memoize_last(w, set, false) < 0) {
            return -1;
        }
    } else if (frame->batch) {
        put_opcode(&w->out, OP_ADDITEMS);
    }
    return pop_frame(w);
}
