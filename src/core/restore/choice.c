#include "restore/choice.h"

#include "code/digest.h"
#include "code/names.h"
#include "restore/api.h"
#include "wire/opcodes.h"

static bool parse_current_place(State *state, PyObject *given, Place *place) {
    PyObject *name = PyTuple_GET_ITEM(given, 1), *flags = PyTuple_GET_ITEM(given, 2);
    PyObject *digests = PyTuple_GET_ITEM(given, 3);
    Scope *scope = as_scope(state, PyTuple_GET_ITEM(given, 0));
    int32_t number;
    if (!scope || (name != Py_None && !PyUnicode_CheckExact(name)) || !PyLong_CheckExact(flags) ||
        !small_int_value(flags, &number) || (digests != Py_None && !PyBytes_CheckExact(digests))) {
        return false;
    }
    size_t count = digests == Py_None ? 0 : (size_t)PyBytes_GET_SIZE(digests) / sizeof(uint64_t);
    for (size_t i = 0; i < Py_MIN(count, DIGEST_COUNT); i++) {
        place->digests[i] =
            load_little(PyBytes_AS_STRING(digests) + i * sizeof(uint64_t), sizeof(uint64_t));
    }
    place->scope = (Scope *)Py_NewRef(scope);
    place->name = name == Py_None ? NULL : name;
    place->flags = number;
    return true;
}

int parse_place(State *state, Loading *load, PyObject *given, Place *place) {
    Py_ssize_t size = PyTuple_CheckExact(given) ? PyTuple_GET_SIZE(given) : 0;
    if (size == 4 && parse_current_place(state, given, place)) {
        return 0;
    }
    if (size == 2 && PyUnicode_CheckExact(PyTuple_GET_ITEM(given, 1))) {
        place->file_name = PyTuple_GET_ITEM(given, 0);
        place->name = PyTuple_GET_ITEM(given, 1);
    } else if (given != Py_None) {
        refuse_arguments(state, place->parts ? "function" : "skeleton");
        return -1;
    }
    place->scope = fallback_scope(state, load);
    return place->scope ? 0 : -1;
}

/* Sets `*own` to what the loader defines under the place's name, or to NULL. */
static int find_own(const Place *place, PyObject *namespace, PyObject **own) {
    bool wrapped = place->flags & PLACE_IS_WRAPPED;
    *own = find_definition(place->scope->state, namespace, place->name, wrapped);
    if (!*own) {
        return -1;
    }
    if (place->parts ? !PyCallable_Check(*own) : !PyType_Check(*own)) {
        Py_CLEAR(*own);
    }
    return 0;
}

int is_adopted(const Scope *scope, PyObject *obj) {
    if (!scope->adopted) {
        return 0;
    }
    PyObject *address = PyLong_FromVoidPtr(obj);
    int status = address ? PySet_Contains(scope->adopted, address) : -1;
    Py_XDECREF(address);
    return status;
}

static int adopt(Scope *scope, PyObject *obj) {
    PyObject *address = on_first_use(&scope->adopted, &PySet_Type) ? PyLong_FromVoidPtr(obj) : NULL;
    int status = address ? PySet_Add(scope->adopted, address) : -1;
    Py_XDECREF(address);
    return status < 0 ? -1 : USE_OWN;
}

static int check_unmixed(Scope *scope) {
    if (!scope->uses_stored_data || !scope->stored || !scope->consumed) {
        return 0;
    }
    return truth_of(ASK_LOAD(scope->state, check_unmixed, scope->stored, scope->consumed));
}

int note_stored_global(Scope *scope, PyObject *name, PyObject *value, bool is_used) {
    if (scope->relation != STRANGER && scope->relation != NAMESAKE) {
        return 0;
    }
    scope->uses_stored_data |= is_used && scope->enclosing != USE_OWN && !PyModule_Check(value);
    if (!is_code(value) && (!on_first_use(&scope->stored, &PyDict_Type) ||
                            PyDict_SetItem(scope->stored, name, value) < 0)) {
        return -1;
    }
    return check_unmixed(scope);
}

/* The loader's code is going to run, on the globals in `reads`. */
static int consume(Scope *scope, PyObject *reads, Verdict verdict) {
    bool failed = !on_first_use(&scope->consumed, &PyDict_Type) ||
                  PyDict_Update(scope->consumed, reads) < 0 || check_unmixed(scope) < 0;
    return failed ? -1 : (int)verdict;
}

static bool matches(uint64_t stored, uint64_t own) {
    return stored != UNKNOWN_DIGEST && stored == own;
}

/* Whether the loader has all that the definition needs, and has it as the sender did. */
static int has_whole(const Place *place, const Outline *outline) {
    if (!matches(place->digests[DIGEST_WHOLE], outline->whole)) {
        return 0;
    }
    return truth_of(ASK_LOAD(place->scope->state, binds_all, outline->reads));
}

static int follow_class(const Place *place, Py_ssize_t last_dot) {
    PyObject *name = PyUnicode_Substring(place->name, 0, last_dot);
    PyObject *cls =
        name ? find_definition(place->scope->state, place->scope->live, name, false) : NULL;
    int is_own = cls ? is_adopted(place->scope, cls) : -1;
    Py_XDECREF(cls);
    Py_XDECREF(name);
    return is_own <= 0 ? is_own : USE_OWN;
}

/* Another program has something of this name. */
static int compare_named(const Place *place, PyObject *own, Outline *outline) {
    Scope *scope = place->scope;
    bool is_part = place->parts && place->flags & PLACE_IS_PART;
    Py_ssize_t last_dot = PyUnicode_FindChar(place->name, '.', 0, PY_SSIZE_T_MAX, -1);
    if (is_part && last_dot >= 0) {
        return follow_class(place, last_dot);
    }
    if (outline_definition(scope->state, own, true, outline) < 0) {
        return -1;
    }
    if (!matches(place->digests[DIGEST_OWN], outline->own)) {
        return scope->relation == NAMESAKE
                   ? truth_of(ASK_LOAD(scope->state, refuse_namesake, scope->origin, place->name))
                   : USE_STORED;
    }
    if (is_part) { /* a function goes with what uses it */
        return scope->enclosing == USE_STORED ? USE_STORED : USE_OWN;
    }
    int same = scope->relation == NAMESAKE ? 1 : has_whole(place, outline);
    return same <= 0 ? same : consume(scope, outline->reads, USE_OWN);
}

/* A lambda or a closure is compared by what it would be on the loader's globals. */
static int compare_unnamed(const Place *place, Outline *outline) {
    Scope *scope = place->scope;
    State *state = scope->state;
    PyObject *function = make_function(state, scope->live, place->cells, place->parts);
    int verdict = function ? outline_definition(state, function, false, outline) : -1;
    if (verdict == 0 && scope->relation == MAKER) {
        /* A global that functions assign belongs to each process, so the worker's value counts. */
        int assigned = truth_of(ASK_LOAD(state, assigns_any, scope->live, outline->reads));
        verdict = assigned < 0 ? -1 : assigned ? USE_STORED : USE_STORED_ON_LIVE;
    } else if (verdict == 0 && matches(place->digests[DIGEST_WHOLE], outline->whole)) {
        int same = scope->relation == NAMESAKE && outline->others
                       ? 1
                       : truth_of(ASK_LOAD(state, has_code_of, function));
        same = same > 0 && scope->relation == STRANGER ? has_whole(place, outline) : same;
        verdict = same <= 0 ? same : consume(scope, outline->reads, USE_STORED_ON_LIVE);
    }
    Py_XDECREF(function);
    return verdict;
}

static int compare(const Place *place, PyObject *own) {
    Outline outline = {.reads = PyDict_New()};
    int verdict = !outline.reads ? -1
                  : own          ? compare_named(place, own, &outline)
                                 : compare_unnamed(place, &outline);
    Py_XDECREF(outline.reads);
    return verdict;
}

/* The first release knew a later run of a script by its file's name alone. */
static int choose_as_first_release(const Place *place, PyObject **own) {
    State *state = place->scope->state;
    int is_its_script = truth_of(ASK_LOAD(state, runs_file, place->file_name));
    if (is_its_script < 0 || (is_its_script && find_own(place, script_globals(state), own) < 0)) {
        return -1;
    }
    if (*own && place->parts && !PyFunction_Check(*own)) {
        Py_CLEAR(*own);
    }
    return *own ? USE_OWN : USE_STORED;
}

static int decide(const Place *place, PyObject **own) {
    const Scope *scope = place->scope;
    if (place->file_name && scope->code == CODE_BY_DEFAULT) {
        return choose_as_first_release(place, own);
    }
    if (!scope->live) { /* code="saved", a worker with a task, or no known program */
        return USE_STORED;
    }
    if (scope->relation == HEIR) {
        return place->parts ? USE_STORED_ON_LIVE : USE_STORED;
    }
    if (place->name && find_own(place, scope->live, own) < 0) {
        return -1;
    }
    if (scope->relation == MAKER && place->name) { /* or code="current" */
        return *own ? USE_OWN : USE_STORED_ON_LIVE;
    }
    if (place->name) {
        return *own ? compare(place, *own) : USE_STORED;
    }
    if (!place->parts) { /* the methods of a local class each have their own verdict */
        return USE_STORED;
    }
    if (scope->relation == MAKER && scope->purpose != FOR_RESULT) {
        return USE_STORED_ON_LIVE;
    }
    if (place->flags & PLACE_IS_PART) {
        bool is_live = scope->enclosing == USE_STORED_ON_LIVE ||
                       (scope->enclosing == USE_OWN && scope->relation == MAKER);
        return is_live ? USE_STORED_ON_LIVE : USE_STORED;
    }
    bool uses_globals = scope->relation == MAKER || place->digests[DIGEST_WHOLE] != UNKNOWN_DIGEST;
    return uses_globals ? compare(place, NULL) : USE_STORED;
}

int choose(const Place *place, PyObject **own) {
    *own = NULL;
    int verdict = decide(place, own);
    verdict = verdict == USE_OWN ? adopt(place->scope, *own) : verdict;
    if (verdict != USE_OWN) {
        Py_CLEAR(*own);
    }
    if (verdict >= 0 && !(place->flags & PLACE_IS_PART) && (place->name || place->parts)) {
        place->scope->enclosing = (Verdict)verdict;
    }
    return verdict;
}
