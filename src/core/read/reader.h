/* The pickle machine: its registers, and the functions that carry out its opcodes.
 *
 * The stack owns its objects and has room for one more whenever an opcode starts. After a failure
 * it is simply emptied, so a function leaves there whatever it has not used up. */
#ifndef FARPICKLE_READER_H
#define FARPICKLE_READER_H

#include "cpython/collector.h"
#include "cpython/paths.h"
#include "gate/gate.h"
#include "read/memo.h"
#include "restore/scope.h"
#include "wire/input.h"
#include "wire/slices.h"

enum { TYPE_INFO_SLOTS = 128, ATTRIBUTE_SLOTS = 512, SMALL_INTS = 256, SHORT_INTS = 65536 };

typedef struct {
    PyObject *encoding;     /* of Python 2's strings; NULL for ASCII */
    PyObject *errors;       /* NULL for strict */
    PyObject *buffers;      /* an iterator, or NULL */
    PyObject *map_location; /* NULL for None */
    PyObject *keys;         /* a tuple, or NULL for the whole object */
    PyObject *gate;         /* for `rename`, `placeholders` and a safe load, or NULL */
    bool fix_imports;
    bool maps, skips_checksum; /* of a checkpoint */
    CodeChoice code;
} ReadOptions;

/* The keywords of every load, in the order that read_options_parse() takes them. */
#define READ_OPTION_NAMES(state)                                                                   \
    (state)->text.fix_imports, (state)->text.encoding, (state)->text.errors,                       \
        (state)->text.buffers, (state)->text.code, (state)->text.map_location,                     \
        (state)->text.rename, (state)->text.placeholders, (state)->text._gate
enum { READ_OPTION_COUNT = 9 };

/* How many first bytes may tell what a file is. */
enum { HEAD_SIZE = 512 };

typedef enum {
    TYPE_PLAIN_NEW = 1,    /* its __new__ only allocates */
    TYPE_NAMED_TUPLE = 2,  /* with the __new__ that collections.namedtuple wrote */
    TYPE_INERT_CALL = 4,   /* calling it with simple arguments runs no Python code */
    TYPE_PLAIN_STATE = 8,  /* no __setstate__, and the usual __dict__ if any */
    TYPE_PLAIN_SLOTS = 16, /* and no __setattr__ */
    TYPE_UUID = 32,
    TYPE_PATH = 64,
    TYPE_OWN_STATE = 128, /* its __setstate__ is a function */
} TypeFlag;

/* What is known about the type that has this version. */
typedef struct {
    unsigned int version;
    uint8_t flags;
    uint8_t number;  /* what number_kind() says */
    uint16_t fields; /* of a named tuple */
} TypeInfo;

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
    PyObject *stored_buffers; /* owned, or NULL: an iterator of a checkpoint's large buffers */
    PyObject *persistent;     /* borrowed, or NULL: a container's persistent_load(gate, id) */
    Gate *gate;               /* borrowed from the options, or NULL */
    PyObject *placer;         /* owned, or NULL until `map_location` meets torch */
    bool mapped;
    bool is_malformed; /* the error that is set is about the stream's form */
    /* Owned, or NULL: a class whose instances show that another library wrote the stream, and the
     * sentence that says so. `foreign_cause` borrows that once the load fails for it. */
    PyObject *marker_class, *marker_cause, *foreign_cause;
    PyObject *array_class; /* owned, or NULL: that of joblib's descriptions of arrays */
    Collector collector;
    Py_ssize_t moved_past_collector;
    bool has_cycle;
    PyObject *spare_dict;   /* owned, or NULL: an empty one that only this reader has had */
    PathLayout path_layout; /* of every type with TYPE_PATH */
    PyObject *uuid_safety;  /* what UUID.__setstate__ makes of a missing `is_safe` */
    PyObject **short_ints;  /* by value, once a stream has had many */
    Py_ssize_t short_ints_made;
    int attributes_in_use;
    uint16_t used_attributes[ATTRIBUTE_SLOTS];
    Attribute attributes[ATTRIBUTE_SLOTS];
    TypeInfo types[TYPE_INFO_SLOTS];
    PyObject *small_ints[SMALL_INTS];
} Reader;

/* ---- reader.c ---- */

/* The module's spare reader or a new one, or NULL. It borrows `options` until reader_release(). */
Reader *reader_acquire(State *state, const ReadOptions *options, bool reads_file);

/* Drops all that the load has left, which may run finalizers, and keeps or frees `r`. */
void reader_release(Reader *r);

/* `values` are those of READ_OPTION_NAMES, each NULL if it was not given. */
int read_options_parse(State *state, ReadOptions *options, PyObject *const *values);

/* Drops its references. Takes options that are all zero or half parsed. */
void read_options_clear(ReadOptions *options);

/* Raises UnpicklingError for a stream that is malformed. Returns -1, as the next six do. */
int reject(Reader *r, const char *format, ...);

/* The same with an error that is also a `type`, since pickle raises that. */
int reject_as(Reader *r, PyObject *type, const char *format, ...);

/* Raises UnpicklingError for a stream that may be sound, where a class or an argument is not. */
int refuse_load(Reader *r, const char *format, ...);

/* Makes the error that a call of our own has raised about bad input an UnpicklingError too. */
int blame_stream(Reader *r);

/* The same after a call that may have run a user's code, whose errors stay as they are. */
int blame_stream_unless_user(Reader *r);

/* Rejects an opcode that needs more items than lie above the last mark. */
int stack_underflow(Reader *r);

/* Rejects an opcode that needs a mark where there is none. */
int reject_missing_mark(Reader *r);

/* ---- The collector: paused by the first container, until Python code may run ---- */

static ALWAYS_INLINE void pause_collector(Reader *r) {
    if (COLLECTS_ON_ALLOCATION && unlikely(r->collector == COLLECTOR_UNTOUCHED)) {
        r->collector = PyGC_Disable() ? COLLECTOR_PAUSED : COLLECTOR_WAS_OFF;
    }
}

static ALWAYS_INLINE void end_pause(Reader *r) {
    if (COLLECTS_ON_ALLOCATION) {
        if (r->collector == COLLECTOR_PAUSED) {
            PyGC_Enable();
        }
        r->collector = COLLECTOR_UNTOUCHED;
    }
}

static ALWAYS_INLINE void resume_collector(Reader *r) {
    end_pause(r);
    if (CAN_SKIP_COLLECTIONS && r->memo.length > LARGE_CALL && !r->has_cycle) {
        skip_young_collection(&r->moved_past_collector);
    }
}

/* The references to an object that only this load knows. */
enum { STACK_AND_MEMO = 2 };

/* For an object that is about to be filled. Only a young collection frees a dropped cycle soon. */
static ALWAYS_INLINE void note_filling(Reader *r, PyObject *target) {
    if (CAN_SKIP_COLLECTIONS && unlikely(Py_REFCNT(target) > STACK_AND_MEMO)) {
        r->has_cycle = true;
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
    assert(r->floor <= r->top && r->top < r->stack + r->stack_capacity);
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
    assert(r->stack <= first && first <= r->top);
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
        (void)reject_missing_mark(r);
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

/* "cut" or "malformed" where the error that is set is the stream's fault, or else "". */
static inline const char *fault_of(const Reader *r) {
    return r->in.ran_out ? "cut" : r->is_malformed ? "malformed" : "";
}

/* identify.c: gets the first bytes of a file to hand, as far as a pickle would have them. */
int look_ahead(Reader *r);

/* Whether the bytes start one of the containers that the LoadPolicy knows. */
bool has_signature(const State *state, const char *head, Py_ssize_t size);

/* load.c: reads the next object of a file, whatever container it is in. */
PyObject *load_from_source(Reader *r, const Source *source);

/* machine.c: runs to STOP. */
PyObject *run_machine(Reader *r);

/* Makes room for two more items. Pointers into the stack are stale afterwards. */
int grow_stack(Reader *r);

/* slow_path.c: every opcode that the loop does not handle itself. Its fixed argument is at hand. */
int run_slow_opcode(Reader *r, uint8_t opcode);

/* text.c: a str from UTF-8, which may hold lone surrogates. Runs no Python code unless it fails. */
PyObject *decode_text(Reader *r, const char *bytes, Py_ssize_t size);

/* Takes `size` bytes and decodes them. A long text lets signal handlers run. */
PyObject *read_text(Reader *r, Py_ssize_t size);

/* atoms.c: takes a line. Returns its length, or -1. `*line` lives until the next read. */
Py_ssize_t take_line(Reader *r, const char **line);

/* Takes `size` bytes as a signed little-endian int. */
PyObject *read_long(Reader *r, Py_ssize_t size);

/* Takes `size` bytes as a str or as bytes, as the options' encoding says. */
PyObject *read_python2_string(Reader *r, Py_ssize_t size);

/* Takes the line behind INT, LONG, FLOAT, STRING, UNICODE or PERSID as its value. */
PyObject *read_line_atom(Reader *r, Opcode opcode);

/* Takes the line behind GET or PUT. Returns the index, or -1. */
Py_ssize_t read_line_index(Reader *r, Opcode opcode);

/* containers.c: replaces the items from `first` on by a tuple. Here and in the next six, `first`
 * is NULL after an error, and -1 is then returned. */
int load_tuple(Reader *r, PyObject **first);

/* Replaces them by a list. */
int load_list(Reader *r, PyObject **first);

/* Replaces them, keys and values in turn, by a dict. Hashing may run Python code. */
int load_dict(Reader *r, PyObject **first);

/* Replaces them by a frozenset. Hashing may run Python code. */
int load_frozenset(Reader *r, PyObject **first);

/* Moves them to the end of the object below them, through its methods unless it is a list. */
int load_appends(Reader *r, PyObject **first);

/* Moves them, keys and values in turn, into the object below them. If a BUILD follows, it may do
 * that too. */
int load_setitems(Reader *r, PyObject **first);

/* Moves them into the object below them, through its `add` unless it is a set. */
int load_additems(Reader *r, PyObject **first);

/* type_info.c: finds the short cuts that are right for `type`, and remembers them. Cannot fail. */
TypeInfo study_type(Reader *r, PyTypeObject *type);

/* It keeps its arguments, and does nothing else with them. */
static ALWAYS_INLINE bool is_exception_new(newfunc make) {
    return make == ((PyTypeObject *)PyExc_BaseException)->tp_new;
}

static ALWAYS_INLINE TypeInfo type_info(Reader *r, PyTypeObject *type) {
    unsigned int version = type_version(type);
    TypeInfo info = r->types[version % TYPE_INFO_SLOTS];
    return likely(info.version == version && version) ? info : study_type(r, type);
}

enum { NO_NUMBER, NUMBER_FLOAT64, NUMBER_FLOAT32, NUMBER_DURATION /* and the ints */ };

/* numbers.c: the `kind` for make_number(), or NO_NUMBER. */
uint8_t number_kind(PyTypeObject *type);

/* What a call of `type` gives, without Python code. Returns 1, 0 where the call is needed, or -1.
 */
int make_number(PyTypeObject *type, uint8_t kind, PyObject *arguments, PyObject **made);

/* globals.c: imports the module and looks up the name, as pickle's find_class does. */
PyObject *find_global(State *state, PyObject *module_name, PyObject *name, int protocol,
                      bool fix_imports);

/* The same through the Unpickler's find_class, if there is one. */
PyObject *find_for_reader(Reader *r, PyObject *module_name, PyObject *name);

/* Adds advice to the current error, if that is about a missing module or name. */
void explain_missing(State *state, PyObject *module_name, PyObject *name);

/* Takes the two lines behind GLOBAL or INST, and resolves the name. */
PyObject *read_global(Reader *r, uint8_t opcode);

/* Replaces the two strings on top by the object that they name. */
int load_stack_global(Reader *r);

/* Pushes what copyreg has under `code`, which is negative after an error. */
int load_extension(Reader *r, long code);

/* Replaces the id on top by what the Unpickler's persistent_load makes of it. */
int load_persistent(Reader *r);

/* Raises pickle's error for an id that nothing can load. Returns -1. */
int refuse_persistent_id(State *state);

/* calls.c: replaces a callable and its arguments by the result of the call. */
int load_reduce(Reader *r);

/* The call itself, without short cuts. Its parts are on the stack. */
PyObject *call_function(Reader *r, PyObject *callable, PyObject *arguments);

/* The same for __new__. `keywords` may be NULL. */
PyObject *call_new(Reader *r, PyObject *cls, PyObject *arguments, PyObject *keywords);

/* Replaces a class and its arguments by the result of its __new__. */
int load_new_object(Reader *r, bool with_keywords);

/* INST or OBJ: replaces all above the last mark by an instance. */
int load_old_instance(Reader *r, Opcode opcode);

/* build.c: gives the state on top to the object below it, and pops the state. */
int load_build(Reader *r);

/* Puts a state into the __dict__ and the slots of an object that has no __setstate__. */
int set_default_state(Reader *r, PyObject *obj, PyObject *state);

/* raw_arrays.c: replaces joblib's description of an array, and its state, by the array. */
int load_raw_array(Reader *r);

/* guarded.c: what a name stands for under the gate. */
PyObject *guarded_global(Reader *r, PyObject *module_name, PyObject *name);

/* Replaces a callable at `first`, its arguments and whatever follows by the result. */
int guarded_call(Reader *r, PyObject **first, Use use, PyObject *kwargs);

/* Before the items from `first` on go into the object below them. Returns 0 for the usual way, 1
 * where they have been dealt with, or -1. */
int guard_filling(Reader *r, PyObject **first, Opcode opcode);

/* The same before BUILD. It leaves the state on the stack. */
int guard_build(Reader *r);

/* attributes.c: SETITEMS and BUILD at once, without the dict. Returns 1, 0 where the general way
 * is needed, or -1. */
int build_from_stack(Reader *r, PyObject **first);

/* Sets the attributes in `state` without running Python code. Returns the same. */
int build_from_state(Reader *r, PyObject *obj, PyObject *state);

/* Drops the names that the two have remembered for this stream. */
void forget_attributes(Reader *r);

/* payloads.c: takes `size` bytes, which is negative after an error, and pushes them. It may run
 * the next opcodes too, where those make an array of them. */
int load_payload(Reader *r, Py_ssize_t size, bool writable);

/* What lies below the last mark, if exactly `count` items lie above it. Borrowed, or NULL.
 * A Name counts as its target. */
PyObject *callable_below_mark(Reader *r, Py_ssize_t count);

/* Whether `callable`, which may be NULL, is torch.UntypedStorage.from_buffer. */
bool is_storage_from_buffer(PyObject *callable);

/* Pushes the next of a checkpoint's buffers, or else of the caller's out-of-band ones. */
int load_next_buffer(Reader *r);

/* Replaces the buffer on top by a read-only view, unless it is read-only. */
int load_readonly_buffer(Reader *r);

/* For a call whose first argument load_payload() has lent. */
PyObject *call_with_lent_payload(Reader *r, PyObject *callable, PyObject *arguments);

/* placing.c: steals a global, and returns what takes its place under `map_location`. */
PyObject *placing_global(Reader *r, PyObject *module_name, PyObject *obj);

/* Steals the result of a call that is still on the stack. Returns it, or the storage that
 * `map_location` makes of it. Needs r->placer. */
PyObject *placed(Reader *r, PyObject *callable, PyObject *made);

#endif
