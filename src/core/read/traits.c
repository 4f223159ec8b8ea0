/* Decides once per type which of the generic calls its instances can do without. */
#include "read/reader.h"

/* Types whose constructors are C all the way down. */
static const char *const INERT_TYPES[] = {
    "datetime.datetime",
    "datetime.date",
    "datetime.time",
    "datetime.timedelta",
    "datetime.timezone",
    "decimal.Decimal",
    "collections.OrderedDict",
    "collections.defaultdict",
    "collections.deque",
    "types.SimpleNamespace",
    "ast.AST",
    "complex",
    "range",
    "slice",
};

static bool has_inert_constructor(PyTypeObject *type) {
    if (!Py_IS_TYPE(type, &PyType_Type)) {
        return false;
    }
    while (type->tp_base && type->tp_new == type->tp_base->tp_new &&
           type->tp_init == type->tp_base->tp_init) {
        type = type->tp_base;
    }
    /* The name of a class statement has no dot. */
    if (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) && !strchr(type->tp_name, '.')) {
        return false;
    }
    if (PyExceptionClass_Check(type)) {
        return !strchr(type->tp_name, '.'); /* a built-in one */
    }
    for (size_t i = 0; i < Py_ARRAY_LENGTH(INERT_TYPES); i++) {
        if (strcmp(type->tp_name, INERT_TYPES[i]) == 0) {
            return true;
        }
    }
    return false;
}

/* Without arguments. */
static bool new_only_allocates(PyTypeObject *type) {
    newfunc make = type->tp_new;
    if (make == PyBaseObject_Type.tp_new) {
        return !PyType_HasFeature(type, Py_TPFLAGS_IS_ABSTRACT);
    }
    if (make == PyType_GenericNew || is_exception_new(make) || make == PyDict_Type.tp_new ||
        make == PySet_Type.tp_new) {
        return type->tp_alloc == PyType_GenericAlloc;
    }
    return make && has_inert_constructor(type);
}

bool text_is(PyObject *text, const char *expected) {
    return text && PyUnicode_Check(text) && PyUnicode_CompareWithASCIIString(text, expected) == 0;
}

/* How many fields the __new__ of collections.namedtuple takes; 0 for any other __new__. */
static uint16_t named_tuple_fields(State *state, PyTypeObject *type) {
    PyObject *method = type_lookup(type, state->text.__new__);
    if (!method || !Py_IS_TYPE(method, &PyStaticMethod_Type)) {
        return 0;
    }
    PyObject *function = PyStaticMethod_Type.tp_descr_get(method, NULL, (PyObject *)type);
    int fields = 0;
    if (function && PyFunction_Check(function)) {
        PyCodeObject *code = (PyCodeObject *)PyFunction_GET_CODE(function);
        if (text_is(code->co_filename, "<string>") && text_is(code->co_name, "<lambda>") &&
            PyTuple_GET_SIZE(code->co_names) == 1 &&
            text_is(PyTuple_GET_ITEM(code->co_names, 0), "_tuple_new")) {
            fields = code->co_argcount - 1;
        }
    }
    Py_XDECREF(function);
    PyErr_Clear();
    return fields > 0 && fields <= UINT16_MAX ? (uint16_t)fields : 0;
}

static bool is_uuid_setstate(PyObject *method) {
    return PyFunction_Check(method) && text_is(PyFunction_GET_MODULE(method), "uuid") &&
           text_is(((PyCodeObject *)PyFunction_GET_CODE(method))->co_qualname, "UUID.__setstate__");
}

static uint16_t state_traits(State *state, PyTypeObject *type) {
    if (type->tp_getattro != PyObject_GenericGetAttr) {
        return 0;
    }
    PyObject *setstate = type_lookup(type, state->text.__setstate__);
    PyObject *dict = type_lookup(type, state->text.__dict__);
    if (setstate) {
        return !dict && is_uuid_setstate(setstate) ? TRAIT_UUID : 0;
    }
    /* Instances that hold a dict which __dict__ does not show, or the other way round, are out. */
    bool has_dict = type->tp_dictoffset || PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT);
    if (dict ? !has_dict || !Py_IS_TYPE(dict, &PyGetSetDescr_Type) : has_dict) {
        return 0;
    }
    return TRAIT_PLAIN_STATE |
           (type->tp_setattro == PyObject_GenericSetAttr ? TRAIT_PLAIN_SLOTS : 0);
}

Traits study_type(Reader *r, PyTypeObject *type) {
    Traits traits = {type_assign_version(type, r->state->text.__new__), 0, 0};
    if (!traits.version) {
        return traits;
    }
    traits.flags = state_traits(r->state, type);
    if (new_only_allocates(type)) {
        traits.flags |= TRAIT_PLAIN_NEW;
    }
    if (PyType_HasFeature(type, Py_TPFLAGS_TUPLE_SUBCLASS)) {
        traits.fields = named_tuple_fields(r->state, type);
        traits.flags |= traits.fields ? TRAIT_NAMED_TUPLE : 0;
    } else if (has_inert_constructor(type)) {
        traits.flags |= TRAIT_INERT_CALL;
    } else if (is_posix_path_type(r->state, type)) {
        traits.flags |= TRAIT_PATH;
    }
    r->traits[traits.version % TRAIT_SLOTS] = traits;
    return traits;
}
