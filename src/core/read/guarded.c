/* The opcodes that name, call or change something, for a load that has a gate.
 *
 * The other files come here before any of their short cuts. The one exception is the array that
 * payloads.c makes of plain bytes of the right size, which the list admits as it is. */
#include "arrays/numpy_abi.h"
#include "read/reader.h"

/* ---- Names ---- */

static PyObject *admit(Reader *r, PyObject *key) {
    Gate *gate = r->gate;
    PyObject *obj = Py_XNewRef(PyDict_GetItemWithError(gate->known, key));
    if (!obj && !PyErr_Occurred()) {
        obj = ASK((PyObject *)gate, r->state->of_gate.admit, PyTuple_GET_ITEM(key, 0),
                  PyTuple_GET_ITEM(key, 1));
    }
    bool is_inert = obj && (is_name(r->state, obj) || is_placeholder(r->state, obj));
    if (obj && !is_inert && gate_note_foreign(gate, obj) < 0) {
        Py_CLEAR(obj);
    }
    return obj;
}

PyObject *guarded_global(Reader *r, PyObject *module_name, PyObject *name) {
    State *state = r->state;
    Gate *gate = r->gate;
    if (r->protocol < 3 && r->options->fix_imports &&
        rename_global(state->names_from_python2, state->modules_from_python2, &module_name, &name) <
            0) {
        return NULL;
    }
    PyObject *key = ASK((PyObject *)gate, state->of_gate.renamed, module_name, name), *obj = NULL;
    if (!key || !PyArg_Parse(key, "(UU)", &module_name, &name) || !PyTuple_CheckExact(key)) {
        Py_XDECREF(key);
        return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_TypeError, "expected two names");
    }
    if (gate->is_safe) {
        obj = admit(r, key);
    } else if (!(obj = find_for_reader(r, module_name, name)) && gate->makes_placeholders &&
               error_is_a_fault(state, state->load_policy) &&
               (PyErr_ExceptionMatches(PyExc_ImportError) ||
                PyErr_ExceptionMatches(PyExc_AttributeError))) {
        PyErr_Clear();
        obj = ASK((PyObject *)gate, state->of_gate.placeholder_for, module_name, name);
    }
    Py_DECREF(key);
    return obj;
}

/* ---- Calls ---- */

/* Replaces everything from `first` on by `made`, which is NULL after an error. */
static int replace_by_result(Reader *r, PyObject **first, PyObject *made, bool is_new) {
    if (replace_from(r, first, made) < 0) {
        return -1;
    }
    /* With its arguments gone, whatever else holds it had it before: a cache, or a class. */
    bool is_inert = is_placeholder(r->state, made) || is_name(r->state, made) || is_atom(made);
    bool is_shared = !is_new && Py_REFCNT(made) > 1 && !is_inert;
    return is_shared ? gate_note_foreign(r->gate, made) : 0;
}

/* Trust in a function extends to what it returns: to calling that, and to giving it a state. */
static int note_trusted_result(Gate *gate, PyObject *made) {
    PyObject *const parts[] = {(PyObject *)Py_TYPE(made), PyCallable_Check(made) ? made : NULL};
    int status = 0;
    for (size_t i = 0; status == 0 && i < Py_ARRAY_LENGTH(parts) && parts[i]; i++) {
        PyObject *address = PyLong_FromVoidPtr(parts[i]);
        PyObject *kept = address ? PyTuple_Pack(1, parts[i]) : NULL;
        status = kept && PyDict_SetDefault(gate->held, address, kept) ? 0 : -1;
        Py_XDECREF(address);
        Py_XDECREF(kept);
    }
    return status;
}

int guarded_call(Reader *r, PyObject **first, Use use, PyObject *kwargs) {
    State *state = r->state;
    Gate *gate = r->gate;
    PyObject *callable = first[0], *args = first[1], *target = callable, *made;
    resume_collector(r);
    if (!PyTuple_CheckExact(args) || (kwargs && !PyDict_CheckExact(kwargs))) {
        return reject_as(r, PyExc_TypeError, "a call needs a tuple of arguments, not %.100s",
                         Py_TYPE(args)->tp_name);
    }
    made = gate->is_safe || is_placeholder(state, callable)
               ? gate_decide(state, gate, use, callable, args, kwargs, &target)
               : Py_NewRef(as_usual(r->state));
    bool is_new = false;
    if (made == as_usual(r->state)) {
        is_new = use == USE_NEW && PyType_Check(target) &&
                 ((PyTypeObject *)target)->tp_new == PyBaseObject_Type.tp_new;
        Py_SETREF(made, use == USE_NEW ? call_new(r, target, args, kwargs)
                                       : call_function(r, target, args));
        made = made ? made : gate_recover(state, gate, callable, args);
        if (made == as_usual(r->state)) { /* that answer is only for a stand-in's error */
            Py_SETREF(made,
                      PyErr_Format(state->UnpicklingError, "a call of the stream has failed"));
        }
    }
    if (!made || !gate->is_safe || gate->is_dry) {
        return replace_from(r, first, made);
    }
    GatedName *name = gate_name_of(state, gate, callable);
    bool is_trusted = !is_placeholder(state, made) && (!name || name->uses & IS_TRUSTED);
    if (replace_by_result(r, first, made, is_new) < 0 || PyErr_Occurred() ||
        (PyTuple_Check(made) && gate_weigh(state, gate, made) < 0)) {
        return -1;
    }
    return is_trusted ? note_trusted_result(gate, made) : 0;
}

/* ---- Changes ---- */

/* In a dry run the refusal is only noted. Returns 1 then, or -1. */
static int refuse_change(Reader *r, PyObject *target) {
    resume_collector(r);
    return truth_of(ASK((PyObject *)r->gate, r->state->of_gate.refuse_change, target)) < 0 ? -1 : 1;
}

/* Borrowed: None for a type that takes no state, or its function and what C is to see to. */
static PyObject *builder_of(Reader *r, PyObject *obj) {
    PyObject *type = (PyObject *)Py_TYPE(obj), *address = PyLong_FromVoidPtr(type);
    PyObject *builder = address ? PyDict_GetItemWithError(r->gate->builders, address) : NULL;
    if (!builder && !PyErr_Occurred()) {
        PyObject *answer = ASK((PyObject *)r->gate, r->state->of_gate.builder_for, type);
        PyObject *kept = answer ? PyTuple_Pack(2, type, answer) : NULL;
        builder = kept && PyDict_SetItem(r->gate->builders, address, kept) == 0 ? kept : NULL;
        Py_XDECREF(answer);
        Py_XDECREF(kept);
    }
    Py_XDECREF(address);
    return builder ? PyTuple_GET_ITEM(builder, 1) : NULL;
}

/* _trust/entries.py has the same numbers. */
enum { BUILT_ALONE = 1, BUILT_BY_ITS_OWN_RULES = 2 };

/* The function is borrowed, and None for the usual way. Returns the flags, -2 for none, or -1. */
static int rules_for(Reader *r, PyObject *obj, PyObject **function) {
    int is_foreign = gate_is_foreign(r->gate, obj);
    if (is_foreign || PyType_Check(obj) || is_name(r->state, obj)) {
        return is_foreign < 0 ? -1 : -2;
    }
    PyObject *builder = builder_of(r, obj);
    if (!builder || builder == Py_None) {
        return builder ? -2 : -1;
    }
    PyObject *flags = PyTuple_GetItem(builder, 1);
    *function = flags ? PyTuple_GET_ITEM(builder, 0) : Py_None;
    return flags ? (int)PyLong_AsLong(flags) : -1;
}

static bool is_of_its_kind(PyObject *target, Opcode opcode) {
    if (opcode == OP_APPENDS) {
        return PyList_CheckExact(target) || !strcmp(Py_TYPE(target)->tp_name, "collections.deque");
    }
    return opcode == OP_SETITEMS ? PyDict_Check(target) : PySet_CheckExact(target);
}

static int check_items(Reader *r, PyObject *target, PyObject **first, Opcode opcode) {
    bool shows_keys_as_attributes =
        opcode == OP_SETITEMS && Py_TYPE(target)->tp_getattro != PyObject_GenericGetAttr;
    for (PyObject **pair = first; shows_keys_as_attributes && pair + 1 < r->top; pair += 2) {
        if (gate_check_attribute(r->state, r->gate, target, false, pair[0], pair[1]) < 0) {
            return -1;
        }
    }
    bool is_freed_safely = PyODict_Check(target);
    return is_freed_safely ? 0
                           : gate_count_nesting(r->state, r->gate, target, first, r->top - first);
}

int guard_filling(Reader *r, PyObject **first, Opcode opcode) {
    Gate *gate = r->gate;
    PyObject *target = first[-1], *function;
    bool is_exact =
        PyList_CheckExact(target) || PyDict_CheckExact(target) || PySet_CheckExact(target);
    if (likely(is_exact && !gate->has_foreign_containers)) {
        return 0;
    }
    resume_collector(r);
    int status = 0;
    if (is_placeholder(r->state, target) && ((Placeholder *)target)->args) {
        status = placeholder_extend((Placeholder *)target, first, r->top - first,
                                    opcode == OP_SETITEMS) < 0
                     ? -1
                     : 1;
    } else if (gate->is_safe && is_exact) {
        status = gate_is_foreign(gate, target);
        status = status > 0 ? refuse_change(r, target) : status;
    } else if (gate->is_safe) {
        int flags = rules_for(r, target, &function);
        bool may = flags >= 0 && function == Py_None && is_of_its_kind(target, opcode);
        status = flags == -1                                    ? -1
                 : flags >= 0 && flags & BUILT_BY_ITS_OWN_RULES ? 0
                 : may ? check_items(r, target, first, opcode)
                       : refuse_change(r, target);
    }
    if (status > 0) {
        drop_from(r, first);
    }
    return status;
}

/* Where the memo has `obj`, which nothing else but the top of the stack may hold. Returns 1 with
 * `*place` set or NULL, 0 if something does, or -1. */
static int find_sole_holder(Reader *r, PyObject *obj, PyObject ***place) {
    Py_ssize_t at = r->memo.length;
    *place = NULL;
    if (Py_REFCNT(obj) != 2) {
        return Py_REFCNT(obj) == 1;
    }
    while (at > 0 && r->memo.items[at - 1] != obj) {
        at--;
    }
    *place = at ? &r->memo.items[at - 1] : NULL;
    return gate_charge(r->state, r->gate, r->memo.length - at) < 0 ? -1 : at > 0;
}

/* Plain bytes for an array that is still empty. NumPy compares their size before it allocates. */
static bool fills_plain_array(State *state, PyObject *obj, PyObject *given) {
    return PyTuple_CheckExact(given) && PyTuple_GET_SIZE(given) == 5 && numpy_attach(state) &&
           Py_IS_TYPE(obj, numpy_array_type(state)) &&
           PyTuple_CheckExact(PyTuple_GET_ITEM(given, 1)) &&
           PyObject_TypeCheck(PyTuple_GET_ITEM(given, 2), numpy_dtype_type(state)) &&
           dtype_is_plain(state, PyTuple_GET_ITEM(given, 2)) &&
           PyBytes_CheckExact(PyTuple_GET_ITEM(given, 4));
}

/* The keys of a slot state go to setattr(), where a property or __class__ would act on them. */
static bool sets_only_slots(PyObject *obj, PyObject *given) {
    PyObject *key, *slots = PyTuple_Check(given) && PyTuple_GET_SIZE(given) == 2
                                ? PyTuple_GET_ITEM(given, 1)
                                : Py_None;
    for (Py_ssize_t at = 0; PyDict_Check(slots) && PyDict_Next(slots, &at, &key, NULL);) {
        PyObject *member = PyUnicode_CheckExact(key) ? type_lookup(Py_TYPE(obj), key) : NULL;
        if (!member || !Py_IS_TYPE(member, &PyMemberDescr_Type)) {
            return false;
        }
    }
    return true;
}

/* After a state that is no dict, from which __setstate__ may have made any attribute. */
static int check_own_attributes(Reader *r, PyObject *obj) {
    PyObject *dict = Py_TYPE(obj)->tp_dictoffset ? PyObject_GenericGetDict(obj, NULL) : NULL;
    int status = dict ? gate_check_attributes(r->state, r->gate, obj, true, dict) : 0;
    Py_XDECREF(dict);
    return PyErr_Occurred() ? -1 : status;
}

static int check_given_attributes(Reader *r, PyObject *obj, PyObject *given) {
    bool is_tuple = PyTuple_Check(given);
    for (Py_ssize_t i = 0; i < (is_tuple ? PyTuple_GET_SIZE(given) : 1); i++) {
        PyObject *part = is_tuple ? PyTuple_GET_ITEM(given, i) : given;
        if (gate_check_attributes(r->state, r->gate, obj, true, part) < 0) {
            return -1;
        }
    }
    return 0;
}

/* The method is the class's: an earlier state may have put anything under its name. */
static int build_as_usual(Reader *r, PyObject *obj, PyObject *given) {
    PyObject *method = Py_XNewRef(type_lookup(Py_TYPE(obj), r->state->text.__setstate__));
    if (!method) {
        return !sets_only_slots(obj, given)           ? refuse_change(r, obj)
               : set_default_state(r, obj, given) < 0 ? blame_stream_unless_user(r)
                                                      : 1;
    }
    /* The method calls those of its state, and may keep it as its __dict__. */
    bool is_dict = PyDict_CheckExact(given), is_sequence = PyTuple_CheckExact(given);
    if (!is_dict && !is_sequence && !PyList_CheckExact(given) && !is_atom(given)) {
        Py_DECREF(method);
        return refuse_change(r, obj);
    }
    PyObject *own = is_dict ? PyDict_Copy(given) : Py_NewRef(given);
    PyObject *result = own ? PyObject_CallFunctionObjArgs(method, obj, own, NULL) : NULL;
    Py_DECREF(method);
    Py_XDECREF(own);
    Py_XDECREF(result);
    return !result || (!is_dict && check_own_attributes(r, obj) < 0) ? -1 : 1;
}

/* The function returns None, as_usual() for the usual way, or an object to take its place. */
static int build_through(Reader *r, PyObject *function, int flags) {
    PyObject *obj = r->top[-2], *given = r->top[-1], **place = NULL;
    int is_alone = flags & BUILT_ALONE ? find_sole_holder(r, obj, &place) : 1;
    if (is_alone <= 0) {
        return is_alone < 0 ? -1 : refuse_change(r, obj);
    }
    if (fills_plain_array(r->state, obj, given)) {
        return build_as_usual(r, obj, given);
    }
    PyObject *result = PyObject_CallFunctionObjArgs(function, r->gate, obj, given, NULL);
    if (!result) {
        return -1;
    }
    int status = result == as_usual(r->state) ? build_as_usual(r, obj, given) : 1;
    if (result != Py_None && result != as_usual(r->state)) {
        if (place) {
            Py_SETREF(*place, Py_NewRef(result));
        }
        Py_SETREF(r->top[-2], Py_NewRef(result));
    }
    Py_DECREF(result);
    /* What has been checked stays as it is. */
    return status < 0 || flags & BUILT_ALONE     ? status
           : gate_note_foreign(r->gate, obj) < 0 ? -1
                                                 : 1;
}

int guard_build(Reader *r) {
    PyObject *obj = r->top[-2], *given = r->top[-1], *function;
    resume_collector(r);
    if (is_placeholder(r->state, obj) && ((Placeholder *)obj)->args) {
        Py_XSETREF(((Placeholder *)obj)->state, Py_NewRef(given));
        return 1;
    }
    if (!r->gate->is_safe) {
        return 0;
    }
    int flags = gate_charge_copy(r->state, r->gate, given) < 0 ? -1 : rules_for(r, obj, &function);
    if (flags < 0) {
        return flags == -1 ? -1 : refuse_change(r, obj);
    }
    if (flags & BUILT_BY_ITS_OWN_RULES) {
        return 0;
    }
    if (check_given_attributes(r, obj, given) < 0) {
        return -1;
    }
    return function == Py_None ? build_as_usual(r, obj, given) : build_through(r, function, flags);
}
