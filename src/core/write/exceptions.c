/* The commonest exceptions, without the call of their recipe (_recipes/exceptions.py). */
#include "cpython/exceptions.h"
#include "write/plan.h"

static bool shares_with_base(PyTypeObject *type, PyTypeObject *base, PyObject *name) {
    return type_lookup(type, name) == type_lookup(base, name);
}

ExceptionKind exception_kind(State *state, PyTypeObject *type) {
    PyTypeObject *root = (PyTypeObject *)PyExc_BaseException, *native = type;
    while (PyType_HasFeature(native, Py_TPFLAGS_HEAPTYPE)) {
        native = native->tp_base;
    }
    if (!PyType_IsSubtype(type, root) || strchr(native->tp_name, '.')) {
        return EXCEPTION_UNUSUAL;
    }
    if (PyType_IsSubtype(type, (PyTypeObject *)PyExc_OSError)) {
        /* These two constructors give `errno` and a third argument meanings of their own. */
        bool plain = type == native && type != (PyTypeObject *)PyExc_OSError &&
                     type != (PyTypeObject *)PyExc_BlockingIOError;
        return plain ? EXCEPTION_OF_SYSTEM : EXCEPTION_UNUSUAL;
    }
    Py_ssize_t weak_list = type->tp_weaklistoffset > 0 ? (Py_ssize_t)sizeof(PyObject *) : 0;
    bool plain = type->tp_new == root->tp_new &&
                 type->tp_basicsize == root->tp_basicsize + weak_list &&
                 type->tp_getattro == root->tp_getattro && type->tp_setattro == root->tp_setattro &&
                 shares_with_base(type, root, state->text.args) &&
                 shares_with_base(type, root, state->text.__setstate__);
    return plain ? EXCEPTION_OF_ARGUMENTS : EXCEPTION_UNUSUAL;
}

/* Whether __setstate__, which calls setattr, would only store the entries of `dict`, and none of
 * them takes the place of a method such as __reduce__. */
static bool are_plain_attributes(PyTypeObject *type, PyObject *dict) {
    PyObject *name, *value;
    for (Py_ssize_t position = 0; dict && dict_next(dict, &position, &name, &value);) {
        if (!PyUnicode_CheckExact(name)) {
            return false;
        }
        PyObject *descriptor = type_lookup(type, name);
        if (descriptor &&
            (Py_TYPE(descriptor)->tp_descr_set || Py_IS_TYPE(descriptor, &PyMethodDescr_Type))) {
            return false;
        }
    }
    return true;
}

/* Only arguments that cannot lead back to the exception may be written before it exists. */
static bool are_atoms(PyObject *arguments) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(arguments); i++) {
        if (!is_atom(PyTuple_GET_ITEM(arguments, i))) {
            return false;
        }
    }
    return true;
}

/* __new__ stores the arguments. __init__, which may want others, is not called. */
static PyObject *reduce_without_init(State *state, PyObject *obj, PyObject *arguments,
                                     PyObject *dict) {
    /* hashed_keys.c looks after a key only if it is made without arguments. */
    bool own_hash = Py_TYPE(obj)->tp_hash != PyBaseObject_Type.tp_hash;
    Py_ssize_t passed = !own_hash && are_atoms(arguments) ? PyTuple_GET_SIZE(arguments) : 0;
    PyObject *for_new = PyTuple_New(1 + passed);
    if (!for_new) {
        return NULL;
    }
    PyTuple_SET_ITEM(for_new, 0, Py_NewRef(Py_TYPE(obj)));
    for (Py_ssize_t i = 0; i < passed; i++) {
        PyTuple_SET_ITEM(for_new, 1 + i, Py_NewRef(PyTuple_GET_ITEM(arguments, i)));
    }
    /* A copy: the walk may be half way through the dict itself. */
    bool sets_arguments = passed < PyTuple_GET_SIZE(arguments);
    PyObject *rest = dict ? PyDict_Copy(dict) : sets_arguments ? PyDict_New() : Py_NewRef(Py_None);
    if (rest && sets_arguments && PyDict_SetItem(rest, state->text.args, arguments) < 0) {
        Py_CLEAR(rest);
    }
    PyObject *value = rest ? PyTuple_Pack(3, state->new_object, for_new, rest) : NULL;
    Py_DECREF(for_new);
    Py_XDECREF(rest);
    return value;
}

int write_exception(Writer *w, PyObject *obj, ExceptionKind kind) {
    ExceptionParts error = exception_parts(obj);
    if (error.is_chained || !error.arguments || !PyTuple_CheckExact(error.arguments) ||
        (error.dict && !PyDict_CheckExact(error.dict)) ||
        !are_plain_attributes(Py_TYPE(obj), error.dict) ||
        (kind == EXCEPTION_OF_SYSTEM && !os_error_matches_its_arguments(obj, error.arguments))) {
        return DECLINED;
    }
    if (!PyType_HasFeature(Py_TYPE(obj), Py_TPFLAGS_HEAPTYPE)) {
        return are_atoms(error.arguments) || kind == EXCEPTION_OF_ARGUMENTS
                   ? write_with_own_reducer(w, obj)
                   : DECLINED;
    }
    if (!w->options.by_value && !w->options.rebuild) {
        return DECLINED;
    }
    PyObject *arguments = Py_NewRef(error.arguments), *dict = Py_XNewRef(error.dict);
    PyObject *value =
        enter_python(w) < 0 ? NULL : reduce_without_init(w->state, obj, arguments, dict);
    int status = value ? write_reduced(w, obj, value, false) : -1;
    Py_XDECREF(value);
    release(w, arguments);
    if (dict) {
        release(w, dict);
    }
    return status;
}
