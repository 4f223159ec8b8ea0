/* The reader's part of compat.h: makes objects by writing into CPython's own structures.
 *
 * Versions whose structures have not been checked, and debug builds, take the public calls. */
#ifndef FARPICKLE_READ_LAYOUTS_H
#define FARPICKLE_READ_LAYOUTS_H

#include "dict_views.h"

#if CAN_WRITE_INTO_DICTS && PY_VERSION_HEX < 0x03100000 && !defined(Py_REF_DEBUG)
#define KNOWN_LAYOUTS 1
#else
#define KNOWN_LAYOUTS 0
#endif

/* For a static type that the collector does not track. */
static ALWAYS_INLINE void *new_bare_object(PyTypeObject *type, size_t size) {
    PyObject *obj = PyObject_Malloc(size);
    if (unlikely(!obj)) {
        return PyErr_NoMemory();
    }
#if KNOWN_LAYOUTS && !SINCE_3_13
    obj->ob_refcnt = 1;
    obj->ob_type = type;
    return obj;
#else
    return PyObject_Init(obj, type);
#endif
}

static ALWAYS_INLINE PyObject *new_int(int32_t value) {
#if KNOWN_LAYOUTS && !SINCE_3_14
    if (likely(value > 256 && value < (int64_t)PyLong_BASE)) {
        PyLongObject *number = new_bare_object(&PyLong_Type, sizeof(PyLongObject));
        if (likely(number)) {
#if SINCE_3_12
            number->long_value.lv_tag = 1 << _PyLong_NON_SIZE_BITS;
            number->long_value.ob_digit[0] = (digit)value;
#else
            Py_SET_SIZE(number, 1);
            number->ob_digit[0] = (digit)value;
#endif
        }
        return (PyObject *)number;
    }
#endif
    return PyLong_FromLong(value);
}

static ALWAYS_INLINE PyObject *new_float(double value) {
#if KNOWN_LAYOUTS && !SINCE_3_13
    PyFloatObject *number = new_bare_object(&PyFloat_Type, sizeof(PyFloatObject));
    if (likely(number)) {
        number->ob_fval = value;
    }
    return (PyObject *)number;
#else
    return PyFloat_FromDouble(value);
#endif
}

/* A string whose `size` characters, two at least, are still to be written. */
static ALWAYS_INLINE PyObject *new_ascii(size_t size) {
#if KNOWN_LAYOUTS
    PyASCIIObject *text = new_bare_object(&PyUnicode_Type, sizeof(PyASCIIObject) + size + 1);
    if (likely(text)) {
        memset(&text->state, 0, sizeof *text - offsetof(PyASCIIObject, state));
        text->length = (Py_ssize_t)size;
        text->hash = -1;
        text->state.kind = PyUnicode_1BYTE_KIND;
        text->state.compact = 1;
        text->state.ascii = 1;
#if !SINCE_3_12
        text->state.ready = 1;
#endif
        ((char *)(text + 1))[size] = '\0';
    }
    return (PyObject *)text;
#else
    return PyUnicode_New((Py_ssize_t)size, 127);
#endif
}

static ALWAYS_INLINE char *ascii_data(PyObject *text) {
    return (char *)((PyASCIIObject *)text + 1);
}

/* The hash of an exact str, or -1 where it has not been computed yet. */
static ALWAYS_INLINE Py_hash_t known_hash(PyObject *text) { return ((PyASCIIObject *)text)->hash; }

/* Whether a container that holds `obj` needs the collector. */
static ALWAYS_INLINE bool may_join_cycle(PyObject *obj) {
    return PyType_IS_GC(Py_TYPE(obj)) && (!PyTuple_CheckExact(obj) || _PyObject_GC_IS_TRACKED(obj));
}

/* An instance of a subclass of tuple, with the items of `items`. */
static inline PyObject *new_tuple_of_type(PyTypeObject *type, PyObject *items) {
#if SINCE_3_14
    PyObject *arguments = PyTuple_Pack(1, items);
    PyObject *tuple = arguments ? PyTuple_Type.tp_new(type, arguments, NULL) : NULL;
    Py_XDECREF(arguments);
#else
    PyObject *tuple = type->tp_alloc(type, PyTuple_GET_SIZE(items));
    for (Py_ssize_t i = 0; tuple && i < PyTuple_GET_SIZE(items); i++) {
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(PyTuple_GET_ITEM(items, i)));
    }
#endif
    return tuple;
}

/* ---- Dict tables ---- */

/* The collector makes a second pass over whatever it tracked ahead of its container, and before
 * 3.14 a dict is not tracked until it holds a container. */
#define TRACKS_DICTS_EARLY (KNOWN_LAYOUTS && !SINCE_3_14)

/* Takes that back from a dict that is still empty. Filling it tracks it again if need be. */
static ALWAYS_INLINE void untrack_if_empty(PyObject *dict) {
    if (TRACKS_DICTS_EARLY && !PyDict_GET_SIZE(dict) && !dict_is_split(dict)) {
        PyObject_GC_UnTrack(dict);
    }
}

static ALWAYS_INLINE bool dict_is_watched(PyDictObject *dict) {
#if SINCE_3_14
    return dict->_ma_watcher_tag & 0xFF;
#elif SINCE_3_12
    /* The field after ma_used, which cannot be named without a deprecation warning. */
    uint64_t tag;
    memcpy(&tag, (char *)&dict->ma_keys - sizeof tag, sizeof tag);
    return tag & 0xFF;
#else
    (void)dict;
    return false;
#endif
}

static ALWAYS_INLINE PyDictKeysObject *table_allocate(size_t size) {
    return SINCE_3_13 ? PyMem_Malloc(size) : PyObject_Malloc(size);
}

/* Frees a table whose entries have moved, or lets go of the one that empty dicts share. */
static ALWAYS_INLINE void table_release(PyDictKeysObject *table) {
    if (table->dk_refcnt != 1) {
        table->dk_refcnt -= !SINCE_3_12;
    } else if (SINCE_3_13) {
        PyMem_Free(table);
    } else {
        PyObject_Free(table);
    }
}

/* The keys that the instances of `type` share, or NULL. */
static ALWAYS_INLINE PyDictKeysObject *shared_keys(PyTypeObject *type) {
    bool on_heap = PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE);
    return on_heap ? ((PyHeapTypeObject *)type)->ht_cached_keys : NULL;
}

#endif
