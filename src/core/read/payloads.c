/* Bytes, bytearrays and out-of-band buffers.
 *
 * The stack shows when a payload is about to become an array or a tensor's storage. It is then
 * copied straight into that object, or lent to its constructor where it lies. */
#include "arrays/numpy_abi.h"
#include "read/reader.h"
#include "system/pages.h"

enum { LARGE_PAYLOAD = 64 * 1024, FRAME_HEADER = 9 };

PyObject *callable_below_mark(Reader *r, Py_ssize_t count) {
    bool marked = r->mark_count && r->top - r->floor == count;
    PyObject *callable =
        marked && r->floor > r->stack + r->marks[r->mark_count - 1] ? r->floor[-1] : NULL;
    return unlikely(r->gate) && callable && is_name(r->state, callable)
               ? ((GatedName *)callable)->target
               : callable;
}

/* ndarray MARK shape dtype */
static bool array_is_being_made(Reader *r) {
    PyObject *callable = callable_below_mark(r, 2);
    State *state = r->state;
    if (!callable || !PyType_CheckExact(callable) ||
        (!numpy_is_attached(state) &&
         (strcmp(((PyTypeObject *)callable)->tp_name, "numpy.ndarray") != 0 ||
          !numpy_attach(state)))) {
        return false;
    }
    return callable == (PyObject *)numpy_array_type(state) && PyTuple_CheckExact(r->floor[0]) &&
           PyObject_TypeCheck(r->floor[1], numpy_dtype_type(state)) &&
           dtype_is_plain(state, r->floor[1]);
}

bool is_storage_from_buffer(PyObject *callable) {
    if (!callable || !PyCFunction_Check(callable)) {
        return false;
    }
    PyObject *owner = builtin_owner(callable);
    return strcmp(builtin_definition(callable)->ml_name, "from_buffer") == 0 && owner &&
           PyType_Check(owner) &&
           strcmp(((PyTypeObject *)owner)->tp_name, "torch._C.StorageBase") == 0;
}

/* Where the opcode after a payload at hand lies, past the header of a frame. */
static Py_ssize_t after_payload(Reader *r, Py_ssize_t size) {
    return size + (comes_next(r, size, OP_FRAME) ? FRAME_HEADER : 0);
}

/* Reads the shape on the stack. Returns its rank, or -1 unless it takes exactly `size` bytes. */
static int read_shape(Reader *r, Py_ssize_t size, Py_ssize_t *shape) {
    Py_ssize_t rank = PyTuple_GET_SIZE(r->floor[0]);
    int64_t bytes = dtype_item_size(r->state, r->floor[1]);
    for (Py_ssize_t i = 0; i < rank; i++) {
        PyObject *item = PyTuple_GET_ITEM(r->floor[0], i);
        int32_t length;
        if (i == ARRAY_MAX_RANK / 2 || !PyLong_CheckExact(item) ||
            !small_int_value(item, &length) || length <= 0 ||
            (bytes > INT32_MAX && bytes > INT64_MAX / length)) {
            return -1;
        }
        shape[i] = length;
        bytes *= length;
    }
    return bytes == size ? (int)rank : -1;
}

/* Does the payload, TUPLE and REDUCE at once. Returns 1, 0 where more is asked for, or -1. */
static int make_array(Reader *r, Py_ssize_t size) {
    Py_ssize_t shape[ARRAY_MAX_RANK], next = after_payload(r, size);
    if (!comes_next(r, next, OP_TUPLE) || !comes_next(r, next + 1, OP_REDUCE) ||
        (next > size &&
         load_little(r->in.cursor + size + 1, 8) > (uint64_t)(input_at_hand(&r->in) - next))) {
        return 0;
    }
    int rank = read_shape(r, size, shape);
    if (rank < 0) {
        return 0;
    }
    PyObject *array = array_new(r->state, r->floor[1], rank, shape);
    if (!array) {
        return -1;
    }
    if (copy_without_gil(((Array *)array)->data, r->in.cursor, size) < 0) {
        Py_DECREF(array);
        return -1;
    }
    r->in.cursor += next + 2;
    PyObject **first = close_mark(r);
    Py_DECREF(*--r->top);
    Py_DECREF(*--r->top);
    Py_SETREF(first[-1], array);
    return 1;
}

/* Whether the stream may ask for the payload at hand again, and so must get the real thing. */
static bool payload_is_kept(Reader *r, Py_ssize_t size) {
    Py_ssize_t next = after_payload(r, size);
    return comes_next(r, next, OP_MEMOIZE) || comes_next(r, next, OP_BINPUT) ||
           comes_next(r, next, OP_LONG_BINPUT) || comes_next(r, next, OP_PUT) ||
           comes_next(r, next, OP_DUP);
}

static int lend(Reader *r, Py_ssize_t size, bool writable) {
    Payload payload = {(char *)r->in.cursor, size, r->in.chunk, !writable};
    r->in.cursor += size;
    return push(r, raw_buffer_new(r->state, &payload));
}

/* Reads into a new storage, and lends that. */
static int read_into_storage(Reader *r, Py_ssize_t size) {
    resume_collector(r);
    PyObject *type = import_attribute("torch.UntypedStorage");
    PyObject *storage = type ? PyObject_CallFunction(type, "n", size) : NULL;
    PyObject *address =
        storage ? PyObject_CallMethodNoArgs(storage, r->state->text.data_ptr) : NULL;
    Payload payload = {address ? PyLong_AsVoidPtr(address) : NULL, size, storage, false};
    int status = -1;
    if (payload.data && input_into(&r->in, &payload) == 0) {
        status = push(r, raw_buffer_new(r->state, &payload));
    } else if (!PyErr_Occurred()) {
        PyErr_NoMemory();
    }
    Py_XDECREF(type);
    Py_XDECREF(storage);
    Py_XDECREF(address);
    return status;
}

/* The only large payload that a dry run looks into. */
static bool is_nested_pickle(Reader *r) {
    PyObject *top = r->top > r->stack ? r->top[-1] : NULL;
    return top && is_name(r->state, top) &&
           !PyUnicode_CompareWithASCIIString(((GatedName *)top)->name,
                                             "torch.storage._load_from_bytes");
}

int load_payload(Reader *r, Py_ssize_t size, bool writable) {
    if (size < 0) {
        return -1;
    }
    bool at_hand = input_at_hand(&r->in) >= size, large = size >= LARGE_PAYLOAD;
    if (!at_hand || size > COPY_SLICE) {
        resume_collector(r);
    }
    if (unlikely(r->gate) && r->gate->is_dry && large && !is_nested_pickle(r)) {
        return input_skip(&r->in, size) < 0 ? -1 : push(r, PyBytes_FromStringAndSize(NULL, 0));
    }
    if (at_hand && array_is_being_made(r)) {
        if (r->mapped && large && !payload_is_kept(r, size)) {
            return lend(r, size, writable);
        }
        int made = writable ? make_array(r, size) : 0;
        if (made) {
            return made < 0 ? -1 : 0;
        }
    } else if (size && is_storage_from_buffer(callable_below_mark(r, 0))) {
        if (at_hand && !payload_is_kept(r, size)) {
            /* Torch's own copy would fault in small pages, and could not be interrupted. */
            bool copies_itself = !r->mapped && size >= WORTH_HUGE_PAGES;
            return copies_itself ? read_into_storage(r, size) : lend(r, size, r->mapped && large);
        }
        int vouched = !at_hand && large && r->in.source ? input_vouches_for(&r->in, size) : 0;
        if (vouched) {
            return vouched < 0 ? -1 : read_into_storage(r, size);
        }
    }
    return push(r, input_payload(&r->in, size, writable));
}

/* Whether the arguments after the buffer ask for all of its bytes as they are: 1, 0 or -1. */
static int asks_for_plain_bytes(Reader *r, PyObject *arguments) {
    PyObject *uint8 = import_attribute("torch.uint8");
    PyObject *plain = uint8 ? Py_BuildValue("OiiO", r->state->text.native, -1, 0, uint8) : NULL;
    PyObject *given = plain ? PyTuple_GetSlice(arguments, 1, PY_SSIZE_T_MAX) : NULL;
    int answer = given ? PyObject_RichCompareBool(given, plain, Py_EQ) : -1;
    Py_XDECREF(uint8);
    Py_XDECREF(plain);
    Py_XDECREF(given);
    return answer;
}

PyObject *call_with_lent_payload(Reader *r, PyObject *callable, PyObject *arguments) {
    PyObject *buffer = PyTuple_GET_ITEM(arguments, 0);
    const Payload *payload = raw_buffer_payload(buffer);
    if (payload->readonly || !is_storage_from_buffer(callable)) {
        return PyObject_Call(callable, arguments, NULL);
    }
    PyTypeObject *storage_type = (PyTypeObject *)builtin_owner(callable);
    bool in_storage =
        PyObject_TypeCheck(payload->owner, storage_type) && Py_REFCNT(payload->owner) == 1;
    int adopt =
        in_storage || PyMemoryView_Check(payload->owner) ? asks_for_plain_bytes(r, arguments) : 0;
    if (adopt <= 0) {
        return adopt < 0 ? NULL : PyObject_Call(callable, arguments, NULL);
    }
    if (in_storage) {
        /* A buffer that outlives this call would dangle once the storage is resized. */
        bool last_use = Py_REFCNT(buffer) == 1 && Py_REFCNT(arguments) == 1;
        return last_use ? Py_NewRef(payload->owner) : PyObject_Call(callable, arguments, NULL);
    }
    return ASK_LOAD(r->state, storage_over, buffer);
}

int load_next_buffer(Reader *r) {
    resume_collector(r);
    if (r->gate && r->gate->is_dry) {
        return push(r, PyByteArray_FromStringAndSize(NULL, 0));
    }
    PyObject *buffers = r->stored_buffers ? r->stored_buffers : r->options->buffers;
    if (!buffers) {
        return refuse_load(r, "pickle stream refers to out-of-band data "
                              "but no *buffers* argument was given");
    }
    PyObject *buffer = PyIter_Next(buffers);
    return buffer || PyErr_Occurred() ? push(r, buffer)
                                      : refuse_load(r, "not enough out-of-band buffers");
}

int load_readonly_buffer(Reader *r) {
    if (require_items(r, 1) < 0) {
        return -1;
    }
    resume_collector(r);
    if (r->gate && r->gate->is_dry) {
        return 0;
    }
    PyObject *view = PyMemoryView_FromObject(r->top[-1]);
    if (!view) {
        return PyObject_CheckBuffer(r->top[-1]) ? -1 : blame_stream(r);
    }
    if (PyMemoryView_GET_BUFFER(view)->readonly) {
        Py_DECREF(view);
        return 0;
    }
    Py_SETREF(view, PyObject_CallMethodNoArgs(view, r->state->text.toreadonly));
    return replace_from(r, r->top - 1, view);
}
