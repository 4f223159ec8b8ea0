/* How the instances of a type are written, decided once per version of the type. */
#ifndef FARPICKLE_PLAN_H
#define FARPICKLE_PLAN_H

#include "write/writer.h"

typedef enum {
    /* These are written without Python code, behind their class. */
    PLAN_ATTRIBUTES,
    PLAN_SLOTS,
    PLAN_NAMED_TUPLE,
    PLAN_DATE,
    PLAN_TIME,
    PLAN_DATETIME,
    PLAN_TIMEDELTA,
    PLAN_DECIMAL,
    PLAN_UUID,
    PLAN_PATH,
    PLAN_NUMPY_INT,
    PLAN_NUMPY_FLOAT,
    PLAN_ORDERED_DICT,
    LAST_DIRECT_PLAN = PLAN_ORDERED_DICT,
    /* Shortcuts for what the object's own reducer would do. */
    PLAN_STATE, /* with its items, for a subclass of list or dict */
    PLAN_REDUCE_METHOD,
    PLAN_DEFAULT_DICT,
    PLAN_ARRAY,
    PLAN_DTYPE,
    PLAN_TENSOR,
    PLAN_PARAMETER,
    PLAN_STORAGE,
    PLAN_TYPED_STORAGE,
    LAST_SHORTCUT = PLAN_TYPED_STORAGE,
    PLAN_REDUCER,
    PLAN_FUNCTION,
    PLAN_CLASS,
    PLAN_CODE,
    PLAN_MODULE,
    PLAN_INTERNAL,
} PlanKind;

typedef enum { EXCEPTION_UNUSUAL, EXCEPTION_OF_ARGUMENTS, EXCEPTION_OF_SYSTEM } ExceptionKind;

/* Which instances a recipe is asked about. _recipes/__init__.py has these numbers too. */
typedef enum { FOR_ALL, IF_PORTABLE, IF_STORED, IF_IT_HAS_ATTRIBUTES, IF_IT_HAS_NONE } RecipeScope;

/* A plan holds nothing that leads to its type, so that the cache keeps no class alive. */
typedef struct Plan {
    unsigned int version; /* 0 for a plan that must not be found again */
    PlanKind kind;
    uint64_t epoch;         /* while it is the writer's, no hook or table claims the type */
    Py_ssize_t class_index; /* in the memo, or -1; valid in `epoch` */
    uint64_t stream;        /* the stream whose dispatch table, if no dict, lacks the type */
    PyObject *slots;        /* names and offsets in turn, or NULL */
    PyObject *recipe;       /* or NULL */
    uint8_t recipe_scope;   /* a RecipeScope */
    uint8_t exception;      /* an ExceptionKind: what write_exception() can do in its place */
} Plan;

enum { PLAN_COUNT = 4096 };

typedef struct PlanCache {
    uint64_t last_epoch;
    uint64_t generation;        /* the state's, when it was last empty */
    Plan plans[PLAN_COUNT + 1]; /* the last is for a type that has no version */
} PlanCache;

/* What `obj` holds in the slot whose name or offset is at `position` in a plan's `slots`. */
static ALWAYS_INLINE PyObject *slot_value(PyObject *obj, PyObject *slots, Py_ssize_t position) {
    int32_t offset = 0;
    (void)small_int_value(PyTuple_GET_ITEM(slots, position | 1), &offset);
    return slot_content(obj, offset);
}

static ALWAYS_INLINE Plan *known_plan(const Writer *w, PyTypeObject *type) {
    unsigned int version = type_version(type);
    Plan *plan = &w->plans->plans[version % PLAN_COUNT];
    if (unlikely(plan->version != version)) {
        plan = &w->plans->plans[(version % PLAN_COUNT) ^ 1];
    }
    return likely(plan->version == version && version) ? plan : NULL;
}

static inline bool is_pickling_method(State *state, PyObject *name) {
    return PyUnicode_Compare(name, state->text.__getstate__) == 0 ||
           PyUnicode_Compare(name, state->text.__reduce__) == 0 ||
           PyUnicode_Compare(name, state->text.__reduce_ex__) == 0;
}

/* Whether an instance has such a method among its own attributes, against its type's plan. */
static ALWAYS_INLINE bool overrides_pickling(State *state, const DictView *view) {
    enum { SHORTEST = sizeof "__reduce__" - 1, LONGEST = sizeof "__reduce_ex__" - 1 };
    PyObject *key, *value;
    for (Py_ssize_t at = 0; view_next(view, &at, &key, &value);) {
        prefetch(value); /* it is written next */
        if (PyUnicode_CheckExact(key) &&
            (size_t)(PyUnicode_GET_LENGTH(key) - SHORTEST) <= LONGEST - SHORTEST &&
            PyUnicode_READ_CHAR(key, 1) == '_' && is_pickling_method(state, key)) {
            return true;
        }
    }
    return false;
}

/* Runs Python code where there is no plan yet. The result is valid until Python code runs again. */
Plan *plan_for(Writer *w, PyTypeObject *type);

/* Fills an empty plan, which holds references after a failure too. Runs Python code. */
int decide_plan(State *state, PyTypeObject *type, Plan *plan);

/* The cache for one stream, or NULL. */
PlanCache *plans_acquire(State *state);

/* Hands it back. Finalizers may run. */
void plans_release(State *state, PlanCache *cache);

/* Empties the caches, for when a reducer or recipe has changed. */
void plans_forget(State *state);

/* Frees the caches that no writer has. */
void plans_free(State *state);

/* For the module's tp_traverse. */
int plans_traverse(State *state, visitproc visit, void *arg);

/* instances.c: writes a number, a text, a small array or a value such as a date, where that takes
 * neither a frame nor Python code. Else it declines. `plan` is one of this epoch, or NULL. */
int write_without_parts(Writer *w, PyObject *obj, const Plan *plan);

/* ---- exceptions.c ---- */

/* Which short cut is right for instances of `type`, if it is an exception. Cannot fail. */
ExceptionKind exception_kind(State *state, PyTypeObject *type);

/* Runs no Python code before it declines. */
int write_exception(Writer *w, PyObject *obj, ExceptionKind kind);

/* ---- stdlib_values.c ---- */

/* Whether the direct path can write this value. */
bool value_is_simple(Writer *w, PyObject *obj, const Plan *plan);

/* Writes what follows the class of a simple value. */
int put_value(Writer *w, PyObject *obj, const Plan *plan);

/* Writes a defaultdict of that very type, as its reducer would. */
int write_default_dict(Writer *w, PyObject *obj);

#endif
