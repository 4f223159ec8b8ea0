/* joblib.dump puts an array's bytes right behind the BUILD of an object that describes it. */
#include "read/reader.h"

/* The file, moved to the cursor, or else a view of the bytes that are left. */
static PyObject *rest_of_input(Reader *r) {
    Input *in = &r->in;
    if (!in->source) {
        Payload rest = {(char *)in->cursor, input_at_hand(in), in->chunk, true};
        return raw_buffer_view(r->state, &rest);
    }
    if (input_at_hand(in) && !(in->peeked && in->peeked <= in->cursor)) {
        (void)reject(r, "an array's bytes lie inside a frame");
        return NULL;
    }
    if (input_finish(in) < 0) {
        return NULL;
    }
    in->received -= input_at_hand(in);
    in->cursor = in->end;
    return Py_NewRef(in->source->file);
}

static PyObject *or_none(PyObject *obj) { return obj ? obj : Py_None; }

int load_raw_array(Reader *r) {
    State *state = r->state;
    resume_collector(r);
    PyObject *rest = rest_of_input(r), *array;
    PyObject *answer =
        rest ? ask_with(state->files, state->of_files.raw_array, "(OOnOOO)", r->top[-1], rest,
                        input_position(&r->in), or_none((PyObject *)r->gate),
                        or_none(r->options->encoding), or_none(r->options->map_location))
             : NULL;
    Py_ssize_t taken = 0;
    int status = answer && PyArg_Parse(answer, "(On)", &array, &taken) ? 0 : -1;
    if (status == 0 && !r->in.source && (taken < 0 || taken > input_at_hand(&r->in))) {
        status = reject(r, "an array ends behind the data");
    }
    if (status == 0) {
        r->in.cursor += r->in.source ? 0 : taken;
        r->in.received += r->in.source ? taken : 0;
        status = replace_from(r, r->top - 2, Py_NewRef(array));
    }
    Py_XDECREF(rest);
    Py_XDECREF(answer);
    return status;
}
