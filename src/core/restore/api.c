#include "restore/api.h"

#include "restore/scope.h"
#include "restore/tracker.h"

static PyObject *class_id(PyObject *module, PyObject *cls) {
    return PyType_Check(cls) ? id_of_class(state_of_module(module), cls)
                             : PyErr_Format(PyExc_TypeError, "class_id() takes a class");
}

static PyObject *find_class_with_id(PyObject *module, PyObject *id) {
    PyObject *cls = class_with_id(state_of_module(module), id);
    return cls ? cls : Py_NewRef(Py_None);
}

/* A class that has an id already keeps it, and is found under both. */
static PyObject *track_class(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    State *state = state_of_module(module);
    if (count != 2 || !PyType_Check(args[0]) || !PyUnicode_CheckExact(args[1])) {
        return PyErr_Format(PyExc_TypeError, "track_class() takes a class and its id");
    }
    bool is_known = tracked_field(state, args[0], TRACKED_ORIGIN) != NULL;
    bool failed =
        PyErr_Occurred() || (!is_known && track_arrival(state, args[0], args[1], true) < 0);
    PyObject *own_id = failed ? NULL : id_of_class(state, args[0]);
    Py_XDECREF(own_id);
    return !own_id || track_alias(state, args[0], args[1]) < 0 ? NULL : Py_NewRef(Py_None);
}

/* Python calls these through a function that also returns their loans. */
/* clang-format off */
#define WITH_MANY(function) \
    static PyObject *call_##function(PyObject *module, PyObject *const *args, Py_ssize_t count) { \
        return without_loans(function(module, args, count)); \
    }
#define WITH_ONE(function) \
    static PyObject *call_##function(PyObject *module, PyObject *argument) { \
        return without_loans(function(module, argument)); \
    }
WITH_MANY(restore_scope) WITH_MANY(restore_function) WITH_MANY(fill_function)
WITH_MANY(restore_skeleton) WITH_MANY(fill_class) WITH_MANY(finish_class) WITH_MANY(restore_module)
WITH_MANY(track_class)
WITH_ONE(restore_code) WITH_ONE(own_class) WITH_ONE(class_id) WITH_ONE(find_class_with_id)
#define FAST(function) (PyCFunction)(void (*)(void))call_##function, METH_FASTCALL

PyMethodDef restore_methods[] = {
        /* clang-format on */
        {"code", call_restore_code, METH_O, "Load a code object, if this Python can run it."},
        {"scope", FAST(restore_scope),
         "Find out how this program stands to the one that sent code."},
        {"function", FAST(restore_function), "Make a function that has no state yet."},
        {"fill_function", FAST(fill_function),
         "Give a function its cells, globals and attributes."},
        {"skeleton", FAST(restore_skeleton), "Find a class, or make it without its attributes."},
        {"fill_class", FAST(fill_class),
         "Give a class its attributes, unless it is the receiver's."},
        {"finish_class", FAST(finish_class),
         "Like fill_class, with all that the class is to have."},
        {"module", FAST(restore_module), "Find a module, or make it around its globals."},
        {"own_class", call_own_class, METH_O, "The receiver's class for a place, or None."},
        {"class_id", call_class_id, METH_O, "The id under which a class travels by value."},
        {"class_with_id", call_find_class_with_id, METH_O,
         "The living class that has this id, or None."},
        {"track_class", FAST(track_class), "Let a class that arrived be found under this id."},
        {NULL, NULL, 0, NULL},
};

PyObject *refuse_arguments(State *state, const char *function) {
    return PyErr_Format(state->UnpicklingError,
                        "the stream is damaged, or comes from a newer farpickle: it calls "
                        "farpickle.restore.%s with arguments that this version does not know",
                        function);
}

static void forget_sent_code(void *sent) { Py_XDECREF((PyObject *)sent); }

int restore_init(PyObject *module) {
    State *state = state_of_module(module);
    long magic = PyImport_GetMagicNumber();
    if (magic == -1 && PyErr_Occurred()) {
        return -1;
    }
    state->bytecode_magic = (uint32_t)magic;
    state->code_extra = code_extra_reserve(forget_sent_code);
    if (state->code_extra < 0) {
        PyErr_SetString(PyExc_ImportError, "farpickle was loaded too often in this interpreter");
        return -1;
    }
    state->classes_by_address = PyDict_New();
    state->classes_by_id = PyDict_New();
    bool ready = state->classes_by_address && state->classes_by_id;
    state->scope_type = ready ? PyType_FromModuleAndSpec(module, &scope_spec, NULL) : NULL;
    return state->scope_type ? 0 : -1;
}
