/* NumPy arrays, as numpy.ndarray(shape, dtype, buffer): a call that NumPy 1 and 2 both have. */
#include "arrays/numpy_abi.h"
#include "write/canonical.h"
#include "write/payloads.h"

static bool is_contiguous(const Array *array) {
    return array->flags & (ARRAY_C_ORDER | ARRAY_FORTRAN_ORDER);
}

enum { GATHERED_PIECE = 1024 * 1024 };

static bool is_fortran(const Array *array) {
    return (array->flags & (ARRAY_C_ORDER | ARRAY_FORTRAN_ORDER)) == ARRAY_FORTRAN_ORDER;
}

/* Whether its items fill their memory, as after a transpose of any axes. */
static bool is_permuted(State *state, const Array *array) {
    for (int axis = 0; axis < array->rank; axis++) {
        size_t expected = (size_t)dtype_item_size(state, array->dtype);
        for (int other = 0; array->shape[axis] > 1 && other < array->rank; other++) {
            Py_ssize_t gap = array->strides[axis] - array->strides[other];
            expected *= gap > 0 || (gap == 0 && other < axis) ? (size_t)array->shape[other] : 1;
        }
        if (array->shape[axis] > 1 && (size_t)array->strides[axis] != expected) {
            return false;
        }
    }
    return true;
}

/* NumPy makes no array whose size overflows. */
static Py_ssize_t byte_count(State *state, const Array *array) {
    size_t size = (size_t)dtype_item_size(state, array->dtype);
    for (int axis = 0; axis < array->rank; axis++) {
        size *= (size_t)array->shape[axis];
    }
    return (Py_ssize_t)size;
}

static ALWAYS_INLINE void copy_items(char *to, const char *from, Py_ssize_t count,
                                     Py_ssize_t stride, size_t item) {
    for (Py_ssize_t i = 0; i < count; i++) {
        memcpy(to + (size_t)i * item, from + i * stride, item);
    }
}

static void copy_row(char *to, const char *from, Py_ssize_t count, Py_ssize_t stride, size_t item) {
    if (stride == (Py_ssize_t)item) {
        memcpy(to, from, (size_t)count * item);
    } else if (item == 8) { /* a constant size turns memcpy into one move */
        copy_items(to, from, count, stride, 8);
    } else if (item == 4) {
        copy_items(to, from, count, stride, 4);
    } else if (item == 1) {
        copy_items(to, from, count, stride, 1);
    } else {
        copy_items(to, from, count, stride, item);
    }
}

/* Goes through the items of a view, which has an axis at least, in C order. Unlike ndarray.copy(),
 * this leaves no uninitialised padding in records. */
typedef struct {
    const char *next;
    Py_ssize_t item, left, piece; /* in bytes */
    int last;
    /* Copies, since a signal handler may give the array another shape. */
    Py_ssize_t index[ARRAY_MAX_RANK], shape[ARRAY_MAX_RANK], strides[ARRAY_MAX_RANK];
} Gatherer;

static void begin_gathering(Gatherer *g, State *state, const Array *array, Py_ssize_t piece) {
    Py_ssize_t item = dtype_item_size(state, array->dtype);
    *g = (Gatherer){.next = array->data,
                    .item = item,
                    .left = byte_count(state, array),
                    .piece = Py_MAX(piece - piece % item, item),
                    .last = array->rank - 1};
    memcpy(g->shape, array->shape, (size_t)array->rank * sizeof *g->shape);
    memcpy(g->strides, array->strides, (size_t)array->rank * sizeof *g->strides);
}

/* The next items, as bytes. */
static PyObject *gather(void *gatherer) {
    Gatherer *g = gatherer;
    Py_ssize_t size = Py_MIN(g->left, g->piece), most = COPY_SLICE / g->item + 1;
    PyObject *copy = run_signal_handlers() < 0 ? NULL : PyBytes_FromStringAndSize(NULL, size);
    g->left -= size;
    for (Py_ssize_t done = 0, checked = 0; copy && g->last >= 0 && done < size;) {
        Py_ssize_t in_row = g->shape[g->last] - g->index[g->last];
        Py_ssize_t count = Py_MIN(in_row, Py_MIN(most, (size - done) / g->item));
        copy_row(PyBytes_AS_STRING(copy) + done, g->next, count, g->strides[g->last],
                 (size_t)g->item);
        done += count * g->item;
        Py_ssize_t offset = 0;
        for (int axis = g->last; axis >= 0; axis--, count = 1) {
            offset += g->strides[axis] * count;
            if ((g->index[axis] += count) < g->shape[axis]) {
                break;
            }
            offset -= g->strides[axis] * g->shape[axis];
            g->index[axis] = 0;
        }
        g->next += offset;
        if (unlikely(done - checked >= COPY_SLICE)) {
            checked = done;
            if (run_signal_handlers() < 0) {
                Py_CLEAR(copy);
            }
        }
    }
    return copy;
}

int put_gathered(Writer *w, PyObject *array) {
    Gatherer gatherer;
    begin_gathering(&gatherer, w->state, (const Array *)array, GATHERED_PIECE);
    Payload payload = {NULL, gatherer.left, array, false};
    return enter_python(w) < 0 || announce_buffer(w, &payload, true) < 0
               ? -1
               : output_pieces(&w->out, gatherer.left, gather, &gatherer);
}

int write_array_directly(Writer *w, PyObject *obj) {
    const Array *array = (const Array *)obj;
    if (w->options.protocol < 5 || w->options.buffer_callback || !(array->flags & ARRAY_C_ORDER) ||
        !(array->flags & ARRAY_WRITABLE) || !dtype_is_plain(w->state, array->dtype) ||
        array->rank > ARRAY_MAX_RANK) {
        return DECLINED;
    }
    Payload payload = {array->data, byte_count(w->state, array), obj, false};
    if (payload_calls_python(&w->out, payload.size)) {
        return DECLINED;
    }
    Py_ssize_t constructor = memo_find(&w->memo, PyTuple_GET_ITEM(w->state->names, NAME_ARRAY));
    Py_ssize_t dtype = memo_find(&w->memo, array->dtype);
    if (constructor < 0 || dtype < 0) {
        return DECLINED;
    }
    if (output_reserve(&w->out, 0) < 0 || put_get(w, constructor) < 0) {
        return -1;
    }
    put_opcode(&w->out, OP_MARK);
    if (tuple_opcode(array->rank) == OP_TUPLE) {
        put_opcode(&w->out, OP_MARK);
    }
    for (int axis = 0; axis < array->rank; axis++) {
        if (put_size(w, array->shape[axis]) < 0) {
            return -1;
        }
    }
    put_opcode(&w->out, tuple_opcode(array->rank));
    if (put_get(w, dtype) < 0 || put_payload(w, &payload, true) < 0 ||
        output_reserve(&w->out, 0) < 0) {
        return -1;
    }
    put_opcode(&w->out, OP_TUPLE);
    put_opcode(&w->out, OP_REDUCE);
    return memoize(w, obj);
}

/* `buffer` is what the callback is offered, or NULL. */
static int write_in_steps(Writer *w, PyObject *obj, const Payload *payload, PyObject *buffer) {
    const Array *array = (const Array *)obj;
    Opcode shape_opcode = w->options.protocol < 2 ? OP_TUPLE : tuple_opcode(array->rank);
    Program program = program_begin(w);
    open_call(&program, NAME_ARRAY);
    if (shape_opcode == OP_TUPLE) {
        add_opcode(&program, OP_MARK);
    }
    for (int axis = 0; axis < array->rank; axis++) {
        add_size(&program, array->shape[axis]);
    }
    add_opcode(&program, shape_opcode);
    add_value(&program, array->dtype);
    if (buffer) {
        add_value(&program, buffer);
    } else if (!payload->data && payload->owner != obj) {
        add_step(&program, STEP_GATHERED, payload->owner);
    } else {
        add_payload(&program, payload, !payload->readonly);
    }
    if (is_fortran(array)) {
        add_size(&program, 0);
        add_opcode(&program, OP_NONE);
        add_text(&program, w->state->text.fortran);
    } else if (!is_contiguous(array) && payload->owner == obj) {
        add_size(&program, 0);
        add_opcode(&program, OP_MARK);
        for (int axis = 0; axis < array->rank; axis++) {
            add_size(&program, array->shape[axis] > 1 ? array->strides[axis] : 0);
        }
        add_opcode(&program, OP_TUPLE);
    }
    return run_call(&program, obj);
}

/* What NumPy's reducer lends, or NULL with or without an error. For another order than C's that is
 * a transposed view, or nothing, depending on its version. */
static PyObject *lent_buffer(State *state, PyObject *obj) {
    PyObject *own = PyPickleBuffer_FromObject(obj);
    if (!own && PyErr_ExceptionMatches(PyExc_ValueError)) {
        PyErr_Clear();
    }
    if (!own || ((const Array *)obj)->flags & ARRAY_C_ORDER) {
        return own;
    }
    Py_DECREF(own);
    PyObject *protocol = PyLong_FromLong(5);
    PyObject *value =
        protocol ? PyObject_CallMethodOneArg(obj, state->text.__reduce_ex__, protocol) : NULL;
    PyObject *arguments = value ? PyTuple_GetItem(value, 1) : NULL;
    PyObject *first = arguments ? PyTuple_GetItem(arguments, 0) : NULL;
    PyObject *buffer = first && PyPickleBuffer_Check(first) ? Py_NewRef(first) : NULL;
    Py_XDECREF(value);
    Py_XDECREF(protocol);
    return buffer;
}

/* Engines look at the shape and the item format of the buffer, so it is NumPy's own. As with its
 * reducer, an array that has none stays in the stream, and arrives writable. */
static int write_with_own_buffer(Writer *w, PyObject *obj, Payload *payload) {
    PyObject *buffer = lent_buffer(w->state, obj);
    if (!buffer && PyErr_Occurred()) {
        return -1;
    }
    payload->readonly &= buffer != NULL;
    int status = write_in_steps(w, obj, payload, w->options.buffer_callback ? buffer : NULL);
    Py_XDECREF(buffer);
    return status;
}

/* A file gets a large view piece by piece. */
static int write_compacted(Writer *w, PyObject *obj, Payload *payload) {
    bool in_pieces = w->out.write && w->options.protocol >= 5 && payload->size > GATHERED_PIECE;
    Gatherer gatherer;
    begin_gathering(&gatherer, w->state, (const Array *)obj, payload->size);
    /* It has two items at least, so these bytes are no shared singleton and may be written to. */
    payload->owner = in_pieces ? PyObject_CallMethod(obj, "view", NULL) : gather(&gatherer);
    if (!payload->owner) {
        return -1;
    }
    payload->data = in_pieces ? NULL : PyBytes_AS_STRING(payload->owner);
    payload->readonly = false;
    int status = write_in_steps(w, obj, payload, NULL);
    Py_DECREF(payload->owner);
    return status;
}

int write_array(Writer *w, PyObject *obj) {
    const Array *array = (const Array *)obj;
    if (!dtype_is_plain(w->state, array->dtype) || array->rank > ARRAY_MAX_RANK) {
        return DECLINED;
    }
    /* Where NumPy's reducer copies, it gives a writable array, and programs rely on that. */
    bool lends = w->options.protocol >= 5;
    Payload payload = {array->data, byte_count(w->state, array), obj,
                       lends && !(array->flags & ARRAY_WRITABLE)};
    int status = write_array_directly(w, obj);
    if (status != DECLINED) {
        return status;
    }
    if (enter_python(w) < 0) {
        return -1;
    }
    if (!is_contiguous(array) && !(lends && is_permuted(w->state, array))) {
        return write_compacted(w, obj, &payload);
    }
    if (!payload.readonly && !w->options.buffer_callback) {
        return write_in_steps(w, obj, &payload, NULL);
    }
    return write_with_own_buffer(w, obj, &payload);
}

int write_canonical_array(Writer *w, PyObject *obj) {
    const Array *array = (const Array *)obj;
    if (!dtype_has_no_padding(w->state, array->dtype) || array->rank > ARRAY_MAX_RANK) {
        return DECLINED;
    }
    Py_ssize_t item = Py_MAX(dtype_item_size(w->state, array->dtype), 1);
    Py_ssize_t size = byte_count(w->state, array),
               piece = Py_MAX(HASHED_PIECE - HASHED_PIECE % item, item);
    bool lies_in_order = array->flags & ARRAY_C_ORDER;
    if ((size > COPY_SLICE || !lies_in_order) && enter_python(w) < 0) {
        return -1;
    }
    Program program = program_begin(w);
    add_value(&program, array->dtype);
    for (int axis = 0; axis < array->rank; axis++) {
        add_size(&program, array->shape[axis]);
    }
    put_opcode(&w->out, OP_NEXT_BUFFER);
    if (lies_in_order) {
        program.failed |= put_digest_of(w, array->data, size, piece) < 0;
    } else {
        Gatherer gatherer;
        begin_gathering(&gatherer, w->state, array, piece);
        program.failed |= put_digest_of_pieces(w, size, gather, &gatherer) < 0;
    }
    return program_run(&program, obj);
}

int write_dtype(Writer *w, PyObject *dtype) {
    if (!dtype_is_builtin_number(w->state, dtype)) {
        return DECLINED;
    }
    if (enter_python(w) < 0) {
        return -1;
    }
    Program program = program_begin(w);
    open_call(&program, NAME_DTYPE);
    add_new(&program, STEP_TEXT, PyObject_GetAttr(dtype, w->state->text.str));
    return run_call(&program, dtype);
}
