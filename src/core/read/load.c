/* The one way in, for load(), loads() and Unpickler: open, unpack, identify, verify, run.
 *
 * A plain pickle needs only the last step. For a container, Python does the others and hands back
 * the pickle inside. The machine runs from here, so that none of their frames hides the caller's.
 */
#include "base/arguments.h"
#include "read/api.h"
#include "read/reader.h"

/* The first bytes of a pickle, kept for the error. */
typedef struct {
    PyObject *owner;
    const char *data;
    Py_ssize_t size;
} Head;

static int read_head(Reader *r, Head *head) {
    if (r->in.source && look_ahead(r) < 0) {
        return -1;
    }
    Py_XSETREF(head->owner, Py_XNewRef(r->in.chunk));
    head->data = r->in.cursor;
    head->size = input_at_hand(&r->in);
    return 0;
}

static PyObject *head_as_bytes(const Head *head) {
    return PyBytes_FromStringAndSize(head->data, Py_MIN(head->size, HEAD_SIZE));
}

/* Returns whether this is the first load from `file`, or -1. On a pipe, nothing else tells an empty
 * file from one whose pickles have all been read. One that takes no weak reference is never new. */
static int note_load(State *state, PyObject *file, PyObject *address) {
    if (dict_item(state->files_read, address)) {
        return 0;
    }
    /* When the file dies, this calls files_read.pop(address, reference). */
    PyObject *pop = PyObject_GetAttr(state->files_read, state->text.pop);
    PyObject *forget = pop ? PyMethod_New(pop, address) : NULL;
    PyObject *reference = forget ? PyWeakref_NewRef(file, forget) : NULL;
    int status = reference ? PyDict_SetItem(state->files_read, address, reference) : -1;
    Py_XDECREF(pop);
    Py_XDECREF(forget);
    Py_XDECREF(reference);
    if (status < 0 && PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear();
        return 0;
    }
    return status < 0 ? -1 : 1;
}

/* ---- Running ---- */

static PyObject *flag(bool value) { return value ? Py_True : Py_False; }

/* Replaces the error of a load by the one that names its cause. */
static NEVER_INLINE void diagnose(Reader *r, PyObject *given, const Head *head, bool is_first) {
    State *state = r->state;
    Input *in = &r->in;
    resume_collector(r);
    if (!error_is_a_fault(state, state->load_policy)) {
        return;
    }
    PyObject *error = take_exception(), *bytes = head_as_bytes(head);
    /* Python may read on for a longer head, if the file stands right behind this one. */
    bool may_read_on = in->source && in->received == head->size && head->size < HEAD_SIZE &&
                       head->size && (uint8_t)*head->data != OP_PROTO;
    in->cursor = may_read_on ? in->end : in->cursor;
    PyObject *better = NULL;
    if (bytes && (!may_read_on || input_finish(in) == 0)) {
        better = ask_with(state->files, state->of_files.diagnose, "(OOOOOsO)", error, given, bytes,
                          may_read_on ? in->source->file : Py_None, flag(is_first), fault_of(r),
                          r->foreign_cause ? r->foreign_cause : Py_None);
    }
    if (better) {
        restore_exception(better);
    }
    Py_XDECREF(bytes);
    Py_DECREF(error);
}

static ALWAYS_INLINE PyObject *run(Reader *r, PyObject *given, const Head *head, bool is_first) {
    PyObject *result = run_machine(r);
    if (unlikely(!result)) {
        diagnose(r, given, head, is_first);
    } else if (unlikely(r->load.scopes) && settle_load(&r->load) < 0) {
        Py_CLEAR(result);
    }
    return result;
}

/* `parts` is what Files.unwrap() yields. A writable memoryview is of a copy-on-write mapping. */
static PyObject *run_inner(Reader *r, PyObject *given, PyObject *parts, Head *head, bool is_first) {
    Source source = {0};
    PyObject *result = NULL, *inner, *buffers, *persistent;
    if (!PyArg_Parse(parts, "(OOO)", &inner, &buffers, &persistent) ||
        (buffers != Py_None && !(r->stored_buffers = PyObject_GetIter(buffers)))) {
        return NULL;
    }
    r->persistent = persistent == Py_None ? NULL : persistent;
    r->mapped = PyMemoryView_Check(inner) && !PyMemoryView_GET_BUFFER(inner)->readonly;
    int status = PyMemoryView_Check(inner) ? input_from_memory(&r->in, inner)
                                           : source_open(&source, r->state, inner);
    if (status == 0 && source.file) {
        input_from_file(&r->in, &source);
    }
    if (status == 0 && read_head(r, head) == 0) {
        result = run(r, given, head, is_first);
    }
    Py_CLEAR(r->stored_buffers);
    r->persistent = NULL;
    r->in.source = NULL;
    source_clear(&source);
    return result;
}

/* Ends a `with` block. Steals `result`, which is NULL after an error, and returns it or NULL. */
static PyObject *leave(PyObject *manager, PyObject *result) {
    PyObject *error = result ? Py_NewRef(Py_None) : take_exception();
    PyObject *traceback = result ? NULL : PyException_GetTraceback(error);
    PyObject *outcome = PyObject_CallMethod(manager, "__exit__", "OOO",
                                            result ? Py_None : (PyObject *)Py_TYPE(error), error,
                                            traceback ? traceback : Py_None);
    if (!outcome) {
        Py_CLEAR(result);
    } else if (!result) {
        restore_exception(Py_NewRef(error));
    }
    Py_XDECREF(outcome);
    Py_XDECREF(traceback);
    Py_DECREF(error);
    return result;
}

static NEVER_INLINE PyObject *run_container(Reader *r, PyObject *given, Head *head, bool is_first) {
    const Input *in = &r->in;
    assert(!in->source || in->peeked || head->size <= HEAD_SIZE);
    PyObject *manager = ask_with(
        r->state->files, r->state->of_files.unwrap, "(OONOOOOOO)", given, flag(in->source),
        head_as_bytes(head), flag(in->source && !in->peeked), flag(!r->options->skips_checksum),
        flag(r->options->maps), r->options->keys ? r->options->keys : Py_None,
        r->options->map_location ? r->options->map_location : Py_None,
        r->gate ? r->options->gate : Py_None);
    PyObject *inner = manager ? PyObject_CallMethod(manager, "__enter__", NULL) : NULL;
    PyObject *result = inner ? leave(manager, run_inner(r, given, inner, head, is_first)) : NULL;
    Py_XDECREF(inner);
    Py_XDECREF(manager);
    return result;
}

static ALWAYS_INLINE PyObject *load_from(Reader *r, PyObject *given, bool is_first) {
    Head head = {0};
    PyObject *result = NULL;
    if (read_head(r, &head) == 0) {
        result =
            unlikely(has_signature(r->state, head.data, head.size) || (r->gate && r->gate->is_safe))
                ? run_container(r, given, &head, is_first)
                : run(r, given, &head, is_first);
    }
    if (unlikely(r->gate) && result &&
        truth_of(PyObject_CallMethodNoArgs(r->options->gate, r->state->of_gate.finish)) < 0) {
        Py_CLEAR(result);
    }
    Py_XDECREF(head.owner);
    return result;
}

/* `rest` is what a packed file holds behind the pickles that have been loaded from it. */
static PyObject *load_rest(Reader *r, PyObject *rest) {
    Source source = {0};
    PyObject *result = NULL;
    if (source_open(&source, r->state, rest) == 0) {
        input_from_file(&r->in, &source);
        result = load_from(r, rest, false);
    }
    r->in.source = NULL;
    source_clear(&source);
    return result;
}

PyObject *load_from_source(Reader *r, const Source *source) {
    State *state = r->state;
    PyObject *file = source->file, *address = PyLong_FromVoidPtr(file), *result = NULL;
    int is_first = address ? note_load(state, file, address) : -1;
    PyObject *rest = is_first < 0                            ? NULL
                     : dict_item(state->unfinished, address) ? ASK_FILES(state, resume, file)
                                                             : Py_NewRef(Py_None);
    if (rest) {
        input_from_file(&r->in, source);
        result = rest == Py_None ? load_from(r, file, is_first) : load_rest(r, rest);
    }
    Py_XDECREF(rest);
    Py_XDECREF(address);
    return result;
}

/* ---- load() and loads() ---- */

PyObject *farpickle_loads(PyObject *module, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords) {
    State *state = state_of_module(module);
    ReadOptions options = {.fix_imports = true};
    PyObject *values[1 + READ_OPTION_COUNT] = {0}, *result = NULL;
    if (likely(count == 1 && !keywords)) {
        values[0] = args[0];
    } else {
        PyObject *const names[] = {NULL, READ_OPTION_NAMES(state)};
        Parameters parameters = {"loads", names, Py_ARRAY_LENGTH(names), 1, 1};
        if (parse_arguments(&parameters, args, count, keywords, values) < 0 ||
            read_options_parse(state, &options, values + 1) < 0) {
            values[0] = NULL;
        }
    }
    Reader *r = values[0] ? reader_acquire(state, &options, false) : NULL;
    if (r) {
        result = input_from_memory(&r->in, values[0]) < 0 ? NULL : load_from(r, values[0], true);
        reader_release(r);
    }
    read_options_clear(&options);
    return result;
}

PyObject *farpickle_run(PyObject *module, PyObject *args) {
    State *state = state_of_module(module);
    PyObject *values[READ_OPTION_COUNT] = {0}, *given, *persistent, *result = NULL;
    PyObject **gate = &values[READ_OPTION_COUNT - 1], **encoding = &values[1];
    if (!PyArg_ParseTuple(args, "OOOOO:run", &given, gate, &persistent, encoding, &values[5])) {
        return NULL;
    }
    *gate = *gate == Py_None ? NULL : *gate;
    *encoding = *encoding == Py_None ? NULL : *encoding;
    ReadOptions options;
    Reader *r = read_options_parse(state, &options, values) < 0
                    ? NULL
                    : reader_acquire(state, &options, true);
    PyObject *parts = r ? PyTuple_Pack(3, given, Py_None, persistent) : NULL;
    Head head = {0};
    if (parts && !Py_EnterRecursiveCall(" in nested pickles")) {
        result = run_inner(r, given, parts, &head, true);
        Py_LeaveRecursiveCall();
    }
    Py_XDECREF(head.owner);
    Py_XDECREF(parts);
    if (r) {
        reader_release(r);
    }
    read_options_clear(&options);
    return result;
}

static PyObject *load_open_file(State *state, PyObject *file, const ReadOptions *options) {
    Source source = {0};
    PyObject *result = NULL;
    Reader *r = source_open(&source, state, file) < 0 ? NULL : reader_acquire(state, options, true);
    if (r) {
        result = load_from_source(r, &source);
        reader_release(r);
    }
    source_clear(&source);
    return result;
}

/* Returns 1, 0 or -1. */
static int is_path(State *state, PyObject *given) {
    PyObject *read = NULL;
    bool may_be_path = PyUnicode_Check(given) || PyBytes_Check(given) ||
                       type_lookup(Py_TYPE(given), state->text.__fspath__);
    int is_file = may_be_path ? optional_attribute(given, state->text.read, &read) : 1;
    Py_XDECREF(read);
    return is_file < 0 ? -1 : !is_file;
}

/* Python opens it, and comes back to load() with the file and the same keywords. */
static PyObject *load_path(State *state, const Parameters *parameters, PyObject *const *values) {
    PyObject *keywords = PyDict_New();
    for (int i = 1; keywords && i < parameters->count; i++) {
        if (values[i] && PyDict_SetItem(keywords, parameters->names[i], values[i]) < 0) {
            Py_CLEAR(keywords);
        }
    }
    PyObject *globals = PyEval_GetGlobals();
    PyObject *loader = keywords ? ASK_FILES(state, path_loader, globals ? globals : Py_None) : NULL;
    PyObject *result =
        loader ? PyObject_CallFunctionObjArgs(loader, values[0], keywords, NULL) : NULL;
    Py_XDECREF(keywords);
    Py_XDECREF(loader);
    return result;
}

static int parse_keys(PyObject *value, PyObject **keys) {
    if (!value || value == Py_None) {
        return 0;
    }
    /* A text would be taken for its letters. */
    bool is_one = PyUnicode_Check(value) || PyBytes_Check(value);
    *keys = is_one ? PyTuple_Pack(1, value) : PySequence_Tuple(value);
    return *keys ? 0 : -1;
}

PyObject *farpickle_load(PyObject *module, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    State *state = state_of_module(module);
    PyObject *const names[] = {state->text.file,
                               state->text.mmap,
                               state->text.verify,
                               state->text.keys,
                               state->text.storage_options,
                               READ_OPTION_NAMES(state)};
    PyObject *values[5 + READ_OPTION_COUNT] = {0}, *result = NULL;
    Parameters parameters = {"load", names, Py_ARRAY_LENGTH(names), 1, 1};
    ReadOptions options = {0};
    bool verifies = true;
    int names_a_path = parse_arguments(&parameters, args, count, keywords, values) < 0
                           ? -1
                           : is_path(state, values[0]);
    if (names_a_path) {
        return names_a_path < 0 ? NULL : load_path(state, &parameters, values);
    }
    if (read_options_parse(state, &options, values + 5) == 0 &&
        parse_keys(values[3], &options.keys) == 0 && parse_flag(values[1], &options.maps) == 0 &&
        parse_flag(values[2], &verifies) == 0) {
        options.skips_checksum = !verifies;
        result = load_open_file(state, values[0], &options);
    }
    if (result && options.keys) {
        Py_SETREF(result, ASK_FILES(state, select, result, options.keys));
    }
    read_options_clear(&options);
    return result;
}
