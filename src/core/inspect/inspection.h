/* Follows a stream through the reader's decoder, with calls switched off: its stack holds
 * descriptions of objects. Python is asked once for each global, and about the few calls that
 * import or carry code. */
#ifndef FARPICKLE_INSPECT_INSPECTION_H
#define FARPICKLE_INSPECT_INSPECTION_H

#include "read/decoder.h"

enum {
    KEPT_TEXT = 1024, /* bytes of a text: enough for any name, and for the start of a code blob */
    SMALLEST_PART = 100,
    SMALLEST_SHARE = 1000, /* a part under this fraction of its pickle is not listed */
};

typedef enum {
    KIND_UNSET, /* a gap in the memo */
    /* `data` is the value, or nothing. */
    KIND_NONE,
    KIND_BOOL,
    KIND_INT,
    KIND_LONG,
    KIND_FLOAT,
    KIND_BUFFER,
    KIND_PERSISTENT,
    /* `data` is where the kept bytes lie. */
    KIND_TEXT,
    KIND_LATIN1_TEXT,
    KIND_BYTES,
    KIND_BYTES_AS_TEXT, /* before protocol 3 */
    KIND_BYTEARRAY,
    /* `data` is the index of a Node. */
    KIND_TUPLE,
    KIND_LIST,
    KIND_DICT,
    KIND_SET,
    KIND_FROZENSET,
    KIND_SYMBOL,   /* what the observer has described: a global, or the result of its own call */
    KIND_INSTANCE, /* the result of any other call */
} Kind;

/* What stands for an object. */
typedef struct {
    uint64_t data;
    uint64_t size : 55;        /* in bytes of the stream, with all that is inside it */
    uint64_t is_reference : 1; /* it came from the memo, and its bytes count elsewhere */
    uint64_t kind : 8;
} Value;

/* What all references to a container or an instance share. */
typedef struct {
    uint32_t last_part; /* an index plus one, or 0 */
    uint32_t count;     /* of a list's or tuple's items */
    uint32_t detail;    /* a tuple's first item, or a symbol's index plus one, or 0 */
} Node;

/* An item or attribute that is large enough to be listed. */
typedef struct {
    Value key, value;
    uint32_t earlier; /* of the same owner: an index plus one, or 0 */
    bool is_attribute;
} Part;

/* What a call of a symbol does. _inspect/calls.py has the same numbers. */
typedef enum {
    ROLE_PLAIN,
    ROLE_WATCHED,        /* the observer is shown each call */
    ROLE_GETS_ATTRIBUTE, /* the same where the first argument is a symbol */
    ROLE_MAKES_FIRST,    /* it makes an instance of its first argument */
    ROLE_ENCODES,        /* it turns text into bytes */
} Role;

typedef struct {
    PyObject *object; /* owned: the observer's Symbol */
    uint8_t role;
    bool is_risky; /* the observer is still to be told if it is handed to other code */
} Symbol;

/* A growing array. */
#define POOL(type)                                                                                 \
    struct {                                                                                       \
        type *at;                                                                                  \
        Py_ssize_t count, capacity;                                                                \
    }

typedef struct {
    Reader *r; /* for its input, its marks and its errors */
    PyObject *observer;
    POOL(Value) stack;
    Py_ssize_t floor; /* above the last mark */
    POOL(Value) memo;
    Py_ssize_t memo_entries; /* without the gaps, and with `far_memo` */
    PyObject *far_memo;      /* a dict for indices far ahead, or NULL: index -> bytes of a Value */
    POOL(Value) items;       /* of tuples */
    POOL(Node) nodes;
    POOL(Part) parts;
    POOL(Symbol) symbols;
    POOL(char) texts;
    Value last_result, last_arguments; /* of the latest call */
    Py_ssize_t bytes_left;             /* of the memory that the pools may take */
    Py_ssize_t shown_items;            /* that the observer has been given */
    Py_ssize_t start;                  /* of the current pickle */
    Py_ssize_t opcode_start;
    Py_ssize_t opcodes;
    Py_ssize_t frame_end;
    Py_ssize_t next_progress;
    Py_ssize_t smallest_listed; /* a pickle that is no larger has no part worth listing */
    int protocol_needed;
    bool trusts_frames; /* for a skim whose bytes a checksum will judge */
    bool has_proto;
    bool is_too_large;
} Inspection;

/* ---- values.c ---- */

/* For RESERVE. */
int grow_pool(Inspection *s, void *array, Py_ssize_t *capacity, Py_ssize_t needed, size_t item);

/* Makes room for `more` items. Returns 0, or -1 where the memory or the limit is used up. */
#define RESERVE(s, pool, more)                                                                     \
    (likely((s)->pool.count + (more) <= (s)->pool.capacity)                                        \
         ? 0                                                                                       \
         : grow_pool(s, &(s)->pool.at, &(s)->pool.capacity, (s)->pool.count + (more),              \
                     sizeof *(s)->pool.at))

/* Counts memory outside the pools toward the limit. */
int charge(Inspection *s, Py_ssize_t bytes);

/* Raises for a stream that may be sound, but is past a limit. Returns -1. */
int refuse_size(Inspection *s, const char *reason);

static ALWAYS_INLINE bool has_node(Value value) { return value.kind >= KIND_TUPLE; }

static ALWAYS_INLINE Node *node_at(const Inspection *s, Value value) {
    assert(has_node(value) && value.data < (uint64_t)s->nodes.count);
    return &s->nodes.at[value.data];
}

/* Sets `*value` to a container or an instance without parts. */
static ALWAYS_INLINE int new_node(Inspection *s, Kind kind, uint32_t detail, Value *value) {
    if (RESERVE(s, nodes, 1) < 0) {
        return -1;
    }
    *value = (Value){.data = (uint64_t)s->nodes.count, .kind = kind};
    s->nodes.at[s->nodes.count++] = (Node){.detail = detail};
    return 0;
}

/* Sets `*value` to a text or the like, of which `kept` bytes are given. */
static ALWAYS_INLINE int new_text(Inspection *s, Kind kind, const char *bytes, Py_ssize_t kept,
                                  bool is_cut, Value *value) {
    assert(kept <= KEPT_TEXT);
    if (RESERVE(s, texts, kept + 2) < 0) {
        return -1;
    }
    *value = (Value){.data = (uint64_t)s->texts.count, .kind = kind};
    store_little(s->texts.at + s->texts.count, (uint64_t)kept << 1 | is_cut, 2);
    copy_short(s->texts.at + s->texts.count + 2, bytes, (size_t)kept);
    s->texts.count += kept + 2;
    return 0;
}

static inline bool is_text(Value value) {
    return value.kind == KIND_TEXT || value.kind == KIND_LATIN1_TEXT;
}

/* The items of a tuple, or none for any other value. Valid until the next tuple is made. */
static inline const Value *items_of(const Inspection *s, Value value, Py_ssize_t *count) {
    *count = value.kind == KIND_TUPLE ? node_at(s, value)->count : 0;
    return *count ? s->items.at + node_at(s, value)->detail : NULL;
}

/* The value as the observer sees it. Tuples deeper than `depth`, and the unknown, are Ellipsis. */
PyObject *value_for_python(Inspection *s, Value value, int depth);

/* The name of its type, as a str. */
PyObject *label_of(Inspection *s, Value value);

/* Numbers the value, or replaces what has that number. */
int remember(Inspection *s, Py_ssize_t index, Value value);

/* Sets `*value` to a reference. Rejects a number that nothing has. */
int recall(Inspection *s, Py_ssize_t index, Value *value);

/* Forgets every value, and keeps the room. */
void forget_values(Inspection *s);

/* Forgets the room too. */
void free_values(Inspection *s);

/* ---- calls.c: each sets `*result`, and may run the observer ---- */

/* Steals both names. Each is a str, None if it is computed, or NULL after an error. */
int describe_global(Inspection *s, PyObject *module, PyObject *name, Value *result);

/* `arguments` may be of any kind. */
int describe_call(Inspection *s, Value function, Value arguments, Value *result);

/* Tells the observer that a symbol is an argument or an item, if that matters. */
int note_passed_on(Inspection *s, Value symbol);

/* ---- parts.c ---- */

/* Whether a value of this size may be listed in the end. */
static ALWAYS_INLINE bool is_large(const Inspection *s, Value value) {
    return unlikely(value.size >= SMALLEST_PART) &&
           value.size >= (uint64_t)(s->opcode_start - s->start) / SMALLEST_SHARE;
}

/* Does nothing for an owner that is an atom. */
int note_part(Inspection *s, Value owner, bool is_attribute, Value key, Value part);

/* The keys of a dict, or of a pair of them, are the names of the owner's attributes. */
int note_state(Inspection *s, Value owner, Value state);

/* The latest call's result is dropped, so it has filled its first argument: with a state, or with
 * labelled values. */
int credit_first_argument(Inspection *s, uint64_t size);

/* Gives the observer the largest parts of a whole pickle, which is the `number`th. */
int report_largest(Inspection *s, Value root, Py_ssize_t number);

/* ---- follow.c ---- */

/* Follows one pickle to its STOP, and sets `*root`. */
int follow_pickle(Inspection *s, Value *root);

/* Only cuts one pickle into opcodes, which takes no memory. */
int skim_pickle(Inspection *s);

#endif
