/* The life of a writer, and of one stream. */
#include "write/canonical.h"
#include "write/plan.h"
#include "write/program.h"

enum { KEPT_FRAMES = 1024, KEPT_STEPS = 4096 };

Writer *writer_new(State *state) {
    Writer *w = PyMem_Malloc(sizeof(Writer));
    if (!w) {
        PyErr_NoMemory();
        return NULL;
    }
    memset(w, 0, offsetof(Writer, out) + offsetof(Output, scratch));
    w->state = w->out.state = state;
    w->last_epoch = &w->epoch;
    if (memo_init(&w->memo) < 0) {
        PyMem_Free(w);
        return NULL;
    }
    return w;
}

void writer_forget(Writer *w) {
    PyObject *namespaces = w->namespaces;
    w->namespaces = NULL;
    memo_clear(&w->memo);
    Py_XDECREF(namespaces);
}

void writer_free(Writer *w) {
    if (!w) {
        return;
    }
    Py_CLEAR(w->namespaces);
    memo_free(&w->memo);
    PyMem_Free(w->frames);
    PyMem_Free(w->steps);
    PyMem_Free(w);
}

static void drop_stacks(Writer *w) {
    assert(may_run_python(w));
    drop_steps(w, 0);
    while (w->depth) {
        Frame *frame = &w->frames[--w->depth];
        set_snapshot(frame, NULL);
        Py_XDECREF(frame->held);
        Py_DECREF(frame->object);
    }
    if (w->frame_capacity > KEPT_FRAMES || w->step_capacity > KEPT_STEPS) {
        PyMem_Free(w->frames);
        PyMem_Free(w->steps);
        w->frames = NULL;
        w->steps = NULL;
        w->frame_capacity = w->step_capacity = 0;
    }
    if (unlikely(w->findings || w->deferred || w->trail || w->withheld)) {
        Py_CLEAR(w->withheld);
        PyMem_Free(w->starts);
        w->starts = NULL;
        w->start_capacity = 0;
        Py_CLEAR(w->deferred);
        Py_CLEAR(w->trail);
        Py_CLEAR(w->omitted_ids);
        Py_CLEAR(w->omitted_types);
        Py_CLEAR(w->findings);
    }
}

static int begin_stream(Writer *w, PyObject *obj, PyObject *write) {
    const WriteOptions *options = &w->options;
    w->root = obj;
    w->failed = w->key_is_unbuilt = w->measuring = false;
    w->unique = NULL;
    if (w->has_recent_keys) {
        memset(w->recent_keys, 0, sizeof w->recent_keys);
        w->has_recent_keys = false;
    }
    w->epoch = w->stream = new_epoch(w);
    w->last_consumer = w->first_unbuilt_key = w->moved_past_collector = 0;
    w->enclosure.definition = NULL;
    /* persistent_id must see the very objects that pickle would show it. */
    w->uses_plans = options->protocol >= 2 && !options->fast && !w->hooks.persistent_id;
    if ((options->omit || w->hooks.policy.watches) && watch_omissions(w) < 0) {
        return -1;
    }
    bool checks = options->protocol < 4 || !w->uses_plans || w->omitted_ids || w->measuring;
    w->canon = w->hooks.canon;
    w->watches_frames = w->measuring || w->canon;
    output_begin(&w->out, write, w->canon ? 0 : options->protocol, checks || w->canon);
    w->out.alignment = w->hooks.policy.alignment;
    w->out.emptied = w->hooks.policy.offset;
    w->out.discarding = w->measuring && !write;
    return 0;
}

static PyObject *end_stream(Writer *w) {
    put_opcode(&w->out, OP_STOP);
    if (w->findings) {
        /* Before STOP reaches the file: a refused object must not look like a whole stream. */
        PyObject *result = PyObject_CallMethodNoArgs(w->findings, w->state->of_findings.finish);
        if (!result) {
            return NULL;
        }
        Py_DECREF(result);
    }
    return unlikely(w->canon) ? canonical_result(w) : output_finish(&w->out);
}

PyObject *writer_dump(Writer *w, PyObject *obj, PyObject *write, bool keeps_memo) {
    if (!(w->plans = plans_acquire(w->state))) {
        return NULL;
    }
    w->last_epoch = &w->plans->last_epoch;
    Py_ssize_t known = w->memo.count;
    int status = begin_stream(w, obj, write) < 0 ? -1 : walk(w, obj);
    assert(status < 0 || (!w->depth && !w->step_count && !PyErr_Occurred()));
    assert(known || memo_is_consistent(&w->memo)); /* once for a memo, to keep the time linear */
    if (keeps_memo) {
        status |= memo_settle(&w->memo);
    } else {
        writer_forget(w);
    }
    PyObject *result = status < 0 ? NULL : end_stream(w);
    if (unlikely(!result) && keeps_memo) {
        memo_truncate(&w->memo, known); /* no reader will number what a failed stream held */
    }
    output_release(&w->out);
    drop_stacks(w);
    w->last_epoch = &w->epoch;
    plans_release(w->state, w->plans);
    return without_loans(result);
}

PyObject *dump_once(State *state, PyObject *obj, PyObject *write, const WriteOptions *options,
                    const WriteHooks *hooks) {
    Writer *w = swap_spare(state->writers, NULL);
    if (!w && !(w = writer_new(state))) {
        return NULL;
    }
    w->options = *options;
    w->hooks = *hooks;
    PyObject *result = writer_dump(w, obj, write, false);
    writer_free(swap_spare(state->writers, w));
    return result;
}
