/* Dense CPU tensors, and the storages of any device, through torch's public calls. A storage is an
 * object of its own in the stream, so tensors that share one still do. */
#include "write/payloads.h"

/* Torch raises for objects with no memory of their own. Their reducer then has the last word. */
static int decline(State *state) {
    if (PyErr_Occurred() && !error_is_a_fault(state, state->send_policy)) {
        return -1;
    }
    PyErr_Clear();
    return DECLINED;
}

/* ---- Storages ---- */

static bool is_on_cpu(State *state, PyObject *storage) {
    PyObject *device = PyObject_GetAttr(storage, state->text.device);
    PyObject *kind = device ? PyObject_GetAttr(device, state->text.type) : NULL;
    bool on_cpu = kind && PyObject_RichCompareBool(kind, state->text.cpu, Py_EQ) > 0;
    Py_XDECREF(device);
    Py_XDECREF(kind);
    return on_cpu;
}

static bool find_memory(State *state, PyObject *storage, Payload *payload) {
    PyObject *size = PyObject_CallMethodNoArgs(storage, state->text.nbytes);
    Py_ssize_t count = size ? PyLong_AsSsize_t(size) : -1;
    PyObject *address = count > 0 ? PyObject_CallMethodNoArgs(storage, state->text.data_ptr) : NULL;
    *payload = (Payload){address ? PyLong_AsVoidPtr(address) : NULL, count, storage, false};
    Py_XDECREF(size);
    Py_XDECREF(address);
    return count == 0 || payload->data;
}

/* The callback's answer decides which call makes the storage, and a call precedes its arguments:
 * so the buffer waits in the memo. Returns DECLINED where it stays in band. */
static int write_out_of_band(Writer *w, const Payload *payload) {
    PyObject *buffer = pickle_buffer_of(w->state, payload);
    if (!buffer) {
        return -1;
    }
    int status = put_out_of_band(w, buffer, false);
    if (status == 0) {
        status = DECLINED;
    } else if (status < 0 || memoize_always(w, buffer) < 0) {
        status = -1;
    } else {
        Program program = program_begin(w);
        add_opcode(&program, OP_POP);
        open_call(&program, NAME_STORAGE);
        add_value(&program, buffer);
        status = run_call(&program, payload->owner);
    }
    Py_DECREF(buffer);
    return status;
}

static void add_arguments_behind_payload(Program *program) {
    add_value(program, program->w->state->text.native);
    add_size(program, -1);
    add_size(program, 0);
    add_name(program, NAME_TORCH_UINT8);
}

static PyObject *next_piece(void *iterator) {
    PyObject *piece = PyIter_Next(iterator);
    if (!PyErr_Occurred() && !(piece && PyBytes_CheckExact(piece) && PyBytes_GET_SIZE(piece))) {
        PyErr_SetString(PyExc_RuntimeError, "a storage changed its size while it was written");
        Py_CLEAR(piece);
    }
    return piece;
}

int put_pieces(Writer *w, PyObject *pieces) {
    PyObject *storage, *iterator;
    Payload payload = {0};
    if (enter_python(w) < 0 || !PyArg_Parse(pieces, "(OnO)", &storage, &payload.size, &iterator)) {
        return -1;
    }
    payload.owner = storage;
    return announce_buffer(w, &payload, true) < 0
               ? -1
               : output_pieces(&w->out, payload.size, next_piece, iterator);
}

/* As a storage of the host, inside the call with which torch.load moves one to its device. */
static int write_device_storage(Writer *w, PyObject *storage) {
    bool streams = w->out.write && w->options.protocol >= 5;
    PyObject *found = ASK_SEND(w->state, device_storage, storage, streams ? Py_True : Py_False);
    PyObject *device, *contents;
    if (!found || found == Py_None || !PyArg_Parse(found, "(UO)", &device, &contents)) {
        Py_XDECREF(found);
        return decline(w->state);
    }
    bool is_empty = PyBytes_Check(contents) && !PyBytes_GET_SIZE(contents);
    Program program = program_begin(w);
    open_call(&program, NAME_TORCH_TO_DEVICE);
    open_call(&program, is_empty ? NAME_TORCH_STORAGE : NAME_TORCH_FROM_BUFFER);
    if (!PyBytes_Check(contents)) {
        add_step(&program, STEP_PIECES, contents);
    } else if (!is_empty) {
        Payload payload = {PyBytes_AS_STRING(contents), PyBytes_GET_SIZE(contents), contents, true};
        add_payload(&program, &payload, false);
    }
    if (!is_empty) {
        add_arguments_behind_payload(&program);
    }
    close_call(&program);
    add_text(&program, device);
    Py_DECREF(found);
    return run_call(&program, storage);
}

int write_storage(Writer *w, PyObject *storage) {
    Payload payload;
    if (enter_python(w) < 0) {
        return -1;
    }
    if (!is_on_cpu(w->state, storage)) {
        return PyErr_Occurred() ? decline(w->state) : write_device_storage(w, storage);
    }
    if (!find_memory(w->state, storage, &payload)) {
        return decline(w->state);
    }
    if (payload.size && w->options.buffer_callback) {
        int status = write_out_of_band(w, &payload);
        if (status != DECLINED) {
            return status;
        }
        if (!find_memory(w->state, storage, &payload)) { /* the callback may have resized it */
            return decline(w->state);
        }
    }
    Program program = program_begin(w);
    open_call(&program, payload.size ? NAME_TORCH_FROM_BUFFER : NAME_TORCH_STORAGE);
    if (payload.size) {
        add_payload(&program, &payload, false);
        add_arguments_behind_payload(&program);
    }
    return run_call(&program, storage);
}

/* REDUCE has no keywords, but a partial's state does. Its items go between these two. */
static void open_partial(Program *program, Name function, bool with_zero) {
    open_call(program, NAME_PARTIAL);
    add_name(program, function);
    close_call(program);
    add_opcode(program, OP_MARK);
    add_name(program, function);
    if (with_zero) {
        add_size(program, 0);
    }
    add_opcode(program, tuple_opcode(with_zero));
    add_opcode(program, OP_MARK);
}

static void close_partial(Program *program) {
    add_opcode(program, OP_DICT);
    add_opcode(program, OP_NONE);
    add_opcode(program, OP_TUPLE);
    add_opcode(program, OP_BUILD);
}

static void add_keyword(Program *program, PyObject *name, PyObject *value) {
    add_value(program, name);
    add_value(program, value);
}

/* Torch's own reducers wrap storages in these, for the tensors that write_tensor() declines. */
int write_typed_storage(Writer *w, PyObject *storage) {
    State *state = w->state;
    if (enter_python(w) < 0) {
        return -1;
    }
    PyObject *untyped = PyObject_GetAttr(storage, state->text._untyped_storage);
    PyObject *dtype = untyped ? PyObject_GetAttr(storage, state->text.dtype) : NULL;
    int status;
    if (dtype) {
        Program program = program_begin(w);
        open_partial(&program, NAME_TORCH_TYPED_STORAGE, false);
        add_keyword(&program, state->text.wrap_storage, untyped);
        add_keyword(&program, state->text.dtype, dtype);
        add_keyword(&program, state->text._internal, Py_True); /* no deprecation warning */
        close_partial(&program);
        add_opcode(&program, OP_MARK);
        status = run_call(&program, storage);
    } else {
        status = decline(w->state);
    }
    Py_XDECREF(untyped);
    Py_XDECREF(dtype);
    return status;
}

PyObject *mended_for_torch(Writer *w, PyObject *value) {
    PyObject *maker = value && PyTuple_Check(value) && PyTuple_GET_SIZE(value) == 2
                          ? PyTuple_GET_ITEM(value, 0)
                          : NULL;
    /* With persistent_id, it is torch.save that deals with the storages. */
    if (maker && PyFunction_Check(maker) && !w->hooks.persistent_id &&
        (text_is(function_name(maker), "_rebuild_tensor_v3") ||
         text_is(function_name(maker), "_rebuild_from_type_v2"))) {
        Py_SETREF(value, ASK_SEND(w->state, mend_tensor, value));
    }
    return value;
}

/* ---- Tensors ---- */

typedef struct {
    PyObject *storage, *dtype, *offset, *size, *stride, *requires_grad, *attributes;
} TensorParts;

static bool is_strided(State *state, PyObject *tensor) {
    PyObject *torch = dict_item_or_error(PyImport_GetModuleDict(), state->text.torch);
    PyObject *strided = torch ? PyObject_GetAttr(torch, state->text.strided) : NULL;
    PyObject *layout = strided ? PyObject_GetAttr(tensor, state->text.layout) : NULL;
    bool same = layout && layout == strided;
    Py_XDECREF(strided);
    Py_XDECREF(layout);
    return same;
}

/* Whether its parts say all there is to it; as with pickle, the graph that computed it stays
 * behind. May leave an error set with false. */
static bool is_ordinary(State *state, PyObject *tensor) {
    return truth_of(PyObject_GetAttr(tensor, state->text.is_cpu)) == 1 &&
           truth_of(PyObject_GetAttr(tensor, state->text.is_nested)) == 0 &&
           truth_of(PyObject_GetAttr(tensor, state->text.is_quantized)) == 0 &&
           truth_of(PyObject_GetAttr(tensor, state->text._backward_hooks)) == 0 &&
           truth_of(PyObject_CallMethodNoArgs(tensor, state->text.is_conj)) == 0 &&
           truth_of(PyObject_CallMethodNoArgs(tensor, state->text.is_neg)) == 0 &&
           truth_of(PyObject_CallMethodNoArgs(tensor, state->text._is_zerotensor)) == 0 &&
           (!PyObject_HasAttr(tensor, state->text.has_names) ||
            truth_of(PyObject_CallMethodNoArgs(tensor, state->text.has_names)) == 0) &&
           is_strided(state, tensor);
}

static bool has_only_names(PyObject *attributes) {
    PyObject *name;
    for (Py_ssize_t position = 0; dict_next(attributes, &position, &name, NULL);) {
        if (!PyUnicode_Check(name)) {
            return false;
        }
    }
    return true;
}

static bool find_parts(State *state, PyObject *tensor, TensorParts *parts) {
    parts->storage = PyObject_CallMethodNoArgs(tensor, state->text.untyped_storage);
    parts->dtype = parts->storage ? PyObject_GetAttr(tensor, state->text.dtype) : NULL;
    parts->offset =
        parts->dtype ? PyObject_CallMethodNoArgs(tensor, state->text.storage_offset) : NULL;
    parts->size = parts->offset ? PyObject_CallMethodNoArgs(tensor, state->text.size) : NULL;
    parts->stride = parts->size ? PyObject_CallMethodNoArgs(tensor, state->text.stride) : NULL;
    parts->requires_grad =
        parts->stride ? PyObject_GetAttr(tensor, state->text.requires_grad) : NULL;
    parts->attributes =
        parts->requires_grad ? PyObject_GetAttr(tensor, state->text.__dict__) : NULL;
    return parts->attributes && PyTuple_Check(parts->size) && PyTuple_Check(parts->stride) &&
           PyDict_Check(parts->attributes) && has_only_names(parts->attributes);
}

static void drop_parts(TensorParts *parts) {
    Py_XDECREF(parts->storage);
    Py_XDECREF(parts->dtype);
    Py_XDECREF(parts->offset);
    Py_XDECREF(parts->size);
    Py_XDECREF(parts->stride);
    Py_XDECREF(parts->requires_grad);
    Py_XDECREF(parts->attributes);
}

/* What stands in the memo for the maker of empty tensors of `dtype`. Borrowed. */
static PyObject *maker_key(State *state, PyObject *dtype) {
    PyObject *key = dict_item_or_error(state->torch_parts, dtype);
    if (key || PyErr_Occurred()) {
        return key;
    }
    PyObject *fresh = PyObject_CallNoArgs((PyObject *)&PyBaseObject_Type);
    key = fresh ? PyDict_SetDefault(state->torch_parts, dtype, fresh) : NULL;
    Py_XDECREF(fresh);
    return key;
}

/* The device is spelled out, since the receiver may have another default. */
static void add_empty_tensor(Program *program, PyObject *dtype, PyObject *key) {
    State *state = program->w->state;
    if (memo_find(&program->w->memo, key) >= 0) {
        add_value(program, key);
    } else {
        open_partial(program, NAME_TORCH_EMPTY, true);
        add_keyword(program, state->text.dtype, dtype);
        add_keyword(program, state->text.device, state->text.cpu);
        close_partial(program);
        add_step(program, STEP_REMEMBER, key);
    }
    add_opcode(program, OP_EMPTY_TUPLE);
    add_opcode(program, OP_REDUCE);
}

/* Not BUILD: Tensor.__setstate__ means something else. */
static void add_attributes(Program *program, PyObject *attributes) {
    PyObject *name, *value;
    for (Py_ssize_t position = 0; dict_next(attributes, &position, &name, &value);) {
        open_call(program, NAME_SETATTR);
        add_self(program);
        add_keyword(program, name, value);
        close_statement(program);
    }
}

static int write_parts(Writer *w, PyObject *tensor, const TensorParts *parts, bool is_parameter) {
    PyObject *key = maker_key(w->state, parts->dtype);
    if (!key) {
        return -1;
    }
    bool is_wrapped = is_parameter || parts->requires_grad == Py_True;
    Program program = program_begin(w);
    if (is_wrapped) {
        open_call(&program, is_parameter ? NAME_TORCH_PARAMETER : NAME_TORCH_REQUIRE_GRAD);
    }
    open_call(&program, NAME_TORCH_SET);
    add_empty_tensor(&program, parts->dtype, key);
    add_value(&program, parts->storage);
    add_value(&program, parts->offset);
    add_arguments(&program, parts->size, 0);
    add_arguments(&program, parts->stride, 0);
    close_call(&program);
    if (is_wrapped) {
        add_value(&program, parts->requires_grad);
        close_call(&program);
    }
    add_created(&program, PyDict_GET_SIZE(parts->attributes) > 0);
    add_attributes(&program, parts->attributes);
    return program_run(&program, tensor);
}

/* A parameter's reducer drops its hooks without the warning that a tensor's gives. */
static int warn_of_hooks(PyObject *parameter) {
    PyObject *hooks = PyImport_ImportModule("torch.utils.hooks");
    PyObject *result =
        hooks ? PyObject_CallMethod(hooks, "warn_if_has_hooks", "(O)", parameter) : NULL;
    Py_XDECREF(hooks);
    Py_XDECREF(result);
    return result ? DECLINED : -1;
}

int write_tensor(Writer *w, PyObject *tensor, bool is_parameter) {
    if (enter_python(w) < 0) {
        return -1;
    }
    TensorParts parts = {0};
    int status = is_ordinary(w->state, tensor) && find_parts(w->state, tensor, &parts)
                     ? write_parts(w, tensor, &parts, is_parameter)
                     : decline(w->state);
    drop_parts(&parts);
    return status == DECLINED && is_parameter ? warn_of_hooks(tensor) : status;
}
