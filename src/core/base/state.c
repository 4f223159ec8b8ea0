/* The life of the module's state. */
#include "base/state.h"

typedef struct {
    const char *text;
    size_t offset;
} Field;

#define WORD_FIELD(name) {#name, offsetof(State, text.name)},
#define PHRASE_FIELD(name, value) {value, offsetof(State, text.name)},
#define SEND_FIELD(name) {#name, offsetof(State, of_send.name)},
#define FINDINGS_FIELD(name) {#name, offsetof(State, of_findings.name)},
#define LOAD_FIELD(name) {#name, offsetof(State, of_load.name)},
#define FILES_FIELD(name) {#name, offsetof(State, of_files.name)},
#define GATE_FIELD(name) {#name, offsetof(State, of_gate.name)},
#define PLACER_FIELD(name) {#name, offsetof(State, of_placer.name)},
#define OBSERVER_FIELD(name) {#name, offsetof(State, of_observer.name)},
#define IMPORTED_FIELD(name, path) {path, offsetof(State, name)},
#define OWNED_FIELD(name) {#name, offsetof(State, name)},

/* clang-format off */
static const Field texts[] = {
    FOR_EACH_WORD(WORD_FIELD) FOR_EACH_PHRASE(PHRASE_FIELD) FOR_EACH_OF_SendPolicy(SEND_FIELD)
    FOR_EACH_OF_Findings(FINDINGS_FIELD) FOR_EACH_OF_LoadPolicy(LOAD_FIELD)
    FOR_EACH_OF_Files(FILES_FIELD) FOR_EACH_OF_Placer(PLACER_FIELD)
    FOR_EACH_OF_Gate(GATE_FIELD) FOR_EACH_OF_Observer(OBSERVER_FIELD)};
static const Field imported[] = {FOR_EACH_IMPORTED(IMPORTED_FIELD)};
static const Field references[] = {FOR_EACH_IMPORTED(IMPORTED_FIELD) FOR_EACH_OWNED(OWNED_FIELD)};
/* clang-format on */

static PyObject **field(State *state, const Field *which) {
    return (PyObject **)((char *)state + which->offset);
}

PyObject *import_attribute(const char *path) {
    const char *dot = strrchr(path, '.');
    assert(dot);
    PyObject *name = PyUnicode_FromStringAndSize(path, dot - path);
    PyObject *module = name ? PyImport_Import(name) : NULL;
    PyObject *attribute = module ? PyObject_GetAttrString(module, dot + 1) : NULL;
    Py_XDECREF(module);
    Py_XDECREF(name);
    return attribute;
}

/* The code that every named tuple has for its __getnewargs__. */
static PyObject *namedtuple_arguments(State *state) {
    PyObject *make = import_attribute("collections.namedtuple");
    PyObject *sample = make ? PyObject_CallFunction(make, "s()", "Sample") : NULL;
    PyObject *method = sample ? PyObject_GetAttr(sample, state->text.__getnewargs__) : NULL;
    PyObject *code = method ? PyObject_GetAttrString(method, "__code__") : NULL;
    Py_XDECREF(method);
    Py_XDECREF(sample);
    Py_XDECREF(make);
    return code;
}

int state_init(State *state) {
    for (size_t i = 0; i < Py_ARRAY_LENGTH(texts); i++) {
        if (!(*field(state, &texts[i]) = PyUnicode_InternFromString(texts[i].text))) {
            return -1;
        }
    }
    for (size_t i = 0; i < Py_ARRAY_LENGTH(imported); i++) {
        if (!(*field(state, &imported[i]) = import_attribute(imported[i].text))) {
            return -1;
        }
    }
    state->empty_tuple = PyTuple_New(0);
    state->lock = PyObject_CallNoArgs((PyObject *)&PyBaseObject_Type);
    state->torch_parts = state->lock ? PyDict_New() : NULL;
    state->importable_specs = state->torch_parts ? PyDict_New() : NULL;
    state->files_read = state->importable_specs ? PyDict_New() : NULL;
    state->namedtuple_arguments = state->files_read ? namedtuple_arguments(state) : NULL;
    if (!state->namedtuple_arguments) {
        return -1;
    }
    state->CorruptError = PyErr_NewExceptionWithDoc("farpickle.CorruptError",
                                                    "The bytes are not those that were written.",
                                                    state->UnpicklingError, NULL);
    if (!state->CorruptError) {
        return -1;
    }
    state->PythonVersionError = PyErr_NewExceptionWithDoc(
        "farpickle.PythonVersionError", "The stream holds bytecode of another Python version.",
        state->UnpicklingError, NULL);
    return state->PythonVersionError ? 0 : -1;
}

int state_traverse(State *state, visitproc visit, void *arg) {
    for (size_t i = 0; i < Py_ARRAY_LENGTH(references); i++) {
        Py_VISIT(*field(state, &references[i]));
    }
    return 0;
}

void state_clear(State *state) {
    state->signature_count = 0;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(references); i++) {
        PyObject **place = field(state, &references[i]);
        Py_CLEAR(*place);
    }
}

void state_free(State *state) {
    PyMem_Free(state->instruction_kinds);
    for (int i = 0; i < LOADED_CODE_SLOTS; i++) {
        forget_loaded_code(&state->loaded_code[i]);
    }
    for (size_t i = 0; i < Py_ARRAY_LENGTH(texts); i++) {
        Py_XDECREF(*field(state, &texts[i]));
    }
}

PyObject *ask_with(PyObject *object, PyObject *method, const char *format, ...) {
    assert(*format == '(');
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *bound = arguments ? PyObject_GetAttr(object, method) : NULL;
    PyObject *answer = bound ? PyObject_Call(bound, arguments, NULL) : NULL;
    Py_XDECREF(bound);
    Py_XDECREF(arguments);
    return answer;
}

bool error_is_a_fault(State *state, PyObject *policy) {
    if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError)) {
        return false;
    }
    PyObject *error = take_exception();
    PyObject *answer = ASK(policy, state->of_load.is_interruption, error);
    bool is_fault = answer == Py_False;
    if (answer) {
        restore_exception(Py_NewRef(error));
    }
    Py_XDECREF(answer);
    Py_DECREF(error);
    return is_fault;
}

int rename_global(PyObject *names, PyObject *modules, PyObject **module, PyObject **name) {
    PyObject *key = PyTuple_Pack(2, *module, *name);
    PyObject *pair = key ? dict_item_or_error(names, key) : NULL;
    Py_XDECREF(key);
    if (pair) {
        return PyArg_ParseTuple(pair, "UU", module, name) ? 0 : -1;
    }
    PyObject *moved = PyErr_Occurred() ? NULL : dict_item_or_error(modules, *module);
    *module = moved && PyUnicode_Check(moved) ? moved : *module;
    return PyErr_Occurred() ? -1 : 0;
}
