/* Libraries ask instances what they are: NumPy takes `__array_interface__` for an address. So a
 * stream may not give an instance a special attribute, or hide a method of its class. */
#include "gate/gate.h"

static bool is_special(PyObject *name) {
    Py_ssize_t last = PyUnicode_GET_LENGTH(name) - 1;
    return last > 3 && PyUnicode_READ_CHAR(name, 0) == '_' && PyUnicode_READ_CHAR(name, 1) == '_' &&
           PyUnicode_READ_CHAR(name, last) == '_' &&
           PyUnicode_CompareWithASCIIString(name, "__notes__") != 0;
}

/* The name is that of scikit-learn's available_if. */
static bool is_method(PyObject *member) {
    return PyFunction_Check(member) ||
           !strcmp(Py_TYPE(member)->tp_name, "_AvailableIfDescriptor") ||
           Py_IS_TYPE(member, &PyMethodDescr_Type) ||
           Py_IS_TYPE(member, &PyClassMethodDescr_Type) ||
           Py_IS_TYPE(member, &PyClassMethod_Type) || Py_IS_TYPE(member, &PyStaticMethod_Type);
}

/* A defaultdict calls it at any lookup, so only the check of its constructor may admit one. */
static bool is_factory(PyTypeObject *type, PyObject *name) {
    return PyType_FastSubclass(type, Py_TPFLAGS_DICT_SUBCLASS) &&
           PyUnicode_CompareWithASCIIString(name, "default_factory") == 0;
}

static bool is_harmless(PyTypeObject *type, PyObject *name, PyObject *value) {
    if (is_atom(value) || (!PyUnicode_Check(name) && is_atom(name))) {
        return true;
    }
    if (!PyUnicode_Check(name) || is_special(name)) { /* another object could equal any name */
        return false;
    }
    if (!type || !PyUnicode_CheckExact(name)) {
        return !type;
    }
    PyObject *hidden = type_lookup(type, name);
    return !hidden || !(is_method(hidden) || is_factory(type, name));
}

int gate_check_attribute(State *state, Gate *gate, PyObject *owner, bool hides_methods,
                         PyObject *name, PyObject *value) {
    if (likely(is_harmless(hides_methods ? Py_TYPE(owner) : NULL, name, value))) {
        return 0;
    }
    PyObject *shown = PyUnicode_Check(name) ? name : Py_None;
    return truth_of(ASK((PyObject *)gate, state->of_gate.refuse_attribute, owner, shown)) < 0 ? -1
                                                                                              : 0;
}

int gate_check_attributes(State *state, Gate *gate, PyObject *owner, bool hides_methods,
                          PyObject *dict) {
    PyObject *name, *value;
    for (Py_ssize_t at = 0; PyDict_Check(dict) && PyDict_Next(dict, &at, &name, &value);) {
        if (gate_check_attribute(state, gate, owner, hides_methods, name, value) < 0) {
            return -1;
        }
    }
    return 0;
}
