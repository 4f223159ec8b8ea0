/* Decides which nodes the wanted keys need, between the two passes. */
#include "keys/api.h"
#include "keys/graph.h"

/* Marks `start` and all that it needs. The stack of the passes is free meanwhile. */
static int need(Graph *g, int32_t start) {
    Numbers *pending = &g->stack;
    pending->count = 0;
    if (!g->nodes.at[start].is_needed && add_number(pending, start) < 0) {
        return -1;
    }
    g->nodes.at[start].is_needed = true;
    while (pending->count) {
        int32_t edge = g->nodes.at[pending->at[--pending->count]].last_edge;
        for (; edge != NO_NODE; edge = g->edges.at[edge].earlier) {
            Node *node = &g->nodes.at[g->edges.at[edge].needed];
            if (!node->is_needed && add_number(pending, g->edges.at[edge].needed) < 0) {
                return -1;
            }
            node->is_needed = true;
        }
    }
    return 0;
}

static int need_all(Graph *g, const Numbers *numbers) {
    for (Py_ssize_t i = 0; i < numbers->count; i++) {
        if (need(g, numbers->at[i]) < 0) {
            return -1;
        }
    }
    return 0;
}

/* A statement about something that the whole object does not hold has an effect that the graph
 * cannot see. It is never left out. */
static int keep_unexplained_statements(Graph *g) {
    int status = need(g, g->root);
    for (Py_ssize_t i = 0; status == 0 && i < g->statements.count; i++) {
        int32_t call = g->statements.at[i];
        status = g->nodes.at[call].is_needed ? 0 : add_number(&g->always, call);
    }
    for (Py_ssize_t i = 0; i < g->nodes.count; i++) {
        g->nodes.at[i].is_needed = false;
    }
    return status;
}

/* The root's keys and values in turn, from its last value to its first key. */
static int find_items(const Graph *g, Numbers *items) {
    int32_t edge = g->nodes.at[g->root].last_edge;
    for (; edge != NO_NODE; edge = g->edges.at[edge].earlier) {
        if (g->edges.at[edge].is_item && add_number(items, g->edges.at[edge].needed) < 0) {
            return -1;
        }
    }
    return 0;
}

static int choose(const Numbers *items, PyObject *positions, Numbers *wanted) {
    Py_ssize_t pairs = items->count / 2;
    bool lists_keys = positions == Py_None;
    for (Py_ssize_t i = 0; i < (lists_keys ? pairs : PyTuple_GET_SIZE(positions)); i++) {
        Py_ssize_t position = lists_keys ? i : PyLong_AsSsize_t(PyTuple_GET_ITEM(positions, i));
        if (position < 0 || position >= pairs) {
            PyErr_SetString(PyExc_IndexError, "the dict has no item at that position");
            return -1;
        }
        const int32_t *value = items->at + items->count - 2 * position - 2;
        if (add_number(wanted, value[1]) < 0 || (!lists_keys && add_number(wanted, *value) < 0)) {
            return -1;
        }
    }
    return 0;
}

static int gather(Graph *g, const Numbers *wanted, Opcode container) {
    int status = emit_opcode(g, OP_MARK, 0, 0);
    for (Py_ssize_t i = 0; status == 0 && i < wanted->count; i++) {
        status = emit_opcode(g, OP_LONG_BINGET, g->nodes.at[wanted->at[i]].memo, 4);
    }
    return status < 0 || emit_opcode(g, container, 0, 0) < 0 ? -1 : emit_opcode(g, OP_STOP, 0, 0);
}

static PyObject *outcome(const Graph *g) {
    PyObject *kept = PyList_New(g->buffers.count);
    for (Py_ssize_t i = 0; kept && i < g->buffers.count; i++) {
        PyList_SET_ITEM(kept, i, PyBool_FromLong(g->nodes.at[g->buffers.at[i]].is_needed));
    }
    return kept ? Py_BuildValue("y#N", g->out.at, g->out.count, kept) : NULL;
}

static PyObject *cut(Graph *g, PyObject *positions, Numbers *items, Numbers *wanted) {
    const char *start = g->r->in.cursor;
    if (run_pass(g) < 0 || find_items(g, items) < 0) {
        return NULL;
    }
    if (g->nodes.at[g->root].meaning != IS_DICT || !items->count || items->count % 2) {
        Py_RETURN_NONE;
    }
    if (choose(items, positions, wanted) < 0 || keep_unexplained_statements(g) < 0 ||
        need_all(g, wanted) < 0) {
        return NULL;
    }
    /* Keys that are only texts and numbers rely on nothing. */
    bool calls = positions != Py_None;
    for (Py_ssize_t i = 0; !calls && i < g->nodes.count; i++) {
        calls = g->nodes.at[i].is_needed && g->nodes.at[i].meaning >= GLOBAL_VARS;
    }
    if (calls && need_all(g, &g->always) < 0) {
        return NULL;
    }
    if (g->nodes.at[g->root].is_needed) {
        Py_RETURN_NONE;
    }
    for (Py_ssize_t i = 0; i < wanted->count; i++) {
        g->nodes.at[wanted->at[i]].is_wanted = true;
    }
    g->is_copying = true;
    g->r->in.cursor = start;
    bool failed =
        run_pass(g) < 0 || gather(g, wanted, positions == Py_None ? OP_LIST : OP_DICT) < 0;
    return failed ? NULL : outcome(g);
}

PyObject *cut_to_keys(PyObject *module, PyObject *args) {
    PyObject *stream, *positions, *result = NULL;
    /* Bytes, since both passes must see the same. */
    if (!PyArg_ParseTuple(args, "SO:cut_to_keys", &stream, &positions)) {
        return NULL;
    }
    if (positions != Py_None && !PyTuple_Check(positions)) {
        return PyErr_Format(PyExc_TypeError, "the positions must be a tuple or None");
    }
    const ReadOptions options = {0};
    Graph g = {.r = reader_acquire(state_of_module(module), &options, false)};
    Numbers items = {0}, wanted = {0};
    if (g.r) {
        if (input_from_memory(&g.r->in, stream) == 0) {
            result = cut(&g, positions, &items, &wanted);
        }
        reader_release(g.r);
    }
    void *const arrays[] = {g.nodes.at,  g.edges.at, g.mark_owners.at, g.statements.at,
                            g.always.at, g.memo.at,  g.buffers.at,     g.stack.at,
                            g.marks.at,  g.out.at,   items.at,         wanted.at};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(arrays); i++) {
        PyMem_Free(arrays[i]);
    }
    return result;
}
