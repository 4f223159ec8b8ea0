/* The part of compat.h that reads dicts and the attributes of instances in place. */
#ifndef FARPICKLE_DICT_VIEWS_H
#define FARPICKLE_DICT_VIEWS_H

#include "compat.h"

/* The entries of a dict or an instance, read in place. Valid until Python code runs. */
typedef struct {
    PyObject **keys;      /* the first key; a combined table has its value right behind it */
    Py_ssize_t stride;    /* pointers from one key to the next */
    PyObject **values;    /* NULL for a combined table */
    const uint8_t *order; /* with `values`: which of them came first */
    Py_ssize_t positions; /* deleted entries included */
    Py_ssize_t size;
} DictView;

#define INSERTION_ORDER_STEP (SINCE_3_13 ? 1 : -1)

static ALWAYS_INLINE uint8_t *values_size(PyDictValues *values) {
#if SINCE_3_13
    return &values->size;
#else
    return (uint8_t *)values - 2;
#endif
}

static ALWAYS_INLINE uint8_t *values_order(PyDictValues *values) {
#if SINCE_3_13
    return (uint8_t *)&values->values[values->capacity];
#else
    return (uint8_t *)values - 3;
#endif
}

static ALWAYS_INLINE bool values_have_room(PyDictValues *values, int highest_index) {
#if SINCE_3_13
    return highest_index < values->capacity;
#else
    /* Shared keys never outgrow the room that their instances were given. */
    (void)values;
    (void)highest_index;
    return true;
#endif
}

static ALWAYS_INLINE void view_split(DictView *view, PyDictKeysObject *keys, PyDictValues *values) {
    view->keys = &DK_UNICODE_ENTRIES(keys)->me_key;
    view->stride = 2;
    view->values = values->values;
    view->order = values_order(values);
    view->positions = view->size = *values_size(values);
}

static ALWAYS_INLINE void view_dict(DictView *view, PyObject *obj) {
    PyDictObject *dict = (PyDictObject *)obj;
    PyDictKeysObject *keys = dict->ma_keys;
    if (dict->ma_values) {
        view_split(view, keys, dict->ma_values);
        return;
    }
    bool only_text = DK_IS_UNICODE(keys);
    /* The table that all empty dicts share has no entry to name, nor an aligned place for one. */
    view->keys = only_text ? (PyObject **)DK_UNICODE_ENTRIES(keys) : &DK_ENTRIES(keys)->me_key;
    view->stride = only_text ? 2 : 3;
    view->values = NULL;
    view->order = NULL;
    view->positions = keys->dk_nentries;
    view->size = dict->ma_used;
}

static ALWAYS_INLINE Py_ssize_t view_index(const DictView *view, Py_ssize_t position) {
    return view->values ? view->order[position * INSERTION_ORDER_STEP] : position;
}

/* The value's place. It holds NULL for a deleted entry. */
static ALWAYS_INLINE PyObject **view_entry(const DictView *view, Py_ssize_t position,
                                           PyObject **key) {
    Py_ssize_t index = view_index(view, position);
    PyObject **entry = view->keys + index * view->stride;
    *key = entry[0];
    return view->values ? &view->values[index] : &entry[1];
}

/* The attributes that `obj` keeps without a dict, or NULL. */
static ALWAYS_INLINE PyDictValues *instance_values(PyObject *obj) {
    if (!PyType_HasFeature(Py_TYPE(obj), Py_TPFLAGS_MANAGED_DICT)) {
        return NULL;
    }
#if SINCE_3_13
    if (!PyType_HasFeature(Py_TYPE(obj), Py_TPFLAGS_INLINE_VALUES) ||
        _PyObject_GetManagedDict(obj)) {
        return NULL;
    }
    PyDictValues *values = _PyObject_InlineValues(obj);
    return values->valid ? values : NULL;
#elif SINCE_3_12
    PyDictOrValues either = *_PyObject_DictOrValuesPointer(obj);
    return _PyDictOrValues_IsValues(either) ? _PyDictOrValues_GetValues(either) : NULL;
#else
    return *_PyObject_ValuesPointer(obj);
#endif
}

/* Where an instance without instance_values() keeps its dict, or NULL if it can have none. */
static ALWAYS_INLINE PyObject **instance_dict_place(PyObject *obj) {
    PyTypeObject *type = Py_TYPE(obj);
    if (PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT)) {
#if SINCE_3_13
        return (PyObject **)&_PyObject_ManagedDictPointer(obj)->dict;
#else
        return (PyObject **)obj - 3;
#endif
    }
    if (type->tp_dictoffset > 0) {
        return (PyObject **)((char *)obj + type->tp_dictoffset);
    }
    return type->tp_dictoffset ? _PyObject_GetDictPtr(obj) : NULL;
}

/* Views the attributes without making a __dict__. Returns the dict if there is one (borrowed). */
static ALWAYS_INLINE PyObject *view_attributes(DictView *view, PyObject *obj) {
    PyDictValues *values = instance_values(obj);
    if (values) {
        view_split(view, ((PyHeapTypeObject *)Py_TYPE(obj))->ht_cached_keys, values);
        return NULL;
    }
    PyObject **place = instance_dict_place(obj);
    if (place && *place) {
        view_dict(view, *place);
        return *place;
    }
    *view = (DictView){0};
    return NULL;
}

/* Whether an OrderedDict has the order of the dict beneath it, as it does until move_to_end(). */
static inline bool ordered_dict_is_in_order(PyObject *obj) {
    typedef struct Node {
        PyObject *key;
        Py_hash_t hash;
        struct Node *next;
    } Node;
    const Node *node = *(Node **)((char *)obj + sizeof(PyDictObject));
    DictView view;
    view_dict(&view, obj);
    for (Py_ssize_t i = 0; i < view.positions; i++) {
        PyObject *key;
        if (*view_entry(&view, i, &key)) {
            if (!node || node->key != key) {
                return false;
            }
            node = node->next;
        }
    }
    return !node;
}

static inline bool dict_is_split(PyObject *dict) { return ((PyDictObject *)dict)->ma_values; }

/* Swaps the entries of two combined tables that nothing watches. */
static inline void dict_swap_entries(PyObject *first, PyObject *second) {
    PyDictObject *one = (PyDictObject *)first, *other = (PyDictObject *)second;
    PyDictKeysObject *keys = one->ma_keys;
    Py_ssize_t used = one->ma_used;
    one->ma_keys = other->ma_keys;
    one->ma_used = other->ma_used;
    other->ma_keys = keys;
    other->ma_used = used;
}

static inline PyObject *dict_presized(Py_ssize_t size) { return _PyDict_NewPresized(size); }

#endif
