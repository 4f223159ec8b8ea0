/* From a blob to a code object. Foreign or damaged bytecode would crash the interpreter. */
#include "restore/api.h"
#include "wire/code_blob.h"
#include "wire/packing.h"

#include <marshal.h>

enum { LARGEST_CACHED_BLOB = 32 * 1024 };

PyObject *blob_of_parts(PyObject *parts) {
    if (PyTuple_CheckExact(parts) && PyTuple_GET_SIZE(parts) == 3) {
        parts = PyTuple_GET_ITEM(parts, 0);
    }
    return PyBytes_CheckExact(parts) ? parts : NULL;
}

static PyObject *refuse_damage(State *state) {
    PyErr_SetString(state->hook.CorruptError,
                    "the stream is damaged: the code of a function does not match its checksum");
    return NULL;
}

static PyObject *refuse_version(State *state, const char *blob) {
    const uint8_t *bytes = (const uint8_t *)blob;
    PyObject *name = PyUnicode_DecodeUTF8(blob + BLOB_NAME, bytes[BLOB_NAME_LENGTH], "replace");
    if (!name) {
        return NULL;
    }
    PyErr_Format(state->hook.PythonVersionError,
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
    Py_ssize_t size = unpack_bytes(NULL, packed, packed_size);
    if (size < 0) {
        return refuse_damage(state);
    }
    char *bytes = PyMem_Malloc((size_t)size);
    if (!bytes) {
        return PyErr_NoMemory();
    }
    unpack_bytes(bytes, packed, packed_size);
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
    uint64_t checksum = load_little(bytes + BLOB_CHECKSUM, sizeof checksum);
    LoadedCode *slot = &state->loaded_code[checksum % LOADED_CODE_SLOTS];
    if (slot->blob && PyBytes_GET_SIZE(slot->blob) == size &&
        memcmp(PyBytes_AS_STRING(slot->blob), bytes, (size_t)size) == 0) {
        return Py_NewRef(slot->code);
    }
    if (checksum != blob_checksum(bytes, (size_t)size)) {
        return refuse_damage(state);
    }
    PyObject *code = unmarshal(state, bytes + start, (size_t)(size - start));
    if (code && !PyCode_Check(code)) {
        Py_DECREF(code);
        return refuse_damage(state);
    }
    if (code && size <= LARGEST_CACHED_BLOB) {
        LoadedCode evicted = *slot;
        *slot = (LoadedCode){Py_NewRef(blob), Py_NewRef(code)};
        Py_XDECREF(evicted.blob);
        Py_XDECREF(evicted.code);
    }
    return code;
}

PyObject *restore_code(PyObject *module, PyObject *parts) {
    State *state = state_of_module(module);
    PyObject *blob = blob_of_parts(parts);
    if (!blob) {
        return refuse_arguments(state, "code");
    }
    PyObject *patches = blob == parts ? Py_None : PyTuple_GET_ITEM(parts, 1);
    PyObject *source = blob == parts ? Py_None : PyTuple_GET_ITEM(parts, 2);
    const char *bytes = PyBytes_AS_STRING(blob);
    if (source != Py_None && PyBytes_GET_SIZE(blob) >= BLOB_NAME &&
        load_little(bytes, BLOB_CHECKSUM) != state->bytecode_magic) {
        return PyObject_CallFunction(state->hook.compile_source, "Obb", source, bytes[BLOB_VERSION],
                                     bytes[BLOB_VERSION + 1]);
    }
    PyObject *code = load_blob(state, blob);
    if (code && patches != Py_None) {
        Py_SETREF(code, PyObject_CallFunctionObjArgs(state->hook.patch_code, code, patches, NULL));
    }
    if (code && source != Py_None) {
        PyObject *result =
            PyObject_CallFunctionObjArgs(state->hook.keep_source, code, source, NULL);
        if (!result) {
            Py_CLEAR(code);
        }
        Py_XDECREF(result);
    }
    return code;
}
