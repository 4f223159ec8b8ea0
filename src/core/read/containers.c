/* Tuples, lists, dicts and sets, and the objects that are filled as they are. */
#include "read/reader.h"

int load_tuple(Reader *r, PyObject **first) {
    if (unlikely(!first)) {
        return -1;
    }
    pause_collector(r);
    PyObject *tuple = tuple_take_all(first, r->top - first, comes_next(r, 0, OP_MEMOIZE));
    if (unlikely(!tuple)) {
        return -1;
    }
    r->top = first;
    if (unlikely(r->gate) && r->gate->is_safe && gate_weigh(r->state, r->gate, tuple) < 0) {
        resume_collector(r);
        Py_CLEAR(tuple);
    }
    return push(r, tuple);
}

/* Moves the items from `first` on to the end of an exact list. */
static ALWAYS_INLINE int move_into_list(Reader *r, PyObject *list, PyObject **first) {
    if (unlikely(list_take_all(list, first, r->top - first) < 0)) {
        return -1;
    }
    r->top = first;
    return 0;
}

int load_list(Reader *r, PyObject **first) {
    pause_collector(r);
    PyObject *list = first ? PyList_New(0) : NULL;
    if (list && move_into_list(r, list, first) < 0) {
        Py_CLEAR(list);
    }
    return push(r, list);
}

/* The object below `first`, borrowed, or NULL. */
static ALWAYS_INLINE PyObject *target_below(Reader *r, PyObject **first) {
    if (unlikely(first == r->floor)) {
        (void)stack_underflow(r);
        return NULL;
    }
    if (likely(first)) {
        note_filling(r, first[-1]);
    }
    return likely(first) ? first[-1] : NULL;
}

/* Calls the method `name` of the object below `first` with each item. */
static int add_one_by_one(Reader *r, PyObject **first, PyObject *name) {
    PyObject *method;
    resume_collector(r);
    int status = optional_attribute(first[-1], name, &method);
    if (status == 0) {
        return reject_as(r, PyExc_AttributeError, "'%.100s' object has no attribute '%U'",
                         Py_TYPE(first[-1])->tp_name, name);
    }
    for (PyObject **item = first; status > 0 && item < r->top; item++) {
        PyObject *result = PyObject_CallOneArg(method, *item);
        status = result ? 1 : -1;
        Py_XDECREF(result);
    }
    Py_XDECREF(method);
    drop_from(r, first);
    return status < 0 ? -1 : 0;
}

static NEVER_INLINE int extend_object(Reader *r, PyObject **first) {
    PyObject *extend;
    resume_collector(r);
    int found = optional_attribute(first[-1], r->state->text.extend, &extend);
    if (found <= 0) {
        return found < 0 ? -1 : add_one_by_one(r, first, r->state->text.append);
    }
    PyObject *result = NULL;
    if (load_list(r, first) == 0) {
        resume_collector(r);
        result = PyObject_CallOneArg(extend, *first);
    }
    resume_collector(r);
    Py_DECREF(extend);
    Py_XDECREF(result);
    drop_from(r, first);
    return result ? 0 : -1;
}

int load_appends(Reader *r, PyObject **first) {
    PyObject *target = target_below(r, first);
    if (unlikely(!target)) {
        return -1;
    }
    int guarded = unlikely(r->gate) ? guard_filling(r, first, OP_APPENDS) : 0;
    if (guarded) {
        return Py_MIN(guarded, 0);
    }
    if (likely(PyList_CheckExact(target))) {
        return move_into_list(r, target, first);
    }
    return first == r->top ? 0 : extend_object(r, first);
}

static bool is_inert_key(PyObject *key) {
    return is_plain_key(key, KEY_DEPTH) ||
           (Py_TYPE(key)->tp_hash == PyBaseObject_Type.tp_hash &&
            Py_TYPE(key)->tp_richcompare == PyBaseObject_Type.tp_richcompare);
}

static ALWAYS_INLINE void prepare_to_hash(Reader *r, PyObject *key) {
    if (COLLECTS_ON_ALLOCATION && !is_inert_key(key)) {
        resume_collector(r);
    }
}

static int store_pairs(Reader *r, PyObject *dict, PyObject **pairs) {
    for (; pairs < r->top; pairs += 2) {
        if (COLLECTS_ON_ALLOCATION && is_inert_key(pairs[0])) {
            /* Only replacing a value can run a finalizer. */
            PyObject *stored = PyDict_SetDefault(dict, pairs[0], pairs[1]);
            if (!stored) {
                return -1;
            }
            if (stored == pairs[1]) {
                continue;
            }
        }
        resume_collector(r);
        if (PyDict_SetItem(dict, pairs[0], pairs[1]) < 0) {
            return blame_stream_unless_user(r);
        }
    }
    return 0;
}

static ALWAYS_INLINE int move_pairs(Reader *r, PyObject *dict, PyObject **first) {
    Py_ssize_t count = (r->top - first) / 2, moved = move_into_dict(dict, first, count);
    if (likely(moved == count)) {
        r->top = first;
        return 0;
    }
    if (moved < 0) {
        return -1;
    }
    untrack_if_empty(dict);
    memmove((void *)first, (void *)(first + 2 * moved), (size_t)(count - moved) * 2 * sizeof dict);
    r->top -= 2 * moved;
    int status = store_pairs(r, dict, first);
    drop_from(r, first);
    return status;
}

int load_dict(Reader *r, PyObject **first) {
    if (!first) {
        return -1;
    }
    if ((r->top - first) & 1) {
        return reject(r, "odd number of items for DICT");
    }
    pause_collector(r);
    PyObject *dict = PyDict_New();
    if (dict && move_pairs(r, dict, first) < 0) {
        resume_collector(r);
        Py_CLEAR(dict);
    }
    return push(r, dict);
}

static NEVER_INLINE int set_items_of_object(Reader *r, PyObject *target, PyObject **first) {
    PyTypeObject *type = Py_TYPE(target);
    bool is_mapping = type->tp_as_mapping && type->tp_as_mapping->mp_ass_subscript;
    if (PyDict_Check(target) && is_mapping &&
        type->tp_as_mapping->mp_ass_subscript == PyDict_Type.tp_as_mapping->mp_ass_subscript) {
        return move_pairs(r, target, first);
    }
    resume_collector(r);
    /* An OrderedDict looks all of its keys up again whenever its table grows. */
    if (PyODict_CheckExact(target) && first < r->top && PyUnicode_CheckExact(*first) &&
        dict_reserve(target, (r->top - first) / 2) < 0) {
        return -1;
    }
    for (PyObject **pair = first; pair < r->top; pair += 2) {
        if (PyObject_SetItem(target, pair[0], pair[1]) < 0) {
            return blame_stream_unless_user(r);
        }
    }
    drop_from(r, first);
    return 0;
}

int load_setitems(Reader *r, PyObject **first) {
    PyObject *target = target_below(r, first);
    if (unlikely(!target)) {
        return -1;
    }
    if (unlikely((r->top - first) & 1)) {
        return reject(r, "odd number of items for SETITEMS");
    }
    int guarded = unlikely(r->gate) ? guard_filling(r, first, OP_SETITEMS) : 0;
    if (guarded) {
        return Py_MIN(guarded, 0);
    }
    if (unlikely(!PyDict_CheckExact(target))) {
        return set_items_of_object(r, target, first);
    }
    if (Py_REFCNT(target) == 1 && !PyDict_GET_SIZE(target) && likely(!r->gate)) {
        int built = build_from_stack(r, first);
        if (built) {
            return built < 0 ? -1 : 0;
        }
    }
    return move_pairs(r, first[-1], first);
}

static int fill_set(Reader *r, PyObject *set, PyObject **first) {
    set_reserve(set, r->top - first);
    for (PyObject **item = first; item < r->top; item++) {
        prepare_to_hash(r, *item);
        if (PySet_Add(set, *item) < 0) {
            return blame_stream_unless_user(r);
        }
    }
    drop_from(r, first);
    return 0;
}

int load_additems(Reader *r, PyObject **first) {
    PyObject *target = target_below(r, first);
    if (!target || first == r->top) {
        return target ? 0 : -1;
    }
    int guarded = unlikely(r->gate) ? guard_filling(r, first, OP_ADDITEMS) : 0;
    if (guarded) {
        return Py_MIN(guarded, 0);
    }
    return PySet_Check(target) ? fill_set(r, target, first)
                               : add_one_by_one(r, first, r->state->text.add);
}

int load_frozenset(Reader *r, PyObject **first) {
    if (load_tuple(r, first) < 0) {
        return -1;
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(*first); i++) {
        prepare_to_hash(r, PyTuple_GET_ITEM(*first, i));
    }
    PyObject *set = PyFrozenSet_New(*first);
    if (!set) {
        return blame_stream_unless_user(r);
    }
    /* Where no item was a duplicate, the set keeps them all alive. */
    if (PySet_GET_SIZE(set) != PyTuple_GET_SIZE(*first)) {
        resume_collector(r);
    }
    Py_SETREF(*first, set);
    return 0;
}
