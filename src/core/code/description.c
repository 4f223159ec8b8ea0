/* Code objects: marshalled and scanned for their names once, however often they are sent. */
#include "code/description.h"

#include "code/bytecode.h"
#include "code/constants.h"
#include "wire/blob_compression.h"
#include "wire/code_blob.h"

#include <marshal.h>
#include <opcode.h>

/* Dicts serve as ordered sets, so that the bytes do not depend on the hash seed. */
typedef struct {
    PyObject *globals;
    PyObject *attributes;
    PyObject *strings;
    bool imports;
} Scan;

static int note(PyObject *names, PyObject *name) { return PyDict_SetItem(names, name, Py_None); }

static int scan_instruction(Scan *scan, PyObject *locals, PyObject *names, int opcode, size_t arg) {
    size_t index = SINCE_3_11 && opcode == LOAD_GLOBAL ? arg >> 1 : arg;
    scan->imports |= opcode == IMPORT_NAME;
    if (index >= (size_t)PyTuple_GET_SIZE(names)) {
        return 0;
    }
    PyObject *name = PyTuple_GET_ITEM(names, index);
    switch (opcode) {
    case LOAD_GLOBAL:
    case STORE_GLOBAL:
    case DELETE_GLOBAL:
#ifdef LOAD_FROM_DICT_OR_GLOBALS
    case LOAD_FROM_DICT_OR_GLOBALS:
#endif
        return note(scan->globals, name);
    case STORE_NAME:
        return note(locals, name);
    case LOAD_NAME: /* a class body reads a global unless it has bound the name itself */
        return dict_item(locals, name) ? 0 : note(scan->globals, name);
    default:
        return 0;
    }
}

static int scan_bytecode(Scan *scan, PyObject *code) {
    PyObject *bytecode = PyCode_GetCode((PyCodeObject *)code);
    PyObject *locals = bytecode ? PyDict_New() : NULL;
    int status = locals ? 0 : -1;
    size_t arg = 0;
    for (Py_ssize_t at = 0; status == 0 && at + 1 < PyBytes_GET_SIZE(bytecode); at += 2) {
        const uint8_t *instruction = (const uint8_t *)PyBytes_AS_STRING(bytecode) + at;
        arg = arg << 8 | instruction[1];
        if (instruction[0] != EXTENDED_ARG) {
            status = scan_instruction(scan, locals, code_names(code), instruction[0], arg);
            arg = 0;
        }
    }
    Py_XDECREF(locals);
    Py_XDECREF(bytecode);
    return status;
}

static int scan_code(Scan *scan, PyObject *code) {
    if (Py_EnterRecursiveCall(" while reading nested code")) {
        return -1;
    }
    int status = scan_bytecode(scan, code);
    for (Py_ssize_t i = 0; status == 0 && i < PyTuple_GET_SIZE(code_names(code)); i++) {
        PyObject *name = PyTuple_GET_ITEM(code_names(code), i);
        scan->imports |= PyUnicode_CompareWithASCIIString(name, "import_module") == 0;
        status = note(scan->attributes, name);
    }
    for (Py_ssize_t i = 0; status == 0 && i < PyTuple_GET_SIZE(code_consts(code)); i++) {
        PyObject *constant = PyTuple_GET_ITEM(code_consts(code), i);
        if (PyCode_Check(constant)) {
            status = scan_code(scan, constant);
        } else if (PyUnicode_CheckExact(constant) && PyUnicode_IsIdentifier(constant) == 1) {
            status = note(scan->strings, constant);
        }
    }
    Py_LeaveRecursiveCall();
    return status;
}

static PyObject *make_blob(State *state, PyObject *code) {
    PyObject *blob = NULL;
    PyObject *name = PyUnicode_AsEncodedString(code_qualname(code), "utf-8", "replace");
    PyObject *body = name ? PyMarshal_WriteObjectToString(code, BLOB_MARSHAL_VERSION) : NULL;
    if (!body) {
        goto done;
    }
    size_t name_size = (size_t)Py_MIN(PyBytes_GET_SIZE(name), UINT8_MAX);
    size_t body_size = (size_t)PyBytes_GET_SIZE(body);
    size_t start = BLOB_NAME + name_size;
    blob = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(start + 2 * body_size));
    if (!blob) {
        goto done;
    }
    char *bytes = PyBytes_AS_STRING(blob);
    store_little(bytes, state->bytecode_magic, BLOB_CHECKSUM);
    bytes[BLOB_VERSION] = PY_MAJOR_VERSION;
    bytes[BLOB_VERSION + 1] = PY_MINOR_VERSION;
    bytes[BLOB_NAME_LENGTH] = (char)name_size;
    memcpy(bytes + BLOB_NAME, PyBytes_AS_STRING(name), name_size);
    size_t size = start + compress_blob(bytes + start, PyBytes_AS_STRING(body), body_size);
    store_little(bytes + BLOB_CHECKSUM, blob_checksum(bytes, size), sizeof(uint64_t));
    (void)bytes_resize(&blob, (Py_ssize_t)size); /* leaves NULL where it fails */
done:
    Py_XDECREF(body);
    Py_XDECREF(name);
    return blob;
}

static PyObject *make_parts(State *state, PyObject *code) {
    PyObject *patches = PyList_New(0);
    PyObject *plain = patches ? split_constants(state, code, patches) : NULL;
    PyObject *parts = plain ? make_blob(state, plain) : NULL;
    if (parts && PyList_GET_SIZE(patches)) {
        Py_SETREF(parts, Py_BuildValue("ONO", parts, PyList_AsTuple(patches), Py_None));
    }
    Py_XDECREF(plain);
    Py_XDECREF(patches);
    return parts;
}

static PyObject *make_description(State *state, PyObject *code) {
    Scan scan = {PyDict_New(), PyDict_New(), PyDict_New(), false};
    PyObject *parts = NULL, *described = NULL;
    if (scan.globals && scan.attributes && scan.strings && scan_code(&scan, code) == 0) {
        parts = make_parts(state, code);
    }
    if (parts) {
        described = Py_BuildValue("NNNNNON", parts, PySequence_Tuple(scan.globals),
                                  PySequence_Tuple(scan.attributes), PySequence_Tuple(scan.strings),
                                  digest_bytecode(state, code), scan.imports ? Py_True : Py_False,
                                  PyCell_New(NULL));
    }
    Py_XDECREF(scan.globals);
    Py_XDECREF(scan.attributes);
    Py_XDECREF(scan.strings);
    return described;
}

/* The description that `code` has, borrowed. If it has none, it gets `fresh`, which may be NULL. */
static PyObject *kept_description(State *state, PyObject *code, PyObject *fresh) {
    void *kept = NULL;
    BEGIN_LOCKED(code);
    (void)code_extra_get(code, state->code_extra, &kept);
    if (!kept && fresh && code_extra_set(code, state->code_extra, fresh) == 0) {
        kept = Py_NewRef(fresh);
    }
    END_LOCKED();
    return kept;
}

PyObject *describe_code(State *state, PyObject *code) {
    PyObject *described = kept_description(state, code, NULL);
    PyObject *fresh = described ? NULL : make_description(state, code);
    if (fresh && !(described = kept_description(state, code, fresh)) && !PyErr_Occurred()) {
        PyErr_NoMemory();
    }
    Py_XDECREF(fresh);
    return Py_XNewRef(described);
}
