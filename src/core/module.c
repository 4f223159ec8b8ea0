/* The extension module: its functions, its types and the life of its state. */
#include "base/memo_proxy.h"
#include "chunks/api.h"
#include "code/description.h"
#include "code/digest.h"
#include "code/surface.h"
#include "cpython/hidden_fields.h"
#include "gate/gate.h"
#include "inspect/api.h"
#include "keys/api.h"
#include "read/api.h"
#include "restore/api.h"
#include "write/api.h"
#include "write/globals.h"
#include "write/places.h"
#include "write/plan.h"
#include "write/program.h"

/* Sets `*field` to an attribute of `owner`, which must be of `type` unless that is NULL. */
static int keep_part(PyObject **field, PyObject *owner, PyObject *name, PyTypeObject *type) {
    PyObject *part = PyObject_GetAttr(owner, name);
    if (part && type && !PyObject_TypeCheck(part, type)) {
        PyErr_Format(PyExc_TypeError, "the policy's %U must be a %s", name, type->tp_name);
        Py_CLEAR(part);
    }
    if (part) {
        Py_XSETREF(*field, part);
    }
    return part ? 0 : -1;
}

static PyObject *configure(PyObject *module, PyObject *args) {
    State *state = state_of_module(module);
    PyObject *send, *load, *signatures = NULL;
    bool failed =
        !PyArg_ParseTuple(args, "OO:configure", &send, &load) ||
        keep_part(&state->reducers, send, state->of_send.reducers, &PyDict_Type) < 0 ||
        keep_part(&state->by_value_modules, send, state->of_send.by_value_modules, &PySet_Type) <
            0 ||
        keep_part(&state->installed_modules, send, state->of_send.installed_modules, &PySet_Type) <
            0 ||
        keep_part(&state->files, load, state->of_load.files, NULL) < 0 ||
        keep_part(&state->markers, state->files, state->of_files.markers, &PyFrozenSet_Type) < 0 ||
        keep_part(&state->unfinished, state->files, state->of_files.unfinished, &PyDict_Type) < 0 ||
        keep_part(&signatures, state->files, state->of_files.signatures, NULL) < 0 ||
        learn_signatures(state, signatures) < 0;
    Py_XDECREF(signatures);
    if (failed) {
        return NULL;
    }
    Py_XSETREF(state->send_policy, Py_NewRef(send));
    Py_XSETREF(state->load_policy, Py_NewRef(load));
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
    return without_loans(found < 0 ? NULL : PyBool_FromLong(found));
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
    return without_loans(described);
}

static PyObject *reach(PyObject *module, PyObject *definition) {
    Outline outline = {.reads = PyDict_New(), .parts = PyList_New(0)};
    bool failed = !outline.reads || !outline.parts ||
                  outline_definition(state_of_module(module), definition, true, &outline) < 0;
    PyObject *found = failed ? NULL : PyTuple_Pack(2, outline.reads, outline.parts);
    Py_XDECREF(outline.reads);
    Py_XDECREF(outline.parts);
    return without_loans(found);
}

#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))
#define WRITE_OPTIONS                                                                              \
    "protocol=None, buffer_callback=None, *, fix_imports=True, by_value=True, rebuild=True, "      \
    "omit=(), portable=False, standalone=False, local_modules=False)\n--\n\n"
#define READ_OPTIONS                                                                               \
    "fix_imports=True, encoding='ASCII', errors='strict', buffers=(), code=None, "                 \
    "rename=None, placeholders=False, map_location=None)\n--\n\n"

static PyMethodDef functions[] = {
    {"dumps", AS_METHOD(farpickle_dumps), METH_FASTCALL | METH_KEYWORDS,
     "dumps($module, /, obj, " WRITE_OPTIONS "Return obj as a pickle stream."},
    {"dump", AS_METHOD(farpickle_dump), METH_FASTCALL | METH_KEYWORDS,
     "dump($module, /, obj, file, " WRITE_OPTIONS "Write obj to a binary file as a pickle stream."},
    {"loads", AS_METHOD(farpickle_loads), METH_FASTCALL | METH_KEYWORDS,
     "loads($module, data, /, *, " READ_OPTIONS
     "Return the object in a pickle stream. Runs its code."},
    {"load", AS_METHOD(farpickle_load), METH_FASTCALL | METH_KEYWORDS,
     "load($module, /, file, *, mmap=False, verify=True, keys=None, "
     "storage_options=None, " READ_OPTIONS
     "Return the object in a checkpoint or any pickle, from a path, a URL or a binary file.\n"
     "Runs its code.\n\n"
     "A checkpoint's checksum is checked first, unless `verify` is false.\n"
     "With `mmap`, its large arrays and tensors are mapped copy-on-write instead of being read.\n"
     "With `keys`, the result is a dict of only those items of the stored dict.\n"
     "`code` says whose definitions run: \"current\" for this program's, \"saved\" for the "
     "stored."},
    {"scan", farpickle_scan, METH_VARARGS, "Follow the pickles in a file, and run nothing."},
    {"parse_index", parse_index, METH_VARARGS, "Check a checkpoint's table of chunks."},
    {"join_opcodes", join_opcodes, METH_VARARGS, "Make one stream of the chunks of opcodes."},
    {"read_chunks", read_chunks, METH_VARARGS, "Read chunks into their memory, and check them."},
    {"start_writeback", start_writeback, METH_O, "Start writing a file's pages to its disk."},
    {"fingerprint", farpickle_fingerprint, METH_VARARGS, "Walk in the canonical mode."},
    {"address_of", address_of, METH_O, "Where the memory of a buffer begins."},
    {"crc32", farpickle_crc32, METH_VARARGS, "The checksum of a zip archive's member."},
    {"run", farpickle_run, METH_VARARGS, "Run the machine on one pickle, with no container."},
    {"names_in", farpickle_names_in, METH_O, "The globals that a stream names, or None."},
    {"checksum", farpickle_checksum, METH_VARARGS, "The checksum of a chunk."},
    {"split_planes", split_planes, METH_VARARGS, "Sort bytes by their place in an item."},
    {"join_planes", join_planes, METH_VARARGS, "Put such bytes back in their order."},
    {"new_buffer", new_buffer, METH_VARARGS, "Allocate the memory of a stored buffer."},
    {"new_storage", new_storage, METH_VARARGS, "Allocate a storage, for a member of an archive."},
    {"lend", lend_view, METH_O, "Offer mapped memory to the machine, for a storage."},
    {"copy_of", copy_of, METH_VARARGS, "Copy a buffer as it is now."},
    {"fail_at_exit", fail_at_exit, METH_O, "Make the process end with status 1, or not."},
    {"cut_to_keys", cut_to_keys, METH_VARARGS, "Cut a pickle of a dict down to some keys."},
    {"build", AS_METHOD(farpickle_build), METH_FASTCALL,
     "Give an object its state, as BUILD does."},
    {"configure", configure, METH_VARARGS,
     "Hand over the two policies. The package does this before anything else is called."},
    {"set_policy", AS_METHOD(farpickle_set_policy), METH_FASTCALL, "Give a Pickler a SendPolicy."},
    {"dumps_with", AS_METHOD(farpickle_dumps_with), METH_FASTCALL | METH_KEYWORDS,
     "Like dumps, with a Pickler's options, hooks and policy."},
    {"forget_plans", forget_plans, METH_NOARGS, "Decide anew how each type is written."},
    {"is_importable", AS_METHOD(goes_by_name), METH_VARARGS | METH_KEYWORDS,
     "Whether obj travels as a reference to its name."},
    {"place_of", AS_METHOD(place_of_class), METH_FASTCALL,
     "For a recipe: the purpose, origin, name and digests of a script's class, or None."},
    {"reach", reach, METH_O, "The globals, code objects and classes that a definition leads to."},
    {"surface_of", AS_METHOD(surface_of), METH_FASTCALL, "The script's definitions in a call."},
    {"describe", describe, METH_O, "The names of the globals that code uses, and its digest."},
    {0},
};

static int add_type(PyObject *module, PyType_Spec *spec, PyObject **type) {
    *type = PyType_FromModuleAndSpec(module, spec, NULL);
    return *type ? PyModule_AddType(module, (PyTypeObject *)*type) : -1;
}

static int execute_module(PyObject *module) {
    State *state = state_of_module(module);
    state->names = make_names();
    bool ready =
        state->names && state_init(state) == 0 &&
        PyModule_AddObjectRef(module, "CorruptError", state->CorruptError) == 0 &&
        PyModule_AddObjectRef(module, "PythonVersionError", state->PythonVersionError) == 0 &&
        PyModule_AddObjectRef(module, "PRIVATE_LAYOUTS", PRIVATE_LAYOUTS ? Py_True : Py_False) ==
            0 &&
        PyModule_AddFunctions(module, hidden_field_methods) == 0 &&
        add_type(module, &memo_proxy_spec, &state->memo_proxy_type) == 0 &&
        add_type(module, &pickler_spec, &state->pickler_type) == 0 &&
        add_type(module, &unpickler_spec, &state->unpickler_type) == 0 &&
        add_type(module, &gated_name_spec, &state->name_type) == 0 &&
        add_type(module, &placeholder_spec, &state->placeholder_type) == 0 &&
        add_type(module, &gate_spec, &state->gate_type) == 0 &&
        add_type(module, &raw_buffer_spec, &state->raw_buffer_type) == 0 &&
        PyModule_AddFunctions(module, restore_methods) == 0 && restore_init(module) == 0;
    return ready ? 0 : -1;
}

static int traverse_module(PyObject *module, visitproc visit, void *arg) {
    State *state = state_of_module(module);
    int status = state_traverse(state, visit, arg);
    return status ? status : plans_traverse(state, visit, arg);
}

static int clear_module(PyObject *module) {
    State *state = state_of_module(module);
    plans_forget(state);
    state_clear(state);
    return 0;
}

static void free_module(void *module) {
    State *state = state_of_module(module);
    (void)clear_module(module);
    for (int i = 0; i < SPARE_PLACES; i++) {
        writer_free(state->writers[i].item);
        reader_free(state->readers[i].item);
    }
    plans_free(state);
    state_free(state);
}

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, execute_module},
#if FREE_THREADED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0, NULL},
};

PyModuleDef farpickle_module = {
    PyModuleDef_HEAD_INIT,   .m_name = "farpickle._core",
    .m_size = sizeof(State), .m_methods = functions,
    .m_slots = slots,        .m_traverse = traverse_module,
    .m_clear = clear_module, .m_free = free_module,
};

PyMODINIT_FUNC INIT_MODULE(void) { return PyModuleDef_Init(&farpickle_module); }
