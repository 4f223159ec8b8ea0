/* The extension module: its functions, its types and the life of its state. */
#include "code/description.h"
#include "code/digest.h"
#include "read/api.h"
#include "restore/api.h"
#include "write/api.h"
#include "write/globals.h"
#include "write/places.h"
#include "write/plan.h"
#include "write/program.h"

typedef struct {
    const char *text;
    size_t offset;
} Field;

#define WORD_FIELD(name) {#name, offsetof(State, text.name)},
#define PHRASE_FIELD(name, value) {value, offsetof(State, text.name)},
#define HOOK_FIELD(name) {#name, offsetof(State, hook.name)},
#define OWNED_FIELD(name) {#name, offsetof(State, name)},

static const Field texts[] = {FOR_EACH_WORD(WORD_FIELD) FOR_EACH_PHRASE(PHRASE_FIELD)};
static const Field hooks[] = {FOR_EACH_HOOK(HOOK_FIELD)};
static const Field references[] = {FOR_EACH_HOOK(HOOK_FIELD) FOR_EACH_OWNED(OWNED_FIELD)};

static PyObject **field(State *state, const Field *which) {
    return (PyObject **)((char *)state + which->offset);
}

static PyObject *configure(PyObject *module, PyObject *args, PyObject *keywords) {
    State *state = state_of_module(module);
    for (size_t i = 0; i < Py_ARRAY_LENGTH(hooks); i++) {
        PyObject *hook = keywords ? PyDict_GetItemString(keywords, hooks[i].text) : NULL;
        if (!hook) {
            return PyErr_Format(PyExc_TypeError, "configure() needs the hook '%s'", hooks[i].text);
        }
        Py_XSETREF(*field(state, &hooks[i]), Py_NewRef(hook));
    }
    plans_forget(state);
    Py_RETURN_NONE;
}

static PyObject *forget_plans(PyObject *module, PyObject *unused) {
    plans_forget(state_of_module(module));
    Py_RETURN_NONE;
}

static PyObject *goes_by_name(PyObject *module, PyObject *args, PyObject *keywords) {
    static char *names[] = {"obj", "name", NULL};
    PyObject *obj, *name = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O:is_importable", names, &obj, &name)) {
        return NULL;
    }
    State *state = state_of_module(module);
    int found = PyModule_Check(obj) && name == Py_None
                    ? module_goes_by_name(state, obj)
                    : is_importable(state, obj, name == Py_None ? NULL : name);
    return found < 0 ? NULL : PyBool_FromLong(found);
}

static PyObject *describe(PyObject *module, PyObject *code) {
    if (!PyCode_Check(code)) {
        return PyErr_Format(PyExc_TypeError, "expected a code object");
    }
    PyObject *described = describe_code(state_of_module(module), code);
    if (described) {
        Py_SETREF(described, PyTuple_Pack(2, PyTuple_GET_ITEM(described, SENT_GLOBALS),
                                          PyTuple_GET_ITEM(described, SENT_DIGEST)));
    }
    return described;
}

static PyObject *reach(PyObject *module, PyObject *definition) {
    Outline outline = {.reads = PyDict_New(), .parts = PyList_New(0)};
    bool failed = !outline.reads || !outline.parts ||
                  outline_definition(state_of_module(module), definition, true, &outline) < 0;
    PyObject *found = failed ? NULL : PyTuple_Pack(2, outline.reads, outline.parts);
    Py_XDECREF(outline.reads);
    Py_XDECREF(outline.parts);
    return found;
}

#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))
#define WRITE_OPTIONS                                                                              \
    "protocol=None, buffer_callback=None, *, fix_imports=True, by_value=True, rebuild=True, "      \
    "omit=(), portable=False)\n--\n\n"
#define READ_OPTIONS                                                                               \
    "*, fix_imports=True, encoding='ASCII', errors='strict', buffers=(), code=None)\n--\n\n"

static PyMethodDef functions[] = {
    {"dumps", AS_METHOD(farpickle_dumps), METH_FASTCALL | METH_KEYWORDS,
     "dumps($module, /, obj, " WRITE_OPTIONS "Return obj as a pickle stream."},
    {"dump", AS_METHOD(farpickle_dump), METH_FASTCALL | METH_KEYWORDS,
     "dump($module, /, obj, file, " WRITE_OPTIONS "Write obj to a binary file as a pickle stream."},
    {"loads", AS_METHOD(farpickle_loads), METH_FASTCALL | METH_KEYWORDS,
     "loads($module, data, /, " READ_OPTIONS
     "Return the object in a pickle stream. Runs its code."},
    {"load", AS_METHOD(farpickle_load), METH_FASTCALL | METH_KEYWORDS,
     "load($module, /, file, " READ_OPTIONS "Read one pickle stream from a binary file."},
    {"load_mapped", AS_METHOD(farpickle_load_mapped), METH_FASTCALL | METH_KEYWORDS,
     "load_mapped($module, data, /, " READ_OPTIONS "Like loads, but large arrays stay in data."},
    {"configure", AS_METHOD(configure), METH_VARARGS | METH_KEYWORDS,
     "Hand over the hooks. The package does this before anything else is called."},
    {"forget_plans", forget_plans, METH_NOARGS, "Decide anew how each type is written."},
    {"is_importable", AS_METHOD(goes_by_name), METH_VARARGS | METH_KEYWORDS,
     "Whether obj travels as a reference to its name."},
    {"place_of", AS_METHOD(place_of_class), METH_FASTCALL,
     "For a recipe: the purpose, origin, name and digests of a script's class, or None."},
    {"reach", reach, METH_O, "The globals, code objects and classes that a definition leads to."},
    {"describe", describe, METH_O, "The names of the globals that code uses, and its digest."},
    {0},
};

static int add_type(PyObject *module, PyType_Spec *spec, PyObject **type) {
    *type = PyType_FromModuleAndSpec(module, spec, NULL);
    return *type ? PyModule_AddType(module, (PyTypeObject *)*type) : -1;
}

/* The import has switched the GIL on by now, unless the user forbade that. */
static int require_gil(void) {
#ifdef Py_GIL_DISABLED
    PyObject *sys = PyImport_ImportModule("sys");
    PyObject *enabled = sys ? PyObject_CallMethod(sys, "_is_gil_enabled", NULL) : NULL;
    int status = enabled == Py_True ? 0 : -1;
    if (enabled && status < 0) {
        PyErr_SetString(PyExc_ImportError,
                        "farpickle needs the GIL, which PYTHON_GIL=0 or -X gil=0 keeps switched "
                        "off. Start Python without that setting.");
    }
    Py_XDECREF(enabled);
    Py_XDECREF(sys);
    return status;
#else
    return 0;
#endif
}

static int execute_module(PyObject *module) {
    if (require_gil() < 0) {
        return -1;
    }
    State *state = state_of_module(module);
    for (size_t i = 0; i < Py_ARRAY_LENGTH(texts); i++) {
        if (!(*field(state, &texts[i]) = PyUnicode_InternFromString(texts[i].text))) {
            return -1;
        }
    }
    state->empty_tuple = PyTuple_New(0);
    state->names = make_names();
    state->importable_specs = state->names ? PyDict_New() : NULL;
    bool ready = state->importable_specs && plans_init(state) == 0 &&
                 add_type(module, &pickler_spec, &state->pickler_type) == 0 &&
                 add_type(module, &unpickler_spec, &state->unpickler_type) == 0 &&
                 add_type(module, &raw_buffer_spec, &state->raw_buffer_type) == 0 &&
                 PyModule_AddFunctions(module, restore_methods) == 0 && restore_init(module) == 0;
    return ready ? 0 : -1;
}

static int traverse_module(PyObject *module, visitproc visit, void *arg) {
    State *state = state_of_module(module);
    for (size_t i = 0; i < Py_ARRAY_LENGTH(references); i++) {
        Py_VISIT(*field(state, &references[i]));
    }
    return plans_traverse(state, visit, arg);
}

static int clear_module(PyObject *module) {
    State *state = state_of_module(module);
    plans_forget(state);
    for (size_t i = 0; i < Py_ARRAY_LENGTH(references); i++) {
        PyObject **place = field(state, &references[i]);
        Py_CLEAR(*place);
    }
    return 0;
}

static void free_module(void *module) {
    State *state = state_of_module(module);
    (void)clear_module(module);
    if (state->spare_writer) {
        writer_free(state->spare_writer);
    }
    if (state->spare_reader) {
        reader_free(state->spare_reader);
    }
    for (int i = 0; i < LOADED_CODE_SLOTS; i++) {
        forget_loaded_code(&state->loaded_code[i]);
    }
    for (size_t i = 0; i < Py_ARRAY_LENGTH(texts); i++) {
        Py_XDECREF(*field(state, &texts[i]));
    }
    PyMem_Free(state->plans);
}

/* The memo and the dict views rely on the GIL, so a free-threaded Python switches it on. */
static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, execute_module},
    {0, NULL},
};

PyModuleDef farpickle_module = {
    PyModuleDef_HEAD_INIT,   .m_name = "farpickle._core",
    .m_size = sizeof(State), .m_methods = functions,
    .m_slots = slots,        .m_traverse = traverse_module,
    .m_clear = clear_module, .m_free = free_module,
};

PyMODINIT_FUNC PyInit__core(void) { return PyModuleDef_Init(&farpickle_module); }
