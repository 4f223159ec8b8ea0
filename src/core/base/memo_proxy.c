#include "base/memo_proxy.h"

typedef struct {
    PyObject ob_base;
    PyObject *owner;
    const MemoAccess *access;
} MemoProxy;

PyObject *memo_proxy_get(PyObject *owner, void *access) {
    PyTypeObject *type = (PyTypeObject *)state_of_instance(owner)->memo_proxy_type;
    MemoProxy *self = (MemoProxy *)PyType_GenericAlloc(type, 0);
    if (self) {
        self->owner = Py_NewRef(owner);
        self->access = access;
    }
    return (PyObject *)self;
}

static PyObject *proxy_copy(PyObject *obj, PyObject *unused) {
    MemoProxy *self = (MemoProxy *)obj;
    PyObject *copy;
    BEGIN_LOCKED(self->owner);
    copy = self->access->copy(self->owner);
    END_LOCKED();
    return copy;
}

/* Steals `entries`, which is NULL after an error. */
static int replace_entries(const MemoAccess *access, PyObject *owner, PyObject *entries) {
    int status;
    BEGIN_LOCKED(owner);
    status = entries ? access->replace(owner, entries) : -1;
    END_LOCKED();
    Py_XDECREF(entries);
    return_loans();
    return status;
}

int memo_proxy_set(PyObject *owner, PyObject *value, void *access) {
    PyTypeObject *type = (PyTypeObject *)state_of_instance(owner)->memo_proxy_type;
    if (!value || !(PyDict_Check(value) || Py_IS_TYPE(value, type))) {
        PyErr_Format(PyExc_TypeError, "'memo' must be a dict or another memo, not %.100s",
                     value ? Py_TYPE(value)->tp_name : "deleted");
        return -1;
    }
    return replace_entries(access, owner,
                           PyDict_Check(value) ? PyDict_Copy(value) : proxy_copy(value, NULL));
}

static PyObject *proxy_clear(PyObject *obj, PyObject *unused) {
    MemoProxy *self = (MemoProxy *)obj;
    int status = replace_entries(self->access, self->owner, PyDict_New());
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *proxy_reduce(PyObject *obj, PyObject *unused) {
    return Py_BuildValue("O(N)", &PyDict_Type, proxy_copy(obj, NULL));
}

static int proxy_traverse(PyObject *obj, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(obj));
    Py_VISIT(((MemoProxy *)obj)->owner);
    return 0;
}

static void proxy_dealloc(PyObject *obj) {
    PyTypeObject *type = Py_TYPE(obj);
    PyObject_GC_UnTrack(obj);
    Py_XDECREF(((MemoProxy *)obj)->owner);
    type->tp_free(obj);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"copy", proxy_copy, METH_NOARGS, "Return the entries as a dict."},
    {"clear", proxy_clear, METH_NOARGS, "Forget all entries."},
    {"__reduce__", proxy_reduce, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_methods, methods},
    {Py_tp_traverse, proxy_traverse},
    {Py_tp_dealloc, proxy_dealloc},
    {0, NULL},
};

PyType_Spec memo_proxy_spec = {
    .name = "farpickle._core.MemoProxy",
    .basicsize = sizeof(MemoProxy),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE |
             Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = slots,
};
