#include "code/surface.h"
#include "code/names.h"

enum { DEEPEST = 4, WIDEST = 8 };

typedef struct {
    State *state;
    PyObject *partial, *cache_wrapper, *found;
} Search;

static int look_at(Search *search, PyObject *obj, int depth);

static int note(Search *search, PyObject *definition) {
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(search->found); i++) {
        if (PyList_GET_ITEM(search->found, i) == definition) {
            return 0;
        }
    }
    PyObject *module = PyObject_GetAttr(definition, search->state->text.__module__);
    if (!module && PyErr_ExceptionMatches(PyExc_AttributeError)) {
        PyErr_Clear();
        return 0;
    }
    int status = !module                                 ? -1
                 : is_script_name(search->state, module) ? PyList_Append(search->found, definition)
                                                         : 0;
    Py_XDECREF(module);
    return status;
}

/* Takes the reference, which may be NULL after an error. */
static int look_at_part(Search *search, PyObject *part, int depth) {
    int status = !part ? -1 : depth < DEEPEST ? look_at(search, part, depth + 1) : 0;
    Py_XDECREF(part);
    return status;
}

static int look_into_partial(Search *search, PyObject *partial, int depth) {
    PyObject *arguments = PyObject_GetAttr(partial, search->state->text.args);
    int status =
        arguments ? look_at_part(search, PyObject_GetAttr(partial, search->state->text.func), depth)
                  : -1;
    for (Py_ssize_t i = 0; status == 0 && i < PyTuple_Size(arguments); i++) {
        status = look_at_part(search, Py_NewRef(PyTuple_GET_ITEM(arguments, i)), depth);
    }
    Py_XDECREF(arguments);
    return status < 0 ? -1
                      : look_at_part(
                            search, PyObject_GetAttr(partial, search->state->text.keywords), depth);
}

static int look_at(Search *search, PyObject *obj, int depth) {
    PyObject *type = (PyObject *)Py_TYPE(obj), *value;
    int status = 0;
    if (PyTuple_CheckExact(obj) || PyList_CheckExact(obj)) {
        for (Py_ssize_t i = 0; status == 0 && i < Py_MIN(WIDEST, Py_SIZE(obj)); i++) {
            value = PyList_Check(obj) ? list_item_ref(obj, i) : Py_NewRef(PyTuple_GET_ITEM(obj, i));
            status = value ? look_at_part(search, value, depth) : 0;
        }
    } else if (PyDict_CheckExact(obj)) {
        Py_ssize_t at = 0;
        for (int i = 0; status == 0 && i < WIDEST && dict_next(obj, &at, NULL, &value); i++) {
            status = look_at_part(search, Py_NewRef(value), depth);
        }
    } else if (type == search->partial) {
        status = look_into_partial(search, obj, depth);
    } else if (PyMethod_Check(obj)) {
        status = look_at_part(search, Py_NewRef(PyMethod_GET_FUNCTION(obj)), depth) < 0
                     ? -1
                     : look_at_part(search, Py_NewRef(PyMethod_GET_SELF(obj)), depth);
    } else if (PyFunction_Check(obj) || PyType_Check(obj) || type == search->cache_wrapper) {
        status = note(search, obj);
    } else if (PyType_HasFeature(Py_TYPE(obj), Py_TPFLAGS_HEAPTYPE)) {
        status = note(search, type);
    }
    return status;
}

PyObject *surface_of(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    if (count != 3) {
        return PyErr_Format(PyExc_TypeError, "surface_of takes 3 arguments");
    }
    Search search = {state_of_module(module), args[1], args[2], PyList_New(0)};
    if (search.found && look_at(&search, args[0], 0) < 0) {
        Py_CLEAR(search.found);
    }
    return without_loans(search.found);
}
