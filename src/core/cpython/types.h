/* Types: their attributes, their versions and their slots. */
#ifndef FARPICKLE_CPYTHON_TYPES_H
#define FARPICKLE_CPYTHON_TYPES_H

#include "cpython/threads.h"

/* What the type or a base binds. Borrowed, or NULL without an error. Runs no Python code. */
static inline PyObject *type_lookup(PyTypeObject *type, PyObject *name) {
#if PRIVATE_LAYOUTS
    return _PyType_Lookup(type, name);
#else
    PyObject *found = NULL, *bases = type->tp_mro;
    for (Py_ssize_t i = 0; !found && bases && i < PyTuple_GET_SIZE(bases); i++) {
        PyTypeObject *base = (PyTypeObject *)PyTuple_GET_ITEM(bases, i);
#if SINCE_3_12
        /* A count that all threads change would make them wait for each other. */
        PyObject *dict = base->tp_dict ? NULL : PyType_GetDict(base);
        found = dict_item(dict ? dict : base->tp_dict, name);
        Py_XDECREF(dict);
#else
        found = dict_item(base->tp_dict, name);
#endif
    }
    return found;
#endif
}

#if SINCE_3_11
/* The number that changes whenever the type or a base does; 0 where there is none. */
static inline unsigned int type_version(PyTypeObject *type) {
#if FREE_THREADED
    return _Py_atomic_load_uint_relaxed(&type->tp_version_tag);
#else
    return type->tp_version_tag;
#endif
}

/* Gives the type a version if it can have one, and returns it. No class binds `unused_name`. */
static inline unsigned int type_assign_version(PyTypeObject *type, PyObject *unused_name) {
#if SINCE_3_12
    (void)unused_name;
    return PyUnstable_Type_AssignVersionTag(type) ? type_version(type) : 0;
#else
#if PRIVATE_LAYOUTS
    (void)_PyType_Lookup(type, unused_name);
#else
    bool suspended = suspend_collections();
    Py_XDECREF(PyType_Type.tp_getattro((PyObject *)type, unused_name));
    PyErr_Clear();
    allow_collections(suspended);
#endif
    return PyType_HasFeature(type, Py_TPFLAGS_VALID_VERSION_TAG) ? type->tp_version_tag : 0;
#endif
}
#else
/* The same, in type_versions.c. */
unsigned int type_version(PyTypeObject *type);

/* The same, in type_versions.c. */
unsigned int type_assign_version(PyTypeObject *type, PyObject *unused_name);
#endif

static ALWAYS_INLINE bool instances_have_dict(PyTypeObject *type) {
    return type->tp_dictoffset || PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT);
}

/* The size of an instance that holds nothing but a dict, weak references and `slots` slots. */
static inline Py_ssize_t plain_instance_size(PyTypeObject *type, Py_ssize_t slots) {
    bool inline_dict = type->tp_dictoffset && !PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT);
    Py_ssize_t pointers = slots + inline_dict + (type->tp_weaklistoffset > 0);
    return PyBaseObject_Type.tp_basicsize + pointers * (Py_ssize_t)sizeof(PyObject *);
}

/* The definition of the slot of this name, if instances keep an object there; or NULL. */
static inline const PyMemberDef *object_slot(PyTypeObject *type, PyObject *name) {
    PyObject *descriptor = type_lookup(type, name);
    if (!descriptor || !Py_IS_TYPE(descriptor, &PyMemberDescr_Type) ||
        !PyType_IsSubtype(type, PyDescr_TYPE(descriptor))) {
        return NULL;
    }
    const PyMemberDef *member = ((PyMemberDescrObject *)descriptor)->d_member;
    return member->type == T_OBJECT_EX ? member : NULL;
}

/* Where instances keep the writable slot of this name, or 0. */
static inline int16_t slot_offset(PyTypeObject *type, PyObject *name) {
    const PyMemberDef *member = object_slot(type, name);
    return (int16_t)(member && !member->flags && member->offset <= INT16_MAX ? member->offset : 0);
}

static ALWAYS_INLINE PyObject **slot_at_offset(PyObject *obj, Py_ssize_t offset) {
    return (PyObject **)((char *)obj + offset);
}

/* What an object that other threads may have holds in that slot. Borrowed, or NULL. */
static ALWAYS_INLINE PyObject *slot_content(PyObject *obj, Py_ssize_t offset) {
    PyObject *value;
    BEGIN_LOCKED(obj);
    value = *slot_at_offset(obj, offset);
    value = FREE_THREADED ? on_loan(Py_XNewRef(value)) : value;
    END_LOCKED();
    return value;
}

/* Of a heap type, and borrowed. The names of its slots are NULL without __slots__. */
static inline PyObject *class_name(PyTypeObject *type) {
    return ((PyHeapTypeObject *)type)->ht_name;
}

static inline PyObject *class_qualname(PyTypeObject *type) {
    return ((PyHeapTypeObject *)type)->ht_qualname;
}

static inline PyObject *class_slot_names(PyTypeObject *type) {
    return ((PyHeapTypeObject *)type)->ht_slots;
}

#endif
