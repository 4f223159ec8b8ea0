/* The same text compiles differently in a script and in a notebook's cell, and when it is laid out
 * on other lines. Such instructions are left out, and jumps are counted without them. */
#include "code/bytecode.h"

#include "code/instructions.h"
#include "wire/opcodes.h"

static uint64_t mixed_bytes(uint64_t digest, const char *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 8) {
        digest = mixed(digest, load_little(bytes + at, Py_MIN(size - at, 8)));
    }
    return mixed(digest, size);
}

static int mix_int(uint64_t *digest, PyObject *number) {
    int32_t small;
    if (small_int_value(number, &small)) {
        *digest = mixed(mixed(*digest, 'i'), (uint32_t)small);
        return 0;
    }
    PyObject *text = PyNumber_ToBase(number, 16);
    int status = text ? mix_atom(digest, text) : -1;
    *digest = mixed(*digest, 'l');
    Py_XDECREF(text);
    return status;
}

int mix_atom(uint64_t *digest, PyObject *atom) {
    if (PyUnicode_Check(atom)) {
        size_t width = PyUnicode_KIND(atom), length = (size_t)PyUnicode_GET_LENGTH(atom);
        *digest = mixed_bytes(mixed(*digest, width), PyUnicode_DATA(atom), width * length);
    } else if (PyLong_CheckExact(atom)) {
        return mix_int(digest, atom);
    } else if (PyFloat_CheckExact(atom)) {
        char bytes[8];
        store_double(bytes, PyFloat_AS_DOUBLE(atom));
        *digest = mixed_bytes(mixed(*digest, 'f'), bytes, sizeof bytes);
    } else if (PyBytes_CheckExact(atom)) {
        size_t size = (size_t)PyBytes_GET_SIZE(atom);
        *digest = mixed_bytes(mixed(*digest, 'b'), PyBytes_AS_STRING(atom), size);
    } else {
        *digest = mixed(*digest, atom == Py_True ? 'T' : atom == Py_False ? 'F' : 'N');
    }
    return 0;
}

static int mix_code(State *state, uint64_t *digest, PyObject *code);

static int mix_parts(State *state, uint64_t *digest, PyObject *constant);

static int mix_constant(State *state, uint64_t *digest, PyObject *constant) {
    if (is_atom(constant)) {
        return mix_atom(digest, constant);
    }
    if (Py_EnterRecursiveCall(" while reading nested code")) {
        return -1;
    }
    int status = mix_parts(state, digest, constant);
    Py_LeaveRecursiveCall();
    return status;
}

static int mix_parts(State *state, uint64_t *digest, PyObject *constant) {
    int status = 0;
    if (PyCode_Check(constant)) {
        return mix_code(state, digest, constant);
    }
    if (PyTuple_CheckExact(constant)) {
        for (Py_ssize_t i = 0; status == 0 && i < PyTuple_GET_SIZE(constant); i++) {
            status = mix_constant(state, digest, PyTuple_GET_ITEM(constant, i));
        }
        *digest = mixed(*digest, (uint64_t)PyTuple_GET_SIZE(constant));
        return status;
    }
    if (PyFrozenSet_CheckExact(constant)) {
        PyObject *members = set_members(constant);
        uint64_t sum = 0;
        status = members ? 0 : -1;
        for (Py_ssize_t i = 0; status == 0 && i < PyTuple_GET_SIZE(members); i++) {
            uint64_t one = 0;
            status = mix_constant(state, &one, PyTuple_GET_ITEM(members, i));
            sum += one;
        }
        Py_XDECREF(members);
        *digest = mixed(*digest, sum);
        return status;
    }
    bool is_spelled_out = PyComplex_CheckExact(constant) || PySlice_Check(constant);
    PyObject *text = is_spelled_out ? PyObject_Repr(constant) : PyType_GetName(Py_TYPE(constant));
    status = text ? mix_atom(digest, text) : -1;
    Py_XDECREF(text);
    return status;
}

typedef struct {
    const uint8_t *kinds;
    const uint8_t *units; /* an opcode and its argument, in turn */
    Py_ssize_t count;
    uint32_t *ranks; /* how many instructions that count come before each unit */
} Instructions;

static uint32_t rank_of(const Instructions *list, Py_ssize_t unit) {
    return list->ranks[Py_MAX(0, Py_MIN(unit, list->count))];
}

static int mix_instruction(State *state, uint64_t *digest, PyObject *code, const Instructions *list,
                           Py_ssize_t at, Py_ssize_t argument) {
    uint8_t opcode = list->units[2 * at], kind = list->kinds[opcode];
    Py_ssize_t next = at + 1;
    while (next < list->count && list->kinds[list->units[2 * next]] == CACHE) {
        next++;
    }
    *digest = mixed(*digest, kind == ATTRIBUTE ? 256U : opcode);
    if (kind == CONSTANT && argument < PyTuple_GET_SIZE(code_consts(code))) {
        return mix_constant(state, digest, PyTuple_GET_ITEM(code_consts(code), argument));
    }
    if (kind == FORWARD || kind == BACKWARD) {
        argument = rank_of(list, kind == FORWARD ? next + argument : next - argument);
    }
    *digest = mixed(*digest, (uint64_t)(kind == FLAGGED ? argument >> 1 : argument));
    return 0;
}

/* Each entry is a start, a length, a target and a depth, in groups of six bits. */
static uint64_t mixed_handlers(uint64_t digest, PyObject *table, const Instructions *list) {
    uint32_t number = 0, start = 0, field = 0;
    for (Py_ssize_t i = 0; table && i < PyBytes_GET_SIZE(table); i++) {
        uint8_t byte = (uint8_t)PyBytes_AS_STRING(table)[i];
        number = number << 6 | (byte & 63U);
        if (byte & 64U) {
            continue;
        }
        start = field == 0 ? number : start;
        uint32_t unit = field == 1 ? start + number : number;
        digest = mixed(digest, field == 3 ? number : rank_of(list, unit));
        field = (field + 1) % 4;
        number = 0;
    }
    return digest;
}

static int mix_instructions(State *state, uint64_t *digest, PyObject *code, PyObject *bytes) {
    Instructions list = {state->instruction_kinds, (const uint8_t *)PyBytes_AS_STRING(bytes),
                         PyBytes_GET_SIZE(bytes) / 2, NULL};
    if (!(list.ranks = PyMem_Calloc((size_t)list.count + 1, sizeof *list.ranks))) {
        PyErr_NoMemory();
        return -1;
    }
    for (Py_ssize_t at = 0; at < list.count; at++) {
        uint8_t kind = list.kinds[list.units[2 * at]];
        list.ranks[at + 1] = list.ranks[at] + (kind == PLAIN || kind > PREFIX);
    }
    int status = 0;
    uint32_t argument = 0;
    for (Py_ssize_t at = 0; status == 0 && at < list.count; at++) {
        argument = argument << 8 | list.units[2 * at + 1];
        if (list.ranks[at + 1] != list.ranks[at]) {
            status = mix_instruction(state, digest, code, &list, at, argument);
        }
        argument = list.kinds[list.units[2 * at]] == PREFIX ? argument : 0;
    }
    *digest = mixed_handlers(*digest, code_exceptiontable(code), &list);
    PyMem_Free(list.ranks);
    return status;
}

static int mix_code(State *state, uint64_t *digest, PyObject *code) {
    const int meaningful_flags =
        CO_VARARGS | CO_VARKEYWORDS | CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR;
    const int numbers[] = {code_argcount(code), code_posonlyargcount(code),
                           code_kwonlyargcount(code), code_flags(code) & meaningful_flags};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(numbers); i++) {
        *digest = mixed(*digest, (uint64_t)numbers[i]);
    }
    PyObject *bytes = PyCode_GetCode((PyCodeObject *)code);
    PyObject *variables = bytes ? code_variables(code) : NULL;
    bool failed = !variables || mix_constant(state, digest, code_names(code)) < 0 ||
                  mix_constant(state, digest, variables) < 0 ||
                  mix_instructions(state, digest, code, bytes) < 0;
    Py_XDECREF(variables);
    Py_XDECREF(bytes);
    return failed ? -1 : 0;
}

PyObject *digest_bytecode(State *state, PyObject *code) {
    if (!instruction_kinds(state)) {
        return NULL;
    }
    uint64_t digest = 0;
    return mix_code(state, &digest, code) < 0 ? NULL : PyLong_FromUnsignedLongLong(digest);
}
