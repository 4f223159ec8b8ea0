/* The entries of a dict, read where they lie. Nothing here runs Python code. */
#ifndef FARPICKLE_CPYTHON_DICTS_H
#define FARPICKLE_CPYTHON_DICTS_H

#include "cpython/threads.h"

/* A dict, or the attributes of an instance. Valid until Python code runs. */
typedef struct {
    PyObject *dict; /* borrowed; NULL for an instance that keeps its attributes without one */
    Py_ssize_t size;
#if PRIVATE_LAYOUTS
    PyObject **keys;      /* the first key; a combined table has its value right behind it */
    Py_ssize_t stride;    /* pointers from one key to the next */
    PyObject **values;    /* NULL for a combined table */
    const uint8_t *order; /* with `values`: which of them came first */
    Py_ssize_t positions; /* deleted entries included */
#elif FREE_THREADED
    PyObject *snapshot; /* borrowed, or NULL: a tuple of keys and values, read in place of `dict` */
#endif
} DictView;

/* The entry that view_next() gave last. */
typedef struct {
    const void *key; /* only compared; NULL for none */
#if !PRIVATE_LAYOUTS
    Py_ssize_t before; /* the cursor that led to it */
#endif
} Bookmark;

#if PRIVATE_LAYOUTS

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

static ALWAYS_INLINE void view_split(DictView *view, PyDictKeysObject *keys, PyDictValues *values) {
    view->keys = &DK_UNICODE_ENTRIES(keys)->me_key;
    view->stride = 2;
    view->values = values->values;
    view->order = values_order(values);
    view->positions = view->size = *values_size(values);
}

/* The value's place. It holds NULL for a deleted entry. */
static ALWAYS_INLINE PyObject **view_entry(const DictView *view, Py_ssize_t position,
                                           PyObject **key) {
    assert(position >= 0 && position < view->positions);
    Py_ssize_t index = view->values ? view->order[position * INSERTION_ORDER_STEP] : position;
    PyObject **entry = view->keys + index * view->stride;
    *key = entry[0];
    return view->values ? &view->values[index] : &entry[1];
}

#endif

static ALWAYS_INLINE void view_dict(DictView *view, PyObject *obj) {
    assert(PyDict_Check(obj));
    view->dict = obj;
#if PRIVATE_LAYOUTS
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
#elif FREE_THREADED
    view->snapshot = NULL;
#endif
    view->size = PyDict_GET_SIZE(obj);
}

/* Yields borrowed keys and values. `*cursor` starts at 0. */
static ALWAYS_INLINE bool view_next(const DictView *view, Py_ssize_t *cursor, PyObject **key,
                                    PyObject **value) {
#if PRIVATE_LAYOUTS
    while (view->keys && *cursor < view->positions) {
        if (likely(*value = *view_entry(view, (*cursor)++, key))) {
            return true;
        }
    }
    return false;
#else
#if FREE_THREADED
    if (view->snapshot) {
        if (*cursor >= view->size) {
            return false;
        }
        *key = PyTuple_GET_ITEM(view->snapshot, 2 * *cursor);
        *value = PyTuple_GET_ITEM(view->snapshot, 2 * (*cursor)++ + 1);
        return true;
    }
#endif
    return view->dict && dict_next(view->dict, cursor, key, value);
#endif
}

/* Makes the view show one moment, whatever other threads do next. With the GIL it does already. */
static ALWAYS_INLINE int view_freeze(DictView *view) {
#if FREE_THREADED
    if (view->dict && !view->snapshot) {
        view->snapshot = on_loan(dict_snapshot(view->dict));
        view->size = view->snapshot ? PyTuple_GET_SIZE(view->snapshot) / 2 : 0;
        return view->snapshot ? 0 : -1;
    }
#endif
    return 0;
}

/* What a frozen view reads, borrowed; or NULL. */
static ALWAYS_INLINE PyObject *view_snapshot(const DictView *view) {
#if FREE_THREADED
    return view->snapshot;
#else
    return NULL;
#endif
}

/* Views what view_snapshot() gave. */
static ALWAYS_INLINE void view_again(DictView *view, PyObject *snapshot) {
#if FREE_THREADED
    *view = (DictView){NULL, PyTuple_GET_SIZE(snapshot) / 2, snapshot};
#else
    *view = (DictView){0};
#endif
}

/* Whether a key with one reference is in no other dict. Instances share their keys. */
static ALWAYS_INLINE bool view_owns_keys(const DictView *view) {
#if PRIVATE_LAYOUTS
    return !view->values;
#else
    return false;
#endif
}

/* `before` is the cursor from which view_next() came to `key`. */
static ALWAYS_INLINE Bookmark bookmark_at(PyObject *key, Py_ssize_t before) {
#if PRIVATE_LAYOUTS
    return (Bookmark){key};
#else
    return (Bookmark){key, before};
#endif
}

/* The cursor from which view_next() gives the marked entry again. `cursor` is right behind it. */
static ALWAYS_INLINE Py_ssize_t cursor_before(const Bookmark *mark, Py_ssize_t cursor) {
#if PRIVATE_LAYOUTS
    return cursor - 1;
#else
    return mark->before;
#endif
}

/* Whether entries have moved past `cursor`, as they do when a dict closes its gaps. */
static inline bool view_has_moved(const DictView *view, const Bookmark *mark, Py_ssize_t cursor) {
    PyObject *key = NULL;
#if PRIVATE_LAYOUTS
    return !view->keys || cursor > view->positions ||
           (*view_entry(view, cursor - 1, &key) && key != mark->key);
#else
    PyObject *value;
    Py_ssize_t again = mark->before;
    return !view_next(view, &again, &key, &value) || again < cursor ||
           (again == cursor && key != mark->key);
#endif
}

/* The keys and values of an exact dict in turn, borrowed, or NULL where they cannot be had so.
 * They may be copied to `room`, which holds `most` entries. The caller has locked the dict. */
static ALWAYS_INLINE PyObject *const *dict_pairs(PyObject *dict, PyObject **room, Py_ssize_t most) {
#if PRIVATE_LAYOUTS
    DictView view;
    view_dict(&view, dict);
    return view.values || view.stride != 2 || view.positions != view.size ? NULL : view.keys;
#else
    if (PyDict_GET_SIZE(dict) > most) {
        return NULL;
    }
    PyObject **pair = room;
    for (Py_ssize_t cursor = 0, left = PyDict_GET_SIZE(dict); left--; pair += 2) {
        (void)PyDict_Next(dict, &cursor, &pair[0], &pair[1]);
    }
    return room;
#endif
}

/* True only if an OrderedDict has the order of the dict beneath it, as until move_to_end(). False
 * may come with a MemoryError. */
static inline bool ordered_dict_is_in_order(PyObject *obj) {
    DictView view;
    PyObject *key, *value;
    view_dict(&view, obj);
#if PRIVATE_LAYOUTS
    typedef struct Node {
        PyObject *key;
        Py_hash_t hash;
        struct Node *next;
    } Node;
    const Node *node = *(Node **)((char *)obj + sizeof(PyDictObject));
    for (Py_ssize_t cursor = 0; view_next(&view, &cursor, &key, &value); node = node->next) {
        if (!node || node->key != key) {
            return false;
        }
    }
    return !node;
#else
    for (Py_ssize_t cursor = 0; view_next(&view, &cursor, &key, &value);) {
        if (!is_atom(key)) { /* its iterator hashes the keys */
            return false;
        }
    }
    bool suspended = suspend_collections();
    PyObject *iterator = PyODict_Type.tp_iter(obj);
    bool in_order = iterator != NULL;
    for (Py_ssize_t cursor = 0; in_order && view_next(&view, &cursor, &key, &value);) {
        PyObject *next = PyIter_Next(iterator);
        in_order = next == key;
        Py_XDECREF(next);
    }
    Py_XDECREF(iterator);
    if (!PyErr_ExceptionMatches(PyExc_MemoryError)) {
        PyErr_Clear();
    }
    allow_collections(suspended);
    return in_order;
#endif
}

/* The collector makes a second pass over whatever it tracked ahead of its container, and before
 * 3.14 a dict is not tracked until it holds a container. */
#define TRACKS_DICTS_EARLY (PRIVATE_LAYOUTS && !SINCE_3_14)

/* An empty dict, which is tracked at once if `items_follow`. Takes `*spare`, if that is one. */
static ALWAYS_INLINE PyObject *new_dict(PyObject **spare, bool items_follow) {
    PyObject *dict = *spare ? *spare : PyDict_New();
    *spare = NULL;
#if TRACKS_DICTS_EARLY
    if (items_follow && likely(dict) && !_PyObject_GC_IS_TRACKED(dict)) {
        PyObject_GC_Track(dict);
    }
#endif
    return dict;
}

/* Takes that back from a dict that is still empty. Filling it tracks it again if need be. */
static ALWAYS_INLINE void untrack_if_empty(PyObject *dict) {
#if TRACKS_DICTS_EARLY
    if (PyDict_CheckExact(dict) && !PyDict_GET_SIZE(dict) && !((PyDictObject *)dict)->ma_values) {
        PyObject_GC_UnTrack(dict);
    }
#endif
}

/* Moves leading pairs with new, plain keys into a dict, and steals those. `pairs` alternates
 * keys and values. Returns how many it moved, which may be none, or -1 if it moved none. */
Py_ssize_t move_into_dict(PyObject *dict, PyObject *const *pairs, Py_ssize_t count);

/* Gives a new dict the table that `count` keys of text would end with. It is only a short cut. */
int dict_reserve(PyObject *dict, Py_ssize_t count);

#endif
