/* The class Name. It cannot be called, and has no method that a stream's object could reach. */
#include "gate/gate.h"

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *name, *target, *signature, *stand_in;
    int uses;
    if (!PyArg_ParseTuple(args, "UOiSO:Name", &name, &target, &uses, &signature, &stand_in)) {
        return NULL;
    }
    GatedName *self = (GatedName *)type->tp_alloc(type, 0);
    if (self) {
        self->name = Py_NewRef(name);
        self->target = Py_NewRef(target);
        self->signature = Py_NewRef(signature);
        self->stand_in = Py_NewRef(stand_in);
        self->uses = uses;
    }
    return (PyObject *)self;
}

/* Without tp_clear, as for a tuple: a cycle through it has a part that can be cleared. */
static int traverse(PyObject *obj, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(obj));
    Py_VISIT(((GatedName *)obj)->target);
    Py_VISIT(((GatedName *)obj)->stand_in);
    return 0;
}

static void dealloc(PyObject *obj) {
    GatedName *self = (GatedName *)obj;
    PyTypeObject *type = Py_TYPE(obj);
    PyObject_GC_UnTrack(obj);
    Py_DECREF(self->name);
    Py_DECREF(self->target);
    Py_DECREF(self->signature);
    Py_DECREF(self->stand_in);
    type->tp_free(obj);
    Py_DECREF(type);
}

static PyMemberDef members[] = {
    {"spelling", T_OBJECT, offsetof(GatedName, name), READONLY, NULL},
    {"target", T_OBJECT, offsetof(GatedName, target), READONLY, NULL},
    {"uses", T_INT, offsetof(GatedName, uses), READONLY, NULL},
    {"used", T_INT, offsetof(GatedName, used), READONLY, NULL},
    {NULL, 0, 0, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_new, create},
    {Py_tp_traverse, traverse},
    {Py_tp_dealloc, dealloc},
    {Py_tp_members, members},
    {0, NULL},
};

PyType_Spec gated_name_spec = {
    .name = "farpickle._core.Name",
    .basicsize = sizeof(GatedName),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = slots,
};
