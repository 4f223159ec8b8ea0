/* The opcodes that are too rare, or too slow anyway, for a place in the loop. */
#include "read/reader.h"

static int put_in_memo(Reader *r, Py_ssize_t index) {
    PyObject *replaced;
    if (index < 0 || require_items(r, 1) < 0) {
        return -1;
    }
    pause_collector(r); /* a finalizer could replace the memo under us */
    int status = read_memo_put(&r->memo, index, r->top[-1], &replaced);
    if (replaced) {
        drop(r, replaced);
    }
    return status;
}

static int get_from_memo(Reader *r, Py_ssize_t index) {
    PyObject *obj = index < 0 ? NULL : read_memo_get(&r->memo, index);
    if (!obj) {
        return PyErr_Occurred() ? -1 : reject(r, "Memo value not found at index %zd", index);
    }
    return push(r, Py_NewRef(obj));
}

static ALWAYS_INLINE uint64_t take_number(Reader *r, size_t width) {
    r->in.cursor += width;
    return load_little(r->in.cursor - width, width);
}

/* A length or an index, or -1. */
static ALWAYS_INLINE Py_ssize_t take_size(Reader *r, size_t width) {
    uint64_t size = take_number(r, width);
    if (unlikely(size > PY_SSIZE_T_MAX)) {
        return reject_as(r, PyExc_OverflowError,
                         "a length exceeds system's maximum size of %zd bytes", PY_SSIZE_T_MAX);
    }
    return (Py_ssize_t)size;
}

static Py_ssize_t take_signed_size(Reader *r, const char *opcode) {
    int32_t size = (int32_t)take_number(r, 4);
    return size < 0 ? reject(r, "%s pickle has negative byte count", opcode) : size;
}

static ALWAYS_INLINE int push_sized(Reader *r, PyObject *(*read)(Reader *, Py_ssize_t),
                                    Py_ssize_t size) {
    return size < 0 ? -1 : push(r, read(r, size));
}

static int load_protocol(Reader *r) {
    int protocol = (int)take_number(r, 1);
    if (protocol > HIGHEST_PROTOCOL) {
        return reject_as(r, PyExc_ValueError, "unsupported pickle protocol: %d", protocol);
    }
    r->protocol = protocol;
    return 0;
}

static int load_frame(Reader *r) {
    Py_ssize_t size = take_size(r, 8);
    return size < 0 ? -1 : require_bytes(r, size);
}

/* With nothing above a mark, POP takes the mark. */
static int load_pop(Reader *r) {
    if (r->top == r->floor && r->mark_count) {
        return close_mark(r) ? 0 : -1;
    }
    if (require_items(r, 1) < 0) {
        return -1;
    }
    drop_from(r, r->top - 1);
    return 0;
}

static int load_pop_mark(Reader *r) {
    PyObject **first = close_mark(r);
    if (!first) {
        return -1;
    }
    drop_from(r, first);
    return 0;
}

static int reject_opcode(Reader *r, uint8_t opcode) {
    bool printable = opcode >= ' ' && opcode <= '~' && opcode != '\'' && opcode != '\\';
    return reject(r, printable ? "invalid load key, '%c'." : "invalid load key, '\\x%02x'.",
                  opcode);
}

int run_rare_opcode(Reader *r, uint8_t opcode) {
    switch (opcode) {
    case OP_PROTO:
        return load_protocol(r);
    case OP_FRAME:
        return load_frame(r);
    case OP_POP:
        return load_pop(r);
    case OP_POP_MARK:
        return load_pop_mark(r);
    case OP_DUP:
        return require_items(r, 1) < 0 ? -1 : push(r, Py_NewRef(r->top[-1]));

    case OP_MEMOIZE:
        return put_in_memo(r, read_memo_count(&r->memo));
    case OP_BINPUT:
        return put_in_memo(r, take_size(r, 1));
    case OP_LONG_BINPUT:
        return put_in_memo(r, take_size(r, 4));
    case OP_PUT:
        return put_in_memo(r, read_line_index(r, OP_PUT));
    case OP_BINGET:
        return get_from_memo(r, take_size(r, 1));
    case OP_LONG_BINGET:
        return get_from_memo(r, take_size(r, 4));
    case OP_GET:
        return get_from_memo(r, read_line_index(r, OP_GET));

    case OP_INT:
    case OP_LONG:
    case OP_FLOAT:
    case OP_STRING:
    case OP_UNICODE:
        return push(r, read_line_atom(r, opcode));
    case OP_LONG1:
        return push_sized(r, read_long, take_size(r, 1));
    case OP_LONG4:
        return push_sized(r, read_long, take_signed_size(r, "LONG"));
    case OP_SHORT_BINUNICODE:
        return push_sized(r, read_text, take_size(r, 1));
    case OP_BINUNICODE:
        return push_sized(r, read_text, take_size(r, 4));
    case OP_BINUNICODE8:
        return push_sized(r, read_text, take_size(r, 8));
    case OP_SHORT_BINSTRING:
        return push_sized(r, read_python2_string, take_size(r, 1));
    case OP_BINSTRING:
        return push_sized(r, read_python2_string, take_signed_size(r, "BINSTRING"));

    case OP_SHORT_BINBYTES:
        return load_payload(r, take_size(r, 1), false);
    case OP_BINBYTES:
        return load_payload(r, take_size(r, 4), false);
    case OP_BINBYTES8:
        return load_payload(r, take_size(r, 8), false);
    case OP_BYTEARRAY8:
        return load_payload(r, take_size(r, 8), true);
    case OP_NEXT_BUFFER:
        return load_next_buffer(r);
    case OP_READONLY_BUFFER:
        return load_readonly_buffer(r);

    case OP_LIST:
        return load_list(r, close_mark(r));
    case OP_DICT:
        return load_dict(r, close_mark(r));
    case OP_EMPTY_SET:
        pause_collector(r);
        return push(r, PySet_New(NULL));
    case OP_ADDITEMS:
        return load_additems(r, close_mark(r));
    case OP_FROZENSET:
        return load_frozenset(r, close_mark(r));

    case OP_GLOBAL:
        return push(r, read_global(r, false));
    case OP_STACK_GLOBAL:
        return load_stack_global(r);
    case OP_EXT1:
        return load_extension(r, (long)take_number(r, 1));
    case OP_EXT2:
        return load_extension(r, (long)take_number(r, 2));
    case OP_EXT4:
        return load_extension(r, (int32_t)take_number(r, 4));
    case OP_PERSID:
        return push(r, read_line_atom(r, OP_PERSID)) < 0 ? -1 : load_persistent(r);
    case OP_BINPERSID:
        return load_persistent(r);
    case OP_NEWOBJ_EX:
        return load_new_object(r, true);
    case OP_INST:
    case OP_OBJ:
        return load_old_instance(r, opcode);
    default:
        return reject_opcode(r, opcode);
    }
}
