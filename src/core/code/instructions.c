#include "code/instructions.h"

static InstructionKind kind_by_name(const char *name) {
    static const struct {
        const char *name;
        InstructionKind kind;
    } known[] = {
        {"CACHE", CACHE},
        {"EXTENDED_ARG", PREFIX},
        {"NOP", IGNORED},
        {"NOT_TAKEN", IGNORED},
        {"PUSH_NULL", IGNORED},
        {"RESUME", IGNORED},
        {"LOAD_GLOBAL", SINCE_3_11 ? FLAGGED : PLAIN},
        {"LOAD_METHOD", ATTRIBUTE},
        {"LOAD_ATTR", SINCE_3_12 ? FLAGGED : ATTRIBUTE},
    };
    for (size_t i = 0; i < Py_ARRAY_LENGTH(known); i++) {
        if (strcmp(name, known[i].name) == 0) {
            return known[i].kind;
        }
    }
    return PLAIN;
}

/* The three lists are those of the module opcode. Returns -1 after an error. */
static int kind_of(long opcode, PyObject *names, PyObject *jumps, PyObject *constants) {
    PyObject *number = PyLong_FromLong(opcode);
    PyObject *text = number ? PyObject_GetItem(names, number) : NULL;
    const char *name = text ? PyUnicode_AsUTF8(text) : NULL;
    int is_jump = name ? PySequence_Contains(jumps, number) : -1;
    int is_constant = is_jump < 0 ? -1 : PySequence_Contains(constants, number), kind = -1;
    if (is_constant >= 0) {
        bool goes_back = strstr(name, "BACKWARD") || strcmp(name, "END_ASYNC_FOR") == 0;
        kind = (int)(is_jump       ? (goes_back ? BACKWARD : FORWARD)
                     : is_constant ? CONSTANT
                                   : kind_by_name(name));
    }
    Py_XDECREF(text);
    Py_XDECREF(number);
    return kind;
}

const uint8_t *instruction_kinds(State *state) {
    uint8_t *kinds = load_shared(&state->instruction_kinds);
    if (kinds) {
        return kinds;
    }
    kinds = PyMem_Malloc(UINT8_MAX + 1);
    PyObject *names = kinds ? import_attribute("opcode.opname") : PyErr_NoMemory();
    PyObject *jumps = names ? import_attribute("opcode.hasjrel") : NULL;
    PyObject *constants = jumps ? import_attribute("opcode.hasconst") : NULL;
    int kind = constants ? 0 : -1;
    for (long opcode = 0; kinds && kind >= 0 && opcode <= UINT8_MAX; opcode++) {
        kind = kind_of(opcode, names, jumps, constants);
        kinds[opcode] = (uint8_t)kind;
    }
    Py_XDECREF(constants);
    Py_XDECREF(jumps);
    Py_XDECREF(names);
    if (kind < 0 || !set_once(state, &state->instruction_kinds, kinds)) {
        PyMem_Free(kinds);
    }
    return kind < 0 ? NULL : state->instruction_kinds;
}
