/* The Pickler type: options, hooks and a memo that outlive one stream. */
#include "base/arguments.h"
#include "base/memo_proxy.h"
#include "write/api.h"

typedef struct {
    PyObject ob_base;
    Writer *writer; /* made on first use */
    PyObject *write;
    WriteOptions options; /* owns its references */
    Policy policy;        /* owns its references */
    int fast;
    int bin;
    bool running;
} Pickler;

static int check_idle(const Pickler *self) {
    if (self->running) {
        PyErr_SetString(PyExc_RuntimeError, "Pickler object is already used");
        return -1;
    }
    return 0;
}

static Writer *idle_writer(Pickler *self) {
    if (check_idle(self) < 0) {
        return NULL;
    }
    if (!self->writer) {
        self->writer = writer_new(state_of_instance((PyObject *)self));
    }
    return self->writer;
}

static void forget_memo(Pickler *self) {
    if (self->writer) {
        self->running = true; /* finalizers run */
        writer_forget(self->writer);
        self->running = false;
    }
}

static int initialize(Pickler *self, PyObject *args, PyObject *keywords) {
    State *state = state_of_instance((PyObject *)self);
    PyObject *names[] = {state->text.file, state->text.protocol, state->text.fix_imports,
                         state->text.buffer_callback, KEYWORD_ONLY_NAMES(state)};
    PyObject *values[1 + OPTION_COUNT] = {0};
    Parameters parameters = {"Pickler", names, 1 + OPTION_COUNT, 1, 4};
    if (parse_tuple_arguments(&parameters, args, keywords, values) < 0) {
        return -1;
    }
    /* pickle's Pickler has these two the other way round. cloudpickle's has the callback third. */
    PyObject *third = values[1 + OPTION_BUFFER_CALLBACK], *fourth = values[1 + OPTION_FIX_IMPORTS];
    if (!third || !PyCallable_Check(third)) {
        values[1 + OPTION_BUFFER_CALLBACK] = fourth;
        values[1 + OPTION_FIX_IMPORTS] = third;
    } else if (fourth) {
        PyErr_SetString(PyExc_TypeError, "Pickler() got multiple values for 'buffer_callback'");
        return -1;
    }
    WriteOptions options;
    PyObject *write =
        parse_write_options(values + 1, &options) < 0 ? NULL : write_method_of(state, values[0]);
    if (!write) {
        return -1;
    }
    /* Each dump reads `omit` again, and would find an iterator empty. */
    bool once = options.omit && PyIter_Check(options.omit);
    options.omit = once ? PySequence_Tuple(options.omit) : Py_XNewRef(options.omit);
    if ((once && !options.omit) || check_idle(self) < 0) {
        Py_XDECREF(options.omit);
        Py_DECREF(write);
        return -1;
    }
    forget_memo(self);
    WriteOptions old = self->options;
    Py_XINCREF(options.buffer_callback);
    self->options = options;
    self->bin = options.protocol > 0;
    self->fast = 0;
    self->policy.purpose = self->policy.object ? self->policy.purpose : FOR_FILE;
    Py_XSETREF(self->write, write);
    Py_XDECREF(old.buffer_callback);
    Py_XDECREF(old.omit);
    return 0;
}

static int pickler_init(Pickler *self, PyObject *args, PyObject *keywords) {
    int status;
    BEGIN_LOCKED(self);
    status = initialize(self, args, keywords);
    END_LOCKED();
    return status;
}

static PyObject *no_reducer(PyObject *self, PyObject *obj) { Py_RETURN_NOTIMPLEMENTED; }

static PyObject *no_persistent_id(PyObject *self, PyObject *obj) { Py_RETURN_NONE; }

static bool is_idle(PyObject *hook, PyCFunction idle) {
    return hook && PyCFunction_Check(hook) && PyCFunction_GET_FUNCTION(hook) == idle;
}

/* pickle's own class has no such methods, so a mixin may stand after it among the bases. */
static int read_hook_of_mixin(Pickler *self, PyObject *name, PyObject **hook) {
    PyObject *ours = state_of_instance((PyObject *)self)->pickler_type,
             *bases = Py_TYPE(self)->tp_mro;
    Py_CLEAR(*hook);
    if (PyTuple_GET_ITEM(bases, PyTuple_GET_SIZE(bases) - 2) == ours) {
        return 0;
    }
    PyObject *rest = PyObject_CallFunctionObjArgs((PyObject *)&PySuper_Type, ours, self, NULL);
    int status = rest ? optional_attribute(rest, name, hook) : -1;
    Py_XDECREF(rest);
    return status;
}

/* Leaves `hook` NULL where the attribute is missing, unset, or our own method that does nothing. */
static int read_hook(Pickler *self, PyObject *name, PyCFunction idle, PyObject **hook) {
    if (optional_attribute((PyObject *)self, name, hook) < 0 ||
        (is_idle(*hook, idle) && read_hook_of_mixin(self, name, hook) < 0)) {
        return -1;
    }
    if (*hook == Py_None && idle != no_reducer) {
        Py_CLEAR(*hook);
    }
    return 0;
}

static void drop_hooks(WriteHooks *hooks) {
    Py_XDECREF(hooks->persistent_id);
    Py_XDECREF(hooks->reducer_override);
    Py_XDECREF(hooks->dispatch_table);
    policy_clear(&hooks->policy);
}

static int read_hooks(Pickler *self, State *state, WriteHooks *hooks) {
    *hooks = (WriteHooks){.policy = policy_copy(&self->policy)};
    if (!self->write) {
        PyErr_Format(state->PicklingError, "Pickler.__init__() was not called by %s.__init__()",
                     Py_TYPE(self)->tp_name);
        return -1;
    }
    bool failed =
        read_hook(self, state->text.persistent_id, no_persistent_id, &hooks->persistent_id) < 0 ||
        read_hook(self, state->text.reducer_override, no_reducer, &hooks->reducer_override) < 0 ||
        read_hook(self, state->text.dispatch_table, NULL, &hooks->dispatch_table) < 0;
    return failed ? -1 : 0;
}

static PyObject *pickler_dump(Pickler *self, PyObject *obj) {
    WriteHooks hooks;
    PyObject *result = NULL;
    BEGIN_LOCKED(self);
    Writer *w = read_hooks(self, state_of_instance((PyObject *)self), &hooks) < 0
                    ? NULL
                    : idle_writer(self);
    if (w) {
        w->hooks = hooks;
        w->options = self->options;
        w->options.fast = self->fast;
        self->running = true;
        result = writer_dump(w, obj, self->write, true);
        self->running = false;
    }
    END_LOCKED();
    drop_hooks(&hooks);
    return result;
}

/* `args[0]`, if that is a Pickler; or NULL. */
static Pickler *first_pickler(State *state, PyObject *const *args, Py_ssize_t count) {
    if (count && PyObject_TypeCheck(args[0], (PyTypeObject *)state->pickler_type)) {
        return (Pickler *)args[0];
    }
    PyErr_SetString(PyExc_TypeError, "the first argument must be a Pickler");
    return NULL;
}

PyObject *farpickle_set_policy(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    State *state = state_of_module(module);
    Pickler *self = first_pickler(state, args, count == 2 ? count : 0);
    Policy fresh;
    if (!self || policy_read(&fresh, state, args[1]) < 0) {
        return NULL;
    }
    Policy old;
    BEGIN_LOCKED(self);
    old = self->policy;
    self->policy = fresh;
    END_LOCKED();
    policy_clear(&old);
    Py_RETURN_NONE;
}

PyObject *farpickle_dumps_with(PyObject *module, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords) {
    State *state = state_of_module(module);
    Pickler *self = first_pickler(state, args, count);
    PyObject *names[] = {state->text.obj, state->text.protocol, state->text.buffer_callback};
    PyObject *values[1 + OPTION_COUNT] = {0};
    WriteOptions options;
    WriteHooks hooks;
    if (!self ||
        parse_arguments(&(Parameters){"dumps", names, 3, 1, 3}, args + 1, count - 1, keywords,
                        values) < 0 ||
        parse_write_options(values + 1, &options) < 0) {
        return NULL;
    }
    int status;
    BEGIN_LOCKED(self);
    options.fix_imports = self->options.fix_imports;
    options.by_value = self->options.by_value;
    options.rebuild = self->options.rebuild;
    options.portable = self->options.portable;
    options.standalone = self->options.standalone;
    options.local_modules = self->options.local_modules;
    options.omit = Py_XNewRef(self->options.omit);
    status = read_hooks(self, state, &hooks);
    END_LOCKED();
    PyObject *result = status < 0 ? NULL : dump_once(state, values[0], NULL, &options, &hooks);
    drop_hooks(&hooks);
    Py_XDECREF(options.omit);
    return result;
}

static PyObject *pickler_clear_memo(Pickler *self, PyObject *unused) {
    int status;
    BEGIN_LOCKED(self);
    if ((status = check_idle(self)) == 0) {
        forget_memo(self);
    }
    END_LOCKED();
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

/* A hook may call this: the memo is settled whenever Python code runs. */
static PyObject *copy_memo(PyObject *owner) {
    Pickler *self = (Pickler *)owner;
    PyObject *copy = PyDict_New();
    for (Py_ssize_t i = 0; copy && self->writer && i < self->writer->memo.count; i++) {
        PyObject *obj = Py_XNewRef(memo_object(&self->writer->memo, i));
        if (!obj) {
            continue;
        }
        PyObject *id = PyLong_FromVoidPtr(obj), *entry = id ? Py_BuildValue("nO", i, obj) : NULL;
        if (!entry || PyDict_SetItem(copy, id, entry) < 0) {
            Py_CLEAR(copy);
        }
        Py_XDECREF(entry);
        Py_XDECREF(id);
        Py_DECREF(obj);
    }
    return copy;
}

static int enter_in_memo(Memo *memo, PyObject *entry) {
    if (!PyTuple_Check(entry) || PyTuple_GET_SIZE(entry) != 2 ||
        !PyLong_Check(PyTuple_GET_ITEM(entry, 0))) {
        PyErr_SetString(PyExc_TypeError, "'memo' values must be tuples of an index and an object");
        return -1;
    }
    Py_ssize_t index = PyLong_AsSsize_t(PyTuple_GET_ITEM(entry, 0));
    return PyErr_Occurred() ? -1 : memo_put(memo, index, PyTuple_GET_ITEM(entry, 1));
}

static int replace_memo(PyObject *owner, PyObject *entries) {
    Pickler *self = (Pickler *)owner;
    Writer *w = idle_writer(self);
    if (!w) {
        return -1;
    }
    forget_memo(self);
    PyObject *entry;
    for (Py_ssize_t position = 0; dict_next(entries, &position, NULL, &entry);) {
        if (enter_in_memo(&w->memo, entry) < 0) {
            return -1;
        }
    }
    return 0;
}

static int pickler_traverse(Pickler *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(self->write);
    Py_VISIT(self->options.buffer_callback);
    Py_VISIT(self->options.omit);
    Py_VISIT(self->policy.object);
    Py_VISIT(self->policy.receiver_has);
    Py_VISIT(self->policy.receiver_keeps);
    Py_VISIT(self->policy.begin_buffer);
    if (self->writer && !self->running) {
        Py_VISIT(self->writer->namespaces);
        for (Py_ssize_t i = 0; i < self->writer->memo.count; i++) {
            Py_VISIT(memo_object(&self->writer->memo, i));
        }
    }
    return 0;
}

static int pickler_clear(Pickler *self) {
    Writer *w = self->writer;
    self->writer = NULL;
    Py_CLEAR(self->write);
    Py_CLEAR(self->options.buffer_callback);
    Py_CLEAR(self->options.omit);
    policy_clear(&self->policy);
    writer_free(w);
    return 0;
}

static void pickler_dealloc(Pickler *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    (void)pickler_clear(self);
    type->tp_free(self);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"dump", (PyCFunction)pickler_dump, METH_O,
     "dump($self, obj, /)\n--\n\nWrite obj to the file."},
    {"clear_memo", (PyCFunction)pickler_clear_memo, METH_NOARGS,
     "clear_memo($self, /)\n--\n\nForget the objects that were written."},
    {"reducer_override", no_reducer, METH_O,
     "reducer_override($self, obj, /)\n--\n\nReturn a reduce value for obj, or NotImplemented."},
    {"persistent_id", no_persistent_id, METH_O,
     "persistent_id($self, obj, /)\n--\n\nReturn what stands for obj in the stream, or None."},
    {0},
};

static PyMemberDef members[] = {
    {"fast", T_INT, offsetof(Pickler, fast), 0, NULL},
    {"bin", T_INT, offsetof(Pickler, bin), 0, NULL},
    {0},
};

static MemoAccess memo_access = {copy_memo, replace_memo};

static PyGetSetDef properties[] = {
    {"memo", memo_proxy_get, memo_proxy_set, NULL, &memo_access},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_init, pickler_init},
    {Py_tp_new, PyType_GenericNew},
    {Py_tp_dealloc, pickler_dealloc},
    {Py_tp_traverse, pickler_traverse},
    {Py_tp_clear, pickler_clear},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {Py_tp_getset, properties},
    {Py_tp_doc, "Pickler(file, protocol=None, fix_imports=True, buffer_callback=None, *, "
                "by_value=True, rebuild=True, omit=(), portable=False, standalone=False, "
                "local_modules=False)\n--\n\n"
                "Writes pickle streams to a binary file."},
    {0, NULL},
};

PyType_Spec pickler_spec = {
    .name = "farpickle._core.Pickler",
    .basicsize = sizeof(Pickler),
    .flags =
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = slots,
};
