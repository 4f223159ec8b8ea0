/* The writer: one walk over the object graph, on a stack of its own.
 *
 * Two rules keep the borrowed pointers of the memo and of the dict views safe:
 *   - enter_python() comes before anything that may run Python code or allocate a container;
 *   - a reference that may be the last is dropped with release(). */
#ifndef FARPICKLE_WRITER_H
#define FARPICKLE_WRITER_H

#include "cpython/collector.h"
#include "restore/scope.h"
#include "wire/output.h"
#include "write/memo.h"

enum { BATCH_SIZE = 1000, DEEPEST = 4 * 1000 * 1000, SUBTREE_LEVELS = 24, RECENT_KEYS = 128 };

typedef enum {
    FRAME_LIST,
    FRAME_TUPLE,
    FRAME_DICT,
    FRAME_ATTRIBUTES,
    FRAME_SLOTS,
    FRAME_SET,
    FRAME_ITERATOR,
    FRAME_PROGRAM,
} FrameKind;

enum {
    FRAME_TRUSTS_ITEMS = 1, /* it is walked once, so an item with one reference is met once */
    FRAME_HAS_NODE = 2,     /* its place in the trail is filled in */
    FRAME_PAIRS = 4,        /* an iterator of keys and values */
    FRAME_NAMED_TUPLE = 8,
    FRAME_FROZEN = 16,
    FRAME_PRIMED = 16,       /* with FRAME_UNBUILT: its object has what its hash needs */
    FRAME_UNBUILT = 32,      /* its object exists on the receiver, but has no state yet */
    FRAME_HAS_DEFERRED = 64, /* a set or dict waits for its object to be built */
    FRAME_RESUMED = 128,     /* the rest of such a set or dict */
};

/* An object whose parts are being written. */
typedef struct {
    PyObject *object; /* owned */
    PyObject *held;   /* owned: a value whose key was written, or slot names, or an iterator */
    Py_ssize_t cursor;
    Py_ssize_t size;
    uint32_t memo_mark; /* the size of the memo when it was pushed */
    uint16_t batch;     /* items since the last MARK */
    uint8_t kind;
    uint8_t flags;
    Bookmark last; /* of a dict or set: the key before the cursor */
#if FREE_THREADED
    PyObject *snapshot;
#endif
} Frame;

/* Without the GIL, the walk reads a copy of a list or dict until it has run Python code. So plain
 * data is written as it was at one moment, whatever other threads do. Borrowed, or NULL. */
static ALWAYS_INLINE PyObject *snapshot_of(const Frame *frame) {
#if FREE_THREADED
    return frame->snapshot;
#else
    return NULL;
#endif
}

/* Takes a reference to `snapshot`, which may be NULL, and drops the earlier one. */
static ALWAYS_INLINE void set_snapshot(Frame *frame, PyObject *snapshot) {
#if FREE_THREADED
    Py_XSETREF(frame->snapshot, Py_XNewRef(snapshot));
#endif
}

typedef struct {
    int protocol;
    bool fix_imports;
    bool by_value;
    bool rebuild;
    bool portable;
    bool standalone;
    bool local_modules;
    bool fast;
    PyObject *buffer_callback; /* NULL for none, as is `omit` */
    PyObject *omit;
} WriteOptions;

/* A SendPolicy, with its settings read. farpickle/_contract.py says what they mean. */
typedef struct {
    PyObject *object;                        /* NULL for the module's own */
    PyObject *receiver_has, *receiver_keeps; /* NULL for None */
    PyObject *begin_buffer;                  /* the same */
    Purpose purpose;
    bool watches;
    bool follows_imports;
    Py_ssize_t alignment;
    Py_ssize_t offset;
} Policy;

/* What a Pickler adds to a walk. Each object may be NULL. */
typedef struct {
    PyObject *persistent_id;
    PyObject *reducer_override;
    PyObject *dispatch_table;
    Policy policy;
    struct Canon *canon; /* see canonical.h */
} WriteHooks;

/* The outermost definition that is being written. See places.h. */
typedef struct {
    const void *definition; /* only compared */
    PyObject *origin;       /* borrowed from its scope's token */
    Py_ssize_t depth;
    bool is_named;
} Enclosure;

/* A key that the memo has, with what fetches it in the form that store_encoded() takes. */
typedef struct {
    const void *key;
    uint64_t fetch;
} RecentKey;

typedef struct Writer {
    Memo memo;
    Frame *frames;
    Py_ssize_t depth;
    Py_ssize_t frame_capacity;
    struct Step *steps;
    Py_ssize_t step_count;
    Py_ssize_t step_capacity;
    PyObject *unique;     /* the object being written, while nothing else can reach it */
    uint64_t epoch;       /* changes whenever Python code may have run */
    uint64_t stream;      /* the first epoch of this stream */
    uint64_t *last_epoch; /* of its cache of plans, while it has one */
    /* Frames up to the last program that passes its parts to code. A program's `cursor` holds the
     * value before it. */
    Py_ssize_t last_consumer;
    Py_ssize_t smallest_measured;
    Py_ssize_t moved_past_collector;
    Py_ssize_t first_unbuilt_key; /* a depth: see has_unbuilt_key() */
    struct PlanCache *plans;      /* while a stream is being written */
    bool failed;                  /* an error was set where it could not be returned */
    bool key_is_unbuilt;          /* from defer_if_unbuilt() to write_hashed() */
    bool uses_plans;
    bool measuring;
    bool watches_frames; /* for `measuring` or `canon` */
    struct Canon *canon; /* the hooks', at hand */
    State *state;
    WriteOptions options; /* borrowed, as are the hooks and the root */
    WriteHooks hooks;
    PyObject *root;
    PyObject *findings;
    PyObject *trail;
    PyObject *omitted_ids;
    PyObject *omitted_types;
    PyObject *deferred;
    PyObject *namespaces; /* address of a globals dict, or an origin -> its stand-in in the memo */
    PyObject *withheld; /* a list of (function, origin, name, value): globals that were left out */
    Enclosure enclosure;
    Py_ssize_t *starts; /* while measuring: where each frame's bytes began */
    Py_ssize_t start_capacity;
    int begun_count; /* see subtrees.c */
    Frame begun[SUBTREE_LEVELS];
    bool has_recent_keys;
    RecentKey recent_keys[RECENT_KEYS]; /* of this stream */
    Output out;
} Writer;

/* ---- writer.c ---- */

/* A writer with an empty memo, or NULL. Its options and hooks are the caller's to set. */
Writer *writer_new(State *state);

/* Frees an idle writer, or takes NULL. Finalizers of what its memo held may run. */
void writer_free(Writer *w);

/* Empties the memo, so that the next stream stands alone. */
void writer_forget(Writer *w);

/* Writes one stream. Returns its bytes, or None if there is a `write` method. The memo is left
 * settled if `keeps_memo`, and empty otherwise. */
PyObject *writer_dump(Writer *w, PyObject *obj, PyObject *write, bool keeps_memo);

/* The same on the module's spare writer. */
PyObject *dump_once(State *state, PyObject *obj, PyObject *write, const WriteOptions *options,
                    const WriteHooks *hooks);

/* A number that no plan of the writer's cache has seen. */
static ALWAYS_INLINE uint64_t new_epoch(Writer *w) { return ++*w->last_epoch; }

static inline int enter_python(Writer *w) {
    w->unique = NULL;
    w->epoch = new_epoch(w);
    if (CAN_SKIP_COLLECTIONS && w->memo.count > LARGE_CALL) {
        skip_young_collection(&w->moved_past_collector);
    }
    return w->memo.settled == w->memo.count ? 0 : memo_settle(&w->memo);
}

/* For assertions: whether the first rule has been kept. */
static inline bool may_run_python(const Writer *w) { return memo_is_settled(&w->memo); }

static ALWAYS_INLINE void release(Writer *w, PyObject *obj) {
    if (unlikely(has_one_reference(obj)) && enter_python(w) < 0) {
        w->failed = true;
    }
    Py_DECREF(obj);
}

/* ---- walk.c ----
 *
 * A function that writes an object returns DONE, MOVED or -1. After MOVED, frames were pushed or
 * Python code ran: the caller's frame pointer and views are stale, and it returns to the loop. */

enum { DONE = 0, MOVED = 1 };

/* Writes `root` and all that it reaches, without STOP. Returns 0 or -1. After -1, frames may be
 * left. */
int walk(Writer *w, PyObject *root);

/* Writes one item. It is `trusted` if its parent is walked once, so that one reference means one
 * visit. */
int write_object(Writer *w, PyObject *obj, bool trusted);

/* The same without persistent_id and `omit`. The caller has made room. */
int write_unhooked(Writer *w, PyObject *obj, bool trusted);

/* The same without looking into the memo. */
int write_by_type(Writer *w, PyObject *obj);

/* Makes room for the frame of `obj`, or raises for a walk that would never end. */
int grow_frames(Writer *w, PyObject *obj);

static ALWAYS_INLINE bool hash_may_need_state(PyObject *key) {
    PyTypeObject *type = Py_TYPE(key);
    return PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE)
               ? type->tp_hash != PyBaseObject_Type.tp_hash
               : type == &PyTuple_Type || type == &PyFrozenSet_Type;
}

static ALWAYS_INLINE bool is_unbuilt_key(const Frame *frame) {
    return frame->flags & FRAME_UNBUILT && hash_may_need_state(frame->object);
}

/* Whether the receiver has any object by now that it could not hash yet. Mostly it has none. */
static ALWAYS_INLINE bool has_unbuilt_key(const Writer *w) {
    return w->first_unbuilt_key < w->depth && is_unbuilt_key(&w->frames[w->first_unbuilt_key]);
}

/* For when the top frame has got FRAME_UNBUILT. */
static ALWAYS_INLINE void note_unbuilt(Writer *w) {
    if (unlikely(is_unbuilt_key(&w->frames[w->depth - 1])) &&
        !(has_unbuilt_key(w) && w->first_unbuilt_key < w->depth - 1)) {
        w->first_unbuilt_key = w->depth - 1;
    }
}

/* Takes a reference to the frame's object, and steals its `held`. */
static ALWAYS_INLINE int push_frame(Writer *w, const Frame *frame) {
    if (unlikely(w->depth == w->frame_capacity) && grow_frames(w, frame->object) < 0) {
        if (frame->held) {
            release(w, frame->held);
        }
        return -1;
    }
    Frame *top = &w->frames[w->depth++];
    *top = *frame;
    top->memo_mark = (uint32_t)w->memo.count;
    if (top->flags & FRAME_UNBUILT) {
        note_unbuilt(w);
    }
    Py_INCREF(top->object);
    return MOVED;
}

/* False only if no Python code has run since `frame` was pushed. */
static ALWAYS_INLINE bool python_may_have_run(const Writer *w, const Frame *frame) {
    return w->memo.settled >= frame->memo_mark;
}

/* The slow part of pop_frame(). */
int pop_special_frame(Writer *w);

static ALWAYS_INLINE int pop_frame(Writer *w) {
    assert(w->depth > 0);
    Frame *top = &w->frames[w->depth - 1];
    set_snapshot(top, NULL);
    if (unlikely(top->held || top->flags & FRAME_HAS_DEFERRED || w->watches_frames)) {
        return pop_special_frame(w);
    }
    w->depth--;
    release(w, top->object);
    return MOVED;
}

/* ---- references.c ---- */

/* Fetches the object that has this index in the memo. */
int put_get(Writer *w, Py_ssize_t index);

/* Hashes `obj`, which is on top of the receiver's stack. In `fast` mode it does nothing. */
int memoize_slowly(Writer *w, PyObject *obj);

/* Memoizes in `fast` mode too, for what the stream must refer to again. */
int memoize_always(Writer *w, PyObject *obj);

static ALWAYS_INLINE int memoize(Writer *w, PyObject *obj) {
    if (likely(w->unique == obj && memo_can_log(&w->memo))) {
        assert(memo_find(&w->memo, obj) < 0);
        w->unique = NULL;
        memo_log(&w->memo, obj);
        put_opcode(&w->out, OP_MEMOIZE);
        return 0;
    }
    return memoize_slowly(w, obj);
}

/* For what is memoized after its parts. Returns 1 where the parts led back to `obj`, so that it
 * was written meanwhile: the copy on the stack is then swapped for that one. */
int memoize_last(Writer *w, PyObject *obj, bool always);

/* ---- One file per kind of object ---- */

/* Writes an int. Only a huge one before protocol 2 runs Python code. */
int put_int(Writer *w, PyObject *obj);

/* Writes a float. Runs no Python code. */
int put_float(Writer *w, double value);

/* Writes a bool. Cannot fail. */
void put_bool(Writer *w, bool value);

/* Writes a C number as an int. Runs no Python code. */
int put_size(Writer *w, Py_ssize_t value);

/* Writes a str, and does not memoize it. A large one may run Python code. */
int put_text(Writer *w, PyObject *text);

/* The same inside the open frame, whatever its size, so that no Python code runs. */
int put_text_in_place(Writer *w, PyObject *text);

/* The same for bytes. Needs protocol 3, or 5 for a bytearray. */
int put_payload(Writer *w, const Payload *payload, bool as_bytearray);

/* Tells the policy, if it wants to know, that a large payload comes next. May run Python code. */
int announce_buffer(Writer *w, const Payload *payload, bool as_bytearray);

/* Writes and memoizes a bytes object, which the caller owns. */
int write_bytes(Writer *w, PyObject *obj);

/* The same for a bytearray. Python code cannot resize it meanwhile. */
int write_bytearray(Writer *w, PyObject *obj);

/* The same for a PickleBuffer, in band or out of it. */
int write_pickle_buffer(Writer *w, PyObject *obj);

/* Offers `buffer` to the callback. Returns 1 if it went out of band, 0 if not, or -1. */
int put_out_of_band(Writer *w, PyObject *buffer, bool readonly);

/* Writes and memoizes a list of that very type. Its items may be left to a frame. */
int write_list(Writer *w, PyObject *list);

/* Appends the items of a list to the object on top of the receiver's stack. */
int write_list_items(Writer *w, PyObject *list);

/* Writes a tuple, which is memoized after its items. `flags` are those of its frame. */
int write_tuple(Writer *w, PyObject *tuple, uint8_t flags);

/* Writes and memoizes a dict of that very type. Its entries may be left to a frame. */
int write_dict(Writer *w, PyObject *dict);

/* Sets the entries of a dict in the object on top of the receiver's stack. */
int write_dict_items(Writer *w, PyObject *dict);

/* The same for an OrderedDict that ordered_dict_is_in_order() has just accepted. */
int write_ordered_items(Writer *w, PyObject *dict);

/* Writes the attributes in `view` as the state of `obj`, with BUILD. */
int write_attributes(Writer *w, PyObject *obj, const DictView *view, bool trusted);

/* The same for the slots in a plan. Writes nothing if none is set. */
int write_slots(Writer *w, PyObject *obj, PyObject *slots);

/* Writes a set or frozenset of that very type. */
int write_set(Writer *w, PyObject *set);

/* Appends what `iterator` yields to `obj`, or sets it if `pairs`. NULL stands for the items of
 * `obj`. Runs Python code. */
int write_iterated(Writer *w, PyObject *obj, PyObject *iterator, bool pairs);

/* Goes on with the top frame, until it is popped or an item returns MOVED. It follows a list
 * that grows or shrinks. */
int step_list(Writer *w, Frame *frame);

/* The same for a tuple. */
int step_tuple(Writer *w, Frame *frame);

/* The same for a dict or an object's attributes. It raises if they have changed meanwhile. */
int step_dict(Writer *w, Frame *frame);

/* The same for an object's slots. */
int step_slots(Writer *w, Frame *frame);

/* The same for a set. It raises if the members have changed meanwhile. */
int step_set(Writer *w, Frame *frame);

/* Writes one item of an iterator, or pops its frame. Runs Python code. */
int step_iterator(Writer *w, Frame *frame);

/* Runs the steps of a program, until one pushes a frame or none is left. */
int step_program(Writer *w, Frame *frame);

/* The caller of the rest owns `obj`. Where a function may decline, it returns DECLINED. */
enum { DECLINED = 2 };

/* Writes what the memo has, a small container or a plain instance, if the output is below its
 * limit. Runs no Python code, so a borrowed `obj` will do. Not for a build without the GIL. */
int write_subtree(Writer *w, PyObject *obj, bool trusted);

/* The same for a list's items from `at` on. Returns the index of the first that is not whole. If
 * that one is begun, or has failed, the caller goes on with push_begun(). */
Py_ssize_t put_subtrees(Writer *w, PyObject **items, Py_ssize_t at, Py_ssize_t end);

/* Pushes the frames of a subtree that was begun. */
int push_begun(Writer *w);

/* Writes any object that is no atom and no built-in container, as the plan of its type says. */
int write_instance(Writer *w, PyObject *obj);

/* Goes on with an instance whose class `cls` has just been written. */
int write_after_class(Writer *w, PyObject *obj, PyObject *cls);

/* Writes `obj` as the borrowed reduce `value` says. A malformed one makes it a culprit. One
 * `of_recipe` may have a seventh item: attributes, which are set last and past any __setstate__. */
int write_reduced(Writer *w, PyObject *obj, PyObject *value, bool of_recipe);

/* Writes what the object's __reduce_ex__ gives. Runs Python code, as the next three do. */
int write_with_own_reducer(Writer *w, PyObject *obj);

/* The same with __reduce__, for a type whose __reduce_ex__ is object's. */
int write_with_reduce_method(Writer *w, PyObject *obj);

/* The same with __getstate__, for a type that needs only __new__. */
int write_with_state(Writer *w, PyObject *obj);

/* The same with a recipe, which may decline. */
int write_with_recipe(Writer *w, PyObject *obj, PyObject *recipe);

/* Steals `reducer`. Returns DECLINED if it `may_decline` and gives NotImplemented. */
int write_with_reducer(Writer *w, PyObject *obj, PyObject *reducer, bool may_decline);
/* The same with a method of the SendPolicy as the reducer, which may decline. */
int write_with_policy(Writer *w, PyObject *obj, PyObject *method);

/* Writes a class with the recipe of its metaclass. Declines if there is none. */
int write_with_class_recipe(Writer *w, PyObject *cls);

/* Writes a Python function by name, or by value where the receiver could not import it. */
int write_function(Writer *w, PyObject *function);

/* Ends a checkpoint: adds those of the globals that were left out which the object itself holds. */
int write_withheld(Writer *w);

/* Writes the items of a strided array to a file in pieces, as one bytearray. Runs Python code. */
int put_gathered(Writer *w, PyObject *array);

/* Writes a class by name, by a recipe or by value. */
int write_class(Writer *w, PyObject *cls);

/* Writes a code object. It is a culprit unless `by_value`. */
int write_code(Writer *w, PyObject *code);

/* Writes a module as an import, or by value where the receiver could not import it. */
int write_module(Writer *w, PyObject *module);

/* Writes an instance of a type that is_internal_type() accepts. It may decline. */
int write_internal(Writer *w, PyObject *obj);

/* For a bound method. Those of the global random generators and of a notebook's shell go by name.
 */
int write_if_of_process(Writer *w, PyObject *method);

/* Whether it is one of the interpreter's types for parts of code, such as a cell or a property. */
bool is_internal_type(PyTypeObject *type);

/* Writes a numpy.ndarray of that very type. Declines unless its bytes are all there is to it. */
int write_array(Writer *w, PyObject *array);

/* The same for a writable one in C order, once the stream has the constructor and the dtype. It
 * needs neither a frame nor Python code, and declines otherwise. */
int write_array_directly(Writer *w, PyObject *array);

/* The same in the canonical mode: its shape, its dtype and the digest of its items in C order. */
int write_canonical_array(Writer *w, PyObject *array);

/* Declines unless it is NumPy's own dtype for a number or bool. */
int write_dtype(Writer *w, PyObject *dtype);

/* Writes a torch tensor on its storage. Declines for what only torch's reducer knows. */
int write_tensor(Writer *w, PyObject *tensor, bool is_parameter);

/* Writes the bytes of an untyped storage. Declines unless they are in this process's memory. */
int write_storage(Writer *w, PyObject *storage);

/* Writes the bytes of a device's storage as a bytearray. `pieces` is what the policy has for it. */
int put_pieces(Writer *w, PyObject *pieces);

/* Steals a reduce value. Returns it, or one that loads where torch's own would not. */
PyObject *mended_for_torch(Writer *w, PyObject *value);

/* Writes a typed storage around its untyped one. Declines unless it is on the CPU. */
int write_typed_storage(Writer *w, PyObject *storage);

/* ---- hashed_keys.c ---- */

/* Whether the receiver has `obj` by now, but not yet its state. */
bool is_unbuilt(const Writer *w, PyObject *obj);

/* Where `key` cannot be hashed on the receiver yet, puts off the rest of the set or dict that the
 * top frame fills. Returns 1 if it did: the caller then closes its batch and pops the frame. */
int defer_if_unbuilt(Writer *w, PyObject *key, PyObject *value);

/* The slow part of write_hashed(). */
int write_primed(Writer *w, PyObject *key);

/* Turns the top frame, whose object is built by now, into a program that fills what was put off. */
int resume_deferred(Writer *w);

/* One step of that program: pushes the frame for the rest of one set or dict. */
int write_deferred(Writer *w, PyObject *record);

/* Writes a key that was not put off. What it needs to be hashed is then set ahead of its time. */
static ALWAYS_INLINE int write_hashed(Writer *w, PyObject *key, bool trusted) {
    return unlikely(w->key_is_unbuilt) ? write_primed(w, key) : write_object(w, key, trusted);
}

/* ---- early_attributes.c ---- */

/* A dict of the attributes of `obj` that its hash may read, and that cannot lead back to it.
 * `reduced` is the state that its reducer gave, or None without one. Runs Python code. */
PyObject *early_attributes(State *state, PyObject *obj, PyObject *reduced);

/* ---- findings.c ---- */

/* The Python object that collects what the walk finds. Borrowed. */
PyObject *findings_of(Writer *w);

/* `obj` with the way that leads to it: (node of the parent or None, obj). */
PyObject *node_of(Writer *w, PyObject *obj);

/* Steals `node`, and makes it that of the frame at `depth`. */
int set_node(Writer *w, Py_ssize_t depth, PyObject *node);

/* Calls findings.METHOD(node, argument). */
PyObject *tell_findings(Writer *w, PyObject *method, PyObject *obj, PyObject *argument);

/* Steals `answer`: a reduce value, None for a culprit, NotImplemented to decline, or NULL. */
int write_answer(Writer *w, PyObject *obj, PyObject *answer);

/* Hands over the exception that `obj` caused. The walk goes on, with a stand-in or for culprits. */
int write_failed(Writer *w, PyObject *obj);

/* Writes a stand-in for a culprit. The stream is lost, and the walk only looks for more. */
int write_refused(Writer *w, PyObject *obj);

/* Starts the findings, and reads from them what to omit and to measure. */
int watch_omissions(Writer *w);

/* Writes the placeholder of an object that `omit` names. Declines for any other. */
int write_if_omitted(Writer *w, PyObject *obj);

/* Tells the findings how many bytes `obj` has taken since `start`, if that is a large share. */
int report_size(Writer *w, PyObject *obj, Py_ssize_t start);

#endif
