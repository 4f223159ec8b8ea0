#include "read/memo.h"

enum { LONGEST_SKIP = 256, PREFETCH_DISTANCE = 16 };

static int put_sparse(ReadMemo *memo, Py_ssize_t index, PyObject *obj, PyObject **replaced) {
    memo->room = 0;
    if (!memo->sparse && !(memo->sparse = PyDict_New())) {
        return -1;
    }
    PyObject *key = PyLong_FromSsize_t(index);
    if (!key) {
        return -1;
    }
    *replaced = Py_XNewRef(PyDict_GetItemWithError(memo->sparse, key));
    int status = PyDict_SetItem(memo->sparse, key, obj);
    Py_DECREF(key);
    return status;
}

int read_memo_put(ReadMemo *memo, Py_ssize_t index, PyObject *obj, PyObject **replaced) {
    *replaced = NULL;
    if (index < memo->length) {
        *replaced = memo->items[index];
        memo->holes -= !*replaced;
    } else if (memo->sparse || index - LONGEST_SKIP > 2 * (memo->length - memo->holes)) {
        return put_sparse(memo, index, obj, replaced);
    } else {
        if (index >= memo->capacity &&
            grow_array((void *)&memo->items, &memo->capacity, index + 1, sizeof(PyObject *)) < 0) {
            return -1;
        }
        for (; memo->length < index; memo->holes++) {
            memo->items[memo->length++] = NULL;
        }
        memo->length++;
    }
    memo->items[index] = Py_NewRef(obj);
    memo->room = memo->holes || memo->sparse ? 0 : memo->capacity;
    return 0;
}

PyObject *read_memo_get(const ReadMemo *memo, Py_ssize_t index) {
    if ((size_t)index < (size_t)memo->length) {
        return memo->items[index];
    }
    PyObject *key = memo->sparse ? PyLong_FromSsize_t(index) : NULL;
    PyObject *obj = key ? PyDict_GetItemWithError(memo->sparse, key) : NULL;
    Py_XDECREF(key);
    return obj;
}

Py_ssize_t read_memo_count(const ReadMemo *memo) {
    return memo->length - memo->holes + (memo->sparse ? PyDict_GET_SIZE(memo->sparse) : 0);
}

/* Last first: those are still in the cache, and a container goes before what it holds. */
void read_memo_empty(ReadMemo *memo) {
    PyObject **items = memo->items;
    for (Py_ssize_t i = memo->length - 1; i >= 0; i--) {
        prefetch(items[Py_MAX(i - PREFETCH_DISTANCE, 0)]);
        Py_XDECREF(items[i]);
    }
    Py_CLEAR(memo->sparse);
    memo->length = memo->holes = 0;
    memo->room = memo->capacity;
}

void read_memo_free(ReadMemo *memo) {
    ReadMemo old = *memo;
    *memo = (ReadMemo){0};
    read_memo_empty(&old);
    PyMem_Free((void *)old.items);
}

int read_memo_traverse(const ReadMemo *memo, visitproc visit, void *arg) {
    for (Py_ssize_t i = 0; i < memo->length; i++) {
        Py_VISIT(memo->items[i]);
    }
    Py_VISIT(memo->sparse);
    return 0;
}

PyObject *read_memo_to_dict(const ReadMemo *memo) {
    PyObject *dict = PyDict_New();
    int status = dict ? 0 : -1;
    for (Py_ssize_t i = 0; !status && i < memo->length; i++) {
        if (memo->items[i]) {
            PyObject *key = PyLong_FromSsize_t(i);
            status = key ? PyDict_SetItem(dict, key, memo->items[i]) : -1;
            Py_XDECREF(key);
        }
    }
    if (status || (memo->sparse && PyDict_Update(dict, memo->sparse) < 0)) {
        Py_CLEAR(dict);
    }
    return dict;
}

int read_memo_from_dict(ReadMemo *memo, PyObject *dict) {
    assert(PyDict_Check(dict) && !memo->length);
    PyObject *key, *obj, *replaced;
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &obj);) {
        if (!PyLong_Check(key)) {
            PyErr_SetString(PyExc_TypeError, "memo key must be integers");
            return -1;
        }
        Py_ssize_t index = PyLong_AsSsize_t(key);
        if (index < 0) {
            if (!PyErr_Occurred()) {
                PyErr_SetString(PyExc_ValueError, "memo key must be positive integers.");
            }
            return -1;
        }
        Py_INCREF(obj);
        int status = read_memo_put(memo, index, obj, &replaced);
        Py_DECREF(obj);
        Py_XDECREF(replaced);
        if (status < 0) {
            return -1;
        }
    }
    return 0;
}
