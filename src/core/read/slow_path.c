/* The opcodes that are too uncommon, or too slow anyway, for a place in the loop. */
#include "read/decoder.h"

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
        return PyErr_Occurred() ? -1 : reject_memo_index(r, index);
    }
    return push(r, Py_NewRef(obj));
}

static ALWAYS_INLINE int push_sized(Reader *r, PyObject *(*read)(Reader *, Py_ssize_t),
                                    Py_ssize_t size) {
    return size < 0 ? -1 : push(r, read(r, size));
}

static int load_frame(Reader *r) {
    Py_ssize_t size = take_size(r, OP_FRAME);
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

int run_slow_opcode(Reader *r, uint8_t opcode) {
    switch (opcode) {
    case OP_PROTO:
        return take_protocol(r);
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
    case OP_PUT:
    case OP_BINPUT:
    case OP_LONG_BINPUT:
        return put_in_memo(r, take_size(r, opcode));
    case OP_GET:
    case OP_BINGET:
    case OP_LONG_BINGET:
        return get_from_memo(r, take_size(r, opcode));
    case OP_INT:
    case OP_LONG:
    case OP_FLOAT:
    case OP_STRING:
    case OP_UNICODE:
        return push(r, read_line_atom(r, opcode));
    case OP_LONG1:
    case OP_LONG4:
        return push_sized(r, read_long, take_size(r, opcode));
    case OP_SHORT_BINUNICODE:
    case OP_BINUNICODE:
    case OP_BINUNICODE8:
        return push_sized(r, read_text, take_size(r, opcode));
    case OP_SHORT_BINSTRING:
    case OP_BINSTRING:
        return push_sized(r, read_python2_string, take_size(r, opcode));
    case OP_SHORT_BINBYTES:
    case OP_BINBYTES:
    case OP_BINBYTES8:
    case OP_BYTEARRAY8:
        return load_payload(r, take_size(r, opcode), opcode == OP_BYTEARRAY8);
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
        return push(r, read_global(r, opcode));
    case OP_STACK_GLOBAL:
        return load_stack_global(r);
    case OP_EXT1:
    case OP_EXT2:
    case OP_EXT4:
        return load_extension(r, take_extension_code(r, opcode));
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
