/* What a Python without the GIL needs. With the GIL, each of these is a plain call or nothing.
 *
 * Our code relies on a borrowed reference until Python code runs. Without the GIL, another thread
 * may drop it at any time. So such a reference is a loan there: this thread owns it until
 * return_loans(), which is called only where Python code could run. */
#ifndef FARPICKLE_CPYTHON_THREADS_H
#define FARPICKLE_CPYTHON_THREADS_H

#include "cpython/python.h"

#if FREE_THREADED

/* Like the GIL, the lock of an object is given up while its holder waits for something else. */
#define BEGIN_LOCKED(obj) Py_BEGIN_CRITICAL_SECTION(obj)
#define END_LOCKED() Py_END_CRITICAL_SECTION()

#define PER_THREAD THREAD_LOCAL
#define load_shared(place) _Py_atomic_load_ptr(place)
#define swap_shared(place, value) _Py_atomic_exchange_ptr(place, value)
#define load_count(place) _Py_atomic_load_uint64(place)
#define raise_count(place) (void)_Py_atomic_add_uint64(place, 1)

/* Steals `obj`, which may be NULL, and returns it as a loan. Cannot fail. */
PyObject *on_loan(PyObject *obj);

/* Drops this thread's loans. Finalizers may run. */
void return_loans(void);

/* Whether it is time for that. */
bool loans_are_many(void);

/* PyDict_GetItem(), with a loan. */
PyObject *dict_item(PyObject *dict, PyObject *key);

/* PyDict_GetItemWithError(), with a loan. */
PyObject *dict_item_or_error(PyObject *dict, PyObject *key);

/* PyDict_Next(), with loans. */
int dict_next(PyObject *dict, Py_ssize_t *position, PyObject **key, PyObject **value);

/* A tuple of its keys and values in turn, as they are at one moment. */
PyObject *dict_snapshot(PyObject *dict);

/* Calls `visit` with each object that `obj` holds, as tp_traverse would. It pauses all other
 * threads, unless `obj` is immutable. Where memory runs out it visits nothing. */
int visit_referents(PyObject *obj, visitproc visit, void *argument);

static inline PyObject *cell_content(PyObject *cell) { return on_loan(PyCell_Get(cell)); }

/* A new reference, or NULL without an error past the end. */
static inline PyObject *list_item_ref(PyObject *list, Py_ssize_t index) {
    PyObject *item = PyList_GetItemRef(list, index);
    if (!item) {
        PyErr_Clear();
    }
    return item;
}

#else

#define BEGIN_LOCKED(obj) {
#define END_LOCKED() }

#define PER_THREAD
#define load_shared(place) (*(place))
#define load_count(place) (*(place))
#define raise_count(place) (void)++*(place)

static inline void *swap_shared(void **place, void *value) {
    void *old = *place;
    *place = value;
    return old;
}

/* Its container keeps it. */
static inline PyObject *on_loan(PyObject *obj) {
    Py_XDECREF(obj);
    return obj;
}

static inline void return_loans(void) {}

static inline bool loans_are_many(void) { return false; }

#define dict_item PyDict_GetItem
#define dict_item_or_error PyDict_GetItemWithError
#define dict_next PyDict_Next
#define cell_content PyCell_GET

static inline int visit_referents(PyObject *obj, visitproc visit, void *argument) {
    return Py_TYPE(obj)->tp_traverse(obj, visit, argument);
}

static inline PyObject *list_item_ref(PyObject *list, Py_ssize_t index) {
    return index < PyList_GET_SIZE(list) ? Py_NewRef(PyList_GET_ITEM(list, index)) : NULL;
}

#endif

/* Ends a function that Python has called. Passes on its result. */
static inline PyObject *without_loans(PyObject *result) {
    return_loans();
    return result;
}

/* PyDict_Next() with new references. */
static inline bool dict_next_ref(PyObject *dict, Py_ssize_t *position, PyObject **key,
                                 PyObject **value) {
    bool found;
    BEGIN_LOCKED(dict);
    if ((found = PyDict_Next(dict, position, key, value))) {
        Py_INCREF(*key);
        Py_INCREF(*value);
    }
    END_LOCKED();
    return found;
}

/* Whether the container in which the caller found `obj` is the only way to it. */
static ALWAYS_INLINE bool has_one_reference(PyObject *obj) {
    return !FREE_THREADED && Py_REFCNT(obj) == 1;
}

#endif
