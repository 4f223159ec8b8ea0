/* The pickle opcodes, and the little-endian numbers that follow them. */
#ifndef FARPICKLE_OPCODES_H
#define FARPICKLE_OPCODES_H

#include "cpython/python.h"

enum { HIGHEST_PROTOCOL = 5 };

typedef enum {
    OP_APPEND = 0x61,
    OP_BUILD = 0x62,
    OP_DICT = 0x64,
    OP_DUP = 0x32,
    OP_FLOAT = 0x46,
    OP_GET = 0x67,
    OP_GLOBAL = 0x63,
    OP_INST = 0x69,
    OP_INT = 0x49,
    OP_LIST = 0x6c,
    OP_LONG = 0x4c,
    OP_MARK = 0x28,
    OP_NONE = 0x4e,
    OP_PERSID = 0x50,
    OP_POP = 0x30,
    OP_PUT = 0x70,
    OP_REDUCE = 0x52,
    OP_SETITEM = 0x73,
    OP_STOP = 0x2e,
    OP_STRING = 0x53,
    OP_TUPLE = 0x74,
    OP_UNICODE = 0x56,
    OP_APPENDS = 0x65,
    OP_BINFLOAT = 0x47,
    OP_BINGET = 0x68,
    OP_BININT = 0x4a,
    OP_BININT1 = 0x4b,
    OP_BININT2 = 0x4d,
    OP_BINPERSID = 0x51,
    OP_BINPUT = 0x71,
    OP_BINSTRING = 0x54,
    OP_BINUNICODE = 0x58,
    OP_EMPTY_DICT = 0x7d,
    OP_EMPTY_LIST = 0x5d,
    OP_EMPTY_TUPLE = 0x29,
    OP_LONG_BINGET = 0x6a,
    OP_LONG_BINPUT = 0x72,
    OP_OBJ = 0x6f,
    OP_POP_MARK = 0x31,
    OP_SETITEMS = 0x75,
    OP_SHORT_BINSTRING = 0x55,
    OP_EXT1 = 0x82,
    OP_EXT2 = 0x83,
    OP_EXT4 = 0x84,
    OP_LONG1 = 0x8a,
    OP_LONG4 = 0x8b,
    OP_NEWFALSE = 0x89,
    OP_NEWOBJ = 0x81,
    OP_NEWTRUE = 0x88,
    OP_PROTO = 0x80,
    OP_TUPLE1 = 0x85,
    OP_TUPLE2 = 0x86,
    OP_TUPLE3 = 0x87,
    OP_BINBYTES = 0x42,
    OP_SHORT_BINBYTES = 0x43,
    OP_ADDITEMS = 0x90,
    OP_BINBYTES8 = 0x8e,
    OP_BINUNICODE8 = 0x8d,
    OP_EMPTY_SET = 0x8f,
    OP_FRAME = 0x95,
    OP_FROZENSET = 0x91,
    OP_MEMOIZE = 0x94,
    OP_NEWOBJ_EX = 0x92,
    OP_SHORT_BINUNICODE = 0x8c,
    OP_STACK_GLOBAL = 0x93,
    OP_BYTEARRAY8 = 0x96,
    OP_NEXT_BUFFER = 0x97,
    OP_READONLY_BUFFER = 0x98,
} Opcode;

static ALWAYS_INLINE uint64_t swap_bytes(uint64_t value) {
#if defined(__GNUC__)
    return __builtin_bswap64(value);
#else
    return _byteswap_uint64(value);
#endif
}

static ALWAYS_INLINE void store_little(char *to, uint64_t value, size_t width) {
    value = PY_LITTLE_ENDIAN ? value : swap_bytes(value);
    memcpy(to, &value, width);
}

static ALWAYS_INLINE uint64_t load_little(const char *from, size_t width) {
    uint64_t value = 0;
    memcpy(&value, from, width);
    return PY_LITTLE_ENDIAN ? value : swap_bytes(value);
}

/* Floats are the one big-endian value in a pickle. */
static ALWAYS_INLINE void store_double(char *to, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    store_little(to, swap_bytes(bits), sizeof bits);
}

static ALWAYS_INLINE double load_double(const char *from) {
    uint64_t bits = swap_bytes(load_little(from, sizeof bits));
    double value;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

#endif
