/* The opcodes that make an object by calling something. */
#include "read/reader.h"
#include "restore/api.h"

static bool are_simple(PyObject *arguments) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(arguments); i++) {
        PyObject *argument = PyTuple_GET_ITEM(arguments, i);
        if (!is_atom(argument) && !PyType_CheckExact(argument) &&
            PyType_HasFeature(Py_TYPE(argument), Py_TPFLAGS_HEAPTYPE | Py_TPFLAGS_HAVE_GC)) {
            return false;
        }
    }
    return true;
}

/* Replaces a callable and its arguments, whose release runs no finalizer. */
static ALWAYS_INLINE int replace_inert_call(Reader *r, PyObject *obj) {
    if (unlikely(!obj)) {
        return -1;
    }
    PyObject *callable = r->top[-2], *arguments = r->top[-1];
    r->top[-2] = obj;
    r->top--;
    Py_DECREF(arguments);
    Py_DECREF(callable);
    return 0;
}

static bool imports_module(PyObject *callable, PyObject *arguments) {
    return PyFunction_Check(callable) && PyTuple_GET_SIZE(arguments) == 1 &&
           text_is(function_name(callable), "import_module");
}

/* It is told of this load directly, so that no other load or thread sees its keywords. */
static PyObject *call_restore_function(Reader *r, PyObject *callable, PyObject *arguments) {
    calling_load = &r->load;
    PyObject *obj = PyObject_Call(callable, arguments, NULL);
    calling_load = NULL;
    return obj;
}

/* An older library may have written a call that today's does not take. */
static NEVER_INLINE PyObject *mended_call(Reader *r, PyObject *callable, PyObject *arguments) {
    State *state = r->state;
    bool is_about_arguments =
        PyErr_ExceptionMatches(PyExc_TypeError) || PyErr_ExceptionMatches(PyExc_ValueError);
    if (!is_about_arguments || !error_is_a_fault(state, state->load_policy)) {
        return NULL;
    }
    PyObject *error = take_exception(), *obj = ASK_LOAD(state, mend_call, callable, arguments);
    if (obj == Py_NotImplemented) {
        Py_CLEAR(obj);
        restore_exception(Py_NewRef(error));
    }
    Py_DECREF(error);
    return obj;
}

PyObject *call_function(Reader *r, PyObject *callable, PyObject *arguments) {
    if (unlikely(!Py_TYPE(callable)->tp_call)) {
        (void)reject_as(r, PyExc_TypeError, "'%.100s' object is not callable",
                        Py_TYPE(callable)->tp_name);
        return NULL;
    }
    resume_collector(r);
    bool lent =
        PyTuple_GET_SIZE(arguments) &&
        Py_IS_TYPE(PyTuple_GET_ITEM(arguments, 0), (PyTypeObject *)r->state->raw_buffer_type);
    PyObject *obj = lent                            ? call_with_lent_payload(r, callable, arguments)
                    : is_restore_function(callable) ? call_restore_function(r, callable, arguments)
                                                    : PyObject_Call(callable, arguments, NULL);
    if (unlikely(!obj) && imports_module(callable, arguments)) {
        explain_missing(r->state, PyTuple_GET_ITEM(arguments, 0), Py_None);
    }
    if (unlikely(!obj) && !(r->gate && r->gate->is_safe)) {
        obj = mended_call(r, callable, arguments);
    }
    if (unlikely(r->placer) && obj) {
        obj = placed(r, callable, obj);
    }
    return obj;
}

int load_reduce(Reader *r) {
    if (require_items(r, 2) < 0) {
        return -1;
    }
    if (unlikely(r->gate)) {
        return guarded_call(r, r->top - 2, USE_CALL, NULL);
    }
    PyObject *callable = r->top[-2], *arguments = r->top[-1];
    if (unlikely(!PyTuple_Check(arguments))) {
        return reject_as(r, PyExc_TypeError, "REDUCE needs a tuple of arguments, not %.100s",
                         Py_TYPE(arguments)->tp_name);
    }
    TypeInfo info =
        PyType_CheckExact(callable) ? type_info(r, (PyTypeObject *)callable) : (TypeInfo){0};
    PyObject *made = NULL;
    if (info.number && make_number((PyTypeObject *)callable, info.number, arguments, &made)) {
        return replace_inert_call(r, made);
    }
    if (info.flags & TYPE_INERT_CALL && are_simple(arguments)) {
        pause_collector(r);
        return replace_inert_call(r, PyType_Type.tp_call(callable, arguments, NULL));
    }
    if (info.flags & TYPE_PATH) {
        pause_collector(r);
        if (make_path((PyTypeObject *)callable, r->path_layout, arguments, &made)) {
            return replace_inert_call(r, made);
        }
    }
    return replace_from(r, r->top - 2, call_function(r, callable, arguments));
}

static int check_new(Reader *r, PyObject *cls, PyObject *arguments, PyObject *keywords) {
    const char *opcode = keywords ? "NEWOBJ_EX" : "NEWOBJ";
    if (!PyType_Check(cls)) {
        return refuse_load(r, "%s class argument must be a type, not %.100s", opcode,
                           Py_TYPE(cls)->tp_name);
    }
    if (!((PyTypeObject *)cls)->tp_new) {
        return refuse_load(r, "%s class argument '%.100s' doesn't have __new__", opcode,
                           ((PyTypeObject *)cls)->tp_name);
    }
    if (!PyTuple_Check(arguments)) {
        return refuse_load(r, "%s args argument must be a tuple, not %.100s", opcode,
                           Py_TYPE(arguments)->tp_name);
    }
    if (keywords && !PyDict_Check(keywords)) {
        return refuse_load(r, "%s kwargs argument must be a dict, not %.100s", opcode,
                           Py_TYPE(keywords)->tp_name);
    }
    return 0;
}

NEVER_INLINE PyObject *call_new(Reader *r, PyObject *cls, PyObject *arguments, PyObject *keywords) {
    resume_collector(r);
    if (cls == r->array_class && is_placeholder(r->state, cls)) {
        return placeholder_new(r->state, ((Placeholder *)cls)->name, r->state->empty_tuple, NULL);
    }
    PyTypeObject *type = (PyTypeObject *)cls;
    return check_new(r, cls, arguments, keywords) < 0 ? NULL
                                                      : type->tp_new(type, arguments, keywords);
}

int load_new_object(Reader *r, bool with_keywords) {
    if (require_items(r, 2 + with_keywords) < 0) {
        return -1;
    }
    PyObject **first = r->top - 2 - with_keywords, *keywords = with_keywords ? first[2] : NULL;
    if (unlikely(r->gate) && first[0] != r->array_class) {
        return guarded_call(r, first, USE_NEW, keywords);
    }
    if (with_keywords) {
        return replace_from(r, first, call_new(r, first[0], first[1], keywords));
    }
    PyObject *arguments = r->top[-1];
    if (likely(PyType_Check(r->top[-2]) && PyTuple_CheckExact(arguments))) {
        PyTypeObject *type = (PyTypeObject *)r->top[-2];
        TypeInfo info = type_info(r, type);
        if (info.flags & (TYPE_PLAIN_NEW | TYPE_NAMED_TUPLE) &&
            (PyTuple_GET_SIZE(arguments) == info.fields || is_exception_new(type->tp_new))) {
            pause_collector(r);
            return replace_inert_call(r, info.fields ? new_tuple_of_type(type, arguments)
                                                     : type->tp_new(type, arguments, NULL));
        }
    }
    return replace_from(r, first, call_new(r, first[0], arguments, NULL));
}

/* A class of Python 2 was not initialised unless it asked for that. */
static PyObject *instantiate(Reader *r, PyObject *cls, PyObject *arguments) {
    resume_collector(r);
    if (!PyCallable_Check(cls)) {
        (void)reject_as(r, PyExc_TypeError, "'%.100s' object is not callable",
                        Py_TYPE(cls)->tp_name);
        return NULL;
    }
    if (!PyTuple_GET_SIZE(arguments) && PyType_Check(cls)) {
        PyObject *method;
        int found = optional_attribute(cls, r->state->text.__getinitargs__, &method);
        if (found <= 0) {
            return found < 0 ? NULL : PyObject_CallMethodOneArg(cls, r->state->text.__new__, cls);
        }
        Py_DECREF(method);
    }
    return PyObject_Call(cls, arguments, NULL);
}

/* Steals `cls`. The arguments start at `arguments`. */
static int guard_old_instance(Reader *r, PyObject **first, PyObject **arguments, PyObject *cls) {
    PyObject *tuple = load_tuple(r, arguments) < 0 ? NULL : *--r->top;
    if (tuple && r->top + 1 >= r->stack + r->stack_capacity) {
        Py_ssize_t start = first - r->stack;
        if (grow_stack(r) < 0) {
            Py_CLEAR(tuple);
        }
        first = r->stack + start;
    }
    if (!tuple) {
        drop(r, cls);
        return -1;
    }
    drop_from(r, first);
    *r->top++ = cls;
    *r->top++ = tuple;
    GatedName *name = gate_name_of(r->state, r->gate, cls);
    bool only_allocates = !PyTuple_GET_SIZE(tuple) && name && name->uses & USE_NEW;
    return PyErr_Occurred() ? -1
                            : guarded_call(r, first, only_allocates ? USE_NEW : USE_CALL, NULL);
}

int load_old_instance(Reader *r, Opcode opcode) {
    PyObject **first = close_mark(r);
    if (!first) {
        return -1;
    }
    bool class_on_stack = opcode == OP_OBJ;
    if (class_on_stack && first == r->top) {
        return stack_underflow(r);
    }
    PyObject *cls = class_on_stack ? Py_NewRef(*first) : read_global(r, opcode);
    if (!cls) {
        return -1;
    }
    if (unlikely(r->gate) && (r->gate->is_safe || is_placeholder(r->state, cls))) {
        return guard_old_instance(r, first, first + class_on_stack, cls);
    }
    PyObject *obj =
        load_tuple(r, first + class_on_stack) < 0 ? NULL : instantiate(r, cls, r->top[-1]);
    drop(r, cls);
    return replace_from(r, first, obj);
}
