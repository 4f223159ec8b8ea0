#include "base/arguments.h"

static int take_positional(const Parameters *parameters, PyObject *const *args, Py_ssize_t count,
                           PyObject **values) {
    if (count > parameters->positional) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments (%zd given)",
                     parameters->function, parameters->positional, count);
        return -1;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        values[i] = args[i];
    }
    return 0;
}

static int position_of(const Parameters *parameters, PyObject *keyword) {
    for (int i = 0; i < parameters->count; i++) {
        if (parameters->names[i] == keyword) {
            return i;
        }
    }
    for (int i = 0; i < parameters->count && PyUnicode_Check(keyword); i++) {
        if (parameters->names[i] && PyUnicode_Compare(parameters->names[i], keyword) == 0) {
            return i;
        }
    }
    return -1;
}

static int take_keyword(const Parameters *parameters, PyObject *keyword, PyObject *value,
                        PyObject **values) {
    int position = position_of(parameters, keyword);
    if (position < 0 || values[position]) {
        PyErr_Format(PyExc_TypeError, "%s() got %s argument %R", parameters->function,
                     position < 0 ? "an unexpected keyword" : "multiple values for", keyword);
        return -1;
    }
    values[position] = value;
    return 0;
}

static int check_required(const Parameters *parameters, PyObject **values) {
    for (int i = 0; i < parameters->required; i++) {
        if (!values[i]) {
            PyErr_Format(PyExc_TypeError, "%s() missing required argument '%V'",
                         parameters->function, parameters->names[i], "data");
            return -1;
        }
    }
    return 0;
}

int parse_arguments(const Parameters *parameters, PyObject *const *args, Py_ssize_t count,
                    PyObject *keywords, PyObject **values) {
    if (take_positional(parameters, args, count, values) < 0) {
        return -1;
    }
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        if (take_keyword(parameters, PyTuple_GET_ITEM(keywords, i), args[count + i], values) < 0) {
            return -1;
        }
    }
    return check_required(parameters, values);
}

int parse_tuple_arguments(const Parameters *parameters, PyObject *args, PyObject *keywords,
                          PyObject **values) {
    PyObject *keyword, *value;
    Py_ssize_t position = 0;
    if (take_positional(parameters, &PyTuple_GET_ITEM(args, 0), PyTuple_GET_SIZE(args), values)) {
        return -1;
    }
    while (keywords && PyDict_Next(keywords, &position, &keyword, &value)) {
        if (take_keyword(parameters, keyword, value, values) < 0) {
            return -1;
        }
    }
    return check_required(parameters, values);
}

int parse_flag(PyObject *value, bool *flag) {
    int truth = value ? PyObject_IsTrue(value) : *flag;
    *flag = truth > 0;
    return truth < 0 ? -1 : 0;
}
