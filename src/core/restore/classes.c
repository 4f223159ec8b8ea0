/* Finds or makes a class that came by value.
 *
 * A worker keeps one class for each id, and updates it. Any other loader never changes a class: it
 * keeps one for each revision, under an id of its own that starts with the sender's and a colon. */
#include "code/digest.h"
#include "restore/api.h"
#include "restore/choice.h"
#include "restore/tracker.h"

static bool making_runs_no_hooks(State *state, PyObject *metaclass, PyObject *bases) {
    PyObject *name = state->text.__init_subclass__;
    bool plain = metaclass == (PyObject *)&PyType_Type;
    for (Py_ssize_t i = 0; plain && i < PyTuple_GET_SIZE(bases); i++) {
        PyObject *base = PyTuple_GET_ITEM(bases, i);
        plain = Py_IS_TYPE(base, &PyType_Type) &&
                type_lookup((PyTypeObject *)base, name) == type_lookup(&PyBaseObject_Type, name);
    }
    return plain;
}

static PyObject *make_class(State *state, PyObject *const *args) {
    return making_runs_no_hooks(state, args[0], args[2])
               ? PyObject_Vectorcall(args[0], args + 1, 3, NULL)
               : ASK_LOAD(state, create_class, args[0], args[1], args[2], args[3]);
}

/* Steals `cls` and returns it. Once it is finished it gets `alias`, unless that is None. */
static PyObject *to_be_filled(Scope *scope, PyObject *cls, PyObject *alias) {
    PyObject *address =
        cls && on_first_use(&scope->filling, &PyDict_Type) ? PyLong_FromVoidPtr(cls) : NULL;
    if (!address || PyDict_SetItem(scope->filling, address, alias) < 0) {
        Py_CLEAR(cls);
    }
    Py_XDECREF(address);
    return cls;
}

/* Steals `cls`. Returns it, or the class that another thread has tracked under `id` meanwhile. */
static PyObject *tracked(const Place *place, PyObject *cls, PyObject *id, bool at_home) {
    State *state = place->scope->state;
    if (!cls || !id || track_arrival(state, cls, id, at_home) < 0 ||
        (place->name && place->scope->relation != HEIR &&
         set_tracked_field(state, cls, TRACKED_ORIGIN, Py_NewRef(place->scope->origin)) < 0)) {
        Py_XDECREF(cls);
        return NULL;
    }
    PyObject *first = class_with_id(state, id);
    if (first) {
        Py_SETREF(cls, first);
    }
    return cls;
}

static PyObject *first_id(PyObject *id) {
    Py_ssize_t colon = PyUnicode_FindChar(id, ':', 0, PY_SSIZE_T_MAX, 1);
    return colon < 0 ? Py_NewRef(id) : PyUnicode_Substring(id, 0, colon);
}

/* How a worker knows a script's class that a task has brought. None if there is no such name. */
static PyObject *name_on_worker(const Place *place) {
    PyObject *origin = place->scope->origin;
    bool is_known = place->name && PyTuple_CheckExact(origin) && PyTuple_GET_SIZE(origin) > 1 &&
                    PyUnicode_CheckExact(PyTuple_GET_ITEM(origin, 1));
    return is_known ? PyUnicode_FromFormat("%U@%U", place->name, PyTuple_GET_ITEM(origin, 1))
                    : Py_NewRef(Py_None);
}

/* Steals `key`, which is NULL after an error. Returns NULL with or without an error. */
static PyObject *class_with_key(State *state, PyObject *key) {
    PyObject *cls = key && key != Py_None ? class_with_id(state, key) : NULL;
    Py_XDECREF(key);
    return cls;
}

static PyObject *copy_for_worker(const Place *place, PyObject *const *args, PyObject *id) {
    Scope *scope = place->scope;
    PyObject *alias = scope->purpose == FOR_TASK ? name_on_worker(place) : Py_NewRef(Py_None);
    PyObject *cls = alias ? tracked(place, make_class(scope->state, args), id, false) : NULL;
    cls = to_be_filled(scope, cls, alias);
    Py_XDECREF(alias);
    return cls;
}

static PyObject *new_revision(const Place *place, PyObject *const *args, PyObject *first,
                              PyObject *alias) {
    State *state = place->scope->state;
    PyObject *fresh = new_class_id(state);
    PyObject *id = fresh ? PyUnicode_FromFormat("%U:%U", first, fresh) : NULL;
    PyObject *cls = id ? tracked(place, make_class(state, args), id, true) : NULL;
    Py_XDECREF(id);
    Py_XDECREF(fresh);
    PyObject *faster = cls ? class_with_key(state, Py_NewRef(alias)) : NULL; /* another thread's */
    if (faster) {
        Py_SETREF(cls, faster);
    } else if (cls && alias != Py_None && track_alias(state, cls, alias) < 0) {
        Py_CLEAR(cls);
    }
    return cls;
}

static PyObject *copy_of_revision(const Place *place, PyObject *const *args, PyObject *first) {
    Scope *scope = place->scope;
    unsigned long long revision = place->digests[DIGEST_REVISION];
    PyObject *alias = revision == UNKNOWN_DIGEST
                          ? Py_NewRef(Py_None)
                          : PyUnicode_FromFormat("%U=%llu/%d", first, revision, scope->relation);
    if (!alias) {
        return NULL;
    }
    PyObject *cls = class_with_key(scope->state, Py_NewRef(alias));
    cls = cls ? cls : new_revision(place, args, first, alias);
    Py_DECREF(alias);
    PyObject *names = cls ? tracked_field(scope->state, cls, TRACKED_NAMES) : NULL;
    if (PyErr_Occurred()) {
        Py_XDECREF(cls);
        return NULL;
    }
    /* A message's data equals what the class has, but only it is shared with the message's objects.
     */
    bool is_complete = names && names != Py_None;
    bool is_message = scope->purpose == FOR_MESSAGE && !scope->reads_file;
    return is_complete && !is_message ? cls : to_be_filled(scope, cls, Py_None);
}

/* The class whose very id the stream has, or that it is a copy of. NULL with or without an error.
 */
static PyObject *original_of(const Place *place, PyObject *id, PyObject *first, bool is_released) {
    State *state = place->scope->state;
    PyObject *cls = place->scope->code == CODE_SAVED ? NULL : class_with_id(state, id);
    /* Without a revision nothing says that a copy from another file is the same class. */
    if (cls && is_released && is_copy_of(state, cls, id)) {
        Py_CLEAR(cls);
    } else if (!cls && place->scope->code != CODE_SAVED) {
        cls = class_with_id(state, first);
        if (cls && is_copy_of(state, cls, first)) {
            Py_CLEAR(cls);
        }
    }
    return cls;
}

static PyObject *stored_class(const Place *place, PyObject *const *args, bool is_released,
                              bool updates) {
    PyObject *id = args[4], *first = first_id(id);
    PyObject *cls = first ? original_of(place, id, first, is_released) : NULL;
    if (!cls && !PyErr_Occurred()) {
        cls = updates ? copy_for_worker(place, args, id) : copy_of_revision(place, args, first);
    }
    Py_XDECREF(first);
    return cls;
}

/* What comes before the choice: a worker's definitions are those that its tasks have brought. */
static PyObject *class_at_hand(const Place *place, PyObject *id, bool updates) {
    Scope *scope = place->scope;
    PyObject *cls = updates ? class_with_id(scope->state, id)
                    : scope->code == CODE_SAVED
                        ? NULL
                        : class_with_key(scope->state, name_on_worker(place));
    if (cls && place->name && !(place->flags & PLACE_IS_PART)) {
        scope->enclosing = USE_OWN;
    }
    bool is_stale = cls && updates && is_copy_of(scope->state, cls, id);
    return is_stale ? to_be_filled(scope, cls, Py_None) : cls;
}

static PyObject *placed_class(const Place *place, PyObject *const *args, bool is_released) {
    Scope *scope = place->scope;
    /* The first release's messages came from workers and others alike. */
    int updates =
        is_released ? scope->code == CODE_BY_DEFAULT && !scope->reads_file : updates_classes(scope);
    PyObject *cls = updates < 0 ? NULL : class_at_hand(place, args[4], updates);
    if (cls || PyErr_Occurred()) {
        return cls;
    }
    int verdict = choose(place, &cls);
    if (verdict < 0 || verdict == USE_OWN ||
        (verdict == USE_STORED_ON_LIVE && note_lost(scope, place->name, NULL) < 0)) {
        return cls;
    }
    return stored_class(place, args, is_released, updates);
}

PyObject *restore_skeleton(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    State *state = state_of_module(module);
    Loading *load = take_load();
    if (count != 6 || !PyType_Check(args[0]) || !PyUnicode_Check(args[1]) ||
        !PyTuple_CheckExact(args[2]) || !PyDict_CheckExact(args[3]) ||
        !PyUnicode_CheckExact(args[4])) {
        return refuse_arguments(state, "skeleton");
    }
    Place place = {0};
    if (parse_place(state, load, args[5], &place) < 0) {
        return NULL;
    }
    PyObject *cls = placed_class(&place, args, args[5] == Py_None || place.file_name);
    Py_DECREF(place.scope);
    return cls;
}

PyObject *own_class(PyObject *module, PyObject *given) {
    Place place = {0};
    PyObject *cls = NULL;
    int verdict =
        parse_place(state_of_module(module), NULL, given, &place) < 0 ? -1 : choose(&place, &cls);
    if (verdict == USE_STORED_ON_LIVE) {
        verdict = note_lost(place.scope, place.name, NULL);
    }
    Py_XDECREF(place.scope);
    return verdict < 0 || cls ? cls : Py_NewRef(Py_None);
}
