/* A list of steps that writes one object: calls, their arguments, and the opcodes between them.
 *
 * Reducers, functions, classes and tensors all compile to this, so the walk needs one kind of
 * frame for them. Adding a step cannot fail: a failure is kept, and program_run() reports it. */
#ifndef FARPICKLE_PROGRAM_H
#define FARPICKLE_PROGRAM_H

#include "write/writer.h"

/* clang-format off */

/* The globals that the writer itself puts into streams. */
#define FOR_EACH_NAME(X) \
    X(BYTEARRAY, "builtins", "bytearray") X(BYTES, "builtins", "bytes") \
    X(CLASSMETHOD, "builtins", "classmethod") X(FROZENSET, "builtins", "frozenset") \
    X(GETATTR, "builtins", "getattr") X(PROPERTY, "builtins", "property") \
    X(SET, "builtins", "set") X(SETATTR, "builtins", "setattr") \
    X(STATICMETHOD, "builtins", "staticmethod") X(TYPE, "builtins", "type") \
    X(SET_PLAINLY, "builtins", "object.__setattr__") \
    X(DICT, "builtins", "dict") X(GETITEM, "operator", "getitem") \
    X(VARS, "builtins", "vars") X(ENCODE, "_codecs", "encode") \
    X(PARTIAL, "functools", "partial") X(IMPORT_MODULE, "importlib", "import_module") \
    X(UPDATE, "operator", "ior") X(CELL, "types", "CellType") \
    X(MAPPING_PROXY, "types", "MappingProxyType") X(METHOD, "types", "MethodType") \
    X(MODULE, "farpickle.restore", "module") X(ARRAY, "numpy", "ndarray") X(DTYPE, "numpy", "dtype") \
    X(TORCH_EMPTY, "torch", "empty") X(TORCH_SET, "torch", "Tensor.set_") \
    X(TORCH_REQUIRE_GRAD, "torch", "Tensor.requires_grad_") X(TORCH_UINT8, "torch", "uint8") \
    X(TORCH_STORAGE, "torch", "UntypedStorage") X(TORCH_PARAMETER, "torch.nn", "Parameter") \
    X(TORCH_TO_DEVICE, "torch.serialization", "default_restore_location") \
    X(TORCH_TYPED_STORAGE, "torch", "TypedStorage") \
    X(TORCH_FROM_BUFFER, "torch", "UntypedStorage.from_buffer") \
    X(CODE, "farpickle.restore", "code") X(FUNCTION, "farpickle.restore", "function") \
    X(FILL_FUNCTION, "farpickle.restore", "fill_function") \
    X(SKELETON, "farpickle.restore", "skeleton") X(STORAGE, "farpickle.restore", "storage") \
    X(FILL_CLASS, "farpickle.restore", "fill_class") X(SCOPE, "farpickle.restore", "scope") \
    X(FINISH_CLASS, "farpickle.restore", "finish_class")

#define DECLARE_NAME(id, module, name) NAME_##id,
typedef enum { FOR_EACH_NAME(DECLARE_NAME) NAME_COUNT } Name;

/* clang-format on */

typedef enum {
    STEP_VALUE,     /* any object */
    STEP_UNHOOKED,  /* an object that persistent_id does not see */
    STEP_TEXT,      /* a string, kept out of the memo so that its identity does not show */
    STEP_PAYLOAD,   /* a raw buffer, as bytes or (if `number`) as a bytearray */
    STEP_GATHERED,  /* the items of a strided array that only the program has, as a bytearray */
    STEP_PIECES,    /* the bytes of a device's storage, as a bytearray */
    STEP_OPCODE,    /* `number` */
    STEP_SIZE,      /* `number`, as an int */
    STEP_NAME,      /* `number`, a Name */
    STEP_CREATED,   /* memoizes the frame's object; `number` has CREATED_ flags */
    STEP_INSTANCE,  /* the frame's object by its plan, behind its class */
    STEP_RESUME,    /* the rest of a set or dict that was put off */
    STEP_SELF,      /* the frame's object again */
    STEP_REMEMBER,  /* memoizes the top of the stack under another object */
    STEP_APPENDS,   /* from an iterator */
    STEP_SETITEMS,  /* from an iterator of pairs */
    STEP_OWN_ITEMS, /* from the frame's object, a list or dict */
    STEP_SCOPE,     /* the scope that a token stands for */
    STEP_ENCLOSE,   /* the frame's object has this origin, and (if `number`) a name */
} StepKind;

enum {
    CREATED_USED_AGAIN = 1,  /* memoized in `fast` mode too */
    CREATED_EMPTY = 2,       /* it cannot be hashed before it has its state */
    CREATED_KEEPS_PARTS = 4, /* what follows is stored as it is, with no code looking at it */
};

typedef struct Step {
    PyObject *object; /* owned, or NULL */
    int32_t number;
    StepKind kind;
} Step;

typedef struct {
    Writer *w;
    Py_ssize_t first;
    bool failed;
} Program;

/* The tuple of (module, name) pairs that state->names holds. */
PyObject *make_names(void);

/* Writes one of the writer's own globals, or fetches it from the memo. */
int put_name(Writer *w, Name name);

static inline Program program_begin(Writer *w) { return (Program){w, w->step_count, false}; }

/* Pushes the frame that runs the steps. Returns MOVED or -1. */
int program_run(Program *program, PyObject *obj);

/* Releases the steps from index `keep` on. */
void drop_steps(Writer *w, Py_ssize_t keep);

/* Steals `object`. */
static inline void add_raw(Program *program, StepKind kind, PyObject *object, int32_t number) {
    Writer *w = program->w;
    if (unlikely(w->step_count == w->step_capacity) &&
        grow_array(&w->steps, &w->step_capacity, w->step_count + 1, sizeof(Step)) < 0) {
        program->failed = true;
        Py_XDECREF(object);
        return;
    }
    w->steps[w->step_count++] = (Step){object, number, kind};
}

/* Steals `object`, which is NULL where making it failed. */
static inline void add_new(Program *program, StepKind kind, PyObject *object) {
    program->failed |= !object;
    add_raw(program, kind, object, 0);
}

static inline void add_step(Program *program, StepKind kind, PyObject *object) {
    add_raw(program, kind, Py_NewRef(object), 0);
}

static inline void add_value(Program *program, PyObject *obj) {
    add_step(program, STEP_VALUE, obj);
}

static inline void add_text(Program *program, PyObject *text) {
    add_step(program, PyUnicode_CheckExact(text) ? STEP_TEXT : STEP_VALUE, text);
}

static inline void add_opcode(Program *program, Opcode opcode) {
    add_raw(program, STEP_OPCODE, NULL, (int32_t)opcode);
}

static inline void add_size(Program *program, Py_ssize_t size) {
    if (size <= INT32_MAX) {
        add_raw(program, STEP_SIZE, NULL, (int32_t)size);
    } else {
        add_new(program, STEP_VALUE, PyLong_FromSsize_t(size));
    }
}

static inline void add_name(Program *program, Name name) {
    add_raw(program, STEP_NAME, NULL, (int32_t)name);
}

static inline void add_self(Program *program) { add_raw(program, STEP_SELF, NULL, 0); }

/* `used_again` where an add_self() follows. */
static inline void add_created(Program *program, bool used_again) {
    add_raw(program, STEP_CREATED, NULL, used_again);
}

static inline void open_call(Program *program, Name name) {
    add_name(program, name);
    add_opcode(program, OP_MARK);
}

static inline void close_call(Program *program) {
    add_opcode(program, OP_TUPLE);
    add_opcode(program, OP_REDUCE);
}

/* For a call that is made for its effect. */
static inline void close_statement(Program *program) {
    close_call(program);
    add_opcode(program, OP_POP);
}

static inline void add_empty_dict(Program *program) {
    if (program->w->options.protocol == 0) {
        add_opcode(program, OP_MARK);
    }
    add_opcode(program, program->w->options.protocol == 0 ? OP_DICT : OP_EMPTY_DICT);
}

/* The opcode that ends a tuple of `size` items. Only OP_TUPLE needs a MARK before them. */
static inline Opcode tuple_opcode(Py_ssize_t size) {
    static const Opcode short_tuples[] = {OP_EMPTY_TUPLE, OP_TUPLE1, OP_TUPLE2, OP_TUPLE3};
    return size >= 0 && size <= 3 ? short_tuples[size] : OP_TUPLE;
}

/* The items of `tuple` from `first` on, in a tuple of their own, which is not memoized. */
void add_arguments(Program *program, PyObject *tuple, Py_ssize_t first);

/* Adds what lets the receiver hash the members of `set`, as write_hashed() does for one key. */
void add_priming_of_members(Program *program, PyObject *set);

/* Adds the rest of every set and dict that was put off, for code that is about to look at them. */
void add_deferred(Program *program);

static inline bool has_deferred(const Writer *w) {
    return unlikely(w->deferred) && PyDict_GET_SIZE(w->deferred);
}

/* Ends a call that makes `obj`, and runs the program. */
static inline int run_call(Program *program, PyObject *obj) {
    close_call(program);
    add_created(program, false);
    return program_run(program, obj);
}

#endif
