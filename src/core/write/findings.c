/* What the walk tells the Python side, which has the recipes and turns trails into paths. */
#include "write/program.h"

enum { SMALLEST_SHARE = 200 };

static PyObject *flag(bool value) { return value ? Py_True : Py_False; }

PyObject *findings_of(Writer *w) {
    const WriteOptions *options = &w->options;
    if (!w->findings) {
        assert(may_run_python(w));
        PyObject *policy = w->hooks.policy.object ? w->hooks.policy.object : w->state->send_policy;
        w->findings = ask_with(
            policy, w->state->of_send.start_findings, "(OiOOOOi)", w->root, options->protocol,
            flag(options->by_value), flag(options->rebuild), flag(options->portable),
            options->omit ? options->omit : w->state->empty_tuple, (int)w->hooks.policy.purpose);
    }
    return w->findings;
}

int set_node(Writer *w, Py_ssize_t depth, PyObject *node) {
    assert(depth < w->depth);
    while (node && PyList_GET_SIZE(w->trail) <= depth) {
        if (PyList_Append(w->trail, Py_None) < 0) {
            Py_CLEAR(node);
        }
    }
    if (!node) {
        return -1;
    }
    w->frames[depth].flags |= FRAME_HAS_NODE;
    return PyList_SetItem(w->trail, depth, node);
}

/* One object may have several frames, but it has one node. */
static PyObject *node_below(Writer *w, Py_ssize_t depth, PyObject *obj) {
    PyObject *parent = depth ? PyList_GET_ITEM(w->trail, depth - 1) : Py_None;
    bool same = depth && w->frames[depth - 1].object == obj;
    return same ? Py_NewRef(parent) : PyTuple_Pack(2, parent, obj);
}

/* Nodes are kept while their frames live, so many findings far down cost no more than the walk. */
PyObject *node_of(Writer *w, PyObject *obj) {
    assert(may_run_python(w));
    if (!w->trail && !(w->trail = PyList_New(0))) {
        return NULL;
    }
    Py_ssize_t known = w->depth;
    while (known && !(w->frames[known - 1].flags & FRAME_HAS_NODE)) {
        known--;
    }
    for (; known < w->depth; known++) {
        if (set_node(w, known, node_below(w, known, w->frames[known].object)) < 0) {
            return NULL;
        }
    }
    return node_below(w, w->depth, obj);
}

PyObject *tell_findings(Writer *w, PyObject *method, PyObject *obj, PyObject *argument) {
    Py_INCREF(argument);
    PyObject *node = enter_python(w) < 0 || !findings_of(w) ? NULL : node_of(w, obj);
    PyObject *answer =
        node ? PyObject_CallMethodObjArgs(w->findings, method, node, argument, NULL) : NULL;
    Py_XDECREF(node);
    Py_DECREF(argument);
    return answer;
}

int write_refused(Writer *w, PyObject *obj) {
    w->out.discarding = true;
    put_opcode(&w->out, OP_NONE);
    return memo_find(&w->memo, obj) < 0 && memoize_always(w, obj) < 0 ? -1 : MOVED;
}

int write_answer(Writer *w, PyObject *obj, PyObject *answer) {
    if (!answer || Py_EnterRecursiveCall(" while pickling an object")) {
        Py_XDECREF(answer);
        return -1;
    }
    int status = answer == Py_NotImplemented ? DECLINED
                 : answer == Py_None         ? write_refused(w, obj)
                                             : write_reduced(w, obj, answer, true);
    Py_LeaveRecursiveCall();
    Py_DECREF(answer);
    return status == DONE ? MOVED : status;
}

int write_failed(Writer *w, PyObject *obj) {
    if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError) ||
        PyErr_ExceptionMatches(PyExc_RecursionError)) {
        return -1;
    }
    PyObject *error = take_exception();
    int status = write_answer(w, obj, tell_findings(w, w->state->of_findings.failed, obj, error));
    if (status == DECLINED) {
        restore_exception(error);
        return -1;
    }
    Py_DECREF(error);
    return status;
}

int write_with_recipe(Writer *w, PyObject *obj, PyObject *recipe) {
    return write_answer(w, obj, tell_findings(w, w->state->of_findings.apply, obj, recipe));
}

/* An attribute of the findings. NULL where it is None, and after an error. */
static PyObject *unless_none(Writer *w, PyObject *name) {
    PyObject *value = PyErr_Occurred() ? NULL : PyObject_GetAttr(w->findings, name);
    if (value == Py_None) {
        Py_CLEAR(value);
    }
    return value;
}

int watch_omissions(Writer *w) {
    if (!findings_of(w)) {
        return -1;
    }
    w->omitted_ids = unless_none(w, w->state->of_findings.omitted_ids);
    w->omitted_types = unless_none(w, w->state->of_findings.omitted_types);
    PyObject *smallest = unless_none(w, w->state->of_findings.smallest_measured);
    w->measuring = smallest != NULL;
    w->smallest_measured = smallest ? PyLong_AsSsize_t(smallest) : 0;
    Py_XDECREF(smallest);
    return PyErr_Occurred() ? -1 : 0;
}

int write_if_omitted(Writer *w, PyObject *obj) {
    PyObject *id = enter_python(w) < 0 ? NULL : PyLong_FromVoidPtr(obj);
    int omitted = id ? PySequence_Contains(w->omitted_ids, id) : -1;
    Py_XDECREF(id);
    if (!omitted && w->omitted_types) {
        omitted = PyObject_IsSubclass((PyObject *)Py_TYPE(obj), w->omitted_types);
    }
    if (omitted <= 0) {
        return omitted < 0 ? -1 : DECLINED;
    }
    /* `obj` is not memoized as its placeholder: a shared value may stay in its other places. */
    bool is_argument = w->depth && w->frames[w->depth - 1].kind == FRAME_PROGRAM;
    PyObject *placeholder =
        tell_findings(w, w->state->of_findings.substitute, obj, flag(is_argument));
    if (!placeholder) {
        return -1;
    }
    int status = placeholder == Py_None ? DECLINED : write_object(w, placeholder, false);
    release(w, placeholder);
    return status;
}

int report_size(Writer *w, PyObject *obj, Py_ssize_t start) {
    Py_ssize_t size = output_position(&w->out) - start;
    /* What is a tiny share of the stream so far is one of the whole too. */
    if (size < Py_MAX(w->smallest_measured, start / SMALLEST_SHARE) && w->depth) {
        return 0;
    }
    PyObject *number = PyLong_FromSsize_t(size);
    PyObject *answer = number ? tell_findings(w, w->state->of_findings.measure, obj, number) : NULL;
    Py_XDECREF(number);
    Py_XDECREF(answer);
    return answer ? 0 : -1;
}
