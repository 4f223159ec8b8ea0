/* The opcodes that make the receiver import a name, in every protocol. */
#include "write/globals.h"

/* Returns 1 where copyreg has a code for the name, which was then written; 0 or -1. */
static int put_extension(Writer *w, PyObject *module, PyObject *name) {
    PyObject *key = enter_python(w) < 0 ? NULL : PyTuple_Pack(2, module, name);
    PyObject *found = key ? dict_item_or_error(w->state->extension_codes, key) : NULL;
    long code = found ? PyLong_AsLong(found) : 0;
    Py_XDECREF(key);
    if (!found || PyErr_Occurred()) {
        return PyErr_Occurred() ? -1 : 0;
    }
    if (code <= 0 || code > INT32_MAX) {
        PyErr_Format(PyExc_RuntimeError, "extension code %ld is out of range", code);
        return -1;
    }
    if (code <= UINT8_MAX) {
        put_number(&w->out, OP_EXT1, (uint64_t)code, 1);
    } else if (code <= UINT16_MAX) {
        put_number(&w->out, OP_EXT2, (uint64_t)code, 2);
    } else {
        put_number(&w->out, OP_EXT4, (uint64_t)code, 4);
    }
    return 1;
}

static int put_identifier(Writer *w, int opcode, PyObject *text) {
    Py_ssize_t size = 0;
    bool encodable = w->options.protocol == 3 || PyUnicode_IS_ASCII(text);
    const char *data = encodable ? PyUnicode_AsUTF8AndSize(text, &size) : NULL;
    if (!data || memchr(data, '\n', (size_t)size)) {
        PyErr_Clear();
        PyErr_Format(w->state->PicklingError,
                     "can't pickle the identifier %R using pickle protocol %d", text,
                     w->options.protocol);
        return -1;
    }
    return output_line(&w->out, opcode, data, size);
}

static int put_lines(Writer *w, PyObject *module, PyObject *name) {
    State *state = w->state;
    if (w->options.protocol < 3 && w->options.fix_imports &&
        rename_global(state->names_for_python2, state->modules_for_python2, &module, &name) < 0) {
        return -1;
    }
    return put_identifier(w, OP_GLOBAL, module) < 0 ? -1 : put_identifier(w, 0, name);
}

static int put_getattr(Writer *w) {
    bool old = w->options.protocol < 3 && w->options.fix_imports;
    const char *lines = old ? "__builtin__\ngetattr" : "builtins\ngetattr";
    int status = output_line(&w->out, OP_GLOBAL, lines, (Py_ssize_t)strlen(lines));
    if (status == 0) {
        put_opcode(&w->out, OP_MARK);
    }
    return status;
}

/* Before protocol 4 a name has no dots, so each further part is a call of getattr. */
static int put_old_global(Writer *w, PyObject *module, PyObject *name) {
    PyObject *parts = enter_python(w) < 0 ? NULL : PyUnicode_Split(name, w->state->text.dot, -1);
    if (!parts) {
        return -1;
    }
    int status = 0;
    for (Py_ssize_t i = 1; status == 0 && i < PyList_GET_SIZE(parts); i++) {
        status = put_getattr(w);
    }
    status = status < 0 ? -1 : put_lines(w, module, PyList_GET_ITEM(parts, 0));
    for (Py_ssize_t i = 1; status == 0 && i < PyList_GET_SIZE(parts); i++) {
        if ((status = put_text(w, PyList_GET_ITEM(parts, i))) == 0) {
            put_opcode(&w->out, OP_TUPLE);
            put_opcode(&w->out, OP_REDUCE);
        }
    }
    Py_DECREF(parts);
    return status;
}

static int put_address(Writer *w, PyObject *module, PyObject *name) {
    if (unlikely(PyDict_GET_SIZE(w->state->extension_codes)) && w->options.protocol >= 2) {
        int written = put_extension(w, module, name);
        if (written) {
            return written < 0 ? -1 : 0;
        }
    }
    if (w->options.protocol < 4) {
        return put_old_global(w, module, name);
    }
    if (put_text(w, module) < 0 || put_text(w, name) < 0) {
        return -1;
    }
    put_opcode(&w->out, OP_STACK_GLOBAL);
    return 0;
}

/* For a class whose own address only NumPy 1 or only NumPy 2 has: its name in numpy for both. */
static const char *name_in_every_numpy(PyObject *module, PyObject *name) {
    static const struct {
        const char *module, *name, *shared;
    } moved[] = {
        {"numpy", "bool", "bool_"},
        {"numpy", "chararray", "char.chararray"},
        {"numpy.char", "chararray", "char.chararray"},
        {"numpy.rec", "recarray", "recarray"},
    };
    if (PyUnicode_GET_LENGTH(module) == 0 || PyUnicode_READ_CHAR(module, 0) != 'n') {
        return NULL;
    }
    for (size_t i = 0; i < Py_ARRAY_LENGTH(moved); i++) {
        if (PyUnicode_CompareWithASCIIString(name, moved[i].name) == 0 &&
            PyUnicode_CompareWithASCIIString(module, moved[i].module) == 0) {
            return moved[i].shared;
        }
    }
    return NULL;
}

int put_global(Writer *w, PyObject *module, PyObject *name) {
    const char *shared = name_in_every_numpy(module, name);
    if (!shared) {
        return put_address(w, module, name);
    }
    PyObject *numpy = PyUnicode_InternFromString("numpy");
    PyObject *shared_name = numpy ? PyUnicode_InternFromString(shared) : NULL;
    int status = shared_name ? put_address(w, numpy, shared_name) : -1;
    Py_XDECREF(numpy);
    Py_XDECREF(shared_name);
    return status;
}
