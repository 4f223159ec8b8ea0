/* Nesting that would overflow the C stack, or take for ever, once it is hashed or freed. */
#include "arrays/numpy_abi.h"
#include "gate/gate.h"

enum {
    DEEPEST_TUPLE = 1000,
    LIGHT = 32, /* a tuple up to this size, with all inside it, is weighed anew each time */
    HEAVIEST = 1 << 24,
    MOST_LINKS = 1000,
};

/* ---- Tuples: Python hashes one by recursion, and as often as it is nested in another ---- */

typedef struct {
    long long depth, size;
} Weight;

static int weigh_parts(Gate *gate, PyObject *tuple, Weight *weight);

static int weight_of(Gate *gate, PyObject *tuple, Weight *weight) {
    PyObject *address = PyDict_GET_SIZE(gate->weights) ? PyLong_FromVoidPtr(tuple) : NULL, *kept;
    PyObject *entry = address ? PyDict_GetItemWithError(gate->weights, address) : NULL;
    Py_XDECREF(address);
    if (entry) {
        return PyArg_Parse(entry, "(OLL)", &kept, &weight->depth, &weight->size) ? 0 : -1;
    }
    /* It is a light one. */
    if (PyErr_Occurred() || Py_EnterRecursiveCall(" in a tuple")) {
        return -1;
    }
    int status = weigh_parts(gate, tuple, weight);
    Py_LeaveRecursiveCall();
    return status;
}

static int weigh_parts(Gate *gate, PyObject *tuple, Weight *weight) {
    *weight = (Weight){1, 1 + PyTuple_GET_SIZE(tuple)};
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple) && weight->size < LLONG_MAX / 2; i++) {
        PyObject *item = PyTuple_GET_ITEM(tuple, i);
        Weight part = {0};
        if (PyTuple_Check(item) && weight_of(gate, item, &part) < 0) {
            return -1;
        }
        weight->depth = Py_MAX(weight->depth, 1 + part.depth);
        weight->size += part.size;
    }
    return 0;
}

int gate_weigh(State *state, Gate *gate, PyObject *tuple) {
    Weight weight;
    if (weigh_parts(gate, tuple, &weight) < 0) {
        return -1;
    }
    if (likely(weight.size <= LIGHT)) {
        return 0;
    }
    if (weight.depth > DEEPEST_TUPLE) {
        PyErr_Format(state->UnpicklingError,
                     "a safe load takes tuples that are nested up to %d deep", DEEPEST_TUPLE);
        return -1;
    }
    if (weight.size > HEAVIEST && gate_charge(state, gate, weight.size) < 0) {
        return -1;
    }
    PyObject *address = PyLong_FromVoidPtr(tuple);
    PyObject *entry = address ? Py_BuildValue("OLL", tuple, weight.depth, weight.size) : NULL;
    int status = entry ? PyDict_SetItem(gate->weights, address, entry) : -1;
    Py_XDECREF(address);
    Py_XDECREF(entry);
    return status;
}

/* ---- Containers that free their items by recursion, however deep that goes ---- */

static bool is_array(State *state, PyObject *obj) {
    return numpy_attach(state) && Py_IS_TYPE(obj, numpy_array_type(state));
}

static bool frees_by_recursion(PyObject *obj) {
    const char *name = Py_TYPE(obj)->tp_name;
    return !strcmp(name, "collections.deque") || !strcmp(name, "collections.defaultdict") ||
           !strcmp(name, "numpy.void");
}

/* A stream may fill these in any order. But no chain is longer than the number of its links.
 * An array is full before anything holds it. So it ends the chain, unless it is noted here. */
int gate_count_nesting(State *state, Gate *gate, PyObject *owner, PyObject *const *items,
                       Py_ssize_t count) {
    bool holds_objects = false;
    int is_link = 0;
    for (Py_ssize_t i = 0; i < count && !is_link; i++) {
        if (is_array(state, items[i]) && !dtype_is_plain(state, ((Array *)items[i])->dtype)) {
            holds_objects = true;
            is_link = gate_is_foreign(gate, items[i]);
        } else if (!is_atom(items[i])) {
            is_link = frees_by_recursion(items[i]);
        }
    }
    if (is_link < 0 || ((is_link || holds_objects) && is_array(state, owner) &&
                        gate_note_foreign(gate, owner) < 0)) {
        return -1;
    }
    if (is_link && ++gate->links > MOST_LINKS) {
        PyErr_Format(state->UnpicklingError,
                     "a safe load takes up to %d deques, defaultdicts and object arrays that hold "
                     "more of these",
                     MOST_LINKS);
        return -1;
    }
    return 0;
}
