#include "write/places.h"

#include "code/digest.h"
#include "code/names.h"
#include "restore/choice.h"
#include "restore/tracker.h"
#include "write/code.h"
#include "write/globals.h"

/* ---- Origins ---- */

/* The record that restore/functions.c keeps in globals that arrived. Borrowed, or NULL. */
static PyObject *record_of(State *state, PyObject *globals) {
    PyObject *record = dict_item(globals, state->text.__farpickle__);
    return record && PyDict_CheckExact(record) ? record : NULL;
}

static PyObject *find_origin(State *state, PyObject *globals) {
    PyObject *record = record_of(state, globals);
    PyObject *recorded = record ? dict_item(record, Py_None) : NULL;
    if (recorded) {
        return Py_NewRef(recorded);
    }
    PyObject *name = dict_item(globals, state->text.__name__);
    int has_origin = is_script_name(state, name) ? globals == script_globals(state) ||
                                                       dict_item(globals, state->text.__file__)
                                                 : is_off_the_path(state, name, globals);
    return has_origin < 0 ? NULL
           : has_origin   ? ASK_SEND(state, origin_of, globals)
                          : Py_NewRef(Py_None);
}

PyObject *origin_of_namespace(Writer *w, PyObject *globals) {
    PyObject *token = namespace_token(w, globals);
    if (!token) {
        return NULL;
    }
    Py_DECREF(token); /* the writer keeps it */
    if (PyList_GET_SIZE(token) == 1) {
        PyObject *origin = find_origin(w->state, globals);
        int status = origin ? PyList_Append(token, origin) : -1;
        Py_XDECREF(origin);
        if (status < 0) {
            return NULL;
        }
    }
    return PyList_GET_ITEM(token, 1);
}

/* The globals of the module of this name, borrowed, or NULL. */
static PyObject *namespace_named(State *state, PyObject *name) {
    if (is_script_name(state, name)) {
        return script_globals(state);
    }
    PyObject *module =
        name && PyUnicode_CheckExact(name) ? dict_item(PyImport_GetModuleDict(), name) : NULL;
    return module && PyModule_Check(module) ? PyModule_GetDict(module) : NULL;
}

/* Whether `qualname` leads from `namespace`, which may be NULL, to `obj`: 1, 0 or -1. */
static int is_bound(State *state, PyObject *namespace, PyObject *qualname, PyObject *obj,
                    bool wrapped) {
    if (!namespace || PyUnicode_FindChar(qualname, '<', 0, PY_SSIZE_T_MAX, 1) >= 0) {
        return 0;
    }
    PyObject *found = find_definition(state, namespace, qualname, wrapped);
    Py_XDECREF(found);
    return found ? found == obj : -1;
}

/* ---- Parts ---- */

bool is_inside_definition(const Writer *w) {
    const Enclosure *outer = &w->enclosure;
    return outer->definition && w->depth > outer->depth &&
           w->frames[outer->depth].object == outer->definition;
}

void enclose(Writer *w, PyObject *origin, bool is_named) {
    if (!is_inside_definition(w)) {
        w->enclosure = (Enclosure){w->frames[w->depth - 1].object, origin, w->depth - 1, is_named};
    }
}

static int note_enclosure(const Writer *w, Whereabouts *found) {
    bool is_inside = is_inside_definition(w);
    int is_part =
        is_inside ? PyObject_RichCompareBool(found->origin, w->enclosure.origin, Py_EQ) : 0;
    found->flags |= is_part > 0 ? PLACE_IS_PART : 0;
    found->goes_by_name_in_pickle = found->name || (is_inside && w->enclosure.is_named);
    return is_part < 0 ? -1 : 0;
}

/* ---- Finding a definition ---- */

static int name_in(Writer *w, PyObject *namespace, PyObject *name, Whereabouts *found) {
    PyObject *origin = origin_of_namespace(w, namespace);
    if (origin && origin != Py_None) {
        Py_XSETREF(found->origin, Py_NewRef(origin));
        found->name = Py_NewRef(name);
    }
    return origin ? 0 : -1;
}

/* Returns 1 where the function arrived under a name. */
static int name_from_record(State *state, PyObject *function, Whereabouts *found) {
    PyObject *record = record_of(state, PyFunction_GET_GLOBALS(function)), *origin;
    PyObject *reference = record ? PyWeakref_NewRef(function, NULL) : NULL;
    PyObject *entry = reference ? dict_item(record, reference) : NULL;
    Py_XDECREF(reference);
    if (!entry || !PyArg_ParseTuple(entry, "Oi", &origin, &found->flags)) {
        return PyErr_Occurred() ? -1 : 0;
    }
    Py_SETREF(found->origin, Py_NewRef(origin));
    bool wrapped = found->flags & PLACE_IS_WRAPPED;
    found->name =
        Py_NewRef(wrapped ? function_first_qualname(function) : function_qualname(function));
    return 1;
}

static int name_function(Writer *w, PyObject *function, Whereabouts *found) {
    State *state = w->state;
    bool has_own_globals = found->origin != Py_None;
    PyObject *module = has_own_globals
                           ? dict_item(PyFunction_GET_GLOBALS(function), state->text.__name__)
                           : PyFunction_GET_MODULE(function);
    PyObject *namespace = Py_XNewRef(namespace_named(state, module));
    PyObject *name = Py_NewRef(function_qualname(function));
    int bound = is_bound(state, namespace, name, function, false), flags = 0;
    if (!bound && has_own_globals) {
        Py_SETREF(name, Py_NewRef(function_first_qualname(function)));
        bound = is_bound(state, namespace, name, function, true);
        flags = PLACE_IS_WRAPPED;
    }
    if (bound > 0 && (bound = name_in(w, namespace, name, found)) == 0 && found->name) {
        found->flags = has_own_globals ? flags : PLACE_OTHER_GLOBALS;
    }
    Py_DECREF(name);
    Py_XDECREF(namespace);
    return bound;
}

int locate_function(Writer *w, PyObject *function, Whereabouts *found) {
    if (!(found->origin = Py_XNewRef(origin_of_namespace(w, PyFunction_GET_GLOBALS(function))))) {
        return -1;
    }
    int status = name_from_record(w->state, function, found);
    status = status ? status : name_function(w, function, found);
    return status < 0 ? -1 : note_enclosure(w, found);
}

static PyObject *namespace_of_class(State *state, PyObject *cls) {
    return namespace_named(state,
                           dict_item(((PyTypeObject *)cls)->tp_dict, state->text.__module__));
}

int locate_class(Writer *w, PyObject *cls, Whereabouts *found) {
    State *state = w->state;
    PyObject *name = Py_NewRef(class_qualname((PyTypeObject *)cls));
    PyObject *namespace = Py_XNewRef(namespace_of_class(state, cls));
    found->origin = Py_NewRef(Py_None);
    int status = is_bound(state, namespace, name, cls, false);
    status = status > 0 ? name_in(w, namespace, name, found) : status;
    PyObject *arrived = status || found->name ? NULL : tracked_field(state, cls, TRACKED_ORIGIN);
    if (arrived && arrived != Py_None) {
        Py_SETREF(found->origin, Py_NewRef(arrived));
        found->name = Py_NewRef(name);
    }
    Py_XDECREF(namespace);
    Py_DECREF(name);
    return PyErr_Occurred() ? -1 : note_enclosure(w, found);
}

void forget_whereabouts(Whereabouts *found) {
    Py_XDECREF(found->origin);
    Py_XDECREF(found->name);
}

/* ---- Scopes ---- */

/* What stands for the scope in the memo: a list of the origin. Borrowed. */
static PyObject *scope_token(Writer *w, PyObject *origin) {
    PyObject *tokens = on_first_use(&w->namespaces, &PyDict_Type);
    PyObject *token = tokens ? dict_item_or_error(tokens, origin) : NULL;
    if (token || PyErr_Occurred()) {
        return token;
    }
    PyObject *fresh = Py_BuildValue("[O]", origin);
    token = fresh ? PyDict_SetDefault(tokens, origin, fresh) : NULL;
    Py_XDECREF(fresh);
    return token;
}

void add_scope(Program *program, PyObject *origin) {
    add_new(program, STEP_SCOPE,
            program->failed ? NULL : Py_XNewRef(scope_token(program->w, origin)));
}

static int stated_purpose(State *state, Purpose purpose, PyObject *origin) {
    if (purpose != FOR_TASK || origin == Py_None) {
        return purpose == FOR_FILE ? FOR_MESSAGE : (int)purpose;
    }
    PyObject *answer = ASK_SEND(state, is_maker, origin);
    int is_maker = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    return is_maker < 0 ? -1 : is_maker ? FOR_TASK : FOR_RESULT;
}

int write_scope(Writer *w, PyObject *token) {
    Py_ssize_t index = memo_find(&w->memo, token);
    if (index >= 0) {
        return put_get(w, index);
    }
    PyObject *origin = PyList_GET_ITEM(token, 0);
    int purpose =
        enter_python(w) < 0 ? -1 : stated_purpose(w->state, w->hooks.policy.purpose, origin);
    if (purpose < 0) {
        return -1;
    }
    Program program = program_begin(w);
    open_call(&program, NAME_SCOPE);
    add_size(&program, purpose);
    bool has_parts = PyTuple_CheckExact(origin);
    add_opcode(&program, has_parts ? OP_MARK : OP_NONE);
    for (Py_ssize_t i = 0; has_parts && i < PyTuple_GET_SIZE(origin); i++) {
        add_text(&program, PyTuple_GET_ITEM(origin, i));
    }
    if (has_parts) {
        add_opcode(&program, OP_TUPLE);
    }
    close_call(&program);
    add_step(&program, STEP_REMEMBER, token);
    return program_run(&program, w->frames[w->depth - 1].object);
}

/* ---- Digests ---- */

/* Mixes in what only a pickler can read, apart from what goes by name. */
static int add_opaque_data(State *state, PyObject *opaque, uint64_t *revision) {
    PyObject *data = PyList_New(0);
    for (Py_ssize_t i = 0; data && i < PyList_GET_SIZE(opaque); i++) {
        PyObject *value = PyList_GET_ITEM(opaque, i);
        int by_name = PyModule_Check(value) ? module_goes_by_name(state, value)
                      : is_code(value)      ? is_importable(state, value, NULL)
                                            : 0;
        if (by_name < 0 || (!by_name && PyList_Append(data, value) < 0)) {
            Py_CLEAR(data);
        }
    }
    if (data && PyList_GET_SIZE(data)) {
        Py_SETREF(data, ask_with(state->send_policy, state->of_send.digest_data, "(OK)", data,
                                 (unsigned long long)*revision));
        *revision = data ? PyLong_AsUnsignedLongLongMask(data) : UNKNOWN_DIGEST;
    }
    Py_XDECREF(data);
    return PyErr_Occurred() ? -1 : 0;
}

static int find_revision(Writer *w, PyObject *cls, uint64_t *revision) {
    Purpose purpose = w->hooks.policy.purpose;
    CountedGlobals counted = purpose == FOR_MESSAGE ? ALL_GLOBALS
                             : purpose == FOR_FILE  ? IMMUTABLE_GLOBALS
                                                    : NUMERIC_GLOBALS;
    PyObject *opaque = PyList_New(0);
    int status = opaque ? digest_revision(w->state, cls, counted, opaque, revision) : -1;
    if (status == 0 && *revision != UNKNOWN_DIGEST && PyList_GET_SIZE(opaque)) {
        status = add_opaque_data(w->state, opaque, revision);
    }
    Py_XDECREF(opaque);
    return status;
}

static bool is_from_module(PyObject *origin) {
    return PyTuple_CheckExact(origin) && PyTuple_GET_SIZE(origin) &&
           PyUnicode_Check(PyTuple_GET_ITEM(origin, 0)) &&
           !PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(origin, 0), "module");
}

/* Methods and unnamed parts go the way of what holds them. An engine's receiver compares nothing.
 */
static bool needs_outline(const Writer *w, PyObject *definition, const Whereabouts *found) {
    if (found->origin == Py_None ||
        (w->hooks.policy.purpose == FOR_TASK && !is_from_module(found->origin))) {
        return false;
    }
    if (PyType_Check(definition) || !(found->flags & PLACE_IS_PART)) {
        return found->name || !PyType_Check(definition);
    }
    return found->name && PyUnicode_FindChar(found->name, '.', 0, PY_SSIZE_T_MAX, 1) < 0;
}

static PyObject *packed(const uint64_t *digests) {
    char bytes[DIGEST_COUNT * sizeof(uint64_t)];
    size_t size = 0;
    for (size_t i = 0; i < DIGEST_COUNT; i++) {
        store_little(bytes + i * sizeof(uint64_t), digests[i], sizeof(uint64_t));
        size = digests[i] == UNKNOWN_DIGEST ? size : (i + 1) * sizeof(uint64_t);
    }
    return size ? PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size) : Py_NewRef(Py_None);
}

static PyObject *digests_of(Writer *w, PyObject *definition, const Whereabouts *found) {
    uint64_t digests[DIGEST_COUNT] = {0};
    if (needs_outline(w, definition, found)) {
        Outline outline = {0};
        if (outline_definition(w->state, definition, found->name != NULL, &outline) < 0) {
            return NULL;
        }
        /* A lambda that needs nothing from its program is the same everywhere. */
        if (found->name || outline.reads_data || outline.others) {
            digests[DIGEST_OWN] = outline.own;
            digests[DIGEST_WHOLE] = outline.whole;
        }
    }
    bool has_revision = PyType_Check(definition) && w->hooks.policy.purpose != FOR_TASK;
    if (has_revision && find_revision(w, definition, &digests[DIGEST_REVISION]) < 0) {
        return NULL;
    }
    return packed(digests);
}

void add_place(Program *program, PyObject *definition, const Whereabouts *found) {
    if (found->origin == Py_None && !PyType_Check(definition)) {
        add_opcode(program, OP_NONE);
        return;
    }
    add_opcode(program, OP_MARK);
    add_scope(program, found->origin);
    add_text(program, found->name ? found->name : Py_None);
    add_size(program, found->flags);
    add_new(program, STEP_VALUE,
            program->failed ? NULL : digests_of(program->w, definition, found));
    add_opcode(program, OP_TUPLE);
}

void add_enclosure(Program *program, const Whereabouts *found) {
    if (found->origin != Py_None) {
        /* The scope's token keeps the origin alive. */
        PyObject *token = program->failed ? NULL : scope_token(program->w, found->origin);
        program->failed |= !token;
        add_raw(program, STEP_ENCLOSE, token ? Py_NewRef(PyList_GET_ITEM(token, 0)) : NULL,
                found->name != NULL);
    }
}

static PyObject *or_none(PyObject *hook) { return hook ? hook : Py_None; }

PyObject *travelling_value(Writer *w, PyObject *definition, const Whereabouts *found,
                           PyObject *label, PyObject *value) {
    Purpose purpose = w->hooks.policy.purpose;
    bool is_optional =
        found->goes_by_name_in_pickle &&
        (purpose == FOR_FILE || purpose == FOR_CHECKPOINT || is_from_module(found->origin));
    if (!is_optional || is_atom(value) || is_code(value) || memo_find(&w->memo, value) >= 0 ||
        decorated_function(w->state, value, 0)) {
        return Py_NewRef(value);
    }
    const WriteHooks *hooks = &w->hooks;
    PyObject *question =
        PyTuple_Pack(5, label, value, or_none(hooks->persistent_id),
                     or_none(hooks->reducer_override), or_none(hooks->dispatch_table));
    PyObject *answer =
        question ? tell_findings(w, w->state->of_findings.travelling, definition, question) : NULL;
    Py_XDECREF(question);
    return answer;
}

PyObject *place_of_class(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    State *state = state_of_module(module);
    if (count != 2 || !PyType_Check(args[0]) ||
        !PyType_HasFeature((PyTypeObject *)args[0], Py_TPFLAGS_HEAPTYPE)) {
        return PyErr_Format(PyExc_TypeError, "place_of() takes a class and a purpose");
    }
    Writer *w = writer_new(state);
    if (!w) {
        return NULL;
    }
    w->hooks.policy.purpose = (Purpose)PyLong_AsLong(args[1]);
    Whereabouts found = {0};
    Outline outline = {0};
    PyObject *place = NULL;
    int purpose = PyErr_Occurred() || locate_class(w, args[0], &found) < 0 ||
                          outline_definition(state, args[0], true, &outline) < 0
                      ? -1
                      : stated_purpose(state, w->hooks.policy.purpose, found.origin);
    if (purpose >= 0) {
        uint64_t digests[DIGEST_COUNT] = {outline.own, outline.whole};
        place = found.name
                    ? Py_BuildValue("iOON", purpose, found.origin, found.name, packed(digests))
                    : Py_NewRef(Py_None);
    }
    forget_whereabouts(&found);
    writer_free(w);
    return without_loans(place);
}
