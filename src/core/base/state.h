/* Everything the extension remembers. It all lives in the module object. */
#ifndef FARPICKLE_STATE_H
#define FARPICKLE_STATE_H

#include "base/contract.h"
#include "base/spares.h"
#include "cpython/atoms.h"
#include "cpython/functions.h"
#include "cpython/instances.h"
#include "cpython/sequences.h"
#include "cpython/sets.h"

/* clang-format off */

/* Interned strings, reached as state->text.NAME. */
#define FOR_EACH_WORD(X) \
    X(default_factory) X(add) X(append) X(buffers) X(buffer_callback) X(by_value) \
    X(cpu) X(data_ptr) X(device) X(dispatch_table) X(dtype) X(encoding) X(errors) X(extend) \
    X(fdel) X(fget) X(file) X(find_class) X(fix_imports) \
    X(fset) X(is_cpu) X(is_nested) X(is_quantized) X(is_safe) X(layout) \
    X(nbytes) X(obj) X(omit) X(peek) \
    X(persistent_id) X(persistent_load) X(portable) X(protocol) X(read) X(readinto) \
    X(readline) X(rebuild) X(reducer_override) X(requires_grad) X(size) X(storage_offset) \
    X(stride) X(toreadonly) X(torch) X(untyped_storage) X(write) \
    X(has_names) X(is_conj) X(is_neg) X(str) X(strided) X(type) X(wrap_storage) X(_internal) \
    X(_backward_hooks) X(pop) X(_untyped_storage) X(args) X(items) \
    X(farpickle) X(standalone) X(local_modules) X(code) X(_value_) X(_member_map_) X(_abc_impl) \
    X(__farpickle__) X(__mp_main__) X(__wrapped__) \
    X(__pydantic_fields__) X(_is_zerotensor) X(func) X(replace) X(id) X(setter) \
    X(rename) X(placeholders) X(_gate) \
    X(keys) X(map_location) X(storage_options) X(keywords) \
    X(mmap) X(verify) X(seek) X(hex) X(__code__) X(__fspath__) \
    X(__annotations__) X(__builtins__) X(__class__) X(__dict__) X(__doc__) X(__file__) \
    X(__getattr__) X(__getattribute__) X(__getinitargs__) X(__getnewargs__) \
    X(__getnewargs_ex__) X(__getstate__) X(__init_subclass__) X(__main__) X(__module__) \
    X(__name__) X(__new__) X(__orig_bases__) X(__package__) X(__path__) X(__qualname__) \
    X(__reduce__) X(__reduce_ex__) X(__setstate__) X(__slotnames__) X(__slots__) X(__spec__) \
    X(__weakref__) X(__abstractmethods__) X(__annotate__) X(__annotate_func__) \
    X(__annotations_cache__) X(__classdictcell__) X(__eq__) X(__hash__) X(__init__) X(__setattr__)

#define FOR_EACH_PHRASE(X) \
    X(unused_name, "farpickle ") X(int_, "int") X(dunder_func, "__func__") X(withheld, "!") X(dot, ".") X(empty, "") X(guess, "?") X(from_script, "=") X(latin1, "latin1") \
    X(native, "native") X(fortran, "F") X(cell_contents, "cell_contents") \
    X(set_annotations, ".__annotations__") X(set_defaults, ".__defaults__") \
    X(set_dict, ".__dict__") X(set_doc, ".__doc__") X(set_kwdefaults, ".__kwdefaults__") \
    X(set_module, ".__module__") X(set_name, ".__name__") X(set_qualname, ".__qualname__") \
    X(set_type_params, ".__type_params__")

/* What the module takes from the standard library, reached as state->NAME. */
#define FOR_EACH_IMPORTED(X) \
    X(PicklingError, "pickle.PicklingError") X(UnpicklingError, "pickle.UnpicklingError") \
    X(copyreg_table, "copyreg.dispatch_table") X(extension_codes, "copyreg._extension_registry") \
    X(extension_names, "copyreg._inverted_registry") X(slot_names, "copyreg._slotnames") \
    X(new_object, "copyreg.__newobj__") X(new_object_ex, "copyreg.__newobj_ex__") \
    X(names_from_python2, "_compat_pickle.NAME_MAPPING") \
    X(modules_from_python2, "_compat_pickle.IMPORT_MAPPING") \
    X(names_for_python2, "_compat_pickle.REVERSE_NAME_MAPPING") \
    X(modules_for_python2, "_compat_pickle.REVERSE_IMPORT_MAPPING") X(random_bytes, "os.urandom")

/* Other references that the module owns. The first two rows are the policies and parts of them. */
#define FOR_EACH_OWNED(X) \
    X(send_policy) X(reducers) X(by_value_modules) X(installed_modules) \
    X(load_policy) X(files) X(markers) X(unfinished) \
    X(CorruptError) X(PythonVersionError) X(pickler_type) X(unpickler_type) X(raw_buffer_type) \
    X(name_type) X(placeholder_type) X(gate_type) \
    X(memo_proxy_type) X(scope_type) X(names) X(importable_specs) X(classes_by_address) \
    X(classes_by_id) X(files_read) X(torch_parts) X(lock) X(empty_tuple) X(namedtuple_arguments)

#define DECLARE_NAMES(protocol, field) struct { FOR_EACH_OF_##protocol(DECLARE_REFERENCE) } field;
#define DECLARE_REFERENCE(name) PyObject *name;
#define DECLARE_PHRASE(name, value) PyObject *name;

/* clang-format on */

enum { LOADED_CODE_SLOTS = 512, MOST_SIGNATURES = 32, LONGEST_SIGNATURE = 32 };

/* Bytes that mark a container. */
typedef struct {
    Py_ssize_t offset, size;
    char bytes[LONGEST_SIGNATURE];
} Signature;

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
    FOR_EACH_PROTOCOL(DECLARE_NAMES)
    FOR_EACH_IMPORTED(DECLARE_PHRASE)
    FOR_EACH_OWNED(DECLARE_REFERENCE)
    Spares plan_caches, writers, readers;
    uint64_t plan_generation; /* how often the plans were forgotten */
    void **numpy_api;         /* set once, as is `instruction_kinds` */
    size_t unswept;           /* bytes loaded since the collector last had a turn */
    Py_ssize_t code_extra;
    Py_ssize_t classes_at_last_sweep;
    uint32_t bytecode_magic;
    int signature_count;
    Signature signatures[MOST_SIGNATURES];
    void *instruction_kinds;
    LoadedCode loaded_code[LOADED_CODE_SLOTS];
} State;

extern PyModuleDef farpickle_module;

static inline State *state_of_module(PyObject *module) { return PyModule_GetState(module); }

/* For an instance of one of the module's types or of a subclass. */
static inline State *state_of_instance(PyObject *obj) {
    return state_of_module(PyType_GetModuleByDef(Py_TYPE(obj), &farpickle_module));
}

/* Sets a pointer of the state, unless another thread was first. Returns whether it did. */
static inline bool set_once(State *state, void **place, void *value) {
    bool is_first;
    BEGIN_LOCKED(state->lock);
    if ((is_first = !*place)) {
        (void)swap_shared(place, value);
    }
    END_LOCKED();
    return is_first;
}

/* Fills a state that is all zero. After a failure it needs clearing and freeing all the same. */
int state_init(State *state);

/* The module's tp_traverse, without the plans. */
int state_traverse(State *state, visitproc visit, void *arg);

/* Drops the references that may be part of a cycle. */
void state_clear(State *state);

/* Drops the rest, after state_clear(). */
void state_free(State *state);

/* What "module.name" leads to. Imports the module. */
PyObject *import_attribute(const char *path);

/* Like ASK, with the arguments of Py_BuildValue. `format` is that of a tuple. */
PyObject *ask_with(PyObject *object, PyObject *method, const char *format, ...);

/* Whether the error that is set says something about the object or the stream at hand, unlike the
 * exception of a signal handler or a lack of memory. Asks either policy. An error stays set. */
bool error_is_a_fault(State *state, PyObject *policy);

/* Applies two of _compat_pickle's tables to a global. Both strings are borrowed, before and after.
 */
int rename_global(PyObject *names, PyObject *modules, PyObject **module, PyObject **name);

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
