/* The `memo` of a Pickler or an Unpickler. As in pickle, it can be copied, cleared and assigned. */
#ifndef FARPICKLE_MEMO_PROXY_H
#define FARPICKLE_MEMO_PROXY_H

#include "base/state.h"

typedef struct {
    PyObject *(*copy)(PyObject *owner);                 /* the entries, as a new dict */
    int (*replace)(PyObject *owner, PyObject *entries); /* from a dict */
} MemoAccess;

extern PyType_Spec memo_proxy_spec;

/* The getter of the attribute. `access` is the owner's MemoAccess. */
PyObject *memo_proxy_get(PyObject *owner, void *access);

/* Its setter, which takes a dict or another proxy. */
int memo_proxy_set(PyObject *owner, PyObject *value, void *access);

#endif
