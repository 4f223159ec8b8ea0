/* Everything the extension remembers. It all lives in the module object. */
#ifndef FARPICKLE_STATE_H
#define FARPICKLE_STATE_H

#include "dict_views.h"

/* clang-format off */

/* Interned strings, reached as state->text.NAME. */
#define FOR_EACH_WORD(X) \
    X(default_factory) X(add) X(append) X(apply) X(buffers) X(buffer_callback) X(by_value) \
    X(cpu) X(data_ptr) X(device) X(dispatch_table) X(dtype) X(encoding) X(errors) X(extend) \
    X(failed) X(fdel) X(fget) X(file) X(find_class) X(finish) X(fix_imports) \
    X(fset) X(heavy) X(is_cpu) X(is_nested) X(is_quantized) X(is_safe) X(layout) \
    X(measure) X(nbytes) X(obj) X(omit) X(omitted_ids) X(omitted_types) X(peek) \
    X(persistent_id) X(persistent_load) X(portable) X(protocol) X(read) X(readinto) \
    X(readline) X(rebuild) X(reducer_override) X(requires_grad) X(size) X(storage_offset) \
    X(stride) X(substitute) X(toreadonly) X(torch) X(source_of) X(untyped_storage) X(write) \
    X(has_names) X(is_conj) X(is_neg) X(str) X(strided) X(type) X(wrap_storage) X(_internal) \
    X(_backward_hooks) X(_untyped_storage) X(args) X(items) X(_drv) X(_parts) X(_raw_paths) \
    X(_root) X(code) X(_value_) X(_member_map_) X(_abc_impl) X(stores_global) X(travelling) \
    X(withhold) X(module_contents) X(__farpickle__) X(__mp_main__) X(__wrapped__) \
    X(__pydantic_fields__) X(_is_zerotensor) X(func) X(replace) \
    X(__annotations__) X(__builtins__) X(__class__) X(__dict__) X(__doc__) X(__file__) \
    X(__getattr__) X(__getattribute__) X(__getinitargs__) X(__getnewargs__) \
    X(__getnewargs_ex__) X(__getstate__) X(__init_subclass__) X(__main__) X(__module__) \
    X(__name__) X(__new__) X(__orig_bases__) X(__package__) X(__path__) X(__qualname__) \
    X(__reduce__) X(__reduce_ex__) X(__setstate__) X(__slotnames__) X(__slots__) X(__spec__) \
    X(__weakref__) X(__abstractmethods__) X(__annotate__) X(__annotate_func__) \
    X(__annotations_cache__) X(__classdictcell__) X(__eq__) X(__hash__) X(__init__) X(__setattr__)

#define FOR_EACH_PHRASE(X) \
    X(int_, "int") X(dunder_func, "__func__") X(withheld, "!") X(dot, ".") X(empty, "") X(guess, "?") X(from_script, "=") X(latin1, "latin1") \
    X(native, "native") X(fortran, "F") X(cell_contents, "cell_contents") \
    X(set_annotations, ".__annotations__") X(set_defaults, ".__defaults__") \
    X(set_dict, ".__dict__") X(set_doc, ".__doc__") X(set_kwdefaults, ".__kwdefaults__") \
    X(set_module, ".__module__") X(set_name, ".__name__") X(set_qualname, ".__qualname__") \
    X(set_type_params, ".__type_params__")

/* What the Python side hands to configure(), reached as state->hook.NAME. See _hooks.py. */
#define FOR_EACH_HOOK(X) \
    X(PicklingError) X(UnpicklingError) X(CorruptError) X(PythonVersionError) \
    X(copyreg_table) X(extension_cache) X(extension_codes) X(extension_names) X(slot_names) \
    X(new_object) X(new_object_ex) X(namedtuple_arguments) X(registry) X(by_value_modules) \
    X(rename_for_python2) X(rename_from_python2) X(find_recipe) X(make_findings) \
    X(module_is_importable) X(module_of) X(origin_of) X(is_maker) X(is_worker) X(meet) \
    X(runs_file) X(binds_all) X(assigns_any) X(has_code_of) X(is_lost) X(make_overlay) \
    X(check_unmixed) X(refuse_namesake) X(warn_of_loss) X(own_global) X(withheld_global) \
    X(instruction_kinds) X(digest_data) X(process_part) \
    X(adjust_class) X(create_class) X(class_extra) X(split_code) X(patch_code) \
    X(keep_source) X(compile_source) \
    X(annotations_of) X(reduce_wrapper) X(malformed) \
    X(is_interruption) X(explain_missing) \
    X(bytes_left) X(early_attributes) X(is_raw_file) X(refuse_blocked_write) X(new_class_id)

/* Other references that the module owns. */
#define FOR_EACH_OWNED(X) \
    X(pickler_type) X(unpickler_type) X(raw_buffer_type) X(names) X(importable_specs) \
    X(classes_by_address) X(classes_by_id) X(scope_type) X(instruction_kinds) X(torch_parts) \
    X(empty_tuple)

#define DECLARE_REFERENCE(name) PyObject *name;
#define DECLARE_PHRASE(name, value) PyObject *name;

/* clang-format on */

enum { LOADED_CODE_SLOTS = 512 };

typedef struct {
    PyObject *parts;
    PyObject *code;
    PyObject *function; /* a weak reference to the last one that was given the code */
    const void *script; /* that function's globals, if they are the script's. Only compared. */
} LoadedCode;

static inline void forget_loaded_code(LoadedCode *slot) {
    Py_CLEAR(slot->parts);
    Py_CLEAR(slot->code);
    Py_CLEAR(slot->function);
}

typedef struct State {
    struct {
        FOR_EACH_WORD(DECLARE_REFERENCE)
        FOR_EACH_PHRASE(DECLARE_PHRASE)
    } text;
    struct {
        FOR_EACH_HOOK(DECLARE_REFERENCE)
    } hook;
    FOR_EACH_OWNED(DECLARE_REFERENCE)
    struct Plan *plans;
    struct Writer *spare_writer; /* kept between calls, so that small messages allocate nothing */
    struct Reader *spare_reader;
    struct Loading *calling_load; /* from the reader to the restore function that it calls */
    void **numpy_api;
    uint64_t last_epoch;
    size_t unswept; /* bytes loaded since the collector last had a turn */
    Py_ssize_t code_extra;
    Py_ssize_t classes_at_last_sweep;
    uint32_t bytecode_magic;
    LoadedCode loaded_code[LOADED_CODE_SLOTS];
} State;

extern PyModuleDef farpickle_module;

static inline State *state_of_module(PyObject *module) { return PyModule_GetState(module); }

/* For an instance of one of the module's types or of a subclass. */
static inline State *state_of_instance(PyObject *obj) {
    return state_of_module(PyType_GetModuleByDef(Py_TYPE(obj), &farpickle_module));
}

/* Whether the error that is set says something about the object or the stream at hand, unlike the
 * exception of a signal handler or a lack of memory. An error stays set. */
static inline bool error_is_a_fault(State *state) {
    if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError)) {
        return false;
    }
    PyObject *error = take_exception();
    PyObject *answer = PyObject_CallOneArg(state->hook.is_interruption, error);
    bool is_fault = answer == Py_False;
    if (answer) {
        restore_exception(Py_NewRef(error));
    }
    Py_XDECREF(answer);
    Py_DECREF(error);
    return is_fault;
}

/* Makes room for `needed` items in a PyMem array, growing by half at least. */
static inline int grow_array(void *array, Py_ssize_t *capacity, Py_ssize_t needed, size_t item) {
    Py_ssize_t wanted = Py_MAX(needed, *capacity + *capacity / 2 + 32);
    void *old, *grown = NULL;
    memcpy((void *)&old, array, sizeof old);
    if ((size_t)wanted <= PY_SSIZE_T_MAX / item) {
        grown = PyMem_Realloc(old, (size_t)wanted * item);
    }
    if (!grown) {
        PyErr_NoMemory();
        return -1;
    }
    memcpy(array, (void *)&grown, sizeof grown);
    *capacity = wanted;
    return 0;
}

#endif
