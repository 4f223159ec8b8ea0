/* Each vertex takes in its neighbours' digests, round after round, until one stands out as a start
 * from which to number the others. If none ever does, the digests settle and tell all there is. */
#include "write/cycles.h"

#include "wire/slices.h"

enum { MOST_STARTS = 8, UNNUMBERED = 0 };

typedef struct {
    Digest digest;
    uint32_t vertex;
} Ranked;

typedef struct {
    Vertex *vertices;
    Py_ssize_t count;
    uint32_t *edges;
    Ranked *ranked;    /* room for every vertex, or for the edges of one */
    Digest *next;      /* by vertex */
    uint32_t *numbers; /* by vertex */
    uint32_t *queue;
} Component;

static int compare_ranked(const void *first, const void *second) {
    Digest one = ((const Ranked *)first)->digest, other = ((const Ranked *)second)->digest;
    return one.low != other.low ? (one.low > other.low) - (one.low < other.low)
                                : (one.high > other.high) - (one.high < other.high);
}

static void refine(Component *c) {
    for (Py_ssize_t i = 0; i < c->count; i++) {
        const Vertex *vertex = &c->vertices[i];
        Digest edges = {0};
        for (Py_ssize_t at = 0; at < vertex->edge_count; at++) {
            Digest target = c->vertices[c->edges[vertex->first_edge + at]].digest;
            edges = vertex->is_unordered ? digest_sum(edges, target) : digest_pair(edges, target);
        }
        c->next[i] = digest_pair(vertex->digest, edges);
    }
    for (Py_ssize_t i = 0; i < c->count; i++) {
        c->vertices[i].digest = c->next[i];
    }
}

/* Sorts the members of each set. Returns whether that leaves no doubt about their order. */
static bool sort_members(Component *c) {
    for (Py_ssize_t i = 0; i < c->count; i++) {
        const Vertex *set = &c->vertices[i];
        uint32_t *members = c->edges + set->first_edge;
        Py_ssize_t size = set->is_unordered ? set->edge_count : 0;
        for (Py_ssize_t at = 0; at < size; at++) {
            c->ranked[at] = (Ranked){c->vertices[members[at]].digest, members[at]};
        }
        if (size > 1) {
            qsort(c->ranked, (size_t)size, sizeof(Ranked), compare_ranked);
        }
        for (Py_ssize_t at = 1; at < size; at++) {
            if (!compare_ranked(&c->ranked[at - 1], &c->ranked[at])) {
                return false;
            }
        }
        for (Py_ssize_t at = 0; at < size; at++) {
            members[at] = c->ranked[at].vertex;
        }
    }
    return true;
}

/* Returns how many different digests there are. `*rarest` is the one that the fewest have. */
static Py_ssize_t count_kinds(Component *c, Digest *rarest, Py_ssize_t *fewest) {
    for (Py_ssize_t i = 0; i < c->count; i++) {
        c->ranked[i] = (Ranked){c->vertices[i].digest, (uint32_t)i};
    }
    qsort(c->ranked, (size_t)c->count, sizeof(Ranked), compare_ranked);
    Py_ssize_t kinds = 0;
    *fewest = PY_SSIZE_T_MAX;
    for (Py_ssize_t start = 0, end = 0; start < c->count; start = end, kinds++) {
        while (end < c->count && !compare_ranked(&c->ranked[start], &c->ranked[end])) {
            end++;
        }
        if (end - start < *fewest) {
            *fewest = end - start;
            *rarest = c->ranked[start].digest;
        }
    }
    return kinds;
}

/* The same for a large component, without sorting, in the usual case that the least is rare. */
static Py_ssize_t count_least(const Component *c, Digest *least) {
    Ranked best = {c->vertices[0].digest, 0};
    Py_ssize_t count = 1;
    for (Py_ssize_t i = 1; i < c->count; i++) {
        Ranked each = {c->vertices[i].digest, 0};
        int order = compare_ranked(&each, &best);
        count = order < 0 ? 1 : count + (order == 0);
        best = order < 0 ? each : best;
    }
    *least = best.digest;
    return count;
}

/* Adds to `next` what each vertex is, seen from `start`: the whole, and its number in that. */
static void number_from(Component *c, Py_ssize_t start) {
    memset(c->numbers, UNNUMBERED, (size_t)c->count * sizeof *c->numbers);
    uint32_t numbered = 0;
    c->queue[numbered++] = (uint32_t)start;
    c->numbers[start] = numbered;
    Digest whole = {0};
    for (uint32_t done = 0; done < numbered; done++) {
        const Vertex *vertex = &c->vertices[c->queue[done]];
        whole = digest_pair(whole, vertex->digest);
        for (Py_ssize_t at = 0; at < vertex->edge_count; at++) {
            uint32_t target = c->edges[vertex->first_edge + at];
            if (c->numbers[target] == UNNUMBERED) {
                c->queue[numbered++] = target;
                c->numbers[target] = numbered;
            }
            whole = digest_pair(whole, (Digest){c->numbers[target], 0});
        }
    }
    assert(numbered == c->count);
    for (Py_ssize_t i = 0; i < c->count; i++) {
        c->next[i] = digest_sum(c->next[i], digest_pair(whole, (Digest){c->numbers[i], 1}));
    }
}

static void number_from_each(Component *c, Digest start) {
    memset(c->next, 0, (size_t)c->count * sizeof *c->next);
    for (Py_ssize_t i = 0; i < c->count; i++) {
        if (c->vertices[i].digest.low == start.low && c->vertices[i].digest.high == start.high) {
            number_from(c, i);
        }
    }
    for (Py_ssize_t i = 0; i < c->count; i++) {
        c->vertices[i].digest = c->next[i];
    }
}

static void add_all_to_each(Component *c) {
    Digest whole = {0};
    for (Py_ssize_t i = 0; i < c->count; i++) {
        whole = digest_sum(whole, c->vertices[i].digest);
    }
    for (Py_ssize_t i = 0; i < c->count; i++) {
        c->vertices[i].digest = digest_pair(whole, c->vertices[i].digest);
    }
}

static int settle(Component *c) {
    Digest start = {0};
    if (count_least(c, &start) == 1 && sort_members(c)) {
        number_from_each(c, start);
        return 0;
    }
    for (Py_ssize_t before = 0, fewest = 0;; refine(c)) {
        Py_ssize_t kinds = count_kinds(c, &start, &fewest);
        if (fewest <= MOST_STARTS && sort_members(c)) {
            number_from_each(c, start);
            return 0;
        }
        if (kinds == before) {
            add_all_to_each(c);
            return 0;
        }
        before = kinds;
        if (run_signal_handlers() < 0) {
            return -1;
        }
    }
}

int digest_component(Vertex *vertices, Py_ssize_t count, uint32_t *edges) {
    size_t room = (size_t)count;
    Component c = {vertices,
                   count,
                   edges,
                   PyMem_Malloc(room * sizeof(Ranked)),
                   PyMem_Malloc(room * sizeof(Digest)),
                   PyMem_Malloc(room * sizeof(uint32_t)),
                   PyMem_Malloc(room * sizeof(uint32_t))};
    int status = -1;
    if (c.ranked && c.next && c.numbers && c.queue) {
        status = settle(&c);
    } else {
        PyErr_NoMemory();
    }
    PyMem_Free(c.ranked);
    PyMem_Free(c.next);
    PyMem_Free(c.numbers);
    PyMem_Free(c.queue);
    return status;
}
