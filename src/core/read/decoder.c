#include "read/decoder.h"

#define FIXED(width, protocol) {ARGUMENT_FIXED, width, protocol}
#define COUNTED(width, protocol) {ARGUMENT_COUNTED, width, protocol}
#define LINE {ARGUMENT_LINE, 0, 0}
#define TWO_LINES {ARGUMENT_TWO_LINES, 0, 0}

/* clang-format off */
const OpcodeInfo OPCODES[256] = {
    [OP_APPEND] = FIXED(0, 0),       [OP_BUILD] = FIXED(0, 0),       [OP_DICT] = FIXED(0, 0),
    [OP_DUP] = FIXED(0, 0),          [OP_LIST] = FIXED(0, 0),        [OP_MARK] = FIXED(0, 0),
    [OP_NONE] = FIXED(0, 0),         [OP_POP] = FIXED(0, 0),         [OP_REDUCE] = FIXED(0, 0),
    [OP_SETITEM] = FIXED(0, 0),      [OP_STOP] = FIXED(0, 0),        [OP_TUPLE] = FIXED(0, 0),
    [OP_FLOAT] = LINE,               [OP_GET] = LINE,                [OP_INT] = LINE,
    [OP_LONG] = LINE,                [OP_PERSID] = LINE,             [OP_PUT] = LINE,
    [OP_STRING] = LINE,              [OP_UNICODE] = LINE,
    [OP_GLOBAL] = TWO_LINES,         [OP_INST] = TWO_LINES,

    [OP_APPENDS] = FIXED(0, 1),      [OP_BINFLOAT] = FIXED(8, 1),    [OP_BINGET] = FIXED(1, 1),
    [OP_BININT] = FIXED(4, 1),       [OP_BININT1] = FIXED(1, 1),     [OP_BININT2] = FIXED(2, 1),
    [OP_BINPERSID] = FIXED(0, 1),    [OP_BINPUT] = FIXED(1, 1),      [OP_EMPTY_DICT] = FIXED(0, 1),
    [OP_EMPTY_LIST] = FIXED(0, 1),   [OP_EMPTY_TUPLE] = FIXED(0, 1), [OP_LONG_BINGET] = FIXED(4, 1),
    [OP_LONG_BINPUT] = FIXED(4, 1),  [OP_OBJ] = FIXED(0, 1),         [OP_POP_MARK] = FIXED(0, 1),
    [OP_SETITEMS] = FIXED(0, 1),     [OP_BINSTRING] = COUNTED(4, 1),
    [OP_BINUNICODE] = COUNTED(4, 1), [OP_SHORT_BINSTRING] = COUNTED(1, 1),

    [OP_EXT1] = FIXED(1, 2),         [OP_EXT2] = FIXED(2, 2),        [OP_EXT4] = FIXED(4, 2),
    [OP_NEWFALSE] = FIXED(0, 2),     [OP_NEWOBJ] = FIXED(0, 2),      [OP_NEWTRUE] = FIXED(0, 2),
    [OP_PROTO] = FIXED(1, 2),        [OP_TUPLE1] = FIXED(0, 2),      [OP_TUPLE2] = FIXED(0, 2),
    [OP_TUPLE3] = FIXED(0, 2),       [OP_LONG1] = COUNTED(1, 2),     [OP_LONG4] = COUNTED(4, 2),

    [OP_BINBYTES] = COUNTED(4, 3),   [OP_SHORT_BINBYTES] = COUNTED(1, 3),

    [OP_ADDITEMS] = FIXED(0, 4),     [OP_EMPTY_SET] = FIXED(0, 4),   [OP_FRAME] = FIXED(8, 4),
    [OP_FROZENSET] = FIXED(0, 4),    [OP_MEMOIZE] = FIXED(0, 4),     [OP_NEWOBJ_EX] = FIXED(0, 4),
    [OP_STACK_GLOBAL] = FIXED(0, 4), [OP_BINBYTES8] = COUNTED(8, 4),
    [OP_BINUNICODE8] = COUNTED(8, 4), [OP_SHORT_BINUNICODE] = COUNTED(1, 4),

    [OP_NEXT_BUFFER] = FIXED(0, 5),  [OP_READONLY_BUFFER] = FIXED(0, 5),
    [OP_BYTEARRAY8] = COUNTED(8, 5),
};
/* clang-format on */

int take_opcode(Reader *r) {
    if (signals_may_be_pending()) {
        resume_collector(r);
        if (PyErr_CheckSignals() < 0) {
            return -1;
        }
    }
    if (!input_at_hand(&r->in)) {
        resume_collector(r);
        if (input_next_opcode(&r->in) < 0) {
            return -1;
        }
    }
    uint8_t opcode = (uint8_t)*r->in.cursor++;
    return require_bytes(r, OPCODES[opcode].width) < 0 ? -1 : opcode;
}

Py_ssize_t take_size(Reader *r, uint8_t opcode) {
    switch (OPCODES[opcode].width) {
    case 0:
        assert(opcode == OP_GET || opcode == OP_PUT);
        return read_line_index(r, opcode);
    case 1:
        return (Py_ssize_t)take_number(r, 1);
    default:
        break;
    }
    uint64_t size = OPCODES[opcode].width == 4 ? take_number(r, 4) : take_number(r, 8);
    if (unlikely(size > INT32_MAX) && (opcode == OP_LONG4 || opcode == OP_BINSTRING)) {
        return reject(r, "%s pickle has negative byte count",
                      opcode == OP_LONG4 ? "LONG" : "BINSTRING");
    }
    if (unlikely(size > PY_SSIZE_T_MAX)) {
        return reject_as(r, PyExc_OverflowError,
                         "a length exceeds system's maximum size of %zd bytes", PY_SSIZE_T_MAX);
    }
    return (Py_ssize_t)size;
}

int take_protocol(Reader *r) {
    int protocol = (int)take_number(r, 1);
    if (protocol > HIGHEST_PROTOCOL) {
        return reject_as(r, PyExc_ValueError, "unsupported pickle protocol: %d", protocol);
    }
    r->protocol = protocol;
    return 0;
}

long take_extension_code(Reader *r, uint8_t opcode) {
    int32_t code = (int32_t)take_number(r, OPCODES[opcode].width);
    return code > 0 ? code : reject(r, "EXT specifies code <= 0");
}

PyObject *take_name(Reader *r, uint8_t opcode) {
    const char *line;
    Py_ssize_t size = take_line(r, &line);
    if (size <= 0) {
        (void)(size == 0 && reject(r, "a global has an empty name"));
        return NULL;
    }
    PyObject *name = opcode == OP_INST ? PyUnicode_DecodeASCII(line, size, NULL)
                                       : PyUnicode_DecodeUTF8(line, size, NULL);
    if (!name) {
        (void)blame_stream(r);
    }
    return name;
}

int reject_opcode(Reader *r, uint8_t opcode) {
    assert(OPCODES[opcode].argument == NO_OPCODE);
    bool printable = opcode >= ' ' && opcode <= '~' && opcode != '\'' && opcode != '\\';
    return reject(r, printable ? "invalid load key, '%c'." : "invalid load key, '\\x%02x'.",
                  opcode);
}

int reject_memo_index(Reader *r, Py_ssize_t index) {
    return reject(r, "Memo value not found at index %zd", index);
}

Py_ssize_t least_pickle_size(const char *head, Py_ssize_t size, Py_ssize_t *next) {
    while (*next < size) {
        uint8_t opcode = (uint8_t)head[*next];
        OpcodeInfo info = OPCODES[opcode];
        Py_ssize_t end = *next + 1 + info.width;
        if (info.argument == NO_OPCODE || opcode == OP_STOP) {
            return 0;
        }
        if (end > size) {
            return end + 1; /* a STOP is still to come */
        }
        uint64_t number = load_little(head + *next + 1, info.width);
        Py_ssize_t length = (Py_ssize_t)Py_MIN(number, INT16_MAX);
        if (opcode == OP_FRAME && end + length > size) {
            return end + length;
        }
        end += info.argument == ARGUMENT_COUNTED ? length : 0;
        for (int lines = info.argument - ARGUMENT_COUNTED; lines > 0; lines--) {
            const char *newline = memchr(head + end, '\n', (size_t)(size - end));
            if (!newline) {
                return size + lines + 1;
            }
            end = newline + 1 - head;
        }
        *next = end;
    }
    return *next + 1;
}
