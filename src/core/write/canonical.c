/* Objects that lead to each other are found as in Tarjan's algorithm, with their indexes in the
 * memo as the order of discovery. */
#include "write/canonical.h"

#include "write/api.h"
#include "write/cycles.h"
#include "write/program.h"

enum { LONGEST_INLINE = 256, MOST_PENDING = 32 * 1024, ITEMS_PER_CHECK = 1 << 16 };

/* No opcode has these values. */
enum { TAG_DIGEST = 0xf0, TAG_EDGE, TAG_SO_FAR, TAG_MEMBERS, TAG_PAYLOAD };

/* What is kept of each object in the memo. */
typedef struct {
    Digest digest;   /* once it is closed */
    uint32_t vertex; /* while its component is being digested */
    uint32_t alias;  /* its number among the objects whose identity counts, or 0 */
    bool is_closed;
} Record;

/* An object that is being written. */
typedef struct {
    Py_ssize_t index, lowest; /* in the memo: its own, and the lowest open one that it leads to */
    Py_ssize_t depth, offset; /* of the frames and of the bytes before it */
    Py_ssize_t first_edge, first_vertex, first_kept_edge;
    Digest members;
    bool is_set;
    bool hides_identity; /* of all that lies below it */
} Active;

#define STACK_OF(Type)                                                                             \
    struct {                                                                                       \
        Type *items;                                                                               \
        Py_ssize_t count, capacity;                                                                \
    }
#define MAKE_ROOM(stack, more)                                                                     \
    ((stack).count + (more) <= (stack).capacity                                                    \
         ? 0                                                                                       \
         : grow_array(&(stack).items, &(stack).capacity, (stack).count + (more),                   \
                      sizeof *(stack).items))

typedef struct Canon {
    STACK_OF(Record) records;
    STACK_OF(Active) active;
    STACK_OF(uint32_t) edges;      /* of the active objects, to open ones */
    STACK_OF(Vertex) vertices;     /* the objects that have ended, and are still open */
    STACK_OF(uint32_t) kept_edges; /* theirs */
    Digest sharing;                /* which references lead to one mutable object */
    uint64_t references;
    uint32_t aliases, items;
} Canon;

static void put_digest(Writer *w, int tag, Digest digest) {
    put_number(&w->out, (Opcode)tag, digest.low, sizeof digest.low);
    store_little(w->out.cursor, digest.high, sizeof digest.high);
    w->out.cursor += sizeof digest.high;
}

/* Takes the bytes from `offset` on out of the buffer. */
static Digest take_bytes(Writer *w, Py_ssize_t offset) {
    char *start = w->out.start + offset;
    Digest digest = digest_of(start, (size_t)(w->out.cursor - start));
    w->out.cursor = start;
    return digest;
}

static Active *holder_of(Canon *canon) { return &canon->active.items[canon->active.count - 1]; }

/* Tells the object that is being written about its part. */
static int refer(Writer *w, Py_ssize_t index, Py_ssize_t lowest) {
    Canon *canon = w->canon;
    const Record *record = &canon->records.items[index];
    Active *holder = holder_of(canon);
    if (record->is_closed && holder->is_set) {
        holder->members = digest_sum(holder->members, record->digest);
    } else if (record->is_closed) {
        put_digest(w, TAG_DIGEST, record->digest);
    } else if (MAKE_ROOM(canon->edges, 1) < 0) {
        return -1;
    } else {
        canon->edges.items[canon->edges.count++] = (uint32_t)index;
        holder->lowest = Py_MIN(holder->lowest, lowest);
        if (!holder->is_set) {
            put_opcode(&w->out, (Opcode)TAG_EDGE);
        }
    }
    return 0;
}

static int close_component(Writer *w, const Active *root) {
    Canon *canon = w->canon;
    Vertex *vertices = canon->vertices.items + root->first_vertex;
    Py_ssize_t count = canon->vertices.count - root->first_vertex;
    for (Py_ssize_t i = 0; i < count; i++) {
        canon->records.items[vertices[i].object].vertex = (uint32_t)i;
    }
    uint32_t *edges = canon->kept_edges.items;
    for (Py_ssize_t at = root->first_kept_edge; at < canon->kept_edges.count; at++) {
        edges[at] = canon->records.items[edges[at]].vertex;
    }
    if (enter_python(w) < 0 || digest_component(vertices, count, edges) < 0) {
        return -1;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        Record *record = &canon->records.items[vertices[i].object];
        record->digest = vertices[i].digest;
        record->is_closed = true;
    }
    canon->vertices.count = root->first_vertex;
    canon->kept_edges.count = root->first_kept_edge;
    return 0;
}

static int end_open(Writer *w, const Active *ended, Digest digest) {
    Canon *canon = w->canon;
    Py_ssize_t count = canon->edges.count - ended->first_edge;
    if (MAKE_ROOM(canon->vertices, 1) < 0 || MAKE_ROOM(canon->kept_edges, count) < 0) {
        return -1;
    }
    canon->vertices.items[canon->vertices.count++] =
        (Vertex){digest, canon->kept_edges.count, count, ended->index, ended->is_set};
    memcpy(canon->kept_edges.items + canon->kept_edges.count,
           canon->edges.items + ended->first_edge, (size_t)count * sizeof(uint32_t));
    canon->kept_edges.count += count;
    canon->edges.count = ended->first_edge;
    return ended->lowest == ended->index ? close_component(w, ended) : 0;
}

int end_canonical(Writer *w) {
    Canon *canon = w->canon;
    const Active *ended = holder_of(canon);
    if (ended->depth != w->depth) {
        return 0;
    }
    canon->active.count--;
    if (w->out.discarding) { /* there is a culprit, and the walk only looks for more */
        return 0;
    }
    if (output_reserve(&w->out, 0) < 0) {
        return -1;
    }
    if (ended->is_set) {
        put_digest(w, TAG_MEMBERS, ended->members);
    }
    Digest digest = take_bytes(w, ended->offset);
    if (canon->edges.count == ended->first_edge) {
        canon->records.items[ended->index].digest = digest;
        canon->records.items[ended->index].is_closed = true;
    } else if (end_open(w, ended, digest) < 0) {
        return -1;
    }
    return refer(w, ended->index, ended->lowest);
}

/* Whether it can change, so that it matters which references lead to it. */
static bool has_identity(PyObject *obj) {
    PyTypeObject *type = Py_TYPE(obj);
    if (type->tp_hash == PyObject_HashNotImplemented) {
        return true;
    }
    if (type->tp_hash == PyBaseObject_Type.tp_hash) {
        return !PyType_Check(obj) && !PyFunction_Check(obj) && !PyModule_Check(obj);
    }
    return !strcmp(type->tp_name, "Tensor") || !strcmp(type->tp_name, "Parameter");
}

static void note_reference(Canon *canon, Record *record) {
    canon->references++;
    if (record->alias) {
        Digest repeat = digest_pair((Digest){canon->references, record->alias}, (Digest){0});
        canon->sharing = digest_sum(canon->sharing, repeat);
    } else {
        record->alias = ++canon->aliases;
    }
}

static bool is_inline(PyObject *obj) {
    PyTypeObject *type = Py_TYPE(obj);
    return type == &PyUnicode_Type ? PyUnicode_GET_LENGTH(obj) <= LONGEST_INLINE
           : type == &PyBytes_Type ? PyBytes_GET_SIZE(obj) <= LONGEST_INLINE
                                   : is_atom(obj);
}

static int write_inline(Writer *w, PyObject *atom) {
    Py_ssize_t offset = w->out.cursor - w->out.start;
    int status = PyUnicode_CheckExact(atom) ? put_text(w, atom) : write_by_type(w, atom);
    Active *holder = holder_of(w->canon);
    if (status >= 0 && holder->is_set && !w->out.discarding) {
        holder->members = digest_sum(holder->members, take_bytes(w, offset));
    }
    return status;
}

static int begin(Writer *w, PyObject *obj, bool is_unique) {
    Canon *canon = w->canon;
    Py_ssize_t index = w->memo.count;
    assert(index == canon->records.count);
    if (MAKE_ROOM(canon->records, 1) < 0 || MAKE_ROOM(canon->active, 1) < 0) {
        return -1;
    }
    if (is_unique && memo_can_log(&w->memo)) {
        memo_log(&w->memo, obj);
    } else if (memo_add(&w->memo, obj) < 0) {
        return -1;
    }
    Record *record = &canon->records.items[canon->records.count++];
    *record = (Record){0};
    bool is_hidden = holder_of(canon)->hides_identity, is_mutable = has_identity(obj);
    if (!is_hidden && is_mutable) {
        note_reference(canon, record);
    }
    bool is_set = PyAnySet_CheckExact(obj);
    canon->active.items[canon->active.count++] = (Active){
        .index = index,
        .lowest = index,
        .depth = w->depth,
        .offset = w->out.cursor - w->out.start,
        .first_edge = canon->edges.count,
        .first_vertex = canon->vertices.count,
        .first_kept_edge = canon->kept_edges.count,
        .is_set = is_set,
        .hides_identity = is_hidden || is_set || !(is_mutable || PyTuple_Check(obj)),
    };
    return 0;
}

static int write_part(Writer *w, PyObject *obj, bool trusted) {
    Canon *canon = w->canon;
    if (is_inline(obj)) {
        return write_inline(w, obj);
    }
    /* A tuple is walked once in this mode, as everything is. */
    trusted |= w->depth && w->frames[w->depth - 1].kind == FRAME_TUPLE;
    bool is_unique = trusted && has_one_reference(obj);
    Py_ssize_t index = is_unique ? -1 : memo_find(&w->memo, obj), depth = w->depth;
    if (index >= 0) {
        if (!holder_of(canon)->hides_identity && has_identity(obj)) {
            note_reference(canon, &canon->records.items[index]);
        }
        return w->out.discarding ? 0 : refer(w, index, index);
    }
    if (begin(w, obj, is_unique) < 0 || write_by_type(w, obj) < 0) {
        return -1;
    }
    return w->depth == depth ? end_canonical(w) : 0;
}

int write_canonical(Writer *w, PyObject *obj, bool trusted) {
    Canon *canon = w->canon;
    uint64_t epoch = w->epoch;
    Py_ssize_t depth = w->depth, offset = holder_of(canon)->offset;
    w->unique = NULL;
    if (unlikely(w->out.discarding)) {
        w->out.cursor = w->out.start;
    } else if (unlikely(w->out.cursor - w->out.start - offset > MOST_PENDING)) {
        put_digest(w, TAG_SO_FAR, take_bytes(w, offset));
    }
    if (output_reserve(&w->out, 0) < 0 || write_part(w, obj, trusted) < 0 ||
        output_reserve(&w->out, 0) < 0) {
        return -1;
    }
    if (unlikely(++canon->items % ITEMS_PER_CHECK == 0) && signals_may_be_pending() &&
        (enter_python(w) < 0 || PyErr_CheckSignals() < 0)) {
        return -1;
    }
    return epoch != w->epoch || depth != w->depth;
}

/* ---- Payloads ---- */

int put_digest_of(Writer *w, const char *data, Py_ssize_t size, Py_ssize_t piece) {
    Digest digest = {(uint64_t)size, 0};
    for (Py_ssize_t done = 0; done < size; done += piece) {
        digest = digest_pair(digest, digest_of(data + done, (size_t)Py_MIN(piece, size - done)));
        if (size > COPY_SLICE && run_signal_handlers() < 0) {
            return -1;
        }
    }
    put_digest(w, TAG_PAYLOAD, digest);
    return 0;
}

int put_digest_of_pieces(Writer *w, Py_ssize_t size, PyObject *(*next)(void *), void *source) {
    Digest digest = {(uint64_t)size, 0};
    while (size > 0) {
        PyObject *piece = next(source);
        if (!piece) {
            return -1;
        }
        size -= PyBytes_GET_SIZE(piece);
        digest = digest_pair(digest, digest_of(PyBytes_AS_STRING(piece), (size_t)Py_SIZE(piece)));
        Py_DECREF(piece);
    }
    put_digest(w, TAG_PAYLOAD, digest);
    return 0;
}

/* ---- What Python describes ---- */

/* Steals `parts`: a tuple, None for a culprit, or NULL. */
static int write_parts(Writer *w, PyObject *obj, PyObject *parts) {
    if (!parts || !PyTuple_Check(parts)) {
        Py_XDECREF(parts);
        return parts ? write_refused(w, obj) : -1;
    }
    holder_of(w->canon)->hides_identity = true;
    Program program = program_begin(w);
    add_opcode(&program, OP_GLOBAL);
    add_arguments(&program, parts, 0);
    Py_DECREF(parts);
    return program_run(&program, obj);
}

int write_described(Writer *w, PyObject *obj) {
    PyObject *parts = tell_findings(w, w->state->of_findings.describe, obj, Py_None);
    if (parts != Py_NotImplemented) {
        return write_parts(w, obj, parts);
    }
    Py_DECREF(parts);
    return DECLINED;
}

int write_described_name(Writer *w, PyObject *obj, PyObject *module, PyObject *name) {
    PyObject *address = PyTuple_Pack(2, module, name);
    PyObject *parts =
        address ? tell_findings(w, w->state->of_findings.describe, obj, address) : NULL;
    Py_XDECREF(address);
    return write_parts(w, obj, parts);
}

/* ---- The whole ---- */

PyObject *canonical_result(Writer *w) {
    const Canon *canon = w->canon;
    Digest maker = {PY_VERSION_HEX >> 16, 0}; /* the version of the standard library */
    Digest whole = digest_pair(digest_pair(take_bytes(w, 0), canon->sharing), maker);
    char text[2 * sizeof whole + 1];
    (void)PyOS_snprintf(text, sizeof text, "%016llx%016llx", (unsigned long long)whole.high,
                        (unsigned long long)whole.low);
    return PyUnicode_FromString(text);
}

PyObject *farpickle_fingerprint(PyObject *module, PyObject *args) {
    State *state = state_of_module(module);
    PyObject *obj, *policy, *omit, *result = NULL;
    WriteHooks hooks = {0};
    if (!PyArg_ParseTuple(args, "OOO:fingerprint", &obj, &policy, &omit) ||
        policy_read(&hooks.policy, state, policy) < 0) {
        return NULL;
    }
    Canon canon = {0};
    if (MAKE_ROOM(canon.active, 1) == 0) {
        canon.active.items[canon.active.count++] = (Active){.depth = -1};
        WriteOptions options = {.protocol = HIGHEST_WRITTEN_PROTOCOL,
                                .by_value = true,
                                .rebuild = true,
                                .omit = omit == state->empty_tuple ? NULL : omit};
        hooks.canon = &canon;
        result = dump_once(state, obj, NULL, &options, &hooks);
    }
    PyMem_Free(canon.records.items);
    PyMem_Free(canon.active.items);
    PyMem_Free(canon.edges.items);
    PyMem_Free(canon.vertices.items);
    PyMem_Free(canon.kept_edges.items);
    policy_clear(&hooks.policy);
    return result;
}
