/* The names in a stream, at a fraction of a load's cost. Where that takes more than a glance, a
 * safe load makes a dry run instead. */
#include "read/api.h"
#include "read/decoder.h"

/* A short text, by the address of its length. Anything else is NULL. */
typedef const char *Text;

typedef struct {
    Reader *r;
    PyObject *names;
    Text below, top; /* of the stack */
    Text *memo;
    Py_ssize_t remembered, capacity;
} Listing;

enum { GO_ON, AT_STOP, UNSURE };

/* Steals both. */
static int add_name(Listing *l, PyObject *module_name, PyObject *name) {
    PyObject *old = l->r->protocol < 3 ? Py_True : Py_False;
    PyObject *entry = name ? PyTuple_Pack(3, module_name, name, old) : NULL;
    int status = entry ? PySet_Add(l->names, entry) : -1;
    Py_XDECREF(module_name);
    Py_XDECREF(name);
    Py_XDECREF(entry);
    l->below = l->top = NULL;
    return status;
}

static PyObject *decoded(Reader *r, Text text) { return decode_text(r, text + 1, (uint8_t)*text); }

static ALWAYS_INLINE int put(Listing *l, Py_ssize_t index) {
    if (index != l->remembered) {
        return index < 0 ? -1 : UNSURE;
    }
    if (unlikely(index == l->capacity) &&
        grow_array((void *)&l->memo, &l->capacity, index + 1, sizeof(Text)) < 0) {
        return -1;
    }
    l->memo[l->remembered++] = l->top;
    return GO_ON;
}

static ALWAYS_INLINE int push_text(Listing *l, Text text) {
    l->below = l->top;
    l->top = text;
    return GO_ON;
}

static ALWAYS_INLINE int follow(Listing *l, uint8_t opcode) {
    Reader *r = l->r;
    Text text = r->in.cursor;
    Py_ssize_t number;
    PyObject *module_name;
    switch (opcode) {
    case OP_STOP:
        return AT_STOP;
    case OP_PROTO:
        return take_protocol(r);
    case OP_FRAME:
        r->in.cursor += OPCODES[OP_FRAME].width;
        return GO_ON;
    case OP_MEMOIZE:
        return put(l, l->remembered);
    case OP_BINPUT:
    case OP_LONG_BINPUT:
        return put(l, take_size(r, opcode));
    case OP_BINGET:
    case OP_LONG_BINGET:
        number = take_size(r, opcode);
        return number < 0 || number >= l->remembered ? UNSURE : push_text(l, l->memo[number]);
    case OP_SHORT_BINUNICODE:
        return take_bytes(r, take_size(r, opcode)) ? push_text(l, text) : -1;
    case OP_STACK_GLOBAL:
        if (!l->below || !l->top) {
            return UNSURE;
        }
        module_name = decoded(r, l->below);
        return add_name(l, module_name, module_name ? decoded(r, l->top) : NULL);
    case OP_GLOBAL:
        module_name = take_name(r, opcode);
        return add_name(l, module_name, module_name ? take_name(r, opcode) : NULL);
    case OP_EXT1:
    case OP_EXT2:
    case OP_EXT4:
    case OP_BINPERSID:
        return UNSURE;
    default:
        l->below = l->top = NULL;
        if (OPCODES[opcode].argument == ARGUMENT_FIXED) {
            r->in.cursor += OPCODES[opcode].width;
            return GO_ON;
        }
        if (OPCODES[opcode].argument != ARGUMENT_COUNTED) {
            return UNSURE;
        }
        number = take_size(r, opcode);
        return number >= 0 && take_bytes(r, number) ? GO_ON : -1;
    }
}

static int list_names(Listing *l) {
    Input *in = &l->r->in;
    int status = GO_ON;
    while (status == GO_ON) {
        int opcode =
            likely(input_at_hand(in) > LONGEST_HEADER) ? (uint8_t)*in->cursor++ : take_opcode(l->r);
        status = opcode < 0 ? -1 : follow(l, (uint8_t)opcode);
    }
    return status;
}

PyObject *farpickle_names_in(PyObject *module, PyObject *data) {
    const ReadOptions options = {0};
    Listing l = {.r = reader_acquire(state_of_module(module), &options, false)};
    if (!l.r) {
        return NULL;
    }
    l.names = PySet_New(NULL);
    int status = l.names && input_from_memory(&l.r->in, data) == 0 ? list_names(&l) : -1;
    if (status < 0 && *fault_of(l.r)) { /* the dry run will say what is wrong */
        PyErr_Clear();
        status = UNSURE;
    }
    if (status != AT_STOP) {
        Py_XSETREF(l.names, status < 0 ? NULL : Py_NewRef(Py_None));
    }
    PyMem_Free((void *)l.memo);
    reader_release(l.r);
    return l.names;
}
