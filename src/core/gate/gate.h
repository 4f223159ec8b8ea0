/* The three objects of a guarded load. read/guarded.c applies their rules to the opcodes.
 *
 * A name that may not be held never gets into the stream's hands: an inert Name stands on the stack
 * in its place, and only the machine can call what it stands for. */
#ifndef FARPICKLE_GATE_H
#define FARPICKLE_GATE_H

#include "base/state.h"

/* How a name may be used, or has been. _load/gates.py has the same numbers. */
typedef enum {
    USE_CALL = 1,
    USE_NEW = 2,
    USE_NEW_WITH_ARGUMENTS = 4,
    USE_HOLD = 8,
    TAKES_NAMES = 16, /* its stand-in looks at the Names among its arguments, and keeps none */
    REVIEWS = 32,     /* its stand-in runs in a dry run too */
    IS_TRUSTED = 64,  /* by the user */
    USE_FORBIDDEN = 128,
} Use;

typedef struct {
    PyObject ob_base;
    PyObject *name;      /* "module.Name" */
    PyObject *target;    /* None in a dry run */
    PyObject *signature; /* bytes: the arguments with which `target` may be called as it is */
    PyObject *stand_in;  /* for other arguments, or None */
    int uses, used;
} GatedName;

/* What arrives in place of a name, or of the result of its call. It runs nothing. */
typedef struct {
    PyObject ob_base;
    PyObject *name, *args, *kwargs, *state, *items, *entries; /* all but the first may be NULL */
} Placeholder;

/* The base class of the Gate in _contract.py. One load and those nested in it share it. */
typedef struct {
    PyObject ob_base;
    PyObject *known;    /* a module and a name -> what the stack gets for them */
    PyObject *held;     /* the address of what is on the stack as itself -> its Name, or for
                           what trusted code has returned, a tuple of that */
    PyObject *foreign;  /* an address -> an object that this stream has not made */
    PyObject *builders; /* a type -> what Gate.builder_for() has said */
    PyObject *weights;  /* the address of a large or deep tuple -> it, its depth and its size */
    PyObject *made;     /* in a dry run, every Placeholder */
    long long left;     /* bytes that constructors may still allocate */
    int links;          /* see gate_count_nesting() */
    char is_safe, is_dry, makes_placeholders;
    bool has_foreign_containers;
} Gate;

extern PyType_Spec gated_name_spec, placeholder_spec, gate_spec;

static inline bool is_name(const State *state, PyObject *obj) {
    return Py_IS_TYPE(obj, (PyTypeObject *)state->name_type);
}

static inline bool is_placeholder(const State *state, PyObject *obj) {
    return Py_IS_TYPE(obj, (PyTypeObject *)state->placeholder_type);
}

/* The answer "go on in the usual way". No stream can get hold of it, and so none can forge it. */
static inline PyObject *as_usual(const State *state) { return state->gate_type; }

/* ---- placeholders.c ---- */

/* `args` is NULL for the name itself. `kwargs` may be NULL. */
PyObject *placeholder_new(State *state, PyObject *name, PyObject *args, PyObject *kwargs);

/* Adds to its `items`, or with `are_pairs` to its `entries`. */
int placeholder_extend(Placeholder *self, PyObject *const *items, Py_ssize_t count, bool are_pairs);

/* ---- calls.c ---- */

/* Takes `bytes` from what is left, or raises the gate's error for a stream that asks for more. */
int gate_charge(State *state, Gate *gate, long long bytes);

/* Charges for a copy of a text or a container, and of those that a tuple holds. */
int gate_charge_copy(State *state, Gate *gate, PyObject *obj);

/* Raises the gate's error for a use of `name` that it does not admit. Returns NULL. */
PyObject *gate_refuse(State *state, Gate *gate, PyObject *name, const char *what);

/* The Name of a value on the stack, borrowed, or NULL with or without an error. */
GatedName *gate_name_of(State *state, Gate *gate, PyObject *obj);

/* Decides a call, or with USE_NEW an instantiation. Returns its result, or as_usual() with
 * `*target`, borrowed, for the caller to call as usual. `kwargs` may be NULL. */
PyObject *gate_decide(State *state, Gate *gate, Use use, PyObject *callable, PyObject *args,
                      PyObject *kwargs, PyObject **target);

/* Lets the gate replace the error of a call by a value. */
PyObject *gate_recover(State *state, Gate *gate, PyObject *callable, PyObject *args);

/* Notes that the stream has not made `obj`, and so may not change it. */
int gate_note_foreign(Gate *gate, PyObject *obj);

/* Returns 1 if it has been noted so, 0 or -1. */
int gate_is_foreign(Gate *gate, PyObject *obj);

/* ---- attributes.c ---- */

/* Refuses an attribute of `owner` that is special, or with `hides_methods` named as a method. */
int gate_check_attribute(State *state, Gate *gate, PyObject *owner, bool hides_methods,
                         PyObject *name, PyObject *value);

/* The same for each entry, if `dict` is a dict. */
int gate_check_attributes(State *state, Gate *gate, PyObject *owner, bool hides_methods,
                          PyObject *dict);

/* ---- nesting.c ---- */

/* Refuses a tuple whose hash would overflow the C stack, or take for ever. */
int gate_weigh(State *state, Gate *gate, PyObject *tuple);

/* For items that go into a deque, a defaultdict or an object array. Refuses too long a chain. */
int gate_count_nesting(State *state, Gate *gate, PyObject *owner, PyObject *const *items,
                       Py_ssize_t count);

#endif
