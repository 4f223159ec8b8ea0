/* Gives a plain instance its state by writing into its attributes and slots.
 *
 * `pairs` alternates keys and values, as both the stack and a dict's table do. No Python code runs
 * here, and an instance is either filled completely or left as it was. */
#include "read/reader.h"

enum { MOST_ATTRIBUTES = 64 };

void forget_attributes(Reader *r) {
    while (r->attributes_in_use) {
        Attribute *attribute = &r->attributes[r->used_attributes[--r->attributes_in_use]];
        Py_CLEAR(attribute->key);
        Py_CLEAR(attribute->name);
    }
    Py_CLEAR(r->uuid_safety);
}

static NEVER_INLINE Attribute *study_attribute(Reader *r, Attribute *attribute, PyTypeObject *type,
                                               PyObject *key) {
    if (!PyUnicode_CheckExact(key)) {
        return NULL;
    }
    if (!attribute->key) {
        r->used_attributes[r->attributes_in_use++] = (uint16_t)(attribute - r->attributes);
    }
    PyObject *name = Py_NewRef(key);
    PyUnicode_InternInPlace(&name);
    Py_XSETREF(attribute->key, Py_NewRef(key));
    Py_XSETREF(attribute->name, name);
    attribute->version = type_version(type);
    attribute->index = inline_value_index(type, name);
    attribute->offset = slot_offset(type, name);
    return attribute;
}

/* NULL where `key` is no str. `type` has a version. */
static ALWAYS_INLINE Attribute *attribute_of(Reader *r, PyTypeObject *type, PyObject *key) {
    unsigned int version = type_version(type);
    uint32_t mixed = ((uint32_t)((uintptr_t)key >> 4) + version * 0x10001U) * 0x9E3779B1U;
    Attribute *attribute = &r->attributes[(uint64_t)mixed * ATTRIBUTE_SLOTS >> 32];
    if (likely(attribute->key == key && attribute->version == version)) {
        return attribute;
    }
    return study_attribute(r, attribute, type, key);
}

static ALWAYS_INLINE int cached_index(void *reader, PyTypeObject *type, PyObject *key) {
    Attribute *attribute = attribute_of(reader, type, key);
    if (unlikely(attribute && attribute->index < 0)) {
        attribute->index = inline_value_index(type, attribute->name);
    }
    return attribute ? attribute->index : -1;
}

/* Copies the values' pointers, and leaves their counts to the caller. */
static ALWAYS_INLINE bool store_slots(Reader *r, PyObject *obj, PyObject *const *pairs,
                                      Py_ssize_t count) {
    if (FREE_THREADED && Py_REFCNT(obj) > STACK_AND_MEMO) { /* another thread may have it */
        return false;
    }
    PyObject **places[MOST_ATTRIBUTES];
    for (Py_ssize_t done = 0; done < count; done++) {
        Attribute *attribute = attribute_of(r, Py_TYPE(obj), pairs[2 * done]);
        int offset = attribute ? attribute->offset : 0;
        places[done] = slot_at_offset(obj, offset);
        if (unlikely(!offset || *places[done])) {
            while (done--) {
                *places[done] = NULL;
            }
            return false;
        }
        *places[done] = pairs[2 * done + 1];
    }
    return true;
}

/* For an instance that has a real dict. The dict takes references of its own. */
static int store_dict(Reader *r, PyObject *obj, PyObject *const *pairs, Py_ssize_t count,
                      PyObject *spare) {
    pause_collector(r);
    PyObject *dict = dict_to_fill(obj, spare), *interned[2 * MOST_ATTRIBUTES];
    if (!dict) {
        return PyErr_Occurred() ? -1 : 0;
    }
    Py_ssize_t named = 0;
    for (; named < count; named++) {
        Attribute *attribute = attribute_of(r, Py_TYPE(obj), pairs[2 * named]);
        if (!attribute) {
            break;
        }
        interned[2 * named] = Py_NewRef(attribute->name);
        interned[2 * named + 1] = Py_NewRef(pairs[2 * named + 1]);
    }
    Py_ssize_t moved = named == count ? move_into_dict(dict, interned, count) : 0;
    for (Py_ssize_t i = 2 * Py_MAX(moved, 0); i < 2 * named; i++) {
        Py_DECREF(interned[i]);
    }
    if (moved > 0 && moved < count) {
        PyDict_Clear(dict);
    }
    Py_DECREF(dict);
    return moved < 0 ? -1 : moved == count;
}

/* UUID.__setstate__ is slow, and for {'int': n} always does the same. It shows us what, once. */
static bool store_uuid(Reader *r, PyObject *obj, PyObject *const *pairs, Py_ssize_t count) {
    State *state = r->state;
    Attribute *attribute = count == 1 ? attribute_of(r, Py_TYPE(obj), pairs[0]) : NULL;
    if (!r->uuid_safety || !attribute || attribute->name != state->text.int_) {
        return false;
    }
    PyObject *const slots[] = {pairs[0], pairs[1], state->text.is_safe, r->uuid_safety};
    if (!store_slots(r, obj, slots, 2)) {
        return false;
    }
    Py_INCREF(r->uuid_safety);
    return true;
}

typedef enum { FAILED = -1, NOT_STORED, STORED_POINTERS, STORED_REFERENCES } Stored;

/* `spare` is an empty dict that may become the instance's, or NULL. */
static ALWAYS_INLINE Stored store(Reader *r, PyObject *obj, PyObject *const *pairs,
                                  Py_ssize_t count, bool in_slots, PyObject *spare) {
    if (unlikely(count > MOST_ATTRIBUTES)) {
        return NOT_STORED;
    }
    uint8_t flags = type_info(r, Py_TYPE(obj)).flags;
    if (in_slots) {
        if (!(flags & TYPE_PLAIN_SLOTS)) {
            return NOT_STORED;
        }
        DictView attributes; /* one of them could be a __setstate__ */
        if (view_attributes(&attributes, obj) < 0) {
            return FAILED;
        }
        return !attributes.size && store_slots(r, obj, pairs, count) ? STORED_POINTERS : NOT_STORED;
    }
    if (unlikely(!(flags & TYPE_PLAIN_STATE))) {
        return flags & TYPE_UUID && store_uuid(r, obj, pairs, count) ? STORED_POINTERS : NOT_STORED;
    }
    if (likely(has_inline_values(obj))) {
        return fill_inline_values(obj, pairs, count, r, cached_index) ? STORED_POINTERS
                                                                      : NOT_STORED;
    }
    int status = store_dict(r, obj, pairs, count, spare);
    return status > 0 ? STORED_REFERENCES : (Stored)status;
}

/* At SETITEMS on an empty dict that only the stack holds: where a BUILD is about to use that dict
 * up, does both without filling it. */
int build_from_stack(Reader *r, PyObject **first) {
    bool in_slots = !comes_next(r, 0, OP_BUILD);
    if (first - r->floor < 2 + in_slots || unlikely(r->marker_class || r->array_class) ||
        (in_slots &&
         !(comes_next(r, 0, OP_TUPLE2) && comes_next(r, 1, OP_BUILD) && first[-2] == Py_None))) {
        return 0;
    }
    PyObject **above_instance = first - 1 - in_slots, **end = r->top;
    note_filling(r, above_instance[-1]);
    Stored stored = store(r, above_instance[-1], first, (end - first) / 2, in_slots, first[-1]);
    if (stored == NOT_STORED && Py_REFCNT(first[-1]) > 1) {
        /* The instance has taken the empty dict, so the state needs another. */
        PyObject *state = PyDict_New();
        if (!state) {
            return -1;
        }
        Py_SETREF(first[-1], state);
    }
    if (stored <= NOT_STORED) {
        return stored;
    }
    for (PyObject **pair = first; pair < end; pair += 2) {
        Py_DECREF(pair[0]);
        if (stored == STORED_REFERENCES) {
            Py_DECREF(pair[1]);
        }
    }
    if (!r->spare_dict && Py_REFCNT(first[-1]) == 1) {
        r->spare_dict = first[-1];
        untrack_if_empty(r->spare_dict);
    } else {
        Py_DECREF(first[-1]);
    }
    if (in_slots) {
        Py_DECREF(first[-2]);
    }
    r->top = above_instance;
    r->in.cursor += 1 + in_slots;
    return 1;
}

int build_from_state(Reader *r, PyObject *obj, PyObject *state) {
    bool in_slots = PyTuple_CheckExact(state) && PyTuple_GET_SIZE(state) == 2 &&
                    PyTuple_GET_ITEM(state, 0) == Py_None;
    PyObject *dict = in_slots ? PyTuple_GET_ITEM(state, 1) : state;
    if (!PyDict_CheckExact(dict)) {
        return 0;
    }
    Stored stored;
    BEGIN_LOCKED(dict);
    PyObject *room[2 * MOST_ATTRIBUTES], *const *pairs = dict_pairs(dict, room, MOST_ATTRIBUTES);
    Py_ssize_t count = PyDict_GET_SIZE(dict);
    stored = pairs ? store(r, obj, pairs, count, in_slots, NULL) : NOT_STORED;
    for (Py_ssize_t i = 0; stored == STORED_POINTERS && i < count; i++) {
        Py_INCREF(pairs[2 * i + 1]);
    }
    END_LOCKED();
    return Py_MIN(stored, 1);
}
