/* Python.h, and the calls that differ between its versions.
 *
 * This folder has all that depends on how CPython lays out its objects. With PRIVATE_LAYOUTS, it
 * includes internal headers and writes into CPython's structures. Without, each such function has
 * a twin that calls the public API, and reads only fields that Python.h declares. */
#ifndef FARPICKLE_CPYTHON_PYTHON_H
#define FARPICKLE_CPYTHON_PYTHON_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "system/memory.h"

#define SINCE_3_11 (PY_VERSION_HEX >= 0x030B0000)
#define SINCE_3_12 (PY_VERSION_HEX >= 0x030C0000)
#define SINCE_3_13 (PY_VERSION_HEX >= 0x030D0000)
#define SINCE_3_14 (PY_VERSION_HEX >= 0x030E0000)

#ifdef Py_GIL_DISABLED
#define FREE_THREADED 1
#else
#define FREE_THREADED 0
#endif

#ifndef PRIVATE_LAYOUTS
#error "define PRIVATE_LAYOUTS as 1 or 0"
#elif PRIVATE_LAYOUTS
#if !SINCE_3_11 || PY_VERSION_HEX >= 0x03100000 || FREE_THREADED || defined(Py_REF_DEBUG)
#error "the private layouts have not been tested on this Python"
#endif
#define Py_BUILD_CORE 1
#undef _PyGC_FINALIZED
#undef _PyObject_LookupSpecial
#include <internal/pycore_dict.h>
#include <internal/pycore_long.h>
#include <internal/pycore_object.h>
#undef Py_BUILD_CORE
#define INIT_MODULE PyInit__core_private
#else
#define INIT_MODULE PyInit__core_public
#endif

/* Before 3.12 any allocation of a container can start the collector, which runs finalizers. */
#define COLLECTS_ON_ALLOCATION (!SINCE_3_12)

/* Allocations between these two calls run no Python code. The second takes the first's result. */
static inline bool suspend_collections(void) { return COLLECTS_ON_ALLOCATION && PyGC_Disable(); }

static inline void allow_collections(bool were_suspended) {
    if (were_suspended) {
        (void)PyGC_Enable();
    }
}

#if !SINCE_3_11
#define PyType_GetModuleByDef _PyType_GetModuleByDef
#define Py_TPFLAGS_MANAGED_DICT 0

static inline PyObject *PyCode_GetCode(PyCodeObject *code) { return Py_NewRef(code->co_code); }

static inline PyObject *PyType_GetName(PyTypeObject *type) {
    return PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE)
               ? Py_NewRef(((PyHeapTypeObject *)type)->ht_name)
               : PyUnicode_FromString(_PyType_Name(type));
}

static inline PyObject *PyType_GetQualName(PyTypeObject *type) {
    return PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE)
               ? Py_NewRef(((PyHeapTypeObject *)type)->ht_qualname)
               : PyType_GetName(type);
}
#endif

/* Clears the error that is set, and returns it. */
static inline PyObject *take_exception(void) {
#if SINCE_3_12
    return PyErr_GetRaisedException();
#else
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback && value) {
        PyException_SetTraceback(value, traceback);
    }
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return value;
#endif
}

/* Sets the error. Steals `exception`. */
static inline void restore_exception(PyObject *exception) {
#if SINCE_3_12
    PyErr_SetRaisedException(exception);
#else
    PyErr_Restore(Py_NewRef(Py_TYPE(exception)), exception, PyException_GetTraceback(exception));
#endif
}

/* Returns 1 and a new reference, 0 and NULL where it is missing, or -1. */
static inline int optional_attribute(PyObject *obj, PyObject *name, PyObject **result) {
#if SINCE_3_13
    return PyObject_GetOptionalAttr(obj, name, result);
#elif PRIVATE_LAYOUTS
    return _PyObject_LookupAttr(obj, name, result);
#else
    if ((*result = PyObject_GetAttr(obj, name))) {
        return 1;
    }
    if (!PyErr_ExceptionMatches(PyExc_AttributeError)) {
        return -1;
    }
    PyErr_Clear();
    return 0;
#endif
}

/* A new reference to the target, or NULL without an error where it is dead. */
static inline PyObject *weak_target(PyObject *reference) {
#if SINCE_3_13
    PyObject *target;
    return PyWeakref_GetRef(reference, &target) == 1 ? target : NULL;
#else
    PyObject *target = PyWeakref_GET_OBJECT(reference);
    return target == Py_None ? NULL : Py_NewRef(target);
#endif
}

/* Steals `answer`, which is NULL after an error. Returns its truth, or -1. */
static inline int truth_of(PyObject *answer) {
    int truth = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    return truth;
}

/* Whether `text`, which may be NULL or any object, is this string. */
static inline bool text_is(PyObject *text, const char *expected) {
    return text && PyUnicode_Check(text) && PyUnicode_CompareWithASCIIString(text, expected) == 0;
}

/* Whether hashing, comparing and freeing it run no Python code. */
static ALWAYS_INLINE bool is_atom(PyObject *obj) {
    PyTypeObject *type = Py_TYPE(obj);
    return type == &PyUnicode_Type || type == &PyLong_Type || type == &PyFloat_Type ||
           type == &PyBytes_Type || type == &PyBool_Type || obj == Py_None;
}

/* The same, also for tuples of such objects, down to `depth` levels. */
static inline bool is_plain_key(PyObject *key, int depth) {
    if (!PyTuple_CheckExact(key)) {
        return is_atom(key);
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(key); i++) {
        PyObject *item = PyTuple_GET_ITEM(key, i);
        if (!is_atom(item) && !(depth > 1 && is_plain_key(item, depth - 1))) {
            return false;
        }
    }
    return true;
}

enum { KEY_DEPTH = 3 };

/* False where no signal handler needs to run yet. Runs no Python code. */
bool signals_may_be_pending(void);

#endif
