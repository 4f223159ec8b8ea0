/* Reads a SendPolicy's settings, once. */
#include "write/api.h"

static int read_size(PyObject *policy, PyObject *name, Py_ssize_t most, Py_ssize_t *size) {
    PyObject *value = PyObject_GetAttr(policy, name);
    *size = value ? PyLong_AsSsize_t(value) : -1;
    Py_XDECREF(value);
    if (!PyErr_Occurred() && (*size < 0 || *size > most)) {
        PyErr_Format(PyExc_ValueError, "the policy's %U is out of range", name);
    }
    return PyErr_Occurred() ? -1 : 0;
}

static int read_question(PyObject *policy, PyObject *name, PyObject **function) {
    if (!(*function = PyObject_GetAttr(policy, name))) {
        return -1;
    }
    if (*function == Py_None) {
        Py_CLEAR(*function);
    }
    return 0;
}

int policy_read(Policy *policy, State *state, PyObject *object) {
    Py_ssize_t purpose = 0;
    int watches = 0, follows = 0;
    *policy = (Policy){.object = Py_NewRef(object)};
    if (read_size(object, state->of_send.purpose, FOR_FINGERPRINT, &purpose) < 0 ||
        read_size(object, state->of_send.alignment, UINT8_MAX, &policy->alignment) < 0 ||
        read_size(object, state->of_send.offset, PY_SSIZE_T_MAX, &policy->offset) < 0 ||
        read_question(object, state->of_send.receiver_has, &policy->receiver_has) < 0 ||
        read_question(object, state->of_send.receiver_keeps, &policy->receiver_keeps) < 0 ||
        read_question(object, state->of_send.begin_buffer, &policy->begin_buffer) < 0 ||
        (watches = truth_of(PyObject_GetAttr(object, state->of_send.watches))) < 0 ||
        (follows = truth_of(PyObject_GetAttr(object, state->of_send.follows_imports))) < 0) {
        policy_clear(policy);
        return -1;
    }
    policy->purpose = (Purpose)purpose;
    policy->watches = watches;
    policy->follows_imports = follows;
    return 0;
}

Policy policy_copy(const Policy *policy) {
    Py_XINCREF(policy->object);
    Py_XINCREF(policy->receiver_has);
    Py_XINCREF(policy->receiver_keeps);
    Py_XINCREF(policy->begin_buffer);
    return *policy;
}

void policy_clear(Policy *policy) {
    Policy old = *policy;
    *policy = (Policy){.purpose = old.purpose};
    Py_XDECREF(old.object);
    Py_XDECREF(old.receiver_has);
    Py_XDECREF(old.receiver_keeps);
    Py_XDECREF(old.begin_buffer);
}
