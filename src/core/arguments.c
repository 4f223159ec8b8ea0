#include "arguments.h"

static int take_positional(const Signature *signature, PyObject *const *args, Py_ssize_t count,
                           PyObject **values) {
    if (count > signature->positional) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments (%zd given)",
                     signature->function, signature->positional, count);
        return -1;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        values[i] = args[i];
    }
    return 0;
}

static int position_of(const Signature *signature, PyObject *keyword) {
    for (int i = 0; i < signature->count; i++) {
        if (signature->names[i] == keyword) {
            return i;
        }
    }
    for (int i = 0; i < signature->count && PyUnicode_Check(keyword); i++) {
        if (signature->names[i] && PyUnicode_Compare(signature->names[i], keyword) == 0) {
            return i;
        }
    }
    return -1;
}

static int take_keyword(const Signature *signature, PyObject *keyword, PyObject *value,
                        PyObject **values) {
    int position = position_of(signature, keyword);
    if (position < 0 || values[position]) {
        PyErr_Format(PyExc_TypeError, "%s() got %s argument %R", signature->function,
                     position < 0 ? "an unexpected keyword" : "multiple values for", keyword);
        return -1;
    }
    values[position] = value;
    return 0;
}

static int check_required(const Signature *signature, PyObject **values) {
    for (int i = 0; i < signature->required; i++) {
        if (!values[i]) {
            PyErr_Format(PyExc_TypeError, "%s() missing required argument '%V'",
                         signature->function, signature->names[i], "data");
            return -1;
        }
    }
    return 0;
}

int parse_arguments(const Signature *signature, PyObject *const *args, Py_ssize_t count,
                    PyObject *keywords, PyObject **values) {
    if (take_positional(signature, args, count, values) < 0) {
        return -1;
    }
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        if (take_keyword(signature, PyTuple_GET_ITEM(keywords, i), args[count + i], values) < 0) {
            return -1;
        }
    }
    return check_required(signature, values);
}

int parse_tuple_arguments(const Signature *signature, PyObject *args, PyObject *keywords,
                          PyObject **values) {
    PyObject *keyword, *value;
    Py_ssize_t position = 0;
    if (take_positional(signature, &PyTuple_GET_ITEM(args, 0), PyTuple_GET_SIZE(args), values)) {
        return -1;
    }
    while (keywords && PyDict_Next(keywords, &position, &keyword, &value)) {
        if (take_keyword(signature, keyword, value, values) < 0) {
            return -1;
        }
    }
    return check_required(signature, values);
}

int parse_flag(PyObject *value, bool *flag) {
    int truth = value ? PyObject_IsTrue(value) : *flag;
    *flag = truth > 0;
    return truth < 0 ? -1 : 0;
}
