/* What each opcode means for the graph, and for the new stream.
 *
 * An object is on the new stream's stack exactly if its node is needed. Where the opcode that
 * would have used it up is left out, a POP takes its place. */
#include "keys/graph.h"

/* One opcode, as far as the stack is concerned. */
typedef struct {
    const char *start;
    uint8_t opcode;
    Meaning meaning;  /* of a text or a global */
    Py_ssize_t first; /* of the stack's items that it uses up */
    Py_ssize_t mark;  /* the number of the mark that it closes, or NO_NODE */
} Operation;

int emit(Graph *g, const char *bytes, Py_ssize_t size) {
    if (MAKE_ROOM(g->out, size) < 0) {
        return -1;
    }
    memcpy(g->out.at + g->out.count, bytes, (size_t)size);
    g->out.count += size;
    return 0;
}

int emit_opcode(Graph *g, Opcode opcode, int32_t number, size_t width) {
    char bytes[1 + sizeof number] = {(char)opcode};
    store_little(bytes + 1, (uint32_t)number, sizeof number);
    return emit(g, bytes, 1 + (Py_ssize_t)width);
}

/* ---- Arguments ---- */

static Meaning meaning_of_text(const char *text, Py_ssize_t size) {
    static const struct {
        const char *text;
        Meaning meaning;
    } known[] = {{"builtins", TEXT_BUILTINS},
                 {"__builtin__", TEXT_BUILTINS},
                 {"vars", TEXT_VARS},
                 {"collections", TEXT_COLLECTIONS},
                 {"OrderedDict", TEXT_DICT_CLASS},
                 {"defaultdict", TEXT_DICT_CLASS}};
    static const char ending[] = "local_modules"; /* a standalone stream names an alias */
    const Py_ssize_t length = sizeof ending - 1;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(known); i++) {
        if ((size_t)size == strlen(known[i].text) && !memcmp(text, known[i].text, (size_t)size)) {
            return known[i].meaning;
        }
    }
    return size >= length && !memcmp(text + size - length, ending, (size_t)length)
               ? TEXT_LOCAL_MODULES
               : IS_TEXT;
}

static Meaning meaning_of_global(Meaning module, Meaning name) {
    return module == TEXT_BUILTINS && name == TEXT_VARS            ? GLOBAL_VARS
           : module == TEXT_COLLECTIONS && name == TEXT_DICT_CLASS ? GLOBAL_DICT_CLASS
           : module == TEXT_LOCAL_MODULES                          ? GLOBAL_LOCAL_MODULES
                                                                   : IS_GLOBAL;
}

static int take_word(Reader *r, Meaning *meaning) {
    const char *line;
    Py_ssize_t size = take_line(r, &line);
    *meaning = size < 0 ? NOTHING_SPECIAL : meaning_of_text(line, size);
    return size < 0 ? -1 : 0;
}

static int take_argument(Reader *r, Operation *op) {
    Meaning module, name;
    Py_ssize_t size;
    const char *bytes;
    switch (OPCODES[op->opcode].argument) {
    case ARGUMENT_FIXED:
        r->in.cursor += OPCODES[op->opcode].width;
        return 0;
    case ARGUMENT_COUNTED:
        if ((size = take_size(r, op->opcode)) < 0 || !(bytes = take_bytes(r, size))) {
            return -1;
        }
        op->meaning = meaning_of_text(bytes, size);
        return 0;
    case ARGUMENT_LINE:
        return take_word(r, &name);
    case ARGUMENT_TWO_LINES:
        if (take_word(r, &module) < 0 || take_word(r, &name) < 0) {
            return -1;
        }
        op->meaning = meaning_of_global(module, name);
        return 0;
    default:
        return reject_opcode(r, op->opcode);
    }
}

/* ---- The stack ---- */

static Node *node_at(const Graph *g, Py_ssize_t place) { return &g->nodes.at[g->stack.at[place]]; }

enum { MARKED = -1 };

/* Finds the last `count` items, or those above the last mark. `below` more must lie under them. */
static int find_inputs(Graph *g, Operation *op, Py_ssize_t count, Py_ssize_t below) {
    op->first = g->stack.count - count;
    if (count == MARKED) {
        if (!g->marks.count) {
            return reject_missing_mark(g->r);
        }
        Mark mark = g->marks.at[--g->marks.count];
        op->first = g->floor;
        op->mark = mark.number;
        g->floor = mark.floor;
    }
    return op->first - below >= g->floor ? 0 : stack_underflow(g->r);
}

static int open_mark(Graph *g) {
    Py_ssize_t number = g->marks_made++;
    if (MAKE_ROOM(g->marks, 1) < 0) {
        return -1;
    }
    g->marks.at[g->marks.count++] = (Mark){g->floor, number};
    g->floor = g->stack.count;
    if (!g->is_copying) {
        return add_number(&g->mark_owners, NO_NODE);
    }
    int32_t owner = g->mark_owners.at[number];
    return owner != NO_NODE && g->nodes.at[owner].is_needed ? emit_opcode(g, OP_MARK, 0, 0) : 0;
}

static int add_edge(Graph *g, int32_t owner, int32_t needed, bool is_item) {
    if (g->edges.count == INT32_MAX) {
        PyErr_NoMemory();
        return -1;
    }
    if (MAKE_ROOM(g->edges, 1) < 0) {
        return -1;
    }
    g->edges.at[g->edges.count] = (Edge){needed, g->nodes.at[owner].last_edge, is_item};
    g->nodes.at[owner].last_edge = (int32_t)g->edges.count++;
    return 0;
}

/* The opcode belongs to `owner`, which may be NO_NODE, and takes its inputs off the stack. */
static int use_up(Graph *g, const Operation *op, int32_t owner) {
    bool is_item = op->opcode == OP_SETITEM || op->opcode == OP_SETITEMS;
    bool is_copied = g->is_copying && owner != NO_NODE && g->nodes.at[owner].is_needed;
    int status = is_copied ? emit(g, op->start, g->r->in.cursor - op->start) : 0;
    for (Py_ssize_t i = op->first; status == 0 && !is_copied && i < g->stack.count; i++) {
        if (g->is_copying) {
            status = node_at(g, i)->is_needed ? emit_opcode(g, OP_POP, 0, 0) : 0;
        } else if (owner != NO_NODE) {
            status = add_edge(g, owner, g->stack.at[i], is_item);
        }
    }
    if (op->mark != NO_NODE) {
        g->mark_owners.at[op->mark] = owner;
    }
    g->stack.count = op->first;
    return status;
}

/* ---- The memo ---- */

/* For the node on top of the stack. */
static int remember(Graph *g, Node *node) {
    if (!g->is_copying || !node->is_needed || node->memo != NO_NODE) {
        return 0;
    }
    node->memo = g->remembered++;
    return emit_opcode(g, OP_LONG_BINPUT, node->memo, 4);
}

/* Our writer numbers its objects without gaps. */
static int put(Graph *g, Py_ssize_t index) {
    if (index < 0 || g->stack.count == g->floor) {
        return index < 0 ? -1 : stack_underflow(g->r);
    }
    if (index != g->memo.count) {
        return reject(g->r, "its memo is not in order");
    }
    return add_number(&g->memo, g->stack.at[g->stack.count - 1]) < 0
               ? -1
               : remember(g, node_at(g, g->stack.count - 1));
}

static int get(Graph *g, Py_ssize_t index) {
    if (index < 0 || index >= g->memo.count) {
        return index < 0 ? -1 : reject_memo_index(g->r, index);
    }
    const Node *node = &g->nodes.at[g->memo.at[index]];
    if (g->is_copying && node->is_needed && emit_opcode(g, OP_LONG_BINGET, node->memo, 4) < 0) {
        return -1;
    }
    return add_number(&g->stack, g->memo.at[index]);
}

/* ---- Making, filling and dropping ---- */

static Node describe(const Graph *g, const Operation *op) {
    Node node = {NO_NODE, NO_NODE, NO_NODE, (uint8_t)op->meaning, false, false};
    switch (op->opcode) {
    case OP_TUPLE:
    case OP_TUPLE1:
    case OP_TUPLE2:
    case OP_TUPLE3:
        node.first = op->first < g->stack.count ? g->stack.at[op->first] : NO_NODE;
        break;
    case OP_EMPTY_DICT:
    case OP_DICT:
        node.meaning = op->first == g->stack.count ? IS_DICT : NOTHING_SPECIAL;
        break;
    case OP_STACK_GLOBAL:
        node.meaning = (uint8_t)meaning_of_global(node_at(g, op->first)->meaning,
                                                  node_at(g, op->first + 1)->meaning);
        break;
    case OP_REDUCE:
        node.first = node_at(g, op->first + 1)->first;
        node.meaning = node_at(g, op->first)->meaning == GLOBAL_VARS         ? IS_VARS_CALL
                       : node_at(g, op->first)->meaning == GLOBAL_DICT_CLASS ? IS_DICT
                                                                             : IS_CALL;
        break;
    default:
        break;
    }
    return node;
}

static int add_node(Graph *g, const Operation *op) {
    int32_t number = (int32_t)g->nodes.count;
    if (number == INT32_MAX) {
        PyErr_NoMemory();
        return -1;
    }
    if (MAKE_ROOM(g->nodes, 1) < 0) {
        return -1;
    }
    g->nodes.at[number] = describe(g, op);
    g->nodes.count++;
    if (op->opcode == OP_REDUCE && node_at(g, op->first)->meaning == GLOBAL_LOCAL_MODULES) {
        return add_number(&g->always, number);
    }
    return op->opcode == OP_NEXT_BUFFER ? add_number(&g->buffers, number) : 0;
}

static int make(Graph *g, Operation *op, Py_ssize_t count) {
    if (find_inputs(g, op, count, 0) < 0 || (!g->is_copying && add_node(g, op) < 0)) {
        return -1;
    }
    int32_t number = (int32_t)g->nodes_made++;
    if (use_up(g, op, number) < 0 || add_number(&g->stack, number) < 0) {
        return -1;
    }
    return g->nodes.at[number].is_wanted ? remember(g, &g->nodes.at[number]) : 0;
}

static int fill(Graph *g, Operation *op, Py_ssize_t count) {
    return find_inputs(g, op, count, 1) < 0 ? -1 : use_up(g, op, g->stack.at[op->first - 1]);
}

/* A call whose result is dropped has done something to its first argument, which so needs it. */
static int note_statement(Graph *g, int32_t call) {
    int32_t subject = g->nodes.at[call].first;
    if (subject != NO_NODE && g->nodes.at[subject].meaning == IS_VARS_CALL) {
        subject = g->nodes.at[subject].first;
    }
    uint8_t meaning = subject == NO_NODE ? IS_GLOBAL : g->nodes.at[subject].meaning;
    if (meaning != NOTHING_SPECIAL && meaning < IS_CALL) { /* the stream has not made it */
        return add_number(&g->always, call);
    }
    return add_number(&g->statements, call) < 0 ? -1 : add_edge(g, subject, call, false);
}

/* With nothing above a mark, POP takes the mark. */
static int pop(Graph *g, Operation *op) {
    bool takes_mark = op->opcode == OP_POP_MARK || (g->stack.count == g->floor && g->marks.count);
    if (find_inputs(g, op, takes_mark ? MARKED : 1, 0) < 0) {
        return -1;
    }
    int32_t top = takes_mark ? NO_NODE : g->stack.at[op->first];
    /* Only the newest node can be a result that has just been made. */
    bool is_statement = !g->is_copying && top != NO_NODE && top == g->nodes_made - 1 &&
                        g->nodes.at[top].meaning == IS_CALL;
    return is_statement && note_statement(g, top) < 0 ? -1 : use_up(g, op, NO_NODE);
}

static int follow(Graph *g, Operation *op) {
    switch (op->opcode) {
    case OP_PROTO:
        return g->is_copying ? emit(g, op->start, 2) : 0;
    case OP_FRAME:
        return 0;
    case OP_MARK:
        return open_mark(g);
    case OP_MEMOIZE:
        return put(g, g->memo.count);
    case OP_POP:
    case OP_POP_MARK:
        return pop(g, op);
    case OP_READONLY_BUFFER:
        return fill(g, op, 0);
    case OP_APPEND:
    case OP_BUILD:
        return fill(g, op, 1);
    case OP_SETITEM:
        return fill(g, op, 2);
    case OP_APPENDS:
    case OP_SETITEMS:
    case OP_ADDITEMS:
        return fill(g, op, MARKED);
    case OP_TUPLE1:
    case OP_BINPERSID:
        return make(g, op, 1);
    case OP_TUPLE2:
    case OP_REDUCE:
    case OP_NEWOBJ:
    case OP_STACK_GLOBAL:
        return make(g, op, 2);
    case OP_TUPLE3:
    case OP_NEWOBJ_EX:
        return make(g, op, 3);
    case OP_TUPLE:
    case OP_LIST:
    case OP_DICT:
    case OP_FROZENSET:
    case OP_INST:
    case OP_OBJ:
        return make(g, op, MARKED);
    case OP_DUP:
        if (g->stack.count == g->floor) {
            return stack_underflow(g->r);
        }
        if (g->is_copying && node_at(g, g->stack.count - 1)->is_needed &&
            emit_opcode(g, OP_DUP, 0, 0) < 0) {
            return -1;
        }
        return add_number(&g->stack, g->stack.at[g->stack.count - 1]);
    default:
        return make(g, op, 0);
    }
}

int run_pass(Graph *g) {
    Reader *r = g->r;
    g->stack.count = g->memo.count = g->marks.count = 0;
    g->floor = g->nodes_made = g->marks_made = 0;
    for (int status = 0; status == 0;) {
        Operation op = {.start = r->in.cursor, .mark = NO_NODE};
        int opcode = take_opcode(r);
        if (opcode < 0) {
            return -1;
        }
        op.opcode = (uint8_t)opcode;
        if (opcode == OP_STOP) {
            g->root = g->stack.count > g->floor ? g->stack.at[g->stack.count - 1] : NO_NODE;
            return g->root == NO_NODE ? stack_underflow(r) : 0;
        }
        if (opcode == OP_PUT || opcode == OP_BINPUT || opcode == OP_LONG_BINPUT) {
            status = put(g, take_size(r, op.opcode));
        } else if (opcode == OP_GET || opcode == OP_BINGET || opcode == OP_LONG_BINGET) {
            status = get(g, take_size(r, op.opcode));
        } else {
            status = take_argument(r, &op) < 0 ? -1 : follow(g, &op);
        }
    }
    return -1;
}
