/* Private and version-dependent CPython calls, each behind a name that says what it is for. */
#ifndef FARPICKLE_COMPAT_H
#define FARPICKLE_COMPAT_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define Py_BUILD_CORE 1
#undef _PyGC_FINALIZED
#undef _PyObject_LookupSpecial
#include <internal/pycore_dict.h>
#include <internal/pycore_long.h>
#include <internal/pycore_object.h>
#if PY_VERSION_HEX >= 0x030D0000
#include <internal/pycore_setobject.h>
#endif
#undef Py_BUILD_CORE

#define SINCE_3_12 (PY_VERSION_HEX >= 0x030C0000)
#define SINCE_3_13 (PY_VERSION_HEX >= 0x030D0000)
#define SINCE_3_14 (PY_VERSION_HEX >= 0x030E0000)

#if defined(__GNUC__)
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define prefetch(address) __builtin_prefetch(address)
#else
#define likely(condition) (condition)
#define unlikely(condition) (condition)
#define ALWAYS_INLINE __forceinline
#define NEVER_INLINE __declspec(noinline)
#define prefetch(address) ((void)0)
#endif

/* A free-threaded build splits reference counts and allocates dicts differently. */
#ifdef Py_GIL_DISABLED
#define CAN_WRITE_INTO_DICTS 0
#else
#define CAN_WRITE_INTO_DICTS 1
#endif

/* Before 3.12 any allocation of a container can start the collector. */
#define COLLECTS_ON_ALLOCATION (!SINCE_3_12)

/* ---- Errors and attributes ---- */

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

/* Steals `exception`. */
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
#else
    return _PyObject_LookupAttr(obj, name, result);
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

/* Whether a signal handler waits to run. Runs no Python code. */
bool signals_are_pending(void);

/* ---- Types ---- */

/* Borrowed, or NULL without an error. Runs no Python code. */
static inline PyObject *type_lookup(PyTypeObject *type, PyObject *name) {
    return _PyType_Lookup(type, name);
}

/* The number that changes whenever the type or a base does; 0 where there is none. */
static inline unsigned int type_version(PyTypeObject *type) { return type->tp_version_tag; }

static inline unsigned int type_assign_version(PyTypeObject *type, PyObject *any_interned_name) {
#if SINCE_3_12
    (void)any_interned_name;
    return PyUnstable_Type_AssignVersionTag(type) ? type->tp_version_tag : 0;
#else
    (void)_PyType_Lookup(type, any_interned_name);
    return PyType_HasFeature(type, Py_TPFLAGS_VALID_VERSION_TAG) ? type->tp_version_tag : 0;
#endif
}

/* The size of an instance that holds nothing but a dict, weak references and `slots` slots. */
static inline Py_ssize_t plain_instance_size(PyTypeObject *type, Py_ssize_t slots) {
    bool inline_dict = type->tp_dictoffset && !PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT);
    Py_ssize_t pointers = slots + inline_dict + (type->tp_weaklistoffset > 0);
    return PyBaseObject_Type.tp_basicsize + pointers * (Py_ssize_t)sizeof(PyObject *);
}

/* Whether hashing, comparing and freeing it run no Python code. */
static ALWAYS_INLINE bool is_atom(PyObject *obj) {
    PyTypeObject *type = Py_TYPE(obj);
    return type == &PyUnicode_Type || type == &PyLong_Type || type == &PyFloat_Type ||
           type == &PyBytes_Type || type == &PyBool_Type || obj == Py_None;
}

/* ---- Integers ---- */

/* Reads an int of at most one digit, which is under 2**30. */
static ALWAYS_INLINE bool small_int_value(PyObject *obj, int32_t *value) {
    PyLongObject *number = (PyLongObject *)obj;
#if SINCE_3_12
    if (!PyUnstable_Long_IsCompact(number)) {
        return false;
    }
    *value = (int32_t)PyUnstable_Long_CompactValue(number);
#else
    Py_ssize_t size = Py_SIZE(obj);
    if ((size_t)(size + 1) > 2) {
        return false;
    }
    *value = (int32_t)(size * (Py_ssize_t)number->ob_digit[0]);
#endif
    return true;
}

/* Enough bytes for `obj` in two's complement. */
static inline Py_ssize_t int_byte_count(PyObject *obj) {
    return (Py_ssize_t)(_PyLong_NumBits(obj) / 8) + 1;
}

static inline int int_to_bytes(PyObject *obj, unsigned char *bytes, size_t count) {
#if SINCE_3_13
    return _PyLong_AsByteArray((PyLongObject *)obj, bytes, count, 1, 1, 1);
#else
    return _PyLong_AsByteArray((PyLongObject *)obj, bytes, count, 1, 1);
#endif
}

static inline PyObject *int_from_bytes(const char *bytes, size_t count) {
    return _PyLong_FromByteArray((const unsigned char *)bytes, count, 1, 1);
}

/* ---- Text, bytes, sets and code ---- */

/* The UTF-8 that a string which is not ASCII keeps once it has been asked for it, or NULL. */
static ALWAYS_INLINE const char *cached_utf8(PyObject *text, Py_ssize_t *size) {
    *size = ((PyCompactUnicodeObject *)text)->utf8_length;
    return ((PyCompactUnicodeObject *)text)->utf8;
}

static inline int bytes_resize(PyObject **bytes, Py_ssize_t size) {
    return _PyBytes_Resize(bytes, size);
}

/* Yields borrowed items. */
static inline bool set_next(PyObject *set, Py_ssize_t *position, PyObject **item) {
    Py_hash_t hash;
    return _PySet_NextEntry(set, position, item, &hash) == 1;
}

/* Whether `item`, which set_next() yielded last, is no longer where it was. */
static inline bool set_item_has_left(PyObject *obj, Py_ssize_t position, const void *item) {
    PySetObject *set = (PySetObject *)obj;
    return position - 1 > set->mask || set->table[position - 1].key != item;
}

#if SINCE_3_12
#define code_extra_reserve PyUnstable_Eval_RequestCodeExtraIndex
#define code_extra_get PyUnstable_Code_GetExtra
#define code_extra_set PyUnstable_Code_SetExtra
#else
#define code_extra_reserve _PyEval_RequestCodeExtraIndex
#define code_extra_get _PyCode_GetExtra
#define code_extra_set _PyCode_SetExtra
#endif

/* Whether a tool has attached something to it, or holds it weakly. */
static inline bool code_is_watched(PyObject *code) {
    return ((PyCodeObject *)code)->co_extra || ((PyCodeObject *)code)->co_weakreflist;
}

static inline Py_ssize_t code_free_count(PyObject *code) {
    return ((PyCodeObject *)code)->co_nfreevars;
}

/* The __doc__ of a new function with this code. Borrowed. */
static inline PyObject *code_docstring(PyCodeObject *code) {
#if SINCE_3_14
    if (!(code->co_flags & CO_HAS_DOCSTRING)) {
        return Py_None;
    }
#endif
    PyObject *constants = code->co_consts;
    bool has_text = PyTuple_GET_SIZE(constants) && PyUnicode_Check(PyTuple_GET_ITEM(constants, 0));
    return has_text ? PyTuple_GET_ITEM(constants, 0) : Py_None;
}

static inline bool function_has_lazy_annotations(PyFunctionObject *function) {
#if SINCE_3_14
    return function->func_annotate && function->func_annotate != Py_None;
#else
    (void)function;
    return false;
#endif
}

/* Borrowed, or NULL. */
static inline PyObject *function_type_parameters(PyFunctionObject *function) {
#if SINCE_3_12
    return function->func_typeparams;
#else
    (void)function;
    return NULL;
#endif
}

#endif
