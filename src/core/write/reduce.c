/* Turns what a reducer returns into a program. */
#include "write/globals.h"
#include "write/leaves.h"
#include "write/program.h"

typedef struct {
    PyObject *callable, *arguments, *state, *items, *pairs, *setter; /* borrowed; NULL for None */
    PyObject *attributes; /* a recipe's seventh item: a default state, set after all else */
    bool holds_items;     /* in place of `items` or `pairs`: those of the list or dict itself */
} Reduction;

typedef enum { BY_CALL, BY_NEW, BY_NEW_WITH_KEYWORDS } Creation;

static int refuse(Writer *w, const char *format, PyObject *culprit) {
    PyErr_Format(w->state->PicklingError, format, Py_TYPE(culprit)->tp_name);
    return -1;
}

static bool is_default_state(PyObject *state) {
    if (PyTuple_CheckExact(state) && PyTuple_GET_SIZE(state) == 2) {
        PyObject *dict = PyTuple_GET_ITEM(state, 0);
        return (dict == Py_None || PyDict_Check(dict)) && PyDict_Check(PyTuple_GET_ITEM(state, 1));
    }
    return PyDict_Check(state);
}

static int unpack(Writer *w, PyObject *value, bool of_recipe, Reduction *parts) {
    PyObject *items[7] = {0};
    if (!PyTuple_Check(value)) {
        return refuse(w, "__reduce__ must return a string or tuple, not %s", value);
    }
    PyObject *last = of_recipe && PyTuple_GET_SIZE(value) == 7 ? PyTuple_GET_ITEM(value, 6) : NULL;
    bool has_attributes = last && (last == Py_None || is_default_state(last));
    if (PyTuple_GET_SIZE(value) < 2 || PyTuple_GET_SIZE(value) > 6 + has_attributes) {
        return refuse(w, "%s returned by __reduce__ must contain 2 through 6 elements", value);
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(value); i++) {
        PyObject *item = PyTuple_GET_ITEM(value, i);
        items[i] = i >= 2 && item == Py_None ? NULL : item;
    }
    *parts =
        (Reduction){items[0], items[1], items[2], items[3], items[4], items[5], items[6], false};
    if (!PyCallable_Check(parts->callable)) {
        return refuse(w, "the first item from __reduce__ must be callable, not %s", items[0]);
    }
    if (!PyTuple_Check(parts->arguments)) {
        return refuse(w, "the second item from __reduce__ must be a tuple, not %s", items[1]);
    }
    if (parts->items && !PyIter_Check(parts->items)) {
        return refuse(w, "the fourth item from __reduce__ must be an iterator, not %s", items[3]);
    }
    if (parts->pairs && !PyIter_Check(parts->pairs)) {
        return refuse(w, "the fifth item from __reduce__ must be an iterator, not %s", items[4]);
    }
    if (parts->setter && !PyCallable_Check(parts->setter)) {
        return refuse(w, "the sixth item from __reduce__ must be callable, not %s", items[5]);
    }
    return 0;
}

/* pickle goes by the callable's name alone. */
static int creation_of(Writer *w, PyObject *callable) {
    PyObject *name = NULL;
    if (w->options.protocol < 2 || PyType_Check(callable) || PyCFunction_Check(callable)) {
        return BY_CALL;
    }
    if (callable == w->state->new_object) {
        return BY_NEW;
    }
    int creation = optional_attribute(callable, w->state->text.__name__, &name) < 0 ? -1 : BY_CALL;
    if (name && PyUnicode_Check(name)) {
        creation = !PyUnicode_CompareWithASCIIString(name, "__newobj__")      ? BY_NEW
                   : !PyUnicode_CompareWithASCIIString(name, "__newobj_ex__") ? BY_NEW_WITH_KEYWORDS
                                                                              : BY_CALL;
    }
    Py_XDECREF(name);
    return creation;
}

static int check_new(Writer *w, PyObject *obj, PyObject *arguments, Creation creation) {
    Py_ssize_t count = PyTuple_GET_SIZE(arguments);
    if (creation == BY_NEW ? count < 1 : count != 3) {
        return refuse(w, "the %s of arguments to __newobj__ has the wrong length", arguments);
    }
    PyObject *cls = PyTuple_GET_ITEM(arguments, 0), *claimed = NULL;
    if (!PyType_Check(cls)) {
        return refuse(w, "the first argument to __newobj__ must be a class, not %s", cls);
    }
    if (creation == BY_NEW_WITH_KEYWORDS) {
        bool valid = PyTuple_Check(PyTuple_GET_ITEM(arguments, 1)) &&
                     PyDict_Check(PyTuple_GET_ITEM(arguments, 2));
        return valid ? 0 : refuse(w, "__newobj_ex__ needs a tuple and a dict to make a %s", obj);
    }
    if (cls == (PyObject *)Py_TYPE(obj)) {
        return 0;
    }
    if (optional_attribute(obj, w->state->text.__class__, &claimed) < 0) {
        return -1;
    }
    bool same = claimed == cls;
    Py_XDECREF(claimed);
    return same ? 0 : refuse(w, "the first argument to __newobj__ must be the class %s", obj);
}

/* ---- A program's first steps are done at once, for as long as they are simple ---- */

static ALWAYS_INLINE bool can_put_at_once(const Program *program) {
    const Writer *w = program->w;
    return w->step_count == program->first && w->out.cursor < w->out.limit && !program->failed;
}

static void put_or_add_opcode(Program *program, Opcode opcode) {
    if (can_put_at_once(program)) {
        put_opcode(&program->w->out, opcode);
    } else {
        add_opcode(program, opcode);
    }
}

static void put_or_add_part(Program *program, PyObject *part) {
    Writer *w = program->w;
    bool at_once = can_put_at_once(program);
    if (at_once && put_leaf(w, part, false)) {
        return;
    }
    if (at_once && PyLong_CheckExact(part)) {
        program->failed |= put_int(w, part) < 0;
        return;
    }
    Py_ssize_t index = at_once ? memo_find(&w->memo, part) : -1;
    if (index >= 0) {
        w->out.cursor = store_get(w->out.cursor, index);
    } else {
        add_value(program, part);
    }
}

static void put_or_add_arguments(Program *program, PyObject *tuple, Py_ssize_t first) {
    if (program->w->out.checks_every_item) {
        add_arguments(program, tuple, first);
        return;
    }
    Opcode closer = tuple_opcode(PyTuple_GET_SIZE(tuple) - first);
    if (closer == OP_TUPLE) {
        put_or_add_opcode(program, OP_MARK);
    }
    for (Py_ssize_t i = first; i < PyTuple_GET_SIZE(tuple); i++) {
        put_or_add_part(program, PyTuple_GET_ITEM(tuple, i));
    }
    put_or_add_opcode(program, closer);
}

/* ---- The steps ---- */

static void add_new_with_keywords(Program *program, PyObject *arguments) {
    Writer *w = program->w;
    if (w->options.protocol < 4) {
        add_value(program, w->state->new_object_ex);
        add_arguments(program, arguments, 0);
        add_opcode(program, OP_REDUCE);
        return;
    }
    for (Py_ssize_t i = 0; i < 3; i++) {
        add_value(program, PyTuple_GET_ITEM(arguments, i));
    }
    add_opcode(program, OP_NEWOBJ_EX);
}

/* BUILD would ask the empty instance for __setstate__, which many a __getattr__ cannot bear. */
static void add_state_by_calls(Program *program, PyObject *state) {
    PyObject *dict = PyDict_Check(state) ? state : PyTuple_GET_ITEM(state, 0), *name, *value;
    if (dict != Py_None && PyDict_GET_SIZE(dict)) {
        open_call(program, NAME_UPDATE);
        open_call(program, NAME_VARS);
        add_self(program);
        close_call(program);
        add_value(program, dict);
        close_statement(program);
    }
    Py_ssize_t position = 0;
    while (dict != state && dict_next(PyTuple_GET_ITEM(state, 1), &position, &name, &value)) {
        open_call(program, NAME_SETATTR);
        add_self(program);
        add_value(program, name);
        add_value(program, value);
        close_statement(program);
    }
}

/* Everything after the object exists. It is `empty` if nothing was passed to make it. */
static int finish(Program *program, PyObject *obj, const Reduction *parts, bool empty) {
    State *state = program->w->state;
    bool is_whole = !parts->state && !parts->items && !parts->pairs && !parts->attributes &&
                    !parts->holds_items;
    if (is_whole && can_put_at_once(program)) {
        return memoize_last(program->w, obj, false) < 0 ? -1 : MOVED;
    }
    bool own_setter = parts->setter || type_lookup(Py_TYPE(obj), state->text.__setstate__);
    bool by_calls = empty && parts->state && !own_setter && is_default_state(parts->state) &&
                    type_lookup(Py_TYPE(obj), state->text.__getattr__);
    bool used_again = by_calls || parts->attributes || (parts->state && parts->setter);
    int flags = (used_again ? CREATED_USED_AGAIN : 0) | (empty ? CREATED_EMPTY : 0) |
                (own_setter && parts->state ? 0 : CREATED_KEEPS_PARTS);
    add_raw(program, STEP_CREATED, NULL, flags);
    if (parts->holds_items) {
        add_raw(program, STEP_OWN_ITEMS, NULL, 0);
    }
    if (parts->items) {
        add_step(program, STEP_APPENDS, parts->items);
    }
    if (parts->pairs) {
        add_step(program, STEP_SETITEMS, parts->pairs);
    }
    if (by_calls) {
        add_state_by_calls(program, parts->state);
    } else if (parts->state && parts->setter) {
        add_value(program, parts->setter);
        add_opcode(program, OP_MARK);
        add_self(program);
        add_value(program, parts->state);
        close_statement(program);
    } else if (parts->state) {
        add_value(program, parts->state);
        add_opcode(program, OP_BUILD);
    }
    if (parts->attributes) {
        add_state_by_calls(program, parts->attributes);
    }
    return program_run(program, obj);
}

/* Before protocol 2, copyreg._reconstructor(cls, object, None) makes the empty instance. */
static bool reconstructs_empty(PyObject *obj, PyObject *arguments) {
    return PyTuple_GET_SIZE(arguments) == 3 &&
           PyTuple_GET_ITEM(arguments, 0) == (PyObject *)Py_TYPE(obj) &&
           PyTuple_GET_ITEM(arguments, 1) == (PyObject *)&PyBaseObject_Type &&
           PyTuple_GET_ITEM(arguments, 2) == Py_None;
}

static bool may_lead_to_containers(PyObject *parts) {
    if (!parts || !PyTuple_Check(parts)) {
        return parts && !is_atom(parts);
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(parts); i++) {
        if (!is_atom(PyTuple_GET_ITEM(parts, i)) && !PyType_Check(PyTuple_GET_ITEM(parts, i))) {
            return true;
        }
    }
    return false;
}

/* A call or a __setstate__ must find whole every container that pickle would have filled by now. */
static Program begin_reduction(Writer *w, PyObject *obj, const Reduction *parts) {
    Program program = program_begin(w);
    if (has_deferred(w)) {
        bool own_setter = parts->setter || type_lookup(Py_TYPE(obj), w->state->text.__setstate__);
        if (may_lead_to_containers(parts->arguments) ||
            (own_setter && may_lead_to_containers(parts->state))) {
            add_deferred(&program);
        }
    }
    return program;
}

int write_reduced(Writer *w, PyObject *obj, PyObject *value, bool of_recipe) {
    assert(may_run_python(w));
    if (PyUnicode_Check(value)) {
        return write_by_name_only(w, obj, value);
    }
    Reduction parts;
    int creation = unpack(w, value, of_recipe, &parts) < 0 ? -1 : creation_of(w, parts.callable);
    if (creation < 0 ||
        (creation != BY_CALL && check_new(w, obj, parts.arguments, (Creation)creation) < 0)) {
        return write_failed(w, obj);
    }
    Program program = begin_reduction(w, obj, &parts);
    if (PyAnySet_Check(obj)) {
        add_priming_of_members(&program, obj);
    }
    if (creation == BY_NEW_WITH_KEYWORDS) {
        add_new_with_keywords(&program, parts.arguments);
    } else if (creation == BY_CALL && w->options.protocol < 3) {
        /* Byte for byte what pickle writes for Python 2. */
        add_value(&program, parts.callable);
        add_value(&program, parts.arguments);
        add_opcode(&program, OP_REDUCE);
    } else {
        put_or_add_part(&program,
                        creation == BY_NEW ? PyTuple_GET_ITEM(parts.arguments, 0) : parts.callable);
        put_or_add_arguments(&program, parts.arguments, creation == BY_NEW);
        put_or_add_opcode(&program, creation == BY_NEW ? OP_NEWOBJ : OP_REDUCE);
    }
    bool empty = creation == BY_NEW ? PyTuple_GET_SIZE(parts.arguments) == 1
                                    : reconstructs_empty(obj, parts.arguments);
    return finish(&program, obj, &parts, empty);
}

static PyObject *call_own_reducer(Writer *w, PyObject *obj) {
    assert(may_run_python(w));
    PyObject *method, *value = NULL;
    int found = optional_attribute(obj, w->state->text.__reduce_ex__, &method);
    if (found > 0) {
        PyObject *protocol = PyLong_FromLong(w->options.protocol);
        value = protocol ? PyObject_CallOneArg(method, protocol) : NULL;
        Py_XDECREF(protocol);
    } else if (found == 0 &&
               (found = optional_attribute(obj, w->state->text.__reduce__, &method)) > 0) {
        value = PyObject_CallNoArgs(method);
    } else if (found == 0) {
        (void)refuse(w, "cannot pickle '%s' object", obj);
    }
    Py_XDECREF(method);
    return value;
}

/* Steals `value`, which is NULL where the reducer failed. */
static int write_result(Writer *w, PyObject *obj, PyObject *value) {
    if (!value) {
        return write_failed(w, obj);
    }
    int status = write_reduced(w, obj, value, false);
    Py_DECREF(value);
    return status;
}

int write_with_own_reducer(Writer *w, PyObject *obj) {
    return enter_python(w) < 0
               ? -1
               : write_result(w, obj, mended_for_torch(w, call_own_reducer(w, obj)));
}

/* Past object.__reduce_ex__, which would only call it. */
int write_with_reduce_method(Writer *w, PyObject *obj) {
    PyObject *name = w->state->text.__reduce__;
    return enter_python(w) < 0 ? -1 : write_result(w, obj, PyObject_CallMethodNoArgs(obj, name));
}

static PyObject *state_of(State *state, PyObject *obj) {
    if (SINCE_3_11) {
        return PyObject_CallMethodNoArgs(obj, state->text.__getstate__);
    }
    PyObject *method;
    int found = optional_attribute(obj, state->text.__getstate__, &method);
    PyObject *value = found > 0 ? PyObject_CallNoArgs(method)
                      : found   ? NULL
                                : ASK_SEND(state, plain_state, obj);
    Py_XDECREF(method);
    return value;
}

int write_with_state(Writer *w, PyObject *obj) {
    PyObject *state = enter_python(w) < 0 ? NULL : state_of(w->state, obj);
    if (!state) {
        return write_failed(w, obj);
    }
    Reduction parts = {.state = state == Py_None ? NULL : state,
                       .holds_items = PyList_Check(obj) || PyDict_Check(obj)};
    Program program = begin_reduction(w, obj, &parts);
    put_or_add_part(&program, (PyObject *)Py_TYPE(obj));
    put_or_add_opcode(&program, OP_EMPTY_TUPLE);
    put_or_add_opcode(&program, OP_NEWOBJ);
    int status = finish(&program, obj, &parts, true);
    Py_DECREF(state);
    return status;
}
