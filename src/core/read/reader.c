/* The life of a reader, its errors and its options. */
#include "read/reader.h"

#include "base/arguments.h"
#include "read/api.h"

/* How many entries of each array a spare reader keeps. */
enum { KEPT_STACK = 16 * 1024, KEPT_MEMO = 128 * 1024 };

static Reader *reader_new(State *state) {
    Reader *r = PyMem_Calloc(1, sizeof *r);
    if (!r || grow_array((void *)&r->stack, &r->stack_capacity, 1, sizeof(PyObject *)) < 0) {
        PyMem_Free(r);
        PyErr_NoMemory();
        return NULL;
    }
    r->floor = r->top = r->stack;
    r->in.state = r->state = state;
    for (int i = 0; i < SMALL_INTS; i++) {
        r->small_ints[i] = PyLong_FromLong(i); /* the interpreter's own: cannot fail */
    }
    return r;
}

void reader_free(Reader *r) {
    if (!r) {
        return;
    }
    for (int i = 0; i < SMALL_INTS; i++) {
        Py_DECREF(r->small_ints[i]);
    }
    read_memo_free(&r->memo);
    PyMem_Free((void *)r->stack);
    PyMem_Free(r->marks);
    PyMem_Free(r);
}

Reader *reader_acquire(State *state, const ReadOptions *options, bool reads_file) {
    Reader *r = swap_spare(state->readers, NULL);
    if (!r && !(r = reader_new(state))) {
        return NULL;
    }
    assert(r->top == r->stack && !r->mark_count && !r->in.chunk && !read_memo_count(&r->memo));
    r->options = options;
    r->unpickler = r->persistent = NULL;
    r->gate = (Gate *)options->gate;
    r->protocol = 0;
    r->mapped = r->is_malformed = r->has_cycle = false;
    r->moved_past_collector = 0;
    r->load = (Loading){.code = options->code, .reads_file = reads_file};
    return r;
}

static void forget_short_ints(Reader *r) {
    if (r->short_ints) {
        for (int i = 0; i < SHORT_INTS; i++) {
            Py_XDECREF(r->short_ints[i]);
        }
        PyMem_Free((void *)r->short_ints);
    }
    r->short_ints = NULL;
    r->short_ints_made = 0;
}

void reader_release(Reader *r) {
    end_pause(r);
    drop_from(r, r->stack);
    Py_CLEAR(r->spare_dict);
    r->floor = r->stack;
    r->mark_count = 0;
    read_memo_empty(&r->memo);
    if (unlikely(r->load.scopes || r->load.fallback)) {
        forget_load(&r->load);
    }
    if (unlikely(r->marker_cause)) {
        r->foreign_cause = NULL;
        Py_CLEAR(r->marker_cause);
        Py_CLEAR(r->marker_class);
    }
    Py_CLEAR(r->placer);
    Py_CLEAR(r->array_class);
    forget_attributes(r);
    forget_short_ints(r);
    Py_CLEAR(r->in.chunk);
    if (r->memo.capacity > KEPT_MEMO) {
        read_memo_free(&r->memo);
    }
    bool is_kept = Py_MAX(r->stack_capacity, r->mark_capacity) <= KEPT_STACK;
    reader_free(is_kept ? swap_spare(r->state->readers, r) : r);
    return_loans();
}

int reject(Reader *r, const char *format, ...) {
    resume_collector(r);
    r->is_malformed = true;
    va_list values;
    va_start(values, format);
    PyErr_FormatV(r->state->UnpicklingError, format, values);
    va_end(values);
    return -1;
}

int refuse_load(Reader *r, const char *format, ...) {
    resume_collector(r);
    va_list values;
    va_start(values, format);
    PyErr_FormatV(r->state->UnpicklingError, format, values);
    va_end(values);
    return -1;
}

int reject_as(Reader *r, PyObject *type, const char *format, ...) {
    resume_collector(r);
    va_list values;
    va_start(values, format);
    PyErr_FormatV(type, format, values);
    va_end(values);
    return blame_stream(r);
}

int blame_stream(Reader *r) {
    resume_collector(r);
    if (PyErr_ExceptionMatches(r->state->UnpicklingError) ||
        !error_is_a_fault(r->state, r->state->load_policy)) {
        return -1;
    }
    r->is_malformed = true;
    PyObject *error = take_exception();
    PyObject *both = ASK_LOAD(r->state, malformed, error);
    if (both) {
        PyErr_SetObject((PyObject *)Py_TYPE(both), both);
        Py_DECREF(both);
    }
    Py_DECREF(error);
    return -1;
}

/* From 3.14 a dict or set rewords the TypeError of a __hash__, and drops its traceback. */
static bool was_raised_by_hash(PyObject *error) {
    PyObject *message = SINCE_3_14 ? PyObject_Str(error) : NULL;
    const char *text = message ? PyUnicode_AsUTF8(message) : NULL;
    bool reworded =
        text && strstr(text, "cannot use '") == text && !strstr(text, "(unhashable type");
    Py_XDECREF(message);
    PyErr_Clear();
    return reworded;
}

int blame_stream_unless_user(Reader *r) {
    resume_collector(r);
    PyObject *error = take_exception();
    PyObject *traceback = PyException_GetTraceback(error); /* it has been through a frame */
    PyObject *type = (PyObject *)Py_TYPE(error);
    bool ours = !traceback && (type == PyExc_TypeError || type == PyExc_AttributeError ||
                               type == PyExc_IndexError || type == PyExc_ValueError);
    ours = ours && !was_raised_by_hash(error);
    Py_XDECREF(traceback);
    restore_exception(error);
    return ours ? blame_stream(r) : -1;
}

int reject_missing_mark(Reader *r) { return reject(r, "could not find MARK"); }

int stack_underflow(Reader *r) {
    return reject(r, r->mark_count ? "unexpected MARK found" : "unpickling stack underflow");
}

static int parse_codec_name(PyObject *value, const char *argument, PyObject **name) {
    if (!value) {
        return 0;
    }
    if (!PyUnicode_Check(value)) {
        PyErr_Format(PyExc_TypeError, "argument '%s' must be str, not %.100s", argument,
                     Py_TYPE(value)->tp_name);
        return -1;
    }
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(value, &size);
    if (!text) {
        return -1;
    }
    if (strlen(text) != (size_t)size) {
        PyErr_Format(PyExc_ValueError, "argument '%s' has an embedded null character", argument);
        return -1;
    }
    *name = Py_NewRef(value);
    return 0;
}

static int parse_code_choice(PyObject *value, CodeChoice *choice) {
    if (!value || value == Py_None) {
        return 0;
    }
    if (!text_is(value, "current") && !text_is(value, "saved")) {
        PyErr_Format(PyUnicode_Check(value) ? PyExc_ValueError : PyExc_TypeError,
                     "code must be 'current', 'saved' or None, not %.100R", value);
        return -1;
    }
    *choice = text_is(value, "current") ? CODE_CURRENT : CODE_SAVED;
    return 0;
}

/* `values` are rename, placeholders and the gate of a safe load. */
static int parse_gate(State *state, PyObject *const *values, PyObject **gate) {
    bool placeholders = false;
    PyObject *rename = values[0] ? values[0] : Py_None;
    if (parse_flag(values[1], &placeholders) < 0) {
        return -1;
    }
    if (!values[2] && rename == Py_None && !placeholders) {
        return 0;
    }
    *gate = values[2] ? Py_NewRef(values[2])
                      : ASK_LOAD(state, gate_for, rename, placeholders ? Py_True : Py_False);
    if (*gate && !PyObject_TypeCheck(*gate, (PyTypeObject *)state->gate_type)) {
        PyErr_SetString(PyExc_TypeError, "expected a Gate");
        Py_CLEAR(*gate);
    }
    return *gate ? 0 : -1;
}

int read_options_parse(State *state, ReadOptions *options, PyObject *const *values) {
    *options = (ReadOptions){.fix_imports = true};
    if (parse_flag(values[0], &options->fix_imports) < 0 ||
        parse_codec_name(values[1], "encoding", &options->encoding) < 0 ||
        parse_codec_name(values[2], "errors", &options->errors) < 0 ||
        parse_code_choice(values[4], &options->code) < 0 ||
        parse_gate(state, values + 6, &options->gate) < 0) {
        return -1;
    }
    options->map_location = values[5] == Py_None ? NULL : Py_XNewRef(values[5]);
    if (values[3] && values[3] != Py_None && !(options->buffers = PyObject_GetIter(values[3]))) {
        return -1;
    }
    return 0;
}

void read_options_clear(ReadOptions *options) {
    Py_CLEAR(options->encoding);
    Py_CLEAR(options->errors);
    Py_CLEAR(options->buffers);
    Py_CLEAR(options->map_location);
    Py_CLEAR(options->keys);
    Py_CLEAR(options->gate);
}
