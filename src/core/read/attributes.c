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

static int16_t shared_key_index(PyTypeObject *type, PyObject *name) {
    PyDictKeysObject *keys = shared_keys(type);
    for (Py_ssize_t i = 0; keys && i < keys->dk_nentries; i++) {
        if (DK_UNICODE_ENTRIES(keys)[i].me_key == name) {
            return (int16_t)i;
        }
    }
    return -1;
}

int16_t slot_offset(PyTypeObject *type, PyObject *name) {
    PyObject *descriptor = type_lookup(type, name);
    if (!descriptor || !Py_IS_TYPE(descriptor, &PyMemberDescr_Type) ||
        !PyType_IsSubtype(type, PyDescr_TYPE(descriptor))) {
        return 0;
    }
    const PyMemberDef *member = ((PyMemberDescrObject *)descriptor)->d_member;
    bool plain = member->type == T_OBJECT_EX && !member->flags && member->offset <= INT16_MAX;
    return (int16_t)(plain ? member->offset : 0);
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
    attribute->index = shared_key_index(type, name);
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

/* This and store_slots() copy the values' pointers, and leave their counts to the caller. */
static ALWAYS_INLINE bool store_values(Reader *r, PyObject *obj, PyDictValues *values,
                                       PyObject *const *pairs, Py_ssize_t count) {
    uint8_t *order = values_order(values);
    Py_ssize_t done = 0;
    if (unlikely(*values_size(values))) {
        return false;
    }
    for (; done < count; done++) {
        Attribute *attribute = attribute_of(r, Py_TYPE(obj), pairs[2 * done]);
        if (unlikely(attribute && attribute->index < 0)) {
            attribute->index = shared_key_index(Py_TYPE(obj), attribute->name);
        }
        int index = attribute ? attribute->index : -1;
        if (unlikely(index < 0 || !values_have_room(values, index) || values->values[index])) {
            while (done--) {
                values->values[order[done * INSERTION_ORDER_STEP]] = NULL;
            }
            return false;
        }
        values->values[index] = pairs[2 * done + 1];
        order[done * INSERTION_ORDER_STEP] = (uint8_t)index;
    }
    *values_size(values) = (uint8_t)count;
    return true;
}

static ALWAYS_INLINE bool store_slots(Reader *r, PyObject *obj, PyObject *const *pairs,
                                      Py_ssize_t count) {
    PyObject **places[MOST_ATTRIBUTES];
    for (Py_ssize_t done = 0; done < count; done++) {
        Attribute *attribute = attribute_of(r, Py_TYPE(obj), pairs[2 * done]);
        int offset = attribute ? attribute->offset : 0;
        places[done] = (PyObject **)((char *)obj + offset);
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

/* For an instance whose dict shares no keys. The dict takes references of its own. */
static int store_dict(Reader *r, PyObject *obj, PyObject *const *pairs, Py_ssize_t count,
                      PyObject *spare) {
    PyObject **place = instance_dict_place(obj), *interned[2 * MOST_ATTRIBUTES];
    if (!place || shared_keys(Py_TYPE(obj)) ||
        (*place && (!PyDict_CheckExact(*place) || PyDict_GET_SIZE(*place)))) {
        return 0;
    }
    pause_collector(r);
    PyObject *dict = *place ? Py_NewRef(*place) : spare ? Py_NewRef(spare) : PyDict_New();
    if (!dict) {
        return -1;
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
    if (moved == count && !*place) {
        *place = Py_NewRef(dict);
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
    if (!KNOWN_LAYOUTS || unlikely(count > MOST_ATTRIBUTES)) {
        return NOT_STORED;
    }
    uint16_t flags = traits_of(r, Py_TYPE(obj)).flags;
    if (in_slots) {
        if (!(flags & TRAIT_PLAIN_SLOTS)) {
            return NOT_STORED;
        }
        DictView attributes; /* one of them could be a __setstate__ */
        (void)view_attributes(&attributes, obj);
        return !attributes.size && store_slots(r, obj, pairs, count) ? STORED_POINTERS : NOT_STORED;
    }
    if (unlikely(!(flags & TRAIT_PLAIN_STATE))) {
        return flags & TRAIT_UUID && store_uuid(r, obj, pairs, count) ? STORED_POINTERS
                                                                      : NOT_STORED;
    }
    PyDictValues *values = instance_values(obj);
    if (likely(values)) {
        return store_values(r, obj, values, pairs, count) ? STORED_POINTERS : NOT_STORED;
    }
    int status = store_dict(r, obj, pairs, count, spare);
    return status > 0 ? STORED_REFERENCES : (Stored)status;
}

/* At SETITEMS on an empty dict that only the stack holds: where a BUILD is about to use that dict
 * up, does both without filling it. */
int build_from_stack(Reader *r, PyObject **first) {
    bool in_slots = !comes_next(r, 0, OP_BUILD);
    if (first - r->floor < 2 + in_slots ||
        (in_slots &&
         !(comes_next(r, 0, OP_TUPLE2) && comes_next(r, 1, OP_BUILD) && first[-2] == Py_None))) {
        return 0;
    }
    PyObject **above_instance = first - 1 - in_slots, **end = r->top;
    Stored stored = store(r, above_instance[-1], first, (end - first) / 2, in_slots, first[-1]);
    if (stored <= NOT_STORED) {
        return stored;
    }
    for (PyObject **pair = first; pair < end; pair += 2) {
        Py_DECREF(pair[0]);
        if (stored == STORED_REFERENCES) {
            Py_DECREF(pair[1]);
        }
    }
    Py_DECREF(first[-1]);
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
    DictView view;
    view_dict(&view, dict);
    if (view.values || view.stride != 2 || view.positions != view.size) {
        return 0;
    }
    Stored stored = store(r, obj, view.keys, view.size, in_slots, NULL);
    for (Py_ssize_t i = 0; stored == STORED_POINTERS && i < view.size; i++) {
        Py_INCREF(view.keys[2 * i + 1]);
    }
    return Py_MIN(stored, 1);
}
