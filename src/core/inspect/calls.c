/* Globals and calls. The observer knows which of them import or carry code. */
#include "inspect/inspection.h"

enum { DEEPEST_ARGUMENT = 3 };

/* Steals `object`, a Symbol of the observer's, or NULL after an error. */
static int new_symbol(Inspection *s, PyObject *object, Value *result) {
    PyObject *number = object ? PyObject_GetAttrString(object, "role") : NULL;
    long role = number ? PyLong_AsLong(number) : -1;
    int is_risky = role < 0 ? -1 : truth_of(PyObject_GetAttrString(object, "is_risky"));
    Py_XDECREF(number);
    if (is_risky < 0 || RESERVE(s, symbols, 1) < 0) {
        Py_XDECREF(object);
        return -1;
    }
    s->symbols.at[s->symbols.count++] = (Symbol){object, (uint8_t)role, is_risky};
    return new_node(s, KIND_SYMBOL, (uint32_t)s->symbols.count, result);
}

static Symbol *symbol_of(const Inspection *s, Value value) {
    return value.kind == KIND_SYMBOL ? &s->symbols.at[node_at(s, value)->detail - 1] : NULL;
}

int describe_global(Inspection *s, PyObject *module, PyObject *name, Value *result) {
    PyObject *symbol = module && name ? ask_with(s->observer, s->r->state->of_observer.find,
                                                 "(OOi)", module, name, s->r->protocol)
                                      : NULL;
    Py_XDECREF(module);
    Py_XDECREF(name);
    return new_symbol(s, symbol, result);
}

static int show_call(Inspection *s, PyObject *function, Value arguments, Value *result) {
    PyObject *shown = arguments.kind == KIND_TUPLE
                          ? value_for_python(s, arguments, DEEPEST_ARGUMENT)
                          : Py_NewRef(s->r->state->empty_tuple);
    PyObject *symbol =
        shown ? ASK(s->observer, s->r->state->of_observer.call, function, shown) : NULL;
    Py_XDECREF(shown);
    return new_symbol(s, symbol, result);
}

static int describe_result(Inspection *s, Value function, Value arguments, Value *result) {
    const Symbol *symbol = symbol_of(s, function);
    Role role = symbol ? symbol->role : ROLE_PLAIN;
    Py_ssize_t count = 0;
    const Value *items = role == ROLE_PLAIN ? NULL : items_of(s, arguments, &count);
    Value first = count ? items[0] : (Value){0};
    if (role == ROLE_WATCHED || (role == ROLE_GETS_ATTRIBUTE && first.kind == KIND_SYMBOL)) {
        return show_call(s, symbol->object, arguments, result);
    }
    if (role == ROLE_ENCODES && first.kind == KIND_TEXT) {
        *result = (Value){.data = first.data, .kind = KIND_BYTES_AS_TEXT};
        return 0;
    }
    Value maker = role == ROLE_MAKES_FIRST ? first : function;
    return new_node(s, KIND_INSTANCE, maker.kind == KIND_SYMBOL ? node_at(s, maker)->detail : 0,
                    result);
}

int describe_call(Inspection *s, Value function, Value arguments, Value *result) {
    if (describe_result(s, function, arguments, result) < 0) {
        return -1;
    }
    s->last_result = *result;
    s->last_arguments = arguments;
    return 0;
}

int note_passed_on(Inspection *s, Value value) {
    Symbol *symbol = symbol_of(s, value);
    assert(symbol);
    if (!symbol->is_risky) {
        return 0;
    }
    symbol->is_risky = false;
    return truth_of(ASK(s->observer, s->r->state->of_observer.passed_on, symbol->object)) < 0 ? -1
                                                                                              : 0;
}
