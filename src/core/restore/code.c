/* From a blob to a code object. Foreign or damaged bytecode would crash the interpreter. */
#include "code/constants.h"
#include "code/names.h"
#include "restore/api.h"
#include "restore/scope.h"
#include "wire/blob_compression.h"
#include "wire/code_blob.h"

#include <marshal.h>

enum { LARGEST_CACHED_BLOB = 32 * 1024 };

PyObject *blob_of_parts(PyObject *parts) {
    if (PyTuple_CheckExact(parts) && PyTuple_GET_SIZE(parts) == 3) {
        parts = PyTuple_GET_ITEM(parts, 0);
    }
    return PyBytes_CheckExact(parts) ? parts : NULL;
}

static PyObject *refuse_damage(State *state) {
    PyErr_SetString(state->CorruptError,
                    "the stream is damaged: the code of a function does not match its checksum");
    return NULL;
}

static PyObject *refuse_version(State *state, const char *blob) {
    const uint8_t *bytes = (const uint8_t *)blob;
    PyObject *name = PyUnicode_DecodeUTF8(blob + BLOB_NAME, bytes[BLOB_NAME_LENGTH], "replace");
    if (!name) {
        return NULL;
    }
    PyErr_Format(state->PythonVersionError,
                 "the function %R was written by Python %d.%d (bytecode %d), and this is Python "
                 "%d.%d (bytecode %d), which cannot run it, and it came without source. Send it "
                 "with portable=True from a file that holds its source, or use the same Python "
                 "on both sides, or move it to a module that both can import.",
                 name, bytes[BLOB_VERSION], bytes[BLOB_VERSION + 1], (int)load_little(blob, 2),
                 PY_MAJOR_VERSION, PY_MINOR_VERSION, (int)(state->bytecode_magic & 0xFFFF));
    Py_DECREF(name);
    return NULL;
}

static PyObject *unmarshal(State *state, const char *packed, size_t packed_size) {
    Py_ssize_t size = decompress_blob(NULL, packed, packed_size);
    if (size < 0) {
        return refuse_damage(state);
    }
    char *bytes = PyMem_Malloc((size_t)size);
    if (!bytes) {
        return PyErr_NoMemory();
    }
    decompress_blob(bytes, packed, packed_size);
    PyObject *code = PyMarshal_ReadObjectFromString(bytes, size);
    PyMem_Free(bytes);
    return code;
}

static PyObject *load_blob(State *state, PyObject *blob) {
    const char *bytes = PyBytes_AS_STRING(blob);
    Py_ssize_t size = PyBytes_GET_SIZE(blob);
    Py_ssize_t start = size < BLOB_NAME ? size : BLOB_NAME + (uint8_t)bytes[BLOB_NAME_LENGTH];
    if (start >= size) {
        return refuse_damage(state);
    }
    if (load_little(bytes, BLOB_CHECKSUM) != state->bytecode_magic) {
        return refuse_version(state, bytes);
    }
    if (load_little(bytes + BLOB_CHECKSUM, sizeof(uint64_t)) !=
        blob_checksum(bytes, (size_t)size)) {
        return refuse_damage(state);
    }
    PyObject *code = unmarshal(state, bytes + start, (size_t)(size - start));
    if (code && !PyCode_Check(code)) {
        Py_DECREF(code);
        return refuse_damage(state);
    }
    return code;
}

static PyObject *new_code(State *state, PyObject *parts) {
    PyObject *blob = blob_of_parts(parts);
    if (!blob) {
        return refuse_arguments(state, "code");
    }
    PyObject *patches = blob == parts ? Py_None : PyTuple_GET_ITEM(parts, 1);
    PyObject *source = blob == parts ? Py_None : PyTuple_GET_ITEM(parts, 2);
    const char *bytes = PyBytes_AS_STRING(blob);
    if (source != Py_None && PyBytes_GET_SIZE(blob) >= BLOB_NAME &&
        load_little(bytes, BLOB_CHECKSUM) != state->bytecode_magic) {
        return ask_with(state->load_policy, state->of_load.compile_source, "(Obb)", source,
                        bytes[BLOB_VERSION], bytes[BLOB_VERSION + 1]);
    }
    PyObject *code = load_blob(state, blob);
    if (code && patches != Py_None) {
        Py_SETREF(code, patch_constants(state, code, patches));
    }
    if (code && source != Py_None) {
        PyObject *result = ASK_LOAD(state, keep_source, code, source);
        if (!result) {
            Py_CLEAR(code);
        }
        Py_XDECREF(result);
    }
    return code;
}

PyObject *restore_code(PyObject *module, PyObject *parts) {
    (void)take_load();
    return new_code(state_of_module(module), parts);
}

static bool are_same_parts(PyObject *first, PyObject *second) {
    if (first == second || !first) {
        return first == second;
    }
    bool are_blobs = PyBytes_CheckExact(first) && PyBytes_CheckExact(second);
    return are_blobs && PyBytes_GET_SIZE(first) == PyBytes_GET_SIZE(second) &&
           !memcmp(PyBytes_AS_STRING(first), PyBytes_AS_STRING(second),
                   (size_t)PyBytes_GET_SIZE(first));
}

/* Whether only its slot, or the code around it, has it, and nothing has kept state on it. */
static bool is_untouched(PyObject *code) {
    PyObject *constants = code_consts(code);
    bool untouched = Py_REFCNT(code) == 1 && !code_may_be_watched(code);
    for (Py_ssize_t i = 0; untouched && i < PyTuple_GET_SIZE(constants); i++) {
        PyObject *constant = PyTuple_GET_ITEM(constants, i);
        untouched = !PyCode_Check(constant) || is_untouched(constant);
    }
    return untouched;
}

static bool has_nested_code(PyObject *code) {
    PyObject *constants = code_consts(code);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(constants); i++) {
        if (PyCode_Check(PyTuple_GET_ITEM(constants, i))) {
            return true;
        }
    }
    return false;
}

/* Reloading code is slow, so a slot keeps the last that was made from these parts. It may be used
 * again for the same globals, or as long as it is untouched. Otherwise it can often be copied. */
static PyObject *code_from_slot(State *state, const LoadedCode *slot, PyObject *globals,
                                PyObject *parts) {
    if (!are_same_parts(slot->parts, parts)) {
        return new_code(state, parts);
    }
    PyObject *function = weak_target(slot->function);
    bool is_usable = function       ? PyFunction_GET_GLOBALS(function) == globals
                     : slot->script ? slot->script == globals
                                    : is_untouched(slot->code);
    Py_XDECREF(function);
    if (is_usable) {
        return Py_NewRef(slot->code);
    }
    /* From Python 3.12, replace() forgets what kind some variables are. */
    if (SINCE_3_12 || !PyBytes_CheckExact(parts) || has_nested_code(slot->code)) {
        return new_code(state, parts);
    }
    PyObject *original = Py_NewRef(slot->code);
    PyObject *copy = PyObject_CallMethodNoArgs(original, state->text.replace);
    Py_DECREF(original);
    return copy;
}

static int fill_slot(State *state, LoadedCode *slot, PyObject *parts, PyObject *function) {
    PyObject *reference = PyWeakref_NewRef(function, NULL);
    if (!reference) {
        return -1;
    }
    LoadedCode evicted = *slot;
    PyObject *globals = PyFunction_GET_GLOBALS(function);
    *slot = (LoadedCode){Py_NewRef(parts), Py_NewRef(PyFunction_GET_CODE(function)), reference,
                         globals == script_globals(state) ? globals : NULL};
    forget_loaded_code(&evicted);
    return 0;
}

static bool cells_fit(PyObject *cells, PyObject *code) {
    Py_ssize_t needed = code_nfreevars(code);
    if (cells == Py_None) {
        return needed == 0;
    }
    bool fit = PyTuple_CheckExact(cells) && PyTuple_GET_SIZE(cells) == needed;
    for (Py_ssize_t i = 0; fit && i < needed; i++) {
        fit = PyCell_Check(PyTuple_GET_ITEM(cells, i));
    }
    return fit;
}

static PyObject *new_function(State *state, PyObject *globals, PyObject *cells, PyObject *code) {
    if (!PyCode_Check(code) || !cells_fit(cells, code)) {
        return refuse_arguments(state, "function");
    }
    if (!dict_item(globals, state->text.__builtins__)) {
        /* The real builtins, whatever the calling frame uses. */
        PyObject *builtins = PyImport_AddModule("builtins");
        if (!builtins ||
            PyDict_SetItem(globals, state->text.__builtins__, PyModule_GetDict(builtins)) < 0) {
            return NULL;
        }
    }
    PyObject *function = PyFunction_New(code, globals);
    if (function && cells != Py_None && PyFunction_SetClosure(function, cells) < 0) {
        Py_CLEAR(function);
    }
    return function;
}

/* On Python 3.10 code has no qualified name, and a later sender counts on that of the code. */
static int take_qualname(PyObject *function, PyObject *blob) {
    const char *bytes = PyBytes_AS_STRING(blob);
    Py_ssize_t size = (uint8_t)bytes[BLOB_NAME_LENGTH];
    size = Py_MIN(size, PyBytes_GET_SIZE(blob) - BLOB_NAME);
    PyObject *name = PyUnicode_DecodeUTF8(bytes + BLOB_NAME, size, "replace");
    int status = name ? PyObject_SetAttrString(function, "__qualname__", name) : -1;
    Py_XDECREF(name);
    return status;
}

PyObject *make_function(State *state, PyObject *globals, PyObject *cells, PyObject *parts) {
    PyObject *blob = blob_of_parts(parts);
    Py_ssize_t size = PyBytes_GET_SIZE(blob);
    bool is_cached = !FREE_THREADED && size >= BLOB_NAME && size <= LARGEST_CACHED_BLOB &&
                     (blob == parts || PyTuple_GET_ITEM(parts, 1) == Py_None);
    uint64_t checksum =
        is_cached ? load_little(PyBytes_AS_STRING(blob) + BLOB_CHECKSUM, sizeof checksum) : 0;
    LoadedCode *slot = &state->loaded_code[checksum % LOADED_CODE_SLOTS];
    PyObject *code =
        is_cached ? code_from_slot(state, slot, globals, parts) : new_code(state, parts);
    PyObject *function = code ? new_function(state, globals, cells, code) : NULL;
    Py_XDECREF(code);
    if (!SINCE_3_11 && function && take_qualname(function, blob) < 0) {
        Py_CLEAR(function);
    }
    if (function && is_cached && fill_slot(state, slot, parts, function) < 0) {
        Py_CLEAR(function);
    }
    return function;
}
