#include "code/names.h"

enum { MOST_LAYERS = 6, MOST_VISITS = 64 };

PyObject *script_globals(State *state) {
    PyObject *script = dict_item(PyImport_GetModuleDict(), state->text.__main__);
    return script && PyModule_Check(script) ? PyModule_GetDict(script) : NULL;
}

PyObject *native_global(PyObject *module_name, PyObject *name) {
    if (!PyUnicode_CheckExact(module_name) || !PyUnicode_CheckExact(name)) {
        return NULL;
    }
    PyObject *module = dict_item(PyImport_GetModuleDict(), module_name);
    PyObject *found =
        module && PyModule_CheckExact(module) ? dict_item(PyModule_GetDict(module), name) : NULL;
    bool is_native = found && (PyCFunction_CheckExact(found) ||
                               (PyType_CheckExact(found) &&
                                !PyType_HasFeature((PyTypeObject *)found, Py_TPFLAGS_HEAPTYPE)));
    return is_native ? found : NULL;
}

static bool is_text(PyObject *value, PyObject *text) {
    return value == text || (value && PyUnicode_Check(value) && !PyUnicode_Compare(value, text));
}

bool is_script_name(State *state, PyObject *name) {
    return is_text(name, state->text.__main__) || is_text(name, state->text.__mp_main__);
}

bool is_same_module(State *state, PyObject *first, PyObject *second) {
    return (second && PyUnicode_Check(second) && is_text(first, second)) ||
           (is_script_name(state, first) && is_script_name(state, second));
}

PyObject *global_named(PyObject *globals, PyObject *name) {
    if (PyDict_CheckExact(globals)) {
        return Py_XNewRef(dict_item_or_error(globals, name));
    }
    PyObject *value = PyObject_GetItem(globals, name);
    if (!value && PyErr_ExceptionMatches(PyExc_KeyError)) {
        PyErr_Clear();
    }
    return value;
}

typedef struct {
    int skipped;
    PyObject *found;
} Search;

static int take_callable(PyObject *part, void *argument) {
    Search *search = argument;
    if (!PyCallable_Check(part) || PyType_Check(part) || search->skipped--) {
        return 0;
    }
    search->found = part;
    return 1;
}

PyObject *decorated_function(State *state, PyObject *wrapper, int which) {
    Search search = {which, NULL};
    if (PyObject_TypeCheck(wrapper, &PyProperty_Type)) {
        (void)PyProperty_Type.tp_traverse(wrapper, take_callable, &search);
    } else if (PyObject_TypeCheck(wrapper, &PyClassMethod_Type) ||
               PyObject_TypeCheck(wrapper, &PyStaticMethod_Type)) {
        (void)PyClassMethod_Type.tp_traverse(wrapper, take_callable, &search); /* one layout */
    } else if (!which && !PyType_Check(wrapper) &&
               (Py_TYPE(wrapper)->tp_call || Py_TYPE(wrapper)->tp_descr_get)) {
        DictView view;
        PyObject *key, *value;
        if ((PyFunction_Check(wrapper) && !function_dict(wrapper)) ||
            view_attributes(&view, wrapper) < 0) {
            return NULL;
        }
        for (Py_ssize_t at = 0; !search.found && view_next(&view, &at, &key, &value);) {
            bool holds_it = key == state->text.__wrapped__ ||
                            (key == state->text.func && !Py_TYPE(wrapper)->tp_call);
            search.found = holds_it ? value : NULL;
        }
    }
    return search.found;
}

/* Borrowed, or NULL. */
static PyObject *find_inside(State *state, PyObject *obj, PyObject *qualname, int layer,
                             int *visits) {
    if (!obj || layer > MOST_LAYERS || (*visits)++ > MOST_VISITS) {
        return NULL;
    }
    PyObject *found = NULL, *cells = PyFunction_Check(obj) ? PyFunction_GET_CLOSURE(obj) : NULL;
    if (PyFunction_Check(obj) && is_text(function_first_qualname(obj), qualname)) {
        return obj;
    }
    found = find_inside(state, decorated_function(state, obj, 0), qualname, layer + 1, visits);
    for (Py_ssize_t i = 0; !found && cells && i < PyTuple_GET_SIZE(cells); i++) {
        PyObject *value = cell_content(PyTuple_GET_ITEM(cells, i));
        found = find_inside(state, value, qualname, layer + 1, visits);
    }
    return found;
}

PyObject *find_definition(State *state, PyObject *namespace, PyObject *qualname, bool wrapped) {
    Py_ssize_t length = PyUnicode_GET_LENGTH(qualname);
    for (Py_ssize_t start = 0; namespace;) {
        Py_ssize_t dot = PyUnicode_FindChar(qualname, '.', start, length, 1);
        PyObject *name = PyUnicode_Substring(qualname, start, dot < 0 ? length : dot);
        PyObject *found = name ? dict_item_or_error(namespace, name) : NULL;
        Py_XDECREF(name);
        if (!found && PyErr_Occurred()) {
            return NULL;
        }
        if (dot < 0) {
            int visits = 0;
            found = wrapped ? find_inside(state, found, qualname, 0, &visits) : found;
            return found ? Py_NewRef(found) : PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
        }
        namespace = found && PyType_Check(found) ? ((PyTypeObject *)found)->tp_dict : NULL;
        start = dot + 1;
    }
    Py_RETURN_NONE;
}
