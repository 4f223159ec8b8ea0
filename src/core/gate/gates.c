/* The class Gate, and what a stand-in may ask of it. */
#include "gate/gate.h"

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    Gate *self = (Gate *)type->tp_alloc(type, 0);
    if (!self) {
        return NULL;
    }
    self->known = PyDict_New();
    self->held = PyDict_New();
    self->foreign = PyDict_New();
    self->builders = PyDict_New();
    self->weights = PyDict_New();
    self->made = PyList_New(0);
    if (!self->known || !self->held || !self->foreign || !self->builders || !self->weights ||
        !self->made) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

/* The dicts and the list clear themselves, so the fields are never NULL while it lives. */
static int traverse(PyObject *obj, visitproc visit, void *arg) {
    Gate *self = (Gate *)obj;
    Py_VISIT(Py_TYPE(obj));
    Py_VISIT(self->known);
    Py_VISIT(self->held);
    Py_VISIT(self->foreign);
    Py_VISIT(self->builders);
    Py_VISIT(self->weights);
    Py_VISIT(self->made);
    return 0;
}

static void dealloc(PyObject *obj) {
    Gate *self = (Gate *)obj;
    PyTypeObject *type = Py_TYPE(obj);
    PyObject_GC_UnTrack(obj);
    Py_XDECREF(self->known);
    Py_XDECREF(self->held);
    Py_XDECREF(self->foreign);
    Py_XDECREF(self->builders);
    Py_XDECREF(self->weights);
    Py_XDECREF(self->made);
    type->tp_free(obj);
    Py_DECREF(type);
}

static PyObject *charge(PyObject *self, PyObject *number) {
    int overflow;
    long long bytes = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (PyErr_Occurred() ||
        gate_charge(state_of_instance(self), (Gate *)self, bytes < 0 ? LLONG_MAX : bytes) < 0) {
        return NULL;
    }
    Py_RETURN_NONE;
}

static PyObject *apply(PyObject *self, PyObject *args) {
    PyObject *callable, *arguments, *target;
    int use;
    if (!PyArg_ParseTuple(args, "iOO!:apply", &use, &callable, &PyTuple_Type, &arguments)) {
        return NULL;
    }
    if (Py_EnterRecursiveCall(" in a stream's nested calls")) {
        return NULL;
    }
    use = use == USE_NEW ? USE_NEW : USE_CALL;
    PyObject *result = gate_decide(state_of_instance(self), (Gate *)self, (Use)use, callable,
                                   arguments, NULL, &target);
    if (result == as_usual(state_of_instance(self))) {
        PyTypeObject *type = (PyTypeObject *)target;
        Py_SETREF(result, use != USE_NEW ? PyObject_Call(target, arguments, NULL)
                          : type->tp_new ? type->tp_new(type, arguments, NULL)
                                         : PyErr_Format(PyExc_TypeError, "a class has no __new__"));
    }
    Py_LeaveRecursiveCall();
    return result;
}

static PyObject *is_foreign(PyObject *self, PyObject *obj) {
    int found = gate_is_foreign((Gate *)self, obj);
    return found < 0 ? NULL : PyBool_FromLong(found);
}

static PyObject *seal(PyObject *self, PyObject *obj) {
    return gate_note_foreign((Gate *)self, obj) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *check_attributes(PyObject *self, PyObject *args) {
    PyObject *owner, *dict;
    int hides_methods;
    bool is_sound = PyArg_ParseTuple(args, "OO!p:check_attributes", &owner, &PyDict_Type, &dict,
                                     &hides_methods) &&
                    gate_check_attributes(state_of_instance(self), (Gate *)self, owner,
                                          hides_methods, dict) == 0;
    return is_sound ? Py_NewRef(Py_None) : NULL;
}

static PyObject *count_nesting(PyObject *self, PyObject *args) {
    PyObject *owner, *items;
    PyObject *copy =
        PyArg_ParseTuple(args, "OO:count_nesting", &owner, &items) ? PySequence_Tuple(items) : NULL;
    int status = copy ? gate_count_nesting(state_of_instance(self), (Gate *)self, owner,
                                           PySequence_Fast_ITEMS(copy), PyTuple_GET_SIZE(copy))
                      : -1;
    Py_XDECREF(copy);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *name_of(PyObject *self, PyObject *obj) {
    GatedName *name = gate_name_of(state_of_instance(self), (Gate *)self, obj);
    return name || !PyErr_Occurred() ? Py_NewRef(name ? (PyObject *)name : Py_None) : NULL;
}

/* After the load: a Name that more than the gate holds has become a part of an object. */
static PyObject *escaped(PyObject *obj, PyObject *unused) {
    Gate *self = (Gate *)obj;
    State *state = state_of_instance(obj);
    PyObject *found = PyList_New(0), *value;
    for (Py_ssize_t at = 0; found && PyDict_Next(self->known, &at, NULL, &value);) {
        if (is_name(state, value) && Py_REFCNT(value) > 1 && PyList_Append(found, value) < 0) {
            Py_CLEAR(found);
        }
    }
    return found;
}

static PyMethodDef methods[] = {
    {"charge", charge, METH_O, "Count bytes that a stand-in is about to allocate."},
    {"apply", apply, METH_VARARGS, "Call or instantiate a value of the stream, under the rules."},
    {"is_foreign", is_foreign, METH_O, "Whether the stream has only been given the object."},
    {"seal", seal, METH_O, "Keep the stream from changing an object that has been checked."},
    {"check_attributes", check_attributes, METH_VARARGS, "Refuse those that could mislead."},
    {"count_nesting", count_nesting, METH_VARARGS, "For the items of a deque or an object array."},
    {"name_of", name_of, METH_O, "The Name of a value of the stream, or None."},
    {"escaped", escaped, METH_NOARGS, "The Names that an object of the stream holds."},
    {NULL, NULL, 0, NULL},
};

static PyMemberDef members[] = {
    {"known", T_OBJECT, offsetof(Gate, known), READONLY, NULL},
    {"held", T_OBJECT, offsetof(Gate, held), READONLY, NULL},
    {"foreign", T_OBJECT, offsetof(Gate, foreign), READONLY, NULL},
    {"weights", T_OBJECT, offsetof(Gate, weights), READONLY, NULL},
    {"made", T_OBJECT, offsetof(Gate, made), READONLY, NULL},
    {"left", T_LONGLONG, offsetof(Gate, left), 0, NULL},
    {"is_safe", T_BOOL, offsetof(Gate, is_safe), 0, NULL},
    {"is_dry", T_BOOL, offsetof(Gate, is_dry), 0, NULL},
    {"makes_placeholders", T_BOOL, offsetof(Gate, makes_placeholders), 0, NULL},
    {NULL, 0, 0, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_new, create},      {Py_tp_traverse, traverse}, {Py_tp_dealloc, dealloc},
    {Py_tp_methods, methods}, {Py_tp_members, members},   {0, NULL},
};

PyType_Spec gate_spec = {
    .name = "farpickle._core.Gate",
    .basicsize = sizeof(Gate),
    .flags =
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = slots,
};
