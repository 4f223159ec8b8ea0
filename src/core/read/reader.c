/* The life of a reader, its errors, and the functions of the module. */
#include "read/reader.h"

#include "arguments.h"
#include "read/api.h"
#include "read/arenas.h"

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
    Reader *r = state->spare_reader;
    state->spare_reader = NULL;
    if (!r && !(r = reader_new(state))) {
        return NULL;
    }
    r->options = options;
    r->unpickler = NULL;
    r->protocol = 0;
    r->mapped = false;
    r->load = (Loading){.code = options->code, .reads_file = reads_file};
    return r;
}

PyObject *read_object(Reader *r) {
    PyObject *result = run_machine(r);
    if (unlikely(r->load.scopes) && result) {
        resume_collector(r);
        if (settle_load(&r->load) < 0) {
            Py_CLEAR(result);
        }
    }
    return result;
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
    resume_collector(r);
    if (unlikely(r->expects_many_arenas)) {
        r->expects_many_arenas = false;
        arenas_expect_no_more();
    }
    drop_from(r, r->stack);
    r->floor = r->stack;
    r->mark_count = 0;
    read_memo_empty(&r->memo);
    if (unlikely(r->load.scopes || r->load.fallback)) {
        forget_load(&r->load);
    }
    forget_attributes(r);
    forget_short_ints(r);
    Py_CLEAR(r->in.chunk);
    if (r->memo.capacity > KEPT_MEMO) {
        read_memo_free(&r->memo);
    }
    if (r->state->spare_reader || Py_MAX(r->stack_capacity, r->mark_capacity) > KEPT_STACK) {
        reader_free(r);
    } else {
        r->state->spare_reader = r;
    }
}

int reject(Reader *r, const char *format, ...) {
    resume_collector(r);
    va_list values;
    va_start(values, format);
    PyErr_FormatV(r->state->hook.UnpicklingError, format, values);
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
    if (PyErr_ExceptionMatches(r->state->hook.UnpicklingError) || !error_is_a_fault(r->state)) {
        return -1;
    }
    PyObject *error = take_exception();
    PyObject *both = PyObject_CallOneArg(r->state->hook.malformed, error);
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

int read_options_parse(ReadOptions *options, PyObject *const *values) {
    *options = (ReadOptions){.fix_imports = true};
    if (parse_flag(values[0], &options->fix_imports) < 0 ||
        parse_codec_name(values[1], "encoding", &options->encoding) < 0 ||
        parse_codec_name(values[2], "errors", &options->errors) < 0 ||
        parse_code_choice(values[4], &options->code) < 0) {
        return -1;
    }
    if (values[3] && values[3] != Py_None && !(options->buffers = PyObject_GetIter(values[3]))) {
        return -1;
    }
    return 0;
}

void read_options_clear(ReadOptions *options) {
    Py_CLEAR(options->encoding);
    Py_CLEAR(options->errors);
    Py_CLEAR(options->buffers);
}

/* Returns the first argument, borrowed. `options` needs clearing after a failure too. */
static ALWAYS_INLINE PyObject *parse_call(State *state, const char *function, PyObject *first_name,
                                          PyObject *const *args, Py_ssize_t count,
                                          PyObject *keywords, ReadOptions *options) {
    *options = (ReadOptions){.fix_imports = true};
    if (likely(count == 1 && !keywords)) {
        return args[0];
    }
    PyObject *const names[] = {first_name,         state->text.fix_imports, state->text.encoding,
                               state->text.errors, state->text.buffers,     state->text.code};
    PyObject *values[6] = {0};
    Signature signature = {function, names, 6, 1, 1};
    if (parse_arguments(&signature, args, count, keywords, values) < 0 ||
        read_options_parse(options, values + 1) < 0) {
        return NULL;
    }
    return values[0];
}

static int use_as_mapping(Reader *r) {
    if (!PyMemoryView_Check(r->in.chunk) || PyMemoryView_GET_BUFFER(r->in.chunk)->readonly) {
        PyErr_SetString(PyExc_TypeError, "the mapping must be writable: use mmap.ACCESS_COPY");
        return -1;
    }
    r->mapped = true;
    return 0;
}

static PyObject *load_from_memory(PyObject *module, PyObject *const *args, Py_ssize_t count,
                                  PyObject *keywords, bool mapped) {
    State *state = state_of_module(module);
    ReadOptions options;
    PyObject *result = NULL;
    PyObject *data =
        parse_call(state, mapped ? "load_mapped" : "loads", NULL, args, count, keywords, &options);
    Reader *r = data ? reader_acquire(state, &options, mapped) : NULL;
    if (r) {
        if (input_from_memory(&r->in, data) == 0 && (!mapped || use_as_mapping(r) == 0)) {
            result = read_object(r);
        }
        reader_release(r);
    }
    read_options_clear(&options);
    return result;
}

PyObject *farpickle_loads(PyObject *module, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords) {
    return load_from_memory(module, args, count, keywords, false);
}

PyObject *farpickle_load_mapped(PyObject *module, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords) {
    return load_from_memory(module, args, count, keywords, true);
}

PyObject *farpickle_load(PyObject *module, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    State *state = state_of_module(module);
    ReadOptions options;
    Source source = {0};
    PyObject *result = NULL;
    PyObject *file = parse_call(state, "load", state->text.file, args, count, keywords, &options);
    Reader *r = file && source_open(&source, state, file) == 0
                    ? reader_acquire(state, &options, true)
                    : NULL;
    if (r) {
        input_from_file(&r->in, &source);
        result = read_object(r);
        reader_release(r);
    }
    source_clear(&source);
    read_options_clear(&options);
    return result;
}
