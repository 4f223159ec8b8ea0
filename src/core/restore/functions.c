/* Makes and fills functions that came by value. */
#include "code/description.h"
#include "code/names.h"
#include "restore/api.h"
#include "restore/choice.h"

/* Whether the function mentions a global that the loader neither has nor is going to bind. */
static int reads_lost_global(Scope *scope, PyObject *function) {
    PyObject *described = describe_code(scope->state, PyFunction_GET_CODE(function));
    int is_lost = described ? 0 : -1;
    PyObject *names = described ? PyTuple_GET_ITEM(described, SENT_GLOBALS) : NULL;
    for (Py_ssize_t i = 0; !is_lost && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *name = PyTuple_GET_ITEM(names, i);
        if (dict_item(scope->live, name) || dict_item(function_builtins(function), name)) {
            continue;
        }
        is_lost = truth_of(ASK_LOAD(scope->state, is_lost, scope->live, name));
    }
    Py_XDECREF(described);
    return is_lost;
}

static PyObject *function_on_live_globals(const Place *place) {
    Scope *scope = place->scope;
    PyObject *function = make_function(scope->state, scope->live, place->cells, place->parts);
    int needs_overlay =
        function && scope->relation != HEIR ? reads_lost_global(scope, function) : 0;
    if (!needs_overlay) {
        return function;
    }
    Py_DECREF(function);
    if (needs_overlay > 0 && !scope->overlay) {
        scope->overlay = ASK_LOAD(scope->state, make_overlay, scope->live);
    }
    return needs_overlay > 0 && scope->overlay
               ? make_function(scope->state, scope->overlay, place->cells, place->parts)
               : NULL;
}

/* So that the function, when it is sent on, still belongs to the program that made it. Under None
 * the record has the origin of the globals, and under a function that of its name, with flags. */
static int record_origin(const Place *place, PyObject *function) {
    Scope *scope = place->scope;
    PyObject *globals = PyFunction_GET_GLOBALS(function), *key = scope->state->text.__farpickle__;
    PyObject *record = dict_item(globals, key);
    if (!record || !PyDict_CheckExact(record)) {
        record = PyDict_New();
        int status = record ? PyDict_SetItem(globals, key, record) : -1;
        Py_XDECREF(record);
        if (status < 0) {
            return -1;
        }
    }
    if (!(place->flags & PLACE_OTHER_GLOBALS) &&
        PyDict_SetItem(record, Py_None, scope->origin) < 0) {
        return -1;
    }
    if (!place->name) {
        return 0;
    }
    PyObject *reference = PyWeakref_NewRef(function, NULL);
    PyObject *entry =
        reference ? Py_BuildValue("Oi", scope->origin, place->flags & ~PLACE_IS_PART) : NULL;
    int status = entry ? PyDict_SetItem(record, reference, entry) : -1;
    Py_XDECREF(entry);
    Py_XDECREF(reference);
    return status;
}

static PyObject *placed_function(const Place *place, PyObject *namespace) {
    Scope *scope = place->scope;
    PyObject *function;
    int verdict = choose(place, &function), status = verdict;
    if (verdict == USE_STORED_ON_LIVE && !(place->flags & PLACE_OTHER_GLOBALS)) {
        function = function_on_live_globals(place);
    } else if (verdict >= 0 && verdict != USE_OWN) {
        function = make_function(scope->state, namespace, place->cells, place->parts);
        status = function && scope->origin != Py_None ? record_origin(place, function) : 0;
    }
    if (function && status >= 0 && verdict == USE_STORED_ON_LIVE && place->name) {
        /* What only the stored twin of one of the loader's definitions uses never runs. */
        bool may_go_unused = place->flags & PLACE_IS_PART && scope->enclosing == USE_OWN;
        status = note_lost(scope, place->name, may_go_unused ? function : NULL);
    }
    if (status < 0) {
        Py_CLEAR(function);
    }
    return function;
}

static bool wants_current_script(State *state, const Loading *load, PyObject *namespace) {
    return load && load->code == CODE_CURRENT &&
           is_script_name(state, dict_item(namespace, state->text.__name__));
}

PyObject *restore_function(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    State *state = state_of_module(module);
    Loading *load = take_load();
    if (count != 4 || !PyDict_CheckExact(args[0]) || !blob_of_parts(args[3])) {
        return refuse_arguments(state, "function");
    }
    PyObject *namespace = args[0], *given = args[2];
    Place place = {.cells = args[1], .parts = args[3]};
    if (given == Py_None && !wants_current_script(state, load, namespace)) {
        return make_function(state, namespace, place.cells, place.parts);
    }
    if (parse_place(state, load, given, &place) < 0) {
        return NULL;
    }
    if (place.file_name && !is_script_name(state, dict_item(namespace, state->text.__name__))) {
        place.flags |= PLACE_OTHER_GLOBALS;
    }
    PyObject *function = placed_function(&place, namespace);
    Py_DECREF(place.scope);
    return function;
}

/* A function that is being filled. */
typedef struct {
    State *state;
    Scope *scope; /* NULL for a function of no known program */
    PyObject *function;
    Verdict verdict;
} Filling;

static int refuse_label(State *state) {
    refuse_arguments(state, "fill_function");
    return -1;
}

static int set_cell(const Filling *filling, PyObject *label, PyObject *value) {
    PyObject *cells = PyFunction_GET_CLOSURE(filling->function);
    int32_t index;
    if (!cells || !small_int_value(label, &index) || index < 0 ||
        index >= PyTuple_GET_SIZE(cells)) {
        return refuse_label(filling->state);
    }
    return PyCell_Set(PyTuple_GET_ITEM(cells, index), value);
}

static int set_attribute(PyObject *function, PyObject *label, PyObject *value) {
    PyObject *name = PyUnicode_Substring(label, 1, PyUnicode_GET_LENGTH(label));
    int status = name ? PyObject_SetAttr(function, name, value) : -1;
    Py_XDECREF(name);
    return status;
}

static int set_if_lost(const Filling *filling, PyObject *name, PyObject *value) {
    Scope *scope = filling->scope;
    if (PyFunction_GET_GLOBALS(filling->function) != scope->overlay) {
        return 0;
    }
    int is_kept = truth_of(ASK_LOAD(scope->state, keep_if_lost, scope->overlay, name, value));
    return is_kept > 0 && !is_code(value) ? note_lost(scope, name, filling->function) : is_kept;
}

static int set_global(const Filling *filling, PyObject *name, PyObject *value) {
    bool is_inherited = filling->verdict == USE_STORED_ON_LIVE && filling->scope->relation == HEIR;
    if (filling->verdict != USE_STORED && !is_inherited) {
        return filling->verdict == USE_OWN ? 0 : set_if_lost(filling, name, value);
    }
    /* The interpreter finds an interned name by its address. */
    Py_INCREF(name);
    PyUnicode_InternInPlace(&name);
    int status = PyDict_SetItem(PyFunction_GET_GLOBALS(filling->function), name, value);
    Py_DECREF(name);
    return status;
}

static int import_guess(PyObject *name) {
    PyObject *submodule = PyImport_Import(name);
    if (!submodule && !PyErr_ExceptionMatches(PyExc_ImportError)) {
        return -1;
    }
    PyErr_Clear();
    Py_XDECREF(submodule);
    return 0;
}

/* Gives the function the loader's own global. Without one, it gets Omitted if that `was_withheld`.
 */
static int take_from_loader(const Filling *filling, PyObject *name, bool was_withheld) {
    State *state = filling->state;
    PyObject *globals = PyFunction_GET_GLOBALS(filling->function);
    if (filling->verdict != USE_STORED && (!was_withheld || globals != filling->scope->overlay)) {
        return 0;
    }
    PyObject *value = was_withheld ? ASK_LOAD(state, withheld_global, globals, name)
                                   : ASK_LOAD(state, own_global, globals, name);
    int status = !value ? -1 : value == Py_NotImplemented ? 0 : set_global(filling, name, value);
    Py_XDECREF(value);
    return status;
}

static bool is_global_name(PyObject *label) {
    return PyUnicode_CheckExact(label) && PyUnicode_GET_LENGTH(label) &&
           PyUnicode_READ_CHAR(label, 0) >= 'A';
}

static int fill_one(const Filling *filling, PyObject *label, PyObject *value) {
    bool is_used = filling->verdict == USE_STORED;
    if (filling->scope && is_global_name(label) &&
        note_stored_global(filling->scope, label, value, is_used) < 0) {
        return -1;
    }
    if (filling->verdict == USE_OWN) {
        return 0;
    }
    if (PyLong_CheckExact(label)) {
        return set_cell(filling, label, value);
    }
    if (!PyUnicode_CheckExact(label)) {
        return refuse_label(filling->state);
    }
    Py_UCS4 first = PyUnicode_GET_LENGTH(label) ? PyUnicode_READ_CHAR(label, 0) : 0;
    if (first == '?' || first == '=' || first == '!') {
        return !PyUnicode_CheckExact(value) ? refuse_label(filling->state)
               : first == '?'               ? import_guess(value)
                                            : take_from_loader(filling, value, first == '!');
    }
    return first == '.' ? set_attribute(filling->function, label, value)
           : first      ? set_global(filling, label, value)
                        : 0;
}

/* `owner` is the scope or the namespace that the stream gives. */
static int find_verdict(Filling *filling, PyObject *owner) {
    Scope *scope = filling->scope;
    int is_own = scope ? is_adopted(scope, filling->function) : 0;
    if (is_own) {
        filling->verdict = USE_OWN;
        return is_own;
    }
    if (!PyFunction_Check(filling->function)) {
        return refuse_label(filling->state);
    }
    PyObject *globals = PyFunction_GET_GLOBALS(filling->function);
    if (scope && (globals == scope->live || globals == scope->overlay)) {
        filling->verdict = USE_STORED_ON_LIVE;
    } else if (owner != (PyObject *)scope && globals != owner) {
        filling->verdict = USE_OWN;
    }
    return 0;
}

PyObject *fill_function(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    State *state = state_of_module(module);
    Loading *load = take_load();
    if (count < 2 || count % 2) {
        return refuse_arguments(state, "fill_function");
    }
    Filling filling = {state, as_scope(state, args[1]), args[0], USE_STORED};
    if (!filling.scope && load) {
        filling.scope = (Scope *)load->fallback;
    }
    int status = find_verdict(&filling, args[1]);
    for (Py_ssize_t i = 2; status >= 0 && i < count; i += 2) {
        status = fill_one(&filling, args[i], args[i + 1]);
    }
    return status < 0 ? NULL : Py_NewRef(Py_None);
}
