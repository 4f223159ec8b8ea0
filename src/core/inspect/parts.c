/* Which items and attributes make a pickle large. */
#include "inspect/inspection.h"

enum { MOST_LISTED = 10, MOST_STEPS = 200 };

int note_part(Inspection *s, Value owner, bool is_attribute, Value key, Value part) {
    if (!has_node(owner)) {
        return 0;
    }
    if (RESERVE(s, parts, 1) < 0) {
        return -1;
    }
    Node *node = node_at(s, owner);
    s->parts.at[s->parts.count++] = (Part){key, part, node->last_part, is_attribute};
    node->last_part = (uint32_t)s->parts.count;
    return 0;
}

/* The parts move, so a state that many instances share is gone through once. */
static int note_attributes(Inspection *s, Value owner, Value dict) {
    if (dict.kind != KIND_DICT || dict.is_reference) {
        return 0;
    }
    uint32_t at = node_at(s, dict)->last_part;
    for (node_at(s, dict)->last_part = 0; at; at = s->parts.at[at - 1].earlier) {
        if (note_part(s, owner, true, s->parts.at[at - 1].key, s->parts.at[at - 1].value) < 0) {
            return -1;
        }
    }
    return 0;
}

int note_state(Inspection *s, Value owner, Value state) {
    Py_ssize_t count;
    const Value *items = items_of(s, state, &count);
    if (count != 2) {
        return note_attributes(s, owner, state);
    }
    return note_attributes(s, owner, items[0]) < 0 ? -1 : note_attributes(s, owner, items[1]);
}

int credit_first_argument(Inspection *s, uint64_t size) {
    Py_ssize_t count;
    const Value *items = items_of(s, s->last_arguments, &count);
    if (count < 2 || s->last_arguments.is_reference || !items[0].is_reference ||
        !has_node(items[0])) {
        return 0;
    }
    Value owner = items[0], *top = s->stack.count ? &s->stack.at[s->stack.count - 1] : NULL;
    if (top && top->kind == owner.kind && top->data == owner.data) {
        top->size += size;
    }
    int status = note_state(s, owner, items[1]);
    /* setattr has three arguments. Ours have a scope before their labels. */
    for (Py_ssize_t i = count == 3 ? 1 : 2; status == 0 && i + 1 < count; i += 2) {
        if (is_text(items[i]) && is_large(s, items[i + 1])) {
            status = note_part(s, owner, true, items[i], items[i + 1]);
        }
    }
    return status;
}

/* A part, and the way to it. The root comes first. */
typedef struct {
    Part part;
    Py_ssize_t above;
} Visit;

/* The indices of the largest of something, largest first. */
typedef struct {
    int count;
    struct {
        uint64_t size;
        Py_ssize_t index;
    } at[MOST_LISTED];
} Ranking;

static void rank(Ranking *ranking, uint64_t size, Py_ssize_t index) {
    int place = ranking->count;
    ranking->count += place < MOST_LISTED;
    for (; place && ranking->at[place - 1].size < size; place--) {
        if (place < MOST_LISTED) {
            ranking->at[place] = ranking->at[place - 1];
        }
    }
    if (place < MOST_LISTED) {
        ranking->at[place].size = size;
        ranking->at[place].index = index;
    }
}

/* Takes the parts from their owner, so that no cycle leads to them again. */
static Ranking take_inner_parts(Inspection *s, Value owner, uint64_t whole) {
    Ranking inner = {0};
    uint32_t at = has_node(owner) ? node_at(s, owner)->last_part : 0;
    if (at) {
        node_at(s, owner)->last_part = 0;
    }
    for (; at; at = s->parts.at[at - 1].earlier) {
        if (s->parts.at[at - 1].value.size >= whole / SMALLEST_SHARE) {
            rank(&inner, s->parts.at[at - 1].value.size, at - 1);
        }
    }
    return inner;
}

/* A list of (whether it is an attribute, key), from the root on. A long one lacks its end. */
static PyObject *steps_to(Inspection *s, const Visit *visits, Py_ssize_t index) {
    Py_ssize_t depth = 0;
    for (Py_ssize_t at = index; at; at = visits[at].above) {
        depth++;
    }
    PyObject *steps = PyList_New(Py_MIN(depth, MOST_STEPS));
    for (Py_ssize_t at = index; steps && at; at = visits[at].above) {
        if (--depth >= MOST_STEPS) {
            continue;
        }
        const Part *part = &visits[at].part;
        PyObject *key = part->key.kind == KIND_SYMBOL ? Py_NewRef(Py_Ellipsis)
                                                      : value_for_python(s, part->key, 0);
        PyObject *step = Py_BuildValue("ON", part->is_attribute ? Py_True : Py_False, key);
        PyList_SET_ITEM(steps, depth, step);
        if (!step) {
            Py_CLEAR(steps);
        }
    }
    return steps;
}

static int tell_observer(Inspection *s, const Visit *visits, const Ranking *listed,
                         Py_ssize_t number) {
    for (int i = 0; i < listed->count; i++) {
        Value value = visits[listed->at[i].index].part.value;
        PyObject *steps = steps_to(s, visits, listed->at[i].index);
        PyObject *label = steps ? label_of(s, value) : NULL;
        PyObject *smallest = label
                                 ? ask_with(s->observer, s->r->state->of_observer.largest, "(nOOK)",
                                            number, steps, label, (unsigned long long)value.size)
                                 : NULL;
        s->smallest_listed = smallest ? PyLong_AsSsize_t(smallest) : -1;
        Py_XDECREF(smallest);
        Py_XDECREF(label);
        Py_XDECREF(steps);
        if (PyErr_Occurred()) {
            return -1;
        }
    }
    return 0;
}

/* Lists the innermost parts that matter, and a container itself if its bulk is many small things.
 */
int report_largest(Inspection *s, Value root, Py_ssize_t number) {
    Visit *visits = PyMem_Calloc((size_t)s->parts.count + 1, sizeof *visits);
    if (!visits) {
        PyErr_NoMemory();
        return -1;
    }
    Ranking listed = {0};
    visits[0].part.value = root;
    for (Py_ssize_t next = 0, count = 1; next < count; next++) {
        Value value = visits[next].part.value;
        Ranking inner = take_inner_parts(s, value, root.size);
        uint64_t covered = 0;
        for (int i = 0; i < inner.count; i++) {
            assert(count <= s->parts.count);
            visits[count++] = (Visit){s->parts.at[inner.at[i].index], next};
            covered += inner.at[i].size;
        }
        if (inner.count < MOST_LISTED && 2 * covered <= value.size) {
            rank(&listed, value.size, next);
        }
    }
    int status = tell_observer(s, visits, &listed, number);
    PyMem_Free(visits);
    return status;
}
