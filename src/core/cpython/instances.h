/* The attributes of instances, which CPython may keep without a dict. Nothing here runs Python
 * code. `pairs` alternates names and values. */
#ifndef FARPICKLE_CPYTHON_INSTANCES_H
#define FARPICKLE_CPYTHON_INSTANCES_H

#include "cpython/dicts.h"
#include "cpython/types.h"

#if PRIVATE_LAYOUTS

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

/* The keys that the instances of `type` share, or NULL. */
static ALWAYS_INLINE PyDictKeysObject *shared_keys(PyTypeObject *type) {
    bool on_heap = PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE);
    return on_heap ? ((PyHeapTypeObject *)type)->ht_cached_keys : NULL;
}

static ALWAYS_INLINE bool values_have_room(PyDictValues *values, int index) {
#if SINCE_3_13
    return index < values->capacity;
#else
    return true; /* shared keys never outgrow the room that their instances were given */
#endif
}

#endif

/* Views the attributes of `obj`. The public twin makes its __dict__, as pickle does, so it can run
 * out of memory. */
static ALWAYS_INLINE int view_attributes(DictView *view, PyObject *obj) {
#if PRIVATE_LAYOUTS
    PyDictValues *values = instance_values(obj);
    if (values) {
        view->dict = NULL;
        view_split(view, shared_keys(Py_TYPE(obj)), values);
        return 0;
    }
    PyObject **place = instance_dict_place(obj);
    if (place && *place) {
        view_dict(view, *place);
        return 0;
    }
    *view = (DictView){0};
    return 0;
#else
    *view = (DictView){0};
    if (!instances_have_dict(Py_TYPE(obj))) {
        return 0;
    }
    bool suspended = suspend_collections();
    PyObject *dict = PyObject_GenericGetDict(obj, NULL);
    allow_collections(suspended);
    if (!dict) {
        return -1;
    }
    view_dict(view, on_loan(dict));
    return 0;
#endif
}

/* Whether fill_inline_values() is the way to fill `obj`. */
static ALWAYS_INLINE bool has_inline_values(PyObject *obj) {
#if PRIVATE_LAYOUTS
    return instance_values(obj) != NULL;
#else
    return false;
#endif
}

/* Where such instances keep the attribute of this interned name, or -1 if none has had it yet. */
static inline int16_t inline_value_index(PyTypeObject *type, PyObject *name) {
#if PRIVATE_LAYOUTS
    PyDictKeysObject *keys = shared_keys(type);
    for (Py_ssize_t i = 0; keys && i < keys->dk_nentries; i++) {
        if (DK_UNICODE_ENTRIES(keys)[i].me_key == name) {
            return (int16_t)i;
        }
    }
#endif
    return -1;
}

/* Gives an empty instance all of the values, or none. Copies their pointers, and leaves their
 * counts to the caller. `index_of` is inline_value_index() with a cache, for any object as a name.
 */
static ALWAYS_INLINE bool fill_inline_values(PyObject *obj, PyObject *const *pairs,
                                             Py_ssize_t count, void *cache,
                                             int (*index_of)(void *, PyTypeObject *, PyObject *)) {
#if PRIVATE_LAYOUTS
    PyDictValues *values = instance_values(obj);
    uint8_t *order = values_order(values);
    if (unlikely(*values_size(values))) {
        return false;
    }
    for (Py_ssize_t done = 0; done < count; done++) {
        int index = index_of(cache, Py_TYPE(obj), pairs[2 * done]);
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
#else
    return false;
#endif
}

/* For any other instance: its dict, if that is empty and move_into_dict() can fill it. Returns a
 * new reference, or NULL with or without an error. `spare` is an empty dict that it may be given,
 * or NULL. */
static inline PyObject *dict_to_fill(PyObject *obj, PyObject *spare) {
#if PRIVATE_LAYOUTS
    PyObject **place = instance_dict_place(obj);
    if (!place || shared_keys(Py_TYPE(obj))) {
        return NULL;
    }
    if (!*place) {
        *place = spare ? Py_NewRef(spare) : PyDict_New();
    }
    PyObject *dict = *place;
#else
    DictView view;
    PyObject *dict = view_attributes(&view, obj) < 0 ? NULL : view.dict;
#endif
    return dict && PyDict_CheckExact(dict) && !PyDict_GET_SIZE(dict) ? Py_NewRef(dict) : NULL;
}

#endif
