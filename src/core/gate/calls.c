/* Whether a stream may call something, with which arguments, and what that may allocate. */
#include "arrays/numpy_abi.h"
#include "gate/gate.h"

/* ---- The budget ---- */

int gate_charge(State *state, Gate *gate, long long bytes) {
    if (likely(bytes <= gate->left)) {
        gate->left -= bytes;
        return 0;
    }
    PyObject *result = PyObject_CallMethodNoArgs((PyObject *)gate, state->of_gate.refuse_size);
    if (result) {
        Py_DECREF(result);
        PyErr_NoMemory();
    }
    return -1;
}

static long long size_of_copy(PyObject *obj) {
    const long long pointer = sizeof(PyObject *);
    if (PyUnicode_Check(obj)) {
        return PyUnicode_GET_LENGTH(obj);
    }
    if (PyBytes_Check(obj) || PyByteArray_Check(obj)) {
        return Py_SIZE(obj);
    }
    if (PyRange_Check(obj)) {
        Py_ssize_t length = PyObject_Length(obj);
        PyErr_Clear();
        return pointer * (length < 0 ? INT32_MAX : Py_MIN(length, INT32_MAX));
    }
    if (PyList_Check(obj) || PyTuple_Check(obj)) {
        return pointer * Py_SIZE(obj);
    }
    if (PyDict_Check(obj) || PyAnySet_Check(obj)) {
        return 2 * pointer * (PyDict_Check(obj) ? PyDict_GET_SIZE(obj) : PySet_GET_SIZE(obj));
    }
    return 0;
}

int gate_charge_copy(State *state, Gate *gate, PyObject *obj) {
    long long bytes = size_of_copy(obj);
    for (Py_ssize_t i = 0; PyTuple_Check(obj) && i < PyTuple_GET_SIZE(obj); i++) {
        bytes += size_of_copy(PyTuple_GET_ITEM(obj, i));
    }
    return gate_charge(state, gate, bytes);
}

/* ---- What is known of an object ---- */

static PyObject *entry_for(PyObject *table, PyObject *obj) {
    PyObject *address = PyDict_GET_SIZE(table) ? PyLong_FromVoidPtr(obj) : NULL;
    PyObject *entry = address ? PyDict_GetItemWithError(table, address) : NULL;
    Py_XDECREF(address);
    return entry;
}

GatedName *gate_name_of(State *state, Gate *gate, PyObject *obj) {
    PyObject *name = is_name(state, obj) ? obj : entry_for(gate->held, obj);
    return name && is_name(state, name) ? (GatedName *)name : NULL;
}

int gate_note_foreign(Gate *gate, PyObject *obj) {
    gate->has_foreign_containers |= PyList_Check(obj) || PyDict_Check(obj) || PySet_Check(obj);
    PyObject *address = PyLong_FromVoidPtr(obj);
    int status = address ? PyDict_SetItem(gate->foreign, address, obj) : -1;
    Py_XDECREF(address);
    return status;
}

int gate_is_foreign(Gate *gate, PyObject *obj) {
    return entry_for(gate->foreign, obj) ? 1 : PyErr_Occurred() ? -1 : 0;
}

PyObject *gate_refuse(State *state, Gate *gate, PyObject *name, const char *what) {
    PyObject *result = ask_with((PyObject *)gate, state->of_gate.refuse, "(Os)", name, what);
    if (result) {
        Py_DECREF(result);
        PyErr_SetString(state->UnpicklingError, what);
    }
    return NULL;
}

/* ---- Signatures: a letter for each argument, "-" for none, and "|" between the choices ---- */

static bool is_of_kind(State *state, PyObject *obj, char kind);

/* dict() would spell out any other item, a range too, before it looks at the length. */
static bool holds_pairs(State *state, PyObject *items) {
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(items); i++) {
        if (!is_of_kind(state, PySequence_Fast_GET_ITEM(items, i), 'l')) {
            return false;
        }
    }
    return true;
}

static bool is_of_kind(State *state, PyObject *obj, char kind) {
    switch (kind) {
    case 'i':
        return PyLong_CheckExact(obj) || PyBool_Check(obj);
    case 'f':
        return PyFloat_Check(obj) || PyLong_CheckExact(obj);
    case 's':
        return PyUnicode_CheckExact(obj);
    case 'b':
        return PyBytes_CheckExact(obj) || PyByteArray_CheckExact(obj);
    case 'n':
        return obj == Py_None;
    case 'a':
        return is_atom(obj);
    case 'l':
        return PyList_CheckExact(obj) || PyTuple_CheckExact(obj);
    case 'p':
        return is_of_kind(state, obj, 'l') && holds_pairs(state, obj);
    case 'c':
        return PyType_Check(obj);
    case 'd':
        return PyDict_CheckExact(obj);
    case 'y':
        return numpy_attach(state) && PyObject_TypeCheck(obj, numpy_dtype_type(state)) &&
               dtype_is_plain(state, obj);
    default:
        return kind == '.' && !is_name(state, obj);
    }
}

/* In a dry run the result of a call may be anything, and every name is a Name. */
static bool may_be_of_kind(State *state, PyObject *obj, char kind, bool is_reviewed) {
    return is_placeholder(state, obj) ? !is_reviewed : kind == '.';
}

static bool fits(State *state, const Gate *gate, const GatedName *name, PyObject *args) {
    PyObject *signature = name->signature;
    bool is_reviewed = name->uses & REVIEWS;
    for (const char *choice = PyBytes_AS_STRING(signature); *choice;) {
        size_t length = strcspn(choice, "|");
        bool is_empty = *choice == '-';
        bool fitting = (size_t)PyTuple_GET_SIZE(args) == (is_empty ? 0 : length);
        for (Py_ssize_t i = 0; fitting && i < PyTuple_GET_SIZE(args); i++) {
            PyObject *argument = PyTuple_GET_ITEM(args, i);
            fitting = is_of_kind(state, argument, choice[i]) ||
                      (gate->is_dry && may_be_of_kind(state, argument, choice[i], is_reviewed));
        }
        if (fitting) {
            return true;
        }
        choice += length + (choice[length] == '|');
    }
    return false;
}

/* ---- Deciding ---- */

static PyObject *without_names(State *state, PyObject *args) {
    PyObject *copy = PyTuple_New(PyTuple_GET_SIZE(args));
    for (Py_ssize_t i = 0; copy && i < PyTuple_GET_SIZE(args); i++) {
        PyObject *item = PyTuple_GET_ITEM(args, i);
        PyTuple_SET_ITEM(copy, i, Py_NewRef(is_name(state, item) ? Py_None : item));
    }
    return copy;
}

static PyObject *record_call(State *state, Gate *gate, PyObject *name, bool takes_names,
                             PyObject *args, PyObject *kwargs) {
    PyObject *kept = takes_names ? without_names(state, args) : Py_NewRef(args);
    PyObject *made = kept ? placeholder_new(state, name, kept, kwargs) : NULL;
    Py_XDECREF(kept);
    if (made && PyList_Append(gate->made, made) < 0) {
        Py_CLEAR(made);
    }
    return made;
}

/* Before protocol 5, each plain array starts as _reconstruct(ndarray, (0,), b"b"). */
static bool makes_empty_array(State *state, Gate *gate, const GatedName *name, PyObject *args) {
    if (gate->is_dry || PyTuple_GET_SIZE(args) != 3 ||
        PyUnicode_CompareWithASCIIString(name->name, "numpy._core.multiarray._reconstruct")) {
        return false;
    }
    PyObject *cls = PyTuple_GET_ITEM(args, 0), *shape = PyTuple_GET_ITEM(args, 1);
    PyObject *code = PyTuple_GET_ITEM(args, 2);
    int32_t length;
    return is_name(state, cls) && numpy_attach(state) &&
           ((GatedName *)cls)->target == (PyObject *)numpy_array_type(state) &&
           PyTuple_CheckExact(shape) && PyTuple_GET_SIZE(shape) == 1 &&
           PyLong_CheckExact(PyTuple_GET_ITEM(shape, 0)) &&
           small_int_value(PyTuple_GET_ITEM(shape, 0), &length) && length == 0 &&
           PyBytes_CheckExact(code) && PyBytes_GET_SIZE(code) == 1 &&
           *PyBytes_AS_STRING(code) == 'b';
}

static PyObject *call_stand_in(State *state, Gate *gate, const GatedName *name, PyObject *args) {
    if (makes_empty_array(state, gate, name, args)) {
        return PyObject_Vectorcall((PyObject *)numpy_array_type(state), &PyTuple_GET_ITEM(args, 1),
                                   2, NULL);
    }
    PyObject *bound = PyMethod_New(name->stand_in, (PyObject *)gate);
    PyObject *result = bound ? PyObject_Call(bound, args, NULL) : NULL;
    Py_XDECREF(bound);
    return result;
}

/* Returns a stand-in's result, as_usual() where the target is to be called, or NULL. */
static PyObject *check(State *state, Gate *gate, Use use, GatedName *name, PyObject *args,
                       PyObject *kwargs) {
    if (use == USE_NEW && (PyTuple_GET_SIZE(args) || kwargs)) {
        use = USE_NEW_WITH_ARGUMENTS;
    }
    bool is_admitted = name->uses & (int)use;
    if (is_admitted && (use != USE_CALL || fits(state, gate, name, args))) {
        return Py_NewRef(as_usual(state));
    }
    if (is_admitted && name->stand_in != Py_None) {
        return gate->is_dry && !(name->uses & REVIEWS) ? Py_NewRef(as_usual(state))
                                                       : call_stand_in(state, gate, name, args);
    }
    if (name->uses & IS_TRUSTED) {
        return Py_NewRef(as_usual(state));
    }
    name->used |= USE_FORBIDDEN;
    return gate->is_dry ? Py_NewRef(as_usual(state))
                        : gate_refuse(state, gate, name->name,
                                      is_admitted ? "is called with other arguments than usual"
                                      : use == USE_CALL ? "is called"
                                                        : "is instantiated");
}

PyObject *gate_decide(State *state, Gate *gate, Use use, PyObject *callable, PyObject *args,
                      PyObject *kwargs, PyObject **target) {
    if (is_placeholder(state, callable)) {
        PyObject *called = ((Placeholder *)callable)->name;
        if (!gate->is_dry) {
            return placeholder_new(state, called, args, kwargs);
        }
        return truth_of(ASK((PyObject *)gate, state->of_gate.note_called_result, called)) < 0
                   ? NULL
                   : record_call(state, gate, called, false, args, kwargs);
    }
    GatedName *name = gate_name_of(state, gate, callable);
    if (!name) {
        if (PyErr_Occurred()) {
            return NULL;
        }
        *target = callable;
        if (use == USE_NEW && !PyType_Check(callable)) {
            return PyErr_Format(state->UnpicklingError, "the stream instantiates what is no class");
        }
        return ask_with((PyObject *)gate, state->of_gate.call_unnamed, "(Oi)", callable, (int)use);
    }
    if (!(name->uses & IS_TRUSTED) && gate_charge_copy(state, gate, args) < 0) {
        return NULL;
    }
    *target = name->target;
    PyObject *result = check(state, gate, use, name, args, kwargs);
    if (!result) {
        result = gate_recover(state, gate, callable, args);
    }
    if (result != as_usual(state)) {
        return result;
    }
    if (gate->is_dry) {
        Py_SETREF(result,
                  record_call(state, gate, name->name, name->uses & TAKES_NAMES, args, kwargs));
    } else if (use == USE_NEW && !(PyType_Check(*target) && ((PyTypeObject *)*target)->tp_new)) {
        Py_SETREF(result, gate_refuse(state, gate, name->name, "is no class"));
    }
    return result;
}

PyObject *gate_recover(State *state, Gate *gate, PyObject *callable, PyObject *args) {
    if (!error_is_a_fault(state, state->load_policy)) {
        return NULL;
    }
    PyObject *error = take_exception();
    PyObject *result = ASK((PyObject *)gate, state->of_gate.recover, callable, args, error);
    if (result == Py_None) {
        Py_CLEAR(result);
        restore_exception(Py_NewRef(error));
    }
    Py_DECREF(error);
    return result;
}
