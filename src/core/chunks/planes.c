/* Byte planes. The signs and exponents of weights compress well once they lie together. */
#include "chunks/api.h"
#include "chunks/index.h"

static ALWAYS_INLINE void shuffle(char *restrict to, const char *restrict from, size_t items,
                                  size_t planes, bool splits) {
    for (size_t item = 0; item < items; item++) {
        for (size_t plane = 0; plane < planes; plane++) {
            size_t together = item * planes + plane, apart = plane * items + item;
            to[splits ? apart : together] = from[splits ? together : apart];
        }
    }
}

/* A constant number of planes lets the compiler use vectors. Bytes behind the last item stay. */
static ALWAYS_INLINE void rearrange(char *to, const Py_buffer *from, size_t planes, bool splits) {
    size_t items = (size_t)from->len / planes, whole = items * planes;
    PyThreadState *thread = PyEval_SaveThread();
    if (planes == 1) {
        whole = 0;
    } else if (planes == 2) {
        shuffle(to, from->buf, items, 2, splits);
    } else if (planes == 4) {
        shuffle(to, from->buf, items, 4, splits);
    } else if (planes == 8) {
        shuffle(to, from->buf, items, 8, splits);
    } else {
        shuffle(to, from->buf, items, planes, splits);
    }
    if ((size_t)from->len > whole) {
        memcpy(to + whole, (const char *)from->buf + whole, (size_t)from->len - whole);
    }
    PyEval_RestoreThread(thread);
}

static int check_planes(int planes) {
    if (planes < 1 || planes > LARGEST_ITEM) {
        PyErr_SetString(PyExc_ValueError, "the number of planes is out of range");
        return -1;
    }
    return 0;
}

PyObject *split_planes(PyObject *module, PyObject *args) {
    Py_buffer data;
    int planes;
    if (!PyArg_ParseTuple(args, "y*i:split_planes", &data, &planes)) {
        return NULL;
    }
    PyObject *split = check_planes(planes) < 0 ? NULL : PyBytes_FromStringAndSize(NULL, data.len);
    if (split) {
        rearrange(PyBytes_AS_STRING(split), &data, (size_t)planes, true);
    }
    PyBuffer_Release(&data);
    return split;
}

PyObject *join_planes(PyObject *module, PyObject *args) {
    Py_buffer target, data;
    int planes;
    if (!PyArg_ParseTuple(args, "w*y*i:join_planes", &target, &data, &planes)) {
        return NULL;
    }
    if (target.len != data.len) {
        PyErr_SetString(PyExc_ValueError, "the target has another size than the data");
    } else if (check_planes(planes) == 0) {
        rearrange(target.buf, &data, (size_t)planes, false);
    }
    PyBuffer_Release(&target);
    PyBuffer_Release(&data);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}
