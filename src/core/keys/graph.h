/* Which object of a stream needs which.
 *
 * Two passes go through the opcodes with a stack of node numbers, and number the nodes alike. The
 * first records the needs. The second copies the opcodes of the nodes that are needed. */
#ifndef FARPICKLE_KEYS_GRAPH_H
#define FARPICKLE_KEYS_GRAPH_H

#include "read/decoder.h"

enum { NO_NODE = -1 };

/* The few texts and globals whose meaning matters here. */
typedef enum {
    NOTHING_SPECIAL,
    IS_TEXT,
    TEXT_BUILTINS,
    TEXT_VARS,
    TEXT_COLLECTIONS,
    TEXT_DICT_CLASS,
    TEXT_LOCAL_MODULES,
    GLOBAL_VARS,          /* what is done to its result is done to its argument */
    GLOBAL_DICT_CLASS,    /* its instances keep items as they are given */
    GLOBAL_LOCAL_MODULES, /* one call may bring the source that a later one uses */
    IS_GLOBAL,
    IS_CALL,
    IS_VARS_CALL,
    IS_DICT,
} Meaning;

typedef struct {
    int32_t last_edge; /* or NO_NODE */
    int32_t first;     /* a tuple's first item or a call's first argument, or NO_NODE */
    int32_t memo;      /* its number in the new stream, or NO_NODE */
    uint8_t meaning;
    bool is_needed;
    bool is_wanted; /* the new stream fetches it at its end */
} Node;

typedef struct {
    int32_t needed;
    int32_t earlier; /* of the same node, or NO_NODE */
    bool is_item;    /* a key or a value that SETITEM or SETITEMS has put there */
} Edge;

/* An open mark. */
typedef struct {
    Py_ssize_t floor, number;
} Mark;

#define ARRAY_OF(type)                                                                             \
    struct {                                                                                       \
        type *at;                                                                                  \
        Py_ssize_t count, capacity;                                                                \
    }

/* Makes room for `more` items. Returns 0 or -1. */
#define MAKE_ROOM(array, more)                                                                     \
    ((array).count + (more) <= (array).capacity                                                    \
         ? 0                                                                                       \
         : grow_array(&(array).at, &(array).capacity, (array).count + (more), sizeof *(array).at))

typedef ARRAY_OF(int32_t) Numbers;

typedef struct {
    Reader *r;
    bool is_copying; /* the second pass */
    ARRAY_OF(Node) nodes;
    ARRAY_OF(Edge) edges;
    Numbers mark_owners; /* for each MARK, the node that uses it up, or NO_NODE */
    Numbers statements;  /* calls that are made for their effect */
    Numbers always;      /* calls that every part of the stream may rely on */
    Numbers buffers;     /* the node of each NEXT_BUFFER */
    int32_t root;
    /* Of one pass. */
    Numbers stack, memo;
    ARRAY_OF(Mark) marks;
    Py_ssize_t floor, nodes_made, marks_made;
    /* The new stream. */
    ARRAY_OF(char) out;
    int32_t remembered;
} Graph;

static inline int add_number(Numbers *numbers, int32_t number) {
    if (MAKE_ROOM(*numbers, 1) < 0) {
        return -1;
    }
    numbers->at[numbers->count++] = number;
    return 0;
}

/* passes.c: goes through the reader's memory from its cursor to STOP, and sets `root`. */
int run_pass(Graph *g);

/* Adds bytes to the new stream. */
int emit(Graph *g, const char *bytes, Py_ssize_t size);

/* Adds an opcode with `width` bytes of `number`. */
int emit_opcode(Graph *g, Opcode opcode, int32_t number, size_t width);

#endif
