/* The Unpickler class: a file, options and a memo, which it lends to a reader for each load. */
#include "base/arguments.h"
#include "base/memo_proxy.h"
#include "read/api.h"
#include "read/reader.h"

typedef struct {
    PyObject ob_base;
    PyObject *dict; /* so that persistent_load can be set on an instance */
    Source source;
    ReadOptions options;
    ReadMemo memo;
    Reader *running;
    int protocol; /* of the last load, for find_class */
} Unpickler;

static int require_idle(Unpickler *self) {
    if (self->running) {
        PyErr_SetString(PyExc_RuntimeError, "Unpickler object is already used");
        return -1;
    }
    return 0;
}

static ReadMemo *current_memo(Unpickler *self) {
    return self->running ? &self->running->memo : &self->memo;
}

static void swap_memos(ReadMemo *one, ReadMemo *other) {
    ReadMemo kept = *one;
    *one = *other;
    *other = kept;
}

static int unpickler_init(PyObject *obj, PyObject *args, PyObject *keywords) {
    Unpickler *self = (Unpickler *)obj;
    State *state = state_of_instance(obj);
    PyObject *const names[] = {state->text.file, READ_OPTION_NAMES(state)};
    PyObject *values[1 + READ_OPTION_COUNT] = {0};
    Parameters parameters = {"Unpickler", names, 1 + READ_OPTION_COUNT, 1, 1};
    Unpickler fresh = {0};
    int status = -1;
    if (parse_tuple_arguments(&parameters, args, keywords, values) == 0 &&
        read_options_parse(state, &fresh.options, values + 1) == 0 &&
        source_open(&fresh.source, state, values[0]) == 0) {
        BEGIN_LOCKED(obj);
        if ((status = require_idle(self)) == 0) {
            /* The old parts go last, because their finalizers may use this object. */
            Unpickler old = {.source = self->source, .options = self->options, .memo = self->memo};
            self->source = fresh.source;
            self->options = fresh.options;
            self->memo = fresh.memo;
            self->protocol = 0;
            fresh = old;
        }
        END_LOCKED();
    }
    source_clear(&fresh.source);
    read_options_clear(&fresh.options);
    read_memo_free(&fresh.memo);
    return status;
}

static PyObject *load_next(PyObject *obj) {
    Unpickler *self = (Unpickler *)obj;
    State *state = state_of_instance(obj);
    if (!self->source.read) {
        return PyErr_Format(state->UnpicklingError,
                            "Unpickler.__init__() was not called by %s.__init__()",
                            Py_TYPE(obj)->tp_name);
    }
    Reader *r = require_idle(self) < 0 ? NULL : reader_acquire(state, &self->options, true);
    if (!r) {
        return NULL;
    }
    ReadMemo spare = r->memo;
    r->memo = self->memo;
    self->memo = (ReadMemo){0};
    r->unpickler = obj;
    self->running = r;
    PyObject *result = load_from_source(r, &self->source);
    self->running = NULL;
    self->protocol = r->protocol;
    self->memo = r->memo;
    r->memo = spare;
    reader_release(r);
    return result;
}

static PyObject *unpickler_load(PyObject *obj, PyObject *unused) {
    PyObject *result;
    BEGIN_LOCKED(obj);
    result = load_next(obj);
    END_LOCKED();
    return result;
}

static PyObject *unpickler_find_class(PyObject *obj, PyObject *const *args, Py_ssize_t count) {
    Unpickler *self = (Unpickler *)obj;
    if (count != 2) {
        return PyErr_Format(PyExc_TypeError, "find_class() takes 2 arguments (%zd given)", count);
    }
    int protocol = self->running ? self->running->protocol : self->protocol;
    return without_loans(
        find_global(state_of_instance(obj), args[0], args[1], protocol, self->options.fix_imports));
}

static PyObject *unpickler_persistent_load(PyObject *obj, PyObject *id) {
    (void)refuse_persistent_id(state_of_instance(obj));
    return NULL;
}

static PyObject *copy_memo(PyObject *obj) {
    /* A collection could let another thread finish the load whose memo this is. */
    bool suspended = suspend_collections();
    PyObject *copy = read_memo_to_dict(current_memo((Unpickler *)obj));
    allow_collections(suspended);
    return copy;
}

static int replace_memo(PyObject *obj, PyObject *dict) {
    ReadMemo memo = {0};
    int status = read_memo_from_dict(&memo, dict);
    if (status == 0) {
        swap_memos(&memo, current_memo((Unpickler *)obj));
    }
    read_memo_free(&memo);
    return status;
}

static int unpickler_traverse(PyObject *obj, visitproc visit, void *arg) {
    Unpickler *self = (Unpickler *)obj;
    Py_VISIT(Py_TYPE(obj));
    Py_VISIT(self->dict);
    Py_VISIT(self->source.file);
    Py_VISIT(self->source.read);
    Py_VISIT(self->source.readline);
    Py_VISIT(self->source.readinto);
    Py_VISIT(self->source.peek);
    Py_VISIT(self->options.encoding);
    Py_VISIT(self->options.errors);
    Py_VISIT(self->options.buffers);
    Py_VISIT(self->options.map_location);
    Py_VISIT(self->options.gate);
    return read_memo_traverse(&self->memo, visit, arg);
}

static int unpickler_clear(PyObject *obj) {
    Unpickler *self = (Unpickler *)obj;
    Py_CLEAR(self->dict);
    source_clear(&self->source);
    read_options_clear(&self->options);
    read_memo_free(&self->memo);
    return 0;
}

static void unpickler_dealloc(PyObject *obj) {
    PyTypeObject *type = Py_TYPE(obj);
    PyObject_GC_UnTrack(obj);
    (void)unpickler_clear(obj);
    type->tp_free(obj);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"load", unpickler_load, METH_NOARGS,
     "load($self, /)\n--\n\nRead one object from the file and return it."},
    {"find_class", (PyCFunction)(void (*)(void))unpickler_find_class, METH_FASTCALL,
     "find_class($self, module_name, global_name, /)\n--\n\n"
     "Return the object that a stream names, importing its module if need be."},
    {"persistent_load", unpickler_persistent_load, METH_O,
     "persistent_load($self, pid, /)\n--\n\n"
     "Return the object that a persistent id stands for. Raises unless it is overridden."},
    {NULL, NULL, 0, NULL},
};

static PyMemberDef members[] = {
    {"__dictoffset__", T_PYSSIZET, offsetof(Unpickler, dict), READONLY, NULL},
    {NULL, 0, 0, 0, NULL},
};

static MemoAccess memo_access = {copy_memo, replace_memo};

static PyGetSetDef properties[] = {
    {"memo", memo_proxy_get, memo_proxy_set, NULL, &memo_access},
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Unpickler(file, *, fix_imports=True, encoding='ASCII', errors='strict', "
                "buffers=(), code=None, rename=None, placeholders=False, "
                "map_location=None)\n--\n\nReads pickles from a binary file."},
    {Py_tp_new, PyType_GenericNew},
    {Py_tp_init, unpickler_init},
    {Py_tp_traverse, unpickler_traverse},
    {Py_tp_clear, unpickler_clear},
    {Py_tp_dealloc, unpickler_dealloc},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {Py_tp_getset, properties},
    {0, NULL},
};

PyType_Spec unpickler_spec = {
    .name = "farpickle._core.Unpickler",
    .basicsize = sizeof(Unpickler),
    .flags =
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = slots,
};
