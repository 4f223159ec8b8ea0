/* Decides how the instances of a type are written. */
#include "write/plan.h"

#include "arrays/numpy_abi.h"
#include "cpython/paths.h"

/* ---- Types that are known by name ---- */

/* Borrowed. Unlike PyDict_GetItemString it keeps a MemoryError, or the plan would be wrong for
 * good. */
static PyObject *entry_named(PyObject *dict, const char *name) {
    PyObject *key = PyUnicode_FromString(name);
    PyObject *value = key ? dict_item_or_error(dict, key) : NULL;
    Py_XDECREF(key);
    return value;
}

static PyObject *imported_namespace(const char *module_name) {
    PyObject *module = entry_named(PyImport_GetModuleDict(), module_name);
    return module && PyModule_Check(module) ? PyModule_GetDict(module) : NULL;
}

static PyObject *imported(const char *module, const char *name) {
    PyObject *names = imported_namespace(module);
    return names ? entry_named(names, name) : NULL;
}

static PlanKind kind_by_name(PyTypeObject *type) {
    static const struct {
        const char *type_name, *module, *name;
        PlanKind kind;
    } known[] = {
        {"datetime.date", "_datetime", "date", PLAN_DATE},
        {"datetime.time", "_datetime", "time", PLAN_TIME},
        {"datetime.datetime", "_datetime", "datetime", PLAN_DATETIME},
        {"datetime.timedelta", "_datetime", "timedelta", PLAN_TIMEDELTA},
        {"decimal.Decimal", "_decimal", "Decimal", PLAN_DECIMAL},
        {"collections.OrderedDict", "_collections", "OrderedDict", PLAN_ORDERED_DICT},
        {"collections.defaultdict", "_collections", "defaultdict", PLAN_DEFAULT_DICT},
        {"UUID", "uuid", "UUID", PLAN_UUID},
        {"Tensor", "torch", "Tensor", PLAN_TENSOR},
        {"Parameter", "torch.nn.parameter", "Parameter", PLAN_PARAMETER},
        {"UntypedStorage", "torch.storage", "UntypedStorage", PLAN_STORAGE},
        {"torch.storage.UntypedStorage", "torch.storage", "UntypedStorage", PLAN_STORAGE},
        {"TypedStorage", "torch.storage", "TypedStorage", PLAN_TYPED_STORAGE},
        {"torch.storage.TypedStorage", "torch.storage", "TypedStorage", PLAN_TYPED_STORAGE},
    };
    for (size_t i = 0; i < Py_ARRAY_LENGTH(known); i++) {
        if (strcmp(type->tp_name, known[i].type_name) == 0 &&
            imported(known[i].module, known[i].name) == (PyObject *)type) {
            return known[i].kind;
        }
    }
    return PLAN_REDUCER;
}

static PlanKind kind_of_special(State *state, PyTypeObject *type) {
    if (type == &PyFunction_Type) {
        return PLAN_FUNCTION;
    }
    if (PyType_HasFeature(type, Py_TPFLAGS_TYPE_SUBCLASS)) {
        return PLAN_CLASS;
    }
    if (type == &PyCode_Type) {
        return PLAN_CODE;
    }
    if (is_internal_type(type)) {
        return PLAN_INTERNAL;
    }
    if (strncmp(type->tp_name, "numpy.", 6) == 0 && numpy_attach(state)) {
        if (!strncmp(type->tp_name, "numpy.int", 9) || !strncmp(type->tp_name, "numpy.uint", 10)) {
            return PLAN_NUMPY_INT;
        }
        if (!strcmp(type->tp_name, "numpy.float64") || !strcmp(type->tp_name, "numpy.float32")) {
            return PLAN_NUMPY_FLOAT;
        }
        if (type == numpy_array_type(state)) {
            return PLAN_ARRAY;
        }
        if (PyType_IsSubtype(type, numpy_dtype_type(state))) {
            return PLAN_DTYPE;
        }
    }
    return kind_by_name(type);
}

/* ---- Types that leave pickling to `object` ---- */

static bool inherits(PyTypeObject *type, PyObject *name) {
    return type_lookup(type, name) == type_lookup(&PyBaseObject_Type, name);
}

/* Syntax nodes and namespaces have a reducer that calls the class with nothing, then sets the
 * attributes. That is what happens to a plain instance. */
static bool reduces_like_plain(State *state, PyTypeObject *type) {
    PyObject *reducer = type_lookup(type, state->text.__reduce__);
    if (!reducer || !Py_IS_TYPE(reducer, &PyMethodDescr_Type)) {
        return false;
    }
    PyTypeObject *base = PyDescr_TYPE(reducer);
    return (!strcmp(base->tp_name, "ast.AST") || !strcmp(base->tp_name, "types.SimpleNamespace")) &&
           PyType_IsSubtype(type, base) && type->tp_init == base->tp_init &&
           type->tp_new == base->tp_new && Py_TYPE(type)->tp_call == PyType_Type.tp_call &&
           type->tp_getattro == PyObject_GenericGetAttr &&
           inherits(type, state->text.__reduce_ex__) && inherits(type, state->text.__setstate__);
}

/* Fills plan->slots and returns 1 if each name is a slot that can be read in place; 0 or -1. */
static int locate_slots(PyTypeObject *type, PyObject *names, Plan *plan) {
    PyObject *slots = PyTuple_New(2 * PyTuple_GET_SIZE(names));
    for (Py_ssize_t i = 0; slots && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *name = PyTuple_GET_ITEM(names, i);
        const PyMemberDef *member = PyUnicode_CheckExact(name) ? object_slot(type, name) : NULL;
        if (!member) {
            Py_DECREF(slots);
            return 0;
        }
        PyObject *offset = PyLong_FromSsize_t(member->offset);
        PyTuple_SET_ITEM(slots, 2 * i, Py_NewRef(name));
        PyTuple_SET_ITEM(slots, 2 * i + 1, offset);
        if (!offset) {
            Py_CLEAR(slots);
        }
    }
    plan->slots = slots;
    return slots ? 1 : -1;
}

static bool is_named_tuple(State *state, PyTypeObject *type) {
    PyObject *arguments = type_lookup(type, state->text.__getnewargs__);
    return PyType_HasFeature(type, Py_TPFLAGS_TUPLE_SUBCLASS) && arguments &&
           PyFunction_Check(arguments) &&
           PyFunction_GET_CODE(arguments) == state->namedtuple_arguments &&
           type->tp_iter == PyTuple_Type.tp_iter;
}

/* pathlib's reducer calls the class with strings that a path keeps in a slot. */
static int locate_path_parts(State *state, PyTypeObject *type, Plan *plan) {
    PyObject *reducer = type_lookup(type, state->text.__reduce__);
    const char *home = PATH_MODULE, *slot = PATH_PARTS_SLOT;
    if (!slot || !reducer || !PyFunction_Check(reducer) ||
        PyFunction_GET_GLOBALS(reducer) != imported_namespace(home) ||
        imported(home, type->tp_name) != (PyObject *)type) {
        return 0;
    }
    PyObject *names = Py_BuildValue("(s)", slot);
    int located = names ? locate_slots(type, names, plan) : -1;
    Py_XDECREF(names);
    return located;
}

static int plan_own_reducer(State *state, PyTypeObject *type, Plan *plan) {
    if (reduces_like_plain(state, type)) {
        plan->kind = PLAN_ATTRIBUTES;
        return 0;
    }
    if (!inherits(type, state->text.__reduce_ex__) ||
        type->tp_getattro != PyObject_GenericGetAttr) {
        return 0;
    }
    int located = locate_path_parts(state, type, plan);
    plan->kind = located > 0 ? PLAN_PATH : PLAN_REDUCE_METHOD;
    return located < 0 ? -1 : 0;
}

/* Before 3.14 these have a __getattribute__ of their own, which does what object's does. */
static bool looks_up_plainly(State *state, PyTypeObject *type) {
    PyObject *name = state->text.__getattribute__;
    PyObject *method = type_lookup(type, name);
    return inherits(type, name) || method == type_lookup(&PyTuple_Type, name) ||
           method == type_lookup(&PyList_Type, name) || method == type_lookup(&PyDict_Type, name);
}

/* Whether its reducer would yield the very items that the list or dict beneath it holds. */
static bool yields_own_items(State *state, PyTypeObject *type) {
    if (PyType_HasFeature(type, Py_TPFLAGS_LIST_SUBCLASS)) {
        return type->tp_iter == PyList_Type.tp_iter;
    }
    return type_lookup(type, state->text.items) == type_lookup(&PyDict_Type, state->text.items);
}

static int plan_instances(State *state, PyTypeObject *type, PyObject *slot_names, Plan *plan) {
    Py_ssize_t slot_count = PyTuple_GET_SIZE(slot_names);
    bool own_reducer =
        !inherits(type, state->text.__reduce_ex__) || !inherits(type, state->text.__reduce__);
    bool own_state = !inherits(type, state->text.__getstate__);
    if (own_reducer) {
        return plan_own_reducer(state, type, plan);
    }
    if (PyType_IsSubtype(type, &PyModule_Type) && !own_state) {
        plan->kind = PLAN_MODULE;
        return 0;
    }
    if (!type->tp_new || !inherits(type, state->text.__class__) || !looks_up_plainly(state, type) ||
        type_lookup(type, state->text.__getnewargs_ex__)) {
        return 0;
    }
    if (type_lookup(type, state->text.__getnewargs__)) {
        plan->kind = is_named_tuple(state, type) && !own_state ? PLAN_NAMED_TUPLE : PLAN_REDUCER;
        return 0;
    }
    if (PyType_HasFeature(type, Py_TPFLAGS_LIST_SUBCLASS | Py_TPFLAGS_DICT_SUBCLASS)) {
        plan->kind = yields_own_items(state, type) ? PLAN_STATE : PLAN_REDUCER;
        return 0;
    }
    if (!own_state &&
        (type->tp_itemsize || type->tp_basicsize > plain_instance_size(type, slot_count))) {
        return 0;
    }
    plan->kind = PLAN_STATE;
    /* A __setstate__ may keep the dict that it gets, so that dict has to be the real one. */
    if (own_state || type_lookup(type, state->text.__getattr__) ||
        type_lookup(type, state->text.__setstate__)) {
        return 0;
    }
    int located = slot_count ? locate_slots(type, slot_names, plan) : 1;
    if (located > 0) {
        plan->kind = slot_count ? PLAN_SLOTS : PLAN_ATTRIBUTES;
    }
    return located < 0 ? -1 : 0;
}

/* The direct path reads the slots `int` and `is_safe`, in place of the module's own __getstate__.
 */
static int plan_uuid(State *state, PyTypeObject *type, Plan *plan) {
    PyObject *getstate = type_lookup(type, state->text.__getstate__);
    plan->kind = PLAN_REDUCER;
    if (!getstate || !PyFunction_Check(getstate) ||
        PyFunction_GET_GLOBALS(getstate) != imported_namespace("uuid") ||
        !inherits(type, state->text.__reduce_ex__) || !inherits(type, state->text.__reduce__)) {
        return 0;
    }
    PyObject *names = PyTuple_Pack(2, state->text.int_, state->text.is_safe);
    int located = names ? locate_slots(type, names, plan) : -1;
    Py_XDECREF(names);
    if (located <= 0) {
        return located;
    }
    PyObject *safety = Py_XNewRef(imported("uuid", "SafeUUID"));
    PyObject *unknown = safety ? PyObject_GetAttrString(safety, "unknown") : NULL;
    Py_XDECREF(safety);
    if (unknown) {
        /* It takes the place of the second name. */
        plan->kind = PLAN_UUID;
        return PyTuple_SetItem(plan->slots, 2, unknown);
    }
    return PyErr_Occurred() ? -1 : 0;
}

static PyObject *slot_names_of(State *state, PyTypeObject *type) {
    if (!type_lookup(type, state->text.__slots__) &&
        !type_lookup(type, state->text.__slotnames__)) {
        return Py_NewRef(state->empty_tuple);
    }
    PyObject *names = PyObject_CallOneArg(state->slot_names, (PyObject *)type);
    if (names) {
        Py_SETREF(names, PySequence_Tuple(names));
    }
    return names;
}

int decide_plan(State *state, PyTypeObject *type, Plan *plan) {
    PyObject *found = ASK_SEND(state, find_recipe, type), *recipe = NULL;
    int scope = FOR_ALL, has_shortcut = 0;
    if (found &&
        (found == Py_None || PyArg_Parse(found, "(Oip)", &recipe, &scope, &has_shortcut))) {
        plan->kind = kind_of_special(state, type);
    }
    /* The recipe that is found for an internal type is meant for its subclasses. */
    plan->recipe = plan->kind == PLAN_INTERNAL ? NULL : Py_XNewRef(recipe);
    plan->recipe_scope = (uint8_t)(plan->recipe ? scope : FOR_ALL);
    Py_XDECREF(found);
    if (PyErr_Occurred()) {
        return -1;
    }
    PyObject *slot_names = plan->kind == PLAN_REDUCER ? slot_names_of(state, type) : NULL;
    if (!slot_names && PyErr_Occurred()) {
        if (!PyErr_ExceptionMatches(PyExc_TypeError)) {
            return -1;
        }
        PyErr_Clear(); /* the object's own reducer will say what is wrong with its slots */
    }
    /* After the hooks, which may change the type. */
    plan->version = type_assign_version(type, state->text.unused_name);
    plan->exception = has_shortcut ? exception_kind(state, type) : EXCEPTION_UNUSUAL;
    int status = slot_names                ? plan_instances(state, type, slot_names, plan)
                 : plan->kind == PLAN_UUID ? plan_uuid(state, type, plan)
                                           : 0;
    Py_XDECREF(slot_names);
    return PyErr_Occurred() ? -1 : status;
}
