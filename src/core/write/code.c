/* Code objects, with their source where the stream is portable. */
#include "write/code.h"

/* None where the code has no usable source. */
static PyObject *portable_parts(Writer *w, PyObject *obj, PyObject *code, PyObject *described) {
    PyObject *cell = PyTuple_GET_ITEM(described, SENT_PORTABLE);
    PyObject *parts = PyTuple_GET_ITEM(described, SENT_PARTS), *blob = blob_of_parts(parts);
    PyObject *found = Py_XNewRef(cell_content(cell));
    if (found) {
        return found;
    }
    found = tell_findings(w, w->state->of_findings.source_of, obj, code);
    if (found && found != Py_None) {
        PyObject *patches = blob == parts ? Py_None : PyTuple_GET_ITEM(parts, 1);
        Py_SETREF(found, PyTuple_Pack(3, blob, patches, found));
        if (found && PyCell_Set(cell, found) < 0) {
            Py_CLEAR(found);
        }
    }
    return found;
}

void add_code_parts(Program *program, PyObject *obj, PyObject *code, PyObject *described) {
    Writer *w = program->w;
    PyObject *parts = PyTuple_GET_ITEM(described, SENT_PARTS);
    /* Code that the stream already holds without source has been warned about. */
    if (w->options.portable && !program->failed &&
        (cell_content(PyTuple_GET_ITEM(described, SENT_PORTABLE)) ||
         memo_find(&w->memo, parts) < 0)) {
        PyObject *found = portable_parts(w, obj, code, described);
        if (found != Py_None) {
            add_new(program, STEP_VALUE, found);
            return;
        }
        Py_DECREF(found);
    }
    add_value(program, parts);
}

int write_code(Writer *w, PyObject *code) {
    assert(may_run_python(w));
    if (!w->options.by_value) {
        PyErr_SetString(PyExc_TypeError, "cannot pickle code objects");
        return write_failed(w, code);
    }
    PyObject *described = describe_code(w->state, code);
    if (!described) {
        return -1;
    }
    Program program = program_begin(w);
    open_call(&program, NAME_CODE);
    add_code_parts(&program, code, code, described);
    Py_DECREF(described);
    return run_call(&program, code);
}
