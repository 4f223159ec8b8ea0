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

/* How many fields the __new__ of collections.namedtuple takes; 0 for any other __new__. */
static uint16_t named_tuple_fields(State *state, PyTypeObject *type) {
    PyObject *method = type_lookup(type, state->text.__new__);
    if (!method || !Py_IS_TYPE(method, &PyStaticMethod_Type)) {
        return 0;
    }
    PyObject *function = PyStaticMethod_Type.tp_descr_get(method, NULL, (PyObject *)type);
    int fields = 0;
    if (function && PyFunction_Check(function)) {
        PyObject *code = PyFunction_GET_CODE(function);
        if (text_is(code_filename(code), "<string>") && text_is(code_name(code), "<lambda>") &&
            PyTuple_GET_SIZE(code_names(code)) == 1 &&
            text_is(PyTuple_GET_ITEM(code_names(code), 0), "_tuple_new")) {
            fields = code_argcount(code) - 1;
        }
    }
    Py_XDECREF(function);
    PyErr_Clear();
    return fields > 0 && fields <= UINT16_MAX ? (uint16_t)fields : 0;
}

static bool is_uuid_setstate(PyObject *method) {
    return PyFunction_Check(method) && text_is(PyFunction_GET_MODULE(method), "uuid") &&
           text_is(function_first_qualname(method), "UUID.__setstate__");
}

static uint8_t state_flags(State *state, PyTypeObject *type) {
    if (type->tp_getattro != PyObject_GenericGetAttr) {
        return 0;
    }
    PyObject *setstate = type_lookup(type, state->text.__setstate__);
    PyObject *dict = type_lookup(type, state->text.__dict__);
    if (setstate) {
        return !dict && is_uuid_setstate(setstate) ? TYPE_UUID
               : PyFunction_Check(setstate)        ? TYPE_OWN_STATE
                                                   : 0;
    }
    /* Instances that hold a dict which __dict__ does not show, or the other way round, are out. */
    bool has_dict = instances_have_dict(type);
    if (dict ? !has_dict || !Py_IS_TYPE(dict, &PyGetSetDescr_Type) : has_dict) {
        return 0;
    }
    return TYPE_PLAIN_STATE | (type->tp_setattro == PyObject_GenericSetAttr ? TYPE_PLAIN_SLOTS : 0);
}

TypeInfo study_type(Reader *r, PyTypeObject *type) {
    TypeInfo info = {type_assign_version(type, r->state->text.unused_name), 0, NO_NUMBER, 0};
    if (!info.version) {
        return info;
    }
    PathLayout layout;
    info.flags = state_flags(r->state, type);
    info.number = number_kind(type);
    if (new_only_allocates(type)) {
        info.flags |= TYPE_PLAIN_NEW;
    }
    if (PyType_HasFeature(type, Py_TPFLAGS_TUPLE_SUBCLASS)) {
        info.fields = named_tuple_fields(r->state, type);
        info.flags |= info.fields ? TYPE_NAMED_TUPLE : 0;
    } else if (has_inert_constructor(type)) {
        info.flags |= TYPE_INERT_CALL;
    } else if (find_path_layout(type, &layout)) {
        info.flags |= TYPE_PATH;
        r->path_layout = layout;
    }
    r->types[info.version % TYPE_INFO_SLOTS] = info;
    return info;
}
