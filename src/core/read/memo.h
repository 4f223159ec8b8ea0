/* The objects that a stream has numbered. Its size follows their count, never an index. */
#ifndef FARPICKLE_READ_MEMO_H
#define FARPICKLE_READ_MEMO_H

#include "base/state.h"

typedef struct {
    PyObject **items; /* NULL where an index was skipped */
    Py_ssize_t length;
    Py_ssize_t capacity;
    Py_ssize_t room; /* the capacity while every index so far was the next one, else 0 */
    Py_ssize_t holes;
    PyObject *sparse; /* once an index has lain far ahead: a dict of all from `length` on */
} ReadMemo;

/* `*replaced` gets the reference that was there, or NULL. Runs no Python code. */
int read_memo_put(ReadMemo *memo, Py_ssize_t index, PyObject *obj, PyObject **replaced);

/* Borrowed; NULL, with an error only if memory ran out. */
PyObject *read_memo_get(const ReadMemo *memo, Py_ssize_t index);

/* The index that MEMOIZE gives next. */
Py_ssize_t read_memo_count(const ReadMemo *memo);

/* Drops the objects and keeps the room. Their finalizers must not be able to reach `memo`. */
void read_memo_empty(ReadMemo *memo);

/* Drops the objects and the room. */
void read_memo_free(ReadMemo *memo);

/* For the tp_traverse of the memo's owner. */
int read_memo_traverse(const ReadMemo *memo, visitproc visit, void *arg);

/* A copy, from index to object. */
PyObject *read_memo_to_dict(const ReadMemo *memo);

/* Fills an empty memo. */
int read_memo_from_dict(ReadMemo *memo, PyObject *dict);

#endif
