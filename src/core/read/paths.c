/* POSIX paths, without pathlib's constructor, which is Python and only fills a few slots. */
#include "read/reader.h"

static bool is_from_pathlib(PyObject *module_name) {
    return text_is(module_name, "pathlib") || text_is(module_name, "pathlib._local");
}

static bool is_pathlibs_own(PyTypeObject *type, PyObject *name) {
    PyObject *method = Py_XNewRef(type_lookup(type, name));
    if (method && Py_IS_TYPE(method, &PyStaticMethod_Type)) {
        Py_SETREF(method, PyStaticMethod_Type.tp_descr_get(method, NULL, (PyObject *)type));
        PyErr_Clear();
    }
    /* Not __module__, which functools.wraps gives to a patch too. */
    PyObject *globals = method && PyFunction_Check(method) ? PyFunction_GET_GLOBALS(method) : NULL;
    bool own = globals && is_from_pathlib(PyDict_GetItemString(globals, "__name__"));
    Py_XDECREF(method);
    return own;
}

bool is_posix_path_type(State *state, PyTypeObject *type) {
    bool named = strcmp(type->tp_name, "PurePosixPath") == 0;
#ifndef MS_WINDOWS
    named = named || strcmp(type->tp_name, "PosixPath") == 0;
#endif
    return KNOWN_LAYOUTS && named && is_from_pathlib(type_lookup(type, state->text.__module__)) &&
           is_pathlibs_own(type, state->text.__new__) &&
           (SINCE_3_12 ? is_pathlibs_own(type, state->text.__init__)
                       : type->tp_init == PyBaseObject_Type.tp_init);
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

int make_path(Reader *r, PyTypeObject *type, PyObject *parts, PyObject **path) {
    State *state = r->state;
    int parts_at = slot_offset(type, SINCE_3_12 ? state->text._raw_paths : state->text._parts);
    int drive_at = slot_offset(type, state->text._drv);
    int root_at = slot_offset(type, state->text._root);
    if (!parts_at || !drive_at || !root_at || !PyTuple_CheckExact(parts) ||
        !are_kept_as_given(parts)) {
        return 0;
    }
    pause_collector(r);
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
    *(PyObject **)((char *)*path + parts_at) = list;
    if (!SINCE_3_12) {
        bool absolute = count && is_character(PyTuple_GET_ITEM(parts, 0), '/');
        *(PyObject **)((char *)*path + drive_at) = Py_NewRef(state->text.empty);
        *(PyObject **)((char *)*path + root_at) =
            Py_NewRef(absolute ? PyTuple_GET_ITEM(parts, 0) : state->text.empty);
    }
    return 1;
}
