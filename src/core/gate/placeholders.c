#include "gate/gate.h"

PyObject *placeholder_new(State *state, PyObject *name, PyObject *args, PyObject *kwargs) {
    PyTypeObject *type = (PyTypeObject *)state->placeholder_type;
    Placeholder *self = (Placeholder *)type->tp_alloc(type, 0);
    if (self) {
        self->name = Py_NewRef(name);
        self->args = Py_XNewRef(args);
        self->kwargs = Py_XNewRef(kwargs);
    }
    return (PyObject *)self;
}

int placeholder_extend(Placeholder *self, PyObject *const *items, Py_ssize_t count,
                       bool are_pairs) {
    PyObject **list = are_pairs ? &self->entries : &self->items;
    if (!*list && !(*list = PyList_New(0))) {
        return -1;
    }
    int status = 0;
    for (Py_ssize_t i = 0; status == 0 && i < count; i += 1 + are_pairs) {
        PyObject *item = are_pairs ? PyTuple_Pack(2, items[i], items[i + 1]) : Py_NewRef(items[i]);
        status = item ? PyList_Append(*list, item) : -1;
        Py_XDECREF(item);
    }
    return status;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"name", "args", "state", NULL};
    PyObject *name, *arguments = NULL, *state = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "U|O!O:Placeholder", names, &name,
                                     &PyTuple_Type, &arguments, &state)) {
        return NULL;
    }
    PyObject *self = placeholder_new(PyType_GetModuleState(type), name, arguments, NULL);
    if (self) {
        ((Placeholder *)self)->state = Py_XNewRef(state);
    }
    return self;
}

static int traverse(PyObject *obj, visitproc visit, void *arg) {
    Placeholder *self = (Placeholder *)obj;
    Py_VISIT(Py_TYPE(obj));
    Py_VISIT(self->args);
    Py_VISIT(self->kwargs);
    Py_VISIT(self->state);
    Py_VISIT(self->items);
    Py_VISIT(self->entries);
    return 0;
}

static int clear(PyObject *obj) {
    Placeholder *self = (Placeholder *)obj;
    Py_CLEAR(self->args);
    Py_CLEAR(self->kwargs);
    Py_CLEAR(self->state);
    Py_CLEAR(self->items);
    Py_CLEAR(self->entries);
    return 0;
}

/* clang-format off */
static void dealloc(PyObject *obj) {
    PyTypeObject *type = Py_TYPE(obj);
    PyObject_GC_UnTrack(obj);
    Py_TRASHCAN_BEGIN(obj, dealloc) /* one may be the state of the next, a million times over */
    (void)clear(obj);
    Py_CLEAR(((Placeholder *)obj)->name);
    type->tp_free(obj);
    Py_DECREF(type);
    Py_TRASHCAN_END
}
/* clang-format on */

static PyObject *show(PyObject *obj) {
    return PyUnicode_FromFormat("<Placeholder for %R>", ((Placeholder *)obj)->name);
}

static PyObject *get_args(PyObject *obj, void *unused) {
    PyObject *args = ((Placeholder *)obj)->args;
    return args ? Py_NewRef(args) : PyTuple_New(0);
}

static PyObject *get_kwargs(PyObject *obj, void *unused) {
    PyObject *kwargs = ((Placeholder *)obj)->kwargs;
    return kwargs ? Py_NewRef(kwargs) : PyDict_New();
}

static PyObject *get_items(PyObject *obj, void *unused) {
    PyObject *items = ((Placeholder *)obj)->items;
    return items ? Py_NewRef(items) : PyList_New(0);
}

static PyObject *get_entries(PyObject *obj, void *unused) {
    PyObject *entries = ((Placeholder *)obj)->entries;
    return entries ? Py_NewRef(entries) : PyList_New(0);
}

static PyGetSetDef properties[] = {
    {"args", get_args, NULL, "The arguments of the call.", NULL},
    {"kwargs", get_kwargs, NULL, "Its keywords.", NULL},
    {"items", get_items, NULL, "What was added to it as to a list or a set.", NULL},
    {"entries", get_entries, NULL, "The keys and values that were set in it, as pairs.", NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

static PyMemberDef members[] = {
    {"name", T_OBJECT, offsetof(Placeholder, name), READONLY, "As \"module.Name\"."},
    {"state", T_OBJECT, offsetof(Placeholder, state), READONLY, "Its state, or None."},
    {NULL, 0, 0, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Placeholder(name, args=(), state=None)\n--\n\n"
                "Holds what a stream has for a class or function that is missing or untrusted."},
    {Py_tp_new, create},
    {Py_tp_traverse, traverse},
    {Py_tp_clear, clear},
    {Py_tp_dealloc, dealloc},
    {Py_tp_repr, show},
    {Py_tp_getset, properties},
    {Py_tp_members, members},
    {0, NULL},
};

PyType_Spec placeholder_spec = {
    .name = "farpickle.Placeholder",
    .basicsize = sizeof(Placeholder),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = slots,
};
