/* The pickle machine: its registers, and the functions that carry out its opcodes.
 *
 * The stack owns its objects and has room for one more whenever an opcode starts. After a failure
 * it is simply emptied, so a function leaves there whatever it has not used up. */
#ifndef FARPICKLE_READER_H
#define FARPICKLE_READER_H

#include "read/layouts.h"
#include "read/memo.h"
#include "restore/scope.h"
#include "wire/input.h"
#include "wire/slices.h"

enum { TRAIT_SLOTS = 128, ATTRIBUTE_SLOTS = 512, SMALL_INTS = 256, SHORT_INTS = 65536 };

typedef struct {
    PyObject *encoding; /* of Python 2's strings; NULL for ASCII */
    PyObject *errors;   /* NULL for strict */
    PyObject *buffers;  /* an iterator, or NULL */
    bool fix_imports;
    CodeChoice code;
} ReadOptions;

typedef enum {
    TRAIT_PLAIN_NEW = 1,    /* its __new__ only allocates */
    TRAIT_NAMED_TUPLE = 2,  /* with the __new__ that collections.namedtuple wrote */
    TRAIT_INERT_CALL = 4,   /* calling it with simple arguments runs no Python code */
    TRAIT_PLAIN_STATE = 8,  /* no __setstate__, and the usual __dict__ if any */
    TRAIT_PLAIN_SLOTS = 16, /* and no __setattr__ */
    TRAIT_UUID = 32,
    TRAIT_PATH = 64,
} Trait;

/* What is known about the type that has this version. */
typedef struct {
    unsigned int version;
    uint16_t flags;
    uint16_t fields; /* of a named tuple */
} Traits;

/* Where the type that has this version keeps the attribute that a string of the stream names. */
typedef struct {
    PyObject *key;
    PyObject *name; /* `key`, interned */
    unsigned int version;
    int16_t index;  /* among the shared keys, or -1 */
    int16_t offset; /* of a slot, or 0 */
} Attribute;

typedef enum { COLLECTOR_UNTOUCHED, COLLECTOR_PAUSED, COLLECTOR_WAS_OFF } Collector;

typedef struct Reader {
    Input in;
    PyObject **stack;
    PyObject **floor; /* above the last mark */
    PyObject **top;   /* the first free place */
    Py_ssize_t stack_capacity;
    Py_ssize_t *marks; /* the floor before each open mark */
    Py_ssize_t mark_count;
    Py_ssize_t mark_capacity;
    ReadMemo memo;
    State *state;
    const ReadOptions *options;
    PyObject *unpickler; /* borrowed; NULL for the functions of the module */
    Loading load;
    int protocol;
    bool mapped;
    bool expects_many_arenas;
    Collector collector;
    PyObject *uuid_safety; /* what UUID.__setstate__ makes of a missing `is_safe` */
    PyObject **short_ints; /* by value, once a stream has had many */
    Py_ssize_t short_ints_made;
    int attributes_in_use;
    uint16_t used_attributes[ATTRIBUTE_SLOTS];
    Attribute attributes[ATTRIBUTE_SLOTS];
    Traits traits[TRAIT_SLOTS];
    PyObject *small_ints[SMALL_INTS];
} Reader;

/* ---- reader.c ---- */

Reader *reader_acquire(State *state, const ReadOptions *options, bool reads_file);
void reader_release(Reader *r);

/* Runs the machine, and warns about the definitions that the loader has lost. */
PyObject *read_object(Reader *r);

/* `values` are fix_imports, encoding, errors, buffers and code, each NULL if it was not given. */
int read_options_parse(ReadOptions *options, PyObject *const *values);
void read_options_clear(ReadOptions *options);

/* These return -1. The first raises UnpicklingError, the second one that is also a `type`. */
int reject(Reader *r, const char *format, ...);
int reject_as(Reader *r, PyObject *type, const char *format, ...);

/* Makes the error that a call of our own has raised about bad input an UnpicklingError too. */
int blame_stream(Reader *r);

/* The same after a call that may have run a user's code, whose errors stay as they are. */
int blame_stream_unless_user(Reader *r);
int stack_underflow(Reader *r);

/* ---- The collector: paused by the first container, until Python code may run ---- */

static ALWAYS_INLINE void pause_collector(Reader *r) {
    if (COLLECTS_ON_ALLOCATION && unlikely(r->collector == COLLECTOR_UNTOUCHED)) {
        r->collector = PyGC_Disable() ? COLLECTOR_PAUSED : COLLECTOR_WAS_OFF;
    }
}

static ALWAYS_INLINE void resume_collector(Reader *r) {
    if (COLLECTS_ON_ALLOCATION) {
        if (r->collector == COLLECTOR_PAUSED) {
            PyGC_Enable();
        }
        r->collector = COLLECTOR_UNTOUCHED;
    }
}

/* Py_DECREF for an object that may have a finalizer. */
static ALWAYS_INLINE void drop(Reader *r, PyObject *obj) {
    if (COLLECTS_ON_ALLOCATION && unlikely(Py_REFCNT(obj) == 1) && !is_atom(obj)) {
        resume_collector(r);
    }
    Py_DECREF(obj);
}

/* ---- The stack and the input ---- */

/* Steals `obj`, which is NULL after an error. */
static ALWAYS_INLINE int push(Reader *r, PyObject *obj) {
    if (unlikely(!obj)) {
        return -1;
    }
    *r->top++ = obj;
    return 0;
}

static ALWAYS_INLINE int require_items(Reader *r, Py_ssize_t count) {
    if (likely(r->top - r->floor >= count)) {
        return 0;
    }
    (void)stack_underflow(r);
    return -1;
}

static ALWAYS_INLINE void drop_from(Reader *r, PyObject **first) {
    while (r->top > first) {
        drop(r, *--r->top);
    }
}

/* Puts `obj`, which is NULL after an error, in the place of everything from `first` on. */
static ALWAYS_INLINE int replace_from(Reader *r, PyObject **first, PyObject *obj) {
    if (unlikely(!obj)) {
        return -1;
    }
    drop_from(r, first);
    return push(r, obj);
}

/* Closes the last mark. Returns the place of the first item above it, or NULL. */
static ALWAYS_INLINE PyObject **close_mark(Reader *r) {
    if (unlikely(!r->mark_count)) {
        (void)reject(r, "could not find MARK");
        return NULL;
    }
    PyObject **first = r->floor;
    r->floor = r->stack + r->marks[--r->mark_count];
    return first;
}

static ALWAYS_INLINE int require_bytes(Reader *r, Py_ssize_t size) {
    if (likely(input_at_hand(&r->in) >= size)) {
        return 0;
    }
    resume_collector(r);
    return input_refill(&r->in, size);
}

static ALWAYS_INLINE const char *take_bytes(Reader *r, Py_ssize_t size) {
    if (require_bytes(r, size) < 0) {
        return NULL;
    }
    r->in.cursor += size;
    return r->in.cursor - size;
}

/* The number in the lowest `size` bytes, one to eight, of `bits`. */
static ALWAYS_INLINE long long sign_extended(uint64_t bits, size_t size) {
    uint64_t sign = (uint64_t)1 << (8 * size - 1);
    return (long long)(((bits & (2 * sign - 1)) ^ sign) - sign);
}

/* Looks only at the bytes at hand. */
static ALWAYS_INLINE bool comes_next(const Reader *r, Py_ssize_t ahead, Opcode opcode) {
    return input_at_hand(&r->in) > ahead && (uint8_t)r->in.cursor[ahead] == opcode;
}

/* machine.c: runs to STOP. */
PyObject *run_machine(Reader *r);

/* rare.c: every opcode that the loop does not handle itself. Its fixed argument is at hand. */
int run_rare_opcode(Reader *r, uint8_t opcode);

/* text.c */
PyObject *decode_text(Reader *r, const char *bytes, Py_ssize_t size);
PyObject *read_text(Reader *r, Py_ssize_t size);

/* atoms.c */
Py_ssize_t take_line(Reader *r, const char **line);
PyObject *read_long(Reader *r, Py_ssize_t size);
PyObject *read_python2_string(Reader *r, Py_ssize_t size);
PyObject *read_line_atom(Reader *r, Opcode opcode);
Py_ssize_t read_line_index(Reader *r, Opcode opcode);

/* containers.c: each uses up the items from `first` on, which is NULL after an error. */
int load_tuple(Reader *r, PyObject **first);
int load_list(Reader *r, PyObject **first);
int load_dict(Reader *r, PyObject **first);
int load_frozenset(Reader *r, PyObject **first);
int load_appends(Reader *r, PyObject **first);
int load_setitems(Reader *r, PyObject **first);
int load_additems(Reader *r, PyObject **first);

/* tables.c: moves leading pairs with new str keys into a dict that only the reader can see.
 * Returns how many, which may be none, or -1. Runs no Python code. */
Py_ssize_t move_into_dict(PyObject *dict, PyObject *const *pairs, Py_ssize_t count);

/* traits.c */
Traits study_type(Reader *r, PyTypeObject *type);

/* `text` may be any object, or NULL. */
bool text_is(PyObject *text, const char *expected);

/* It keeps its arguments, and does nothing else with them. */
static ALWAYS_INLINE bool is_exception_new(newfunc make) {
    return make == ((PyTypeObject *)PyExc_BaseException)->tp_new;
}

static ALWAYS_INLINE Traits traits_of(Reader *r, PyTypeObject *type) {
    unsigned int version = type_version(type);
    Traits traits = r->traits[version % TRAIT_SLOTS];
    return likely(traits.version == version && version) ? traits : study_type(r, type);
}

/* globals.c */
PyObject *find_global(State *state, PyObject *module_name, PyObject *name, int protocol,
                      bool fix_imports);
/* Adds advice to the current error, if that is about a missing module or name. */
void explain_missing(State *state, PyObject *module_name, PyObject *name);
PyObject *read_global(Reader *r, bool ascii_only);
int load_stack_global(Reader *r);
int load_extension(Reader *r, long code);
int load_persistent(Reader *r);
int refuse_persistent_id(State *state);

/* calls.c */
int load_reduce(Reader *r);
int load_new_object(Reader *r, bool with_keywords);
int load_old_instance(Reader *r, Opcode opcode);

/* build.c */
int load_build(Reader *r);

/* attributes.c. The two that build return 1, 0 where the general way is needed, or -1. */
int build_from_stack(Reader *r, PyObject **first);
int build_from_state(Reader *r, PyObject *obj, PyObject *state);
void forget_attributes(Reader *r);

/* Where instances keep the plain slot of this name, or 0. */
int16_t slot_offset(PyTypeObject *type, PyObject *name);

/* paths.c. make_path() returns 1, 0 where the constructor is needed, or -1. */
bool is_posix_path_type(State *state, PyTypeObject *type);
int make_path(Reader *r, PyTypeObject *type, PyObject *parts, PyObject **path);

/* payloads.c */
int load_payload(Reader *r, Py_ssize_t size, bool writable);
int load_next_buffer(Reader *r);
int load_readonly_buffer(Reader *r);

/* For a call whose first argument load_payload() has lent. */
PyObject *call_with_lent_payload(Reader *r, PyObject *callable, PyObject *arguments);

#endif
