#include "restore/scope.h"

#include "code/names.h"
#include "restore/api.h"

THREAD_LOCAL Loading *calling_load;

static Scope *new_scope(State *state, Loading *load, Purpose purpose, PyObject *origin) {
    Scope *scope = (Scope *)PyType_GenericAlloc((PyTypeObject *)state->scope_type, 0);
    if (!scope) {
        return NULL;
    }
    scope->state = state;
    scope->origin = Py_NewRef(origin);
    scope->purpose = purpose;
    scope->code = load ? load->code : CODE_BY_DEFAULT;
    scope->reads_file = load && load->reads_file;
    return scope;
}

static int join_load(Scope *scope, Loading *load) {
    if (!load) {
        return 0;
    }
    scope->will_settle = true;
    PyObject *scopes = on_first_use(&load->scopes, &PyList_Type);
    return scopes ? PyList_Append(scopes, (PyObject *)scope) : -1;
}

static int meet_origin(Scope *scope) {
    PyObject *live;
    int relation;
    PyObject *answer =
        ask_with(scope->state->load_policy, scope->state->of_load.meet, "(Oiii)", scope->origin,
                 (int)scope->purpose, scope->reads_file, scope->code == CODE_CURRENT);
    bool is_known = answer && PyArg_ParseTuple(answer, "iO", &relation, &live);
    if (is_known && PyDict_Check(live)) {
        scope->relation = (Relation)relation;
        scope->live = Py_NewRef(live);
    }
    Py_XDECREF(answer);
    return is_known ? 0 : -1;
}

PyObject *restore_scope(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    State *state = state_of_module(module);
    Loading *load = take_load();
    int32_t purpose;
    if (count != 2 || !PyLong_CheckExact(args[0]) || !small_int_value(args[0], &purpose) ||
        purpose < FOR_MESSAGE || purpose > FOR_RESULT) {
        return refuse_arguments(state, "scope");
    }
    Scope *scope = new_scope(state, load, (Purpose)purpose, args[1]);
    if (scope && scope->origin != Py_None && scope->code != CODE_SAVED &&
        (meet_origin(scope) < 0 || join_load(scope, load) < 0)) {
        Py_CLEAR(scope);
    }
    return (PyObject *)scope;
}

Scope *fallback_scope(State *state, Loading *load) {
    if (load && load->fallback) {
        return (Scope *)Py_NewRef(load->fallback);
    }
    Scope *scope = new_scope(state, load, FOR_MESSAGE, Py_None);
    if (!scope || !load) {
        return scope;
    }
    load->fallback = Py_NewRef(scope);
    scope->live = scope->code == CODE_CURRENT ? Py_XNewRef(script_globals(state)) : NULL;
    if (scope->live) {
        scope->relation = MAKER;
        if (join_load(scope, load) < 0) {
            Py_CLEAR(scope);
        }
    }
    return scope;
}

int updates_classes(const Scope *scope) {
    if (scope->code != CODE_BY_DEFAULT || scope->purpose == FOR_CHECKPOINT) {
        return 0;
    }
    if (scope->purpose != FOR_MESSAGE || scope->reads_file) {
        return scope->purpose != FOR_MESSAGE;
    }
    State *state = scope->state;
    return truth_of(PyObject_CallMethodNoArgs(state->load_policy, state->of_load.is_worker));
}

/* Steals `names`. */
static int warn_of_loss(State *state, PyObject *names) {
    PyObject *result = names ? ASK_LOAD(state, warn_of_loss, names) : NULL;
    Py_XDECREF(names);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

int note_lost(Scope *scope, PyObject *name, PyObject *spare) {
    if (scope->relation == HEIR) {
        return 0;
    }
    if (!scope->will_settle) {
        return spare ? 0 : warn_of_loss(scope->state, PyTuple_Pack(1, name));
    }
    PyObject *lost = on_first_use(&scope->lost, &PyList_Type);
    PyObject *entry = lost ? PyTuple_Pack(2, name, spare ? spare : Py_None) : NULL;
    int status = entry ? PyList_Append(lost, entry) : -1;
    Py_XDECREF(entry);
    return status;
}

static int settle(Scope *scope) {
    enum { MEMO_AND_ENTRY = 2 };
    PyObject *names = PyList_New(0);
    for (Py_ssize_t i = 0; names && i < PyList_GET_SIZE(scope->lost); i++) {
        PyObject *entry = PyList_GET_ITEM(scope->lost, i), *spare = PyTuple_GET_ITEM(entry, 1);
        if ((spare == Py_None || Py_REFCNT(spare) > MEMO_AND_ENTRY) &&
            PyList_Append(names, PyTuple_GET_ITEM(entry, 0)) < 0) {
            Py_CLEAR(names);
        }
    }
    return warn_of_loss(scope->state, names);
}

int settle_load(Loading *load) {
    for (Py_ssize_t i = 0; load->scopes && i < PyList_GET_SIZE(load->scopes); i++) {
        Scope *scope = (Scope *)PyList_GET_ITEM(load->scopes, i);
        if (scope->lost && settle(scope) < 0) {
            return -1;
        }
    }
    return 0;
}

void forget_load(Loading *load) {
    for (Py_ssize_t i = 0; load->scopes && i < PyList_GET_SIZE(load->scopes); i++) {
        Scope *scope = (Scope *)PyList_GET_ITEM(load->scopes, i);
        scope->will_settle = false; /* an Unpickler's memo may bring it into another load */
        Py_CLEAR(scope->lost);
    }
    Py_CLEAR(load->scopes);
    Py_CLEAR(load->fallback);
}

/* clang-format off */
#define FOR_EACH_CONTAINER(X) \
    X(live) X(adopted) X(filling) X(lost) X(overlay) X(stored) X(consumed)
/* clang-format on */

static int scope_traverse(Scope *scope, visitproc visit, void *arg) {
#define VISIT(name) Py_VISIT(scope->name);
    FOR_EACH_CONTAINER(VISIT)
    Py_VISIT(scope->origin);
    Py_VISIT(Py_TYPE(scope));
    return 0;
}

static int scope_clear(Scope *scope) {
#define CLEAR(name) Py_CLEAR(scope->name);
    FOR_EACH_CONTAINER(CLEAR)
    return 0;
}

static void scope_dealloc(Scope *scope) {
    PyTypeObject *type = Py_TYPE(scope);
    PyObject_GC_UnTrack(scope);
    (void)scope_clear(scope);
    Py_XDECREF(scope->origin);
    type->tp_free(scope);
    Py_DECREF(type);
}

static PyObject *scope_code(PyObject *scope, void *unused) {
    return PyLong_FromLong(((Scope *)scope)->code);
}

static PyGetSetDef properties[] = {
    {"code", scope_code, NULL, "The load's choice of whose code runs.", NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_getset, properties},
    {Py_tp_traverse, scope_traverse},
    {Py_tp_clear, scope_clear},
    {Py_tp_dealloc, scope_dealloc},
    {0, NULL},
};

PyType_Spec scope_spec = {
    .name = "farpickle._core.Scope",
    .basicsize = sizeof(Scope),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE |
             Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = slots,
};
