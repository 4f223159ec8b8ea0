/* One load's dealings with one program whose definitions the stream holds. */
#ifndef FARPICKLE_RESTORE_SCOPE_H
#define FARPICKLE_RESTORE_SCOPE_H

#include "base/state.h"

/* What a stream is for. Streams hold these numbers, and restore/_definitions/purposes.py has them
 * too. */
typedef enum {
    FOR_MESSAGE,    /* dumps */
    FOR_CHECKPOINT, /* save */
    FOR_TASK,       /* an engine's hook, in the program that made the definitions */
    FOR_RESULT,     /* an engine's hook, anywhere else */
    FOR_FILE,       /* dump. The stream says FOR_MESSAGE. */
    FOR_FINGERPRINT,
} Purpose;

typedef enum { CODE_BY_DEFAULT, CODE_CURRENT, CODE_SAVED } CodeChoice;

/* How the loader stands to the program that made a definition. restore/_definitions/programs.py
 * decides. An heir goes on with the maker's session: the stored code and globals become its own. */
typedef enum { UNRELATED, STRANGER, NAMESAKE, MAKER, HEIR } Relation;

typedef enum {
    USE_STORED,         /* the stored code, on the stored globals */
    USE_STORED_ON_LIVE, /* the stored code, on the loader's globals */
    USE_OWN,            /* the loader's definition */
} Verdict;

/* What farpickle's own reader knows about the load in progress. */
typedef struct Loading {
    CodeChoice code;
    bool reads_file;
    PyObject *scopes;   /* a list, or NULL */
    PyObject *fallback; /* the scope of definitions that name none, or NULL */
} Loading;

typedef struct {
    PyObject ob_base;
    State *state;
    PyObject *origin; /* as in restore/_definitions/programs.py, or None */
    PyObject *live;   /* the loader's namespace, or NULL where it does not count */
    Purpose purpose;
    CodeChoice code;
    Relation relation;
    Verdict enclosing; /* on the last definition that was no part of another */
    bool reads_file;
    bool will_settle;      /* whether settle_load() is still to come */
    bool uses_stored_data; /* whether stored code was given a stored global */
    /* Each of these is NULL until it is needed. */
    PyObject *adopted;  /* a set: the addresses of the loader's definitions that were used */
    PyObject *filling;  /* a dict: address of a class -> the key to publish it under, or None */
    PyObject *lost;     /* a list of (name, the stored function if it may go unused, or None) */
    PyObject *overlay;  /* the live globals, with the stored ones that the loader has lost */
    PyObject *stored;   /* a dict of the stored globals that are data */
    PyObject *consumed; /* a dict: a global that the loader's code reads -> its namespace */
} Scope;

extern PyType_Spec scope_spec;

static inline Scope *as_scope(State *state, PyObject *obj) {
    return Py_IS_TYPE(obj, (PyTypeObject *)state->scope_type) ? (Scope *)obj : NULL;
}

/* From the reader to the restore function that it calls. */
extern THREAD_LOCAL Loading *calling_load;

/* The load whose reader makes this very call, or NULL. A restore function asks before all else, so
 * that a load which it sets off in turn has keywords of its own. */
static inline Loading *take_load(void) {
    Loading *load = calling_load;
    calling_load = NULL;
    return load;
}

/* For a stream of the first release, and for definitions of no known program. */
Scope *fallback_scope(State *state, Loading *load);

/* Whether a class that arrives again replaces the attributes of the one that is here: 1, 0, -1. */
int updates_classes(const Scope *scope);

/* Notes that the loader has lost `name`. `spare` is the stored function if it may go unused. */
int note_lost(Scope *scope, PyObject *name, PyObject *spare);

/* For the reader, once it has the whole object. Warns about what was lost. */
int settle_load(Loading *load);

/* Drops the scopes of a load that has ended, well or not. */
void forget_load(Loading *load);

/* Makes `*container` with `make` if it is NULL. Returns it, borrowed, or NULL. */
static inline PyObject *on_first_use(PyObject **container, PyTypeObject *make) {
    return *container ? *container : (*container = PyObject_CallNoArgs((PyObject *)make));
}

#endif
