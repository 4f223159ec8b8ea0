#include "code/digest.h"

#include "code/bytecode.h"
#include "code/description.h"
#include "code/names.h"

/* Past these a digest is unknown, so that the time for each definition is bounded. */
enum { MOST_DEFINITIONS = 512, MOST_PARTS = 20000, MOST_ITEMS = 256, DEEPEST_PART = 8 };

typedef struct {
    State *state;
    uint64_t digest;
    PyObject *module; /* the name of the module whose definitions are followed, or NULL */
    Outline *outline; /* NULL for a revision */
    PyObject *opaque; /* NULL for an outline */
    CountedGlobals counted;
    bool is_unknown;
    int parts_left;
    int count;
    PyObject *definitions[MOST_DEFINITIONS]; /* owned, in the order of their first mention */
} Digester;

static int mix_value(Digester *d, PyObject *value, int depth);
static int mix_part(Digester *d, PyObject *part, int depth);

static PyObject *module_of(State *state, PyObject *definition) {
    return PyFunction_Check(definition)
               ? dict_item(PyFunction_GET_GLOBALS(definition), state->text.__name__)
           : PyType_Check(definition) &&
                   PyType_HasFeature((PyTypeObject *)definition, Py_TPFLAGS_HEAPTYPE)
               ? dict_item(((PyTypeObject *)definition)->tp_dict, state->text.__module__)
               : NULL;
}

/* Whether it is a definition of the followed module, or a decorator's result for one. */
static bool is_followed(const Digester *d, PyObject *value) {
    for (int layer = 0; value && layer < DEEPEST_PART; layer++) {
        if (is_same_module(d->state, module_of(d->state, value), d->module)) {
            return true;
        }
        value = decorated_function(d->state, value, 0);
    }
    return false;
}

/* Returns the number of its first mention. */
static uint64_t mention(Digester *d, PyObject *definition) {
    for (int i = 0; i < d->count; i++) {
        if (d->definitions[i] == definition) {
            return (uint64_t)i;
        }
    }
    d->is_unknown |= d->count == MOST_DEFINITIONS;
    if (d->count < MOST_DEFINITIONS) {
        d->definitions[d->count++] = Py_NewRef(definition);
    }
    return (uint64_t)d->count - 1;
}

/* Steals `name`. */
static int mix_name(Digester *d, PyObject *name) {
    int status = name ? mix_atom(&d->digest, name) : -1;
    Py_XDECREF(name);
    return status;
}

static int mix_opaque(Digester *d, PyObject *value, int depth) {
    if (d->opaque) {
        bool is_native = PyType_Check(value)
                             ? PyType_HasFeature((PyTypeObject *)value, Py_TPFLAGS_IMMUTABLETYPE)
                             : PyCFunction_Check(value) && is_code(value);
        d->digest = mixed(d->digest, is_code(value) ? (uintptr_t)value : 1);
        return is_native ? 0 : PyList_Append(d->opaque, value);
    }
    if (PyCFunction_Check(value)) {
        return mix_name(d, PyUnicode_FromString(builtin_definition(value)->ml_name));
    }
    if (!PyFunction_Check(value)) {
        PyTypeObject *type = PyType_Check(value) ? (PyTypeObject *)value : Py_TYPE(value);
        return mix_name(d, PyType_GetName(type));
    }
    /* A library's decorator may keep the function only in a cell. */
    PyObject *cells = Py_XNewRef(PyFunction_GET_CLOSURE(value));
    int status = mix_atom(&d->digest, function_name(value));
    for (Py_ssize_t i = 0; status == 0 && cells && i < PyTuple_GET_SIZE(cells); i++) {
        PyObject *held = cell_content(PyTuple_GET_ITEM(cells, i));
        status = is_followed(d, held) ? mix_part(d, held, depth) : 0;
    }
    Py_XDECREF(cells);
    return status;
}

static bool is_immutable(PyObject *value) {
    bool immutable = PyTuple_CheckExact(value) && PyTuple_GET_SIZE(value) <= MOST_ITEMS;
    for (Py_ssize_t i = 0; immutable && i < PyTuple_GET_SIZE(value); i++) {
        PyObject *item = PyTuple_GET_ITEM(value, i);
        immutable = is_atom(item) || is_code(item);
    }
    return immutable || is_atom(value);
}

static int note_data(Digester *d, PyObject *globals, PyObject *name) {
    d->outline->reads_data = true;
    return d->outline->reads ? PyDict_SetItem(d->outline->reads, name, globals) : 0;
}

static int note_part(Digester *d, PyObject *part) {
    return d->outline && d->outline->parts ? PyList_Append(d->outline->parts, part) : 0;
}

static int mix_global(Digester *d, PyObject *function, PyObject *name, PyObject *value) {
    if (value && d->outline && d->outline->parts &&
        note_data(d, PyFunction_GET_GLOBALS(function), name) < 0) {
        return -1;
    }
    if (value && is_followed(d, value)) {
        uint64_t number = mention(d, value);
        /* An outline's `own` must not depend on which of its helpers a program has. */
        if (d->outline) {
            d->outline->whole = mixed(d->outline->whole, number);
        } else {
            d->digest = mixed(d->digest, number);
        }
        return 0;
    }
    if (d->outline) {
        bool is_data = value ? !is_code(value)
                             : !PyDict_Check(function_builtins(function)) ||
                                   !dict_item(function_builtins(function), name);
        return is_data ? note_data(d, PyFunction_GET_GLOBALS(function), name) : 0;
    }
    if (!value) {
        d->digest = mixed(d->digest, 0);
        return 0;
    }
    bool counts = is_code(value) || d->counted == ALL_GLOBALS ||
                  (is_immutable(value) &&
                   (d->counted == IMMUTABLE_GLOBALS || PyNumber_Check(value) || value == Py_None));
    d->is_unknown |= !counts;
    return counts ? mix_value(d, value, 1) : 0;
}

static int mix_globals(Digester *d, PyObject *function, PyObject *names) {
    int status = 0;
    for (Py_ssize_t i = 0; status == 0 && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *name = PyTuple_GET_ITEM(names, i);
        if (name == d->state->text.__name__ || name == d->state->text.__builtins__) {
            continue;
        }
        PyObject *value = global_named(PyFunction_GET_GLOBALS(function), name);
        status = !value && PyErr_Occurred() ? -1 : mix_global(d, function, name, value);
        Py_XDECREF(value);
    }
    return status;
}

/* `part` is borrowed from what Python code may change, and may be NULL. */
static int mix_part(Digester *d, PyObject *part, int depth) {
    if (!part || (PyDict_CheckExact(part) && !PyDict_GET_SIZE(part))) {
        d->digest = mixed(d->digest, part ? '{' : 0);
        return 0;
    }
    Py_INCREF(part);
    int status = mix_value(d, part, depth + 1);
    Py_DECREF(part);
    return status;
}

static int mix_function(Digester *d, PyObject *function, int depth, bool with_state) {
    PyObject *described = describe_code(d->state, PyFunction_GET_CODE(function));
    if (!described) {
        return -1;
    }
    int status = 0;
    /* A library's wrapper differs from version to version, and leads to that library's globals. */
    if (is_same_module(d->state, module_of(d->state, function), d->module)) {
        PyObject *digest = PyTuple_GET_ITEM(described, SENT_DIGEST);
        d->digest = mixed(d->digest, PyLong_AsUnsignedLongLongMask(digest));
        status = note_part(d, PyFunction_GET_CODE(function)) < 0
                     ? -1
                     : mix_globals(d, function, PyTuple_GET_ITEM(described, SENT_GLOBALS));
    } else {
        with_state = false;
        status = mix_part(d, decorated_function(d->state, function, 0), depth);
    }
    Py_DECREF(described);
    if (status < 0 || !with_state) {
        return status;
    }
    PyObject *cells = Py_XNewRef(PyFunction_GET_CLOSURE(function));
    for (Py_ssize_t i = 0; status == 0 && cells && i < PyTuple_GET_SIZE(cells); i++) {
        status = mix_part(d, cell_content(PyTuple_GET_ITEM(cells, i)), depth);
    }
    Py_XDECREF(cells);
    bool has_attributes =
        d->opaque && function_dict(function) && PyDict_GET_SIZE(function_dict(function));
    bool failed = status < 0 || mix_part(d, PyFunction_GET_DEFAULTS(function), depth) < 0 ||
                  mix_part(d, PyFunction_GET_KW_DEFAULTS(function), depth) < 0 ||
                  (has_attributes && mix_part(d, function_dict(function), depth) < 0);
    return failed ? -1 : 0;
}

/* A set's members and a dict's entries are copied first, since Python code may run meanwhile. */
static int mix_items(Digester *d, PyObject *container, int depth) {
    PyObject *items = PyDict_Check(container) ? PyDict_Items(container) : Py_NewRef(container);
    if (items) {
        Py_SETREF(items, PySequence_Tuple(items));
    }
    bool is_unordered = PyAnySet_Check(container);
    uint64_t before = d->digest, sum = 0;
    int status = items ? 0 : -1;
    for (Py_ssize_t i = 0; status == 0 && i < PyTuple_GET_SIZE(items); i++) {
        d->digest = is_unordered ? 0 : d->digest;
        status = mix_value(d, PyTuple_GET_ITEM(items, i), depth + 1);
        sum += d->digest;
    }
    d->digest = mixed(mixed(before, sum), (uint8_t)Py_TYPE(container)->tp_name[0]);
    Py_XDECREF(items);
    return status;
}

static bool is_small_container(PyObject *value) {
    return (PyTuple_CheckExact(value) || PyList_CheckExact(value) || PyDict_CheckExact(value) ||
            PyAnySet_CheckExact(value)) &&
           PyObject_Length(value) <= MOST_ITEMS;
}

static int mix_value(Digester *d, PyObject *value, int depth) {
    if (d->parts_left-- <= 0) {
        d->is_unknown = true;
        return 0;
    }
    if (is_atom(value)) {
        return mix_atom(&d->digest, value);
    }
    if (depth > DEEPEST_PART) {
        return d->opaque ? mix_opaque(d, value, depth) : 0;
    }
    if (is_small_container(value)) {
        return mix_items(d, value, depth);
    }
    if (!is_followed(d, value)) {
        return mix_opaque(d, value, depth);
    }
    if (PyType_Check(value)) {
        uint64_t number = mention(d, value);
        d->digest = mixed(d->digest, d->opaque ? number : 0);
        return mix_name(d, PyType_GetQualName((PyTypeObject *)value));
    }
    if (PyFunction_Check(value)) {
        return mix_function(d, value, depth, true);
    }
    int status = mix_name(d, PyType_GetName(Py_TYPE(value)));
    for (int which = 0; status == 0 && which < MOST_DECORATED; which++) {
        status = mix_part(d, decorated_function(d->state, value, which), depth);
    }
    return status;
}

static bool is_between_underscores(PyObject *name) {
    Py_ssize_t length = PyUnicode_GET_LENGTH(name);
    return length > 2 && PyUnicode_READ_CHAR(name, 0) == '_' &&
           PyUnicode_READ_CHAR(name, length - 1) == '_';
}

static int mix_members(Digester *d, PyObject *members) {
    PyObject *pairs = PyDict_Items(members);
    int status = pairs ? 0 : -1;
    for (Py_ssize_t i = 0; status == 0 && i < PyList_GET_SIZE(pairs); i++) {
        PyObject *pair = PyList_GET_ITEM(pairs, i);
        PyObject *value = PyObject_GetAttr(PyTuple_GET_ITEM(pair, 1), d->state->text._value_);
        status =
            !value || mix_value(d, PyTuple_GET_ITEM(pair, 0), 1) < 0 ? -1 : mix_value(d, value, 1);
        Py_XDECREF(value);
    }
    Py_XDECREF(pairs);
    return status;
}

/* What Python and libraries keep in a class for themselves differs from process to process. */
static int mix_attribute(Digester *d, PyObject *members, PyObject *name, PyObject *value) {
    State *state = d->state;
    bool is_reserved =
        is_between_underscores(name) && (members || PyUnicode_READ_CHAR(name, 1) == '_');
    if (members && value == members) {
        return mix_members(d, members);
    }
    if (is_reserved && PyDict_CheckExact(value) && PyDict_GET_SIZE(value) &&
        (PyUnicode_Compare(name, state->text.__pydantic_fields__) == 0 ||
         (!SINCE_3_14 && PyUnicode_Compare(name, state->text.__annotations__) == 0))) {
        PyObject *fields = PyDict_Keys(value);
        int status = fields ? mix_value(d, fields, 1) : -1;
        Py_XDECREF(fields);
        return status;
    }
    bool is_skipped = is_reserved ? PyType_Check(value) || !is_followed(d, value) ||
                                        PyUnicode_Compare(name, state->text.__annotate_func__) == 0
                                  : (members && dict_item(members, name)) ||
                                        PyUnicode_Compare(name, state->text._abc_impl) == 0;
    if (is_skipped) {
        return 0;
    }
    bool is_slot = Py_IS_TYPE(value, &PyMemberDescr_Type);
    return mix_atom(&d->digest, name) < 0 ? -1 : is_slot ? 0 : mix_value(d, value, 1);
}

static int mix_class(Digester *d, PyTypeObject *type) {
    PyObject *attributes = PyDict_Copy(type->tp_dict), *name, *value;
    if (!attributes || note_part(d, (PyObject *)type) < 0 || mix_part(d, type->tp_bases, 0) < 0 ||
        mix_part(d, (PyObject *)Py_TYPE(type), 0) < 0) {
        Py_XDECREF(attributes);
        return -1;
    }
    PyObject *members = dict_item(attributes, d->state->text._member_map_);
    members = members && PyDict_Check(members) ? members : NULL;
    uint64_t before = d->digest, sum = 0;
    int status = 0;
    for (Py_ssize_t position = 0; !status && dict_next(attributes, &position, &name, &value);) {
        d->digest = 0;
        status = PyUnicode_Check(name) ? mix_attribute(d, members, name, value) : 0;
        sum += d->digest;
    }
    d->digest = mixed(before, sum);
    Py_DECREF(attributes);
    return status;
}

/* Digests the first definition into `own`, and all that it leads to into d->digest. */
static int digest_all(Digester *d, PyObject *first, bool with_state, uint64_t *own) {
    PyObject *inner = first;
    for (int layer = 0; layer < DEEPEST_PART && decorated_function(d->state, inner, 0); layer++) {
        inner = decorated_function(d->state, inner, 0);
    }
    d->module = Py_XNewRef(module_of(d->state, with_state ? inner : first));
    d->parts_left = MOST_PARTS;
    (void)mention(d, first);
    int status = 0;
    for (int i = 0; status == 0 && i < d->count && !d->is_unknown; i++) {
        PyObject *next = d->definitions[i];
        status = PyType_Check(next) && (i || d->module) ? mix_class(d, (PyTypeObject *)next)
                 : PyFunction_Check(next)               ? mix_function(d, next, 0, i || with_state)
                                                        : mix_value(d, next, 0);
        *own = i ? *own : d->parts_left < 0 ? UNKNOWN_DIGEST : d->digest | 1;
    }
    for (int i = 0; i < d->count; i++) {
        Py_DECREF(d->definitions[i]);
    }
    Py_XDECREF(d->module);
    return PyErr_Occurred() ? -1 : status;
}

static void begin(Digester *d, State *state) {
    memset(d, 0, offsetof(Digester, definitions));
    d->state = state;
}

int outline_definition(State *state, PyObject *definition, bool is_named, Outline *outline) {
    Digester d;
    begin(&d, state);
    *outline = (Outline){.reads = outline->reads, .parts = outline->parts};
    d.outline = outline;
    int status = digest_all(&d, definition, is_named, &outline->own);
    outline->whole = d.is_unknown ? UNKNOWN_DIGEST : mixed(outline->whole, d.digest) | 1;
    outline->others = d.count - 1;
    return status;
}

int digest_revision(State *state, PyObject *cls, CountedGlobals counted, PyObject *opaque,
                    uint64_t *revision) {
    Digester d;
    begin(&d, state);
    d.opaque = opaque;
    d.counted = counted;
    int status = digest_all(&d, cls, true, revision);
    *revision = d.is_unknown ? UNKNOWN_DIGEST : d.digest | 1;
    return status;
}
