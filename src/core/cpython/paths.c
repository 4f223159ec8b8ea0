#include "cpython/paths.h"

#if PRIVATE_LAYOUTS

#include "cpython/types.h"

static bool is_from_pathlib(PyObject *module_name) {
    return text_is(module_name, "pathlib") || text_is(module_name, "pathlib._local");
}

static bool is_pathlibs_own(PyTypeObject *type, const char *method_name) {
    PyObject *name = PyUnicode_FromString(method_name);
    PyObject *method = name ? Py_XNewRef(type_lookup(type, name)) : NULL;
    if (method && Py_IS_TYPE(method, &PyStaticMethod_Type)) {
        Py_SETREF(method, PyStaticMethod_Type.tp_descr_get(method, NULL, (PyObject *)type));
    }
    /* Not __module__, which functools.wraps gives to a patch too. */
    PyObject *globals = method && PyFunction_Check(method) ? PyFunction_GET_GLOBALS(method) : NULL;
    bool own = globals && is_from_pathlib(PyDict_GetItemString(globals, "__name__"));
    Py_XDECREF(method);
    Py_XDECREF(name);
    PyErr_Clear();
    return own;
}

static int16_t offset_of(PyTypeObject *type, const char *slot_name) {
    PyObject *name = PyUnicode_FromString(slot_name);
    int16_t offset = (int16_t)(name ? slot_offset(type, name) : 0);
    Py_XDECREF(name);
    PyErr_Clear();
    return offset;
}

bool find_path_layout(PyTypeObject *type, PathLayout *layout) {
    bool named = strcmp(type->tp_name, "PurePosixPath") == 0;
#ifndef MS_WINDOWS
    named = named || strcmp(type->tp_name, "PosixPath") == 0;
#endif
    if (!named || !PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) ||
        !is_from_pathlib(PyDict_GetItemString(type->tp_dict, "__module__")) ||
        !is_pathlibs_own(type, "__new__") ||
        !(SINCE_3_12 ? is_pathlibs_own(type, "__init__")
                     : type->tp_init == PyBaseObject_Type.tp_init)) {
        return false;
    }
    *layout = (PathLayout){offset_of(type, PATH_PARTS_SLOT), offset_of(type, "_drv"),
                           offset_of(type, "_root")};
    return layout->parts && layout->drive && layout->root;
}

static bool is_character(PyObject *text, Py_UCS4 character) {
    return PyUnicode_GET_LENGTH(text) == 1 && PyUnicode_READ_CHAR(text, 0) == character;
}

/* Later versions keep any strings as they are. 3.11 parses them, which leaves these unchanged. */
static bool are_kept_as_given(PyObject *parts) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(parts); i++) {
        PyObject *part = PyTuple_GET_ITEM(parts, i);
        if (!PyUnicode_CheckExact(part)) {
            return false;
        }
        Py_ssize_t length = PyUnicode_GetLength(part);
        if (!SINCE_3_12 &&
            (length <= 0 || is_character(part, '.') ||
             (PyUnicode_FindChar(part, '/', 0, length, 1) != -1 && (i || length > 1)))) {
            return false;
        }
    }
    return true;
}

int make_path(PyTypeObject *type, PathLayout layout, PyObject *parts, PyObject **path) {
    if (!PyTuple_CheckExact(parts) || !are_kept_as_given(parts)) {
        return 0;
    }
    Py_ssize_t count = PyTuple_GET_SIZE(parts);
    PyObject *list = PyList_New(count);
    for (Py_ssize_t i = 0; list && i < count; i++) {
        PyList_SET_ITEM(list, i, Py_NewRef(PyTuple_GET_ITEM(parts, i)));
    }
    *path = list ? type->tp_alloc(type, 0) : NULL;
    if (!*path) {
        Py_XDECREF(list);
        return -1;
    }
    *slot_at_offset(*path, layout.parts) = list;
    if (!SINCE_3_12) {
        bool absolute = count && is_character(PyTuple_GET_ITEM(parts, 0), '/');
        PyObject *empty = PyUnicode_New(0, 0); /* the interpreter's own: cannot fail */
        *slot_at_offset(*path, layout.drive) = empty;
        *slot_at_offset(*path, layout.root) =
            Py_NewRef(absolute ? PyTuple_GET_ITEM(parts, 0) : empty);
    }
    return 1;
}

#else

bool find_path_layout(PyTypeObject *type, PathLayout *layout) { return false; }

int make_path(PyTypeObject *type, PathLayout layout, PyObject *parts, PyObject **path) { return 0; }

#endif
