/* The pools that hold an inspection's values, and its memo. */
#include "inspect/inspection.h"
#include "system/pages.h"

enum { LONGEST_GAP = 256, FAR_ENTRY_BYTES = 160, SHOWN_PER_OPCODE = 20, ALWAYS_SHOWN = 1000000 };

int refuse_size(Inspection *s, const char *reason) {
    s->is_too_large = true;
    PyErr_SetString(s->r->state->UnpicklingError, reason);
    return -1;
}

int charge(Inspection *s, Py_ssize_t bytes) {
    s->bytes_left -= bytes;
    return s->bytes_left < 0 ? refuse_size(s, "it has too many objects to keep track of") : 0;
}

int grow_pool(Inspection *s, void *array, Py_ssize_t *capacity, Py_ssize_t needed, size_t item) {
    Py_ssize_t before = *capacity;
    if (item > 1 && needed > INT32_MAX) { /* nodes and parts hold indices of 32 bits */
        s->bytes_left = -1;
    }
    if (charge(s, 0) < 0 || grow_array(array, capacity, needed, item) < 0) {
        return -1;
    }
    expect_to_fill(*(char **)array, *capacity * (Py_ssize_t)item);
    return charge(s, (*capacity - before) * (Py_ssize_t)item);
}

static PyObject *text_for_python(const Inspection *s, Value value) {
    const char *bytes = s->texts.at + value.data + 2;
    Py_ssize_t header = (Py_ssize_t)load_little(bytes - 2, 2), size = header >> 1;
    bool is_cut = header & 1;
    if (value.kind == KIND_BYTES) {
        return PyBytes_FromStringAndSize(bytes, size);
    }
    PyObject *text = value.kind == KIND_LATIN1_TEXT
                         ? PyUnicode_DecodeLatin1(bytes, size, NULL)
                         : PyUnicode_DecodeUTF8(bytes, size, is_cut ? "replace" : "surrogatepass");
    if (text && value.kind == KIND_BYTES_AS_TEXT) {
        Py_SETREF(text, PyUnicode_AsEncodedString(text, "latin-1", "replace"));
    } else if (text && is_cut) {
        Py_SETREF(text, PyUnicode_FromFormat("%U...", text));
    }
    return text;
}

static PyObject *tuple_for_python(Inspection *s, Value value, int depth) {
    Py_ssize_t count;
    const Value *items = items_of(s, value, &count);
    /* One large tuple from the memo can be the arguments of any number of calls. */
    if ((s->shown_items += count) > SHOWN_PER_OPCODE * s->opcodes + ALWAYS_SHOWN) {
        (void)refuse_size(s, "it repeats calls with very many arguments");
        return NULL;
    }
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++) {
        PyObject *item = value_for_python(s, items[i], depth - 1);
        PyTuple_SET_ITEM(tuple, i, item);
        if (!item) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

PyObject *value_for_python(Inspection *s, Value value, int depth) {
    double number;
    switch ((Kind)value.kind) {
    case KIND_NONE:
        Py_RETURN_NONE;
    case KIND_BOOL:
        return PyBool_FromLong(value.data != 0);
    case KIND_INT:
        return PyLong_FromLongLong((long long)value.data);
    case KIND_FLOAT:
        memcpy(&number, &value.data, sizeof number);
        return PyFloat_FromDouble(number);
    case KIND_TEXT:
    case KIND_LATIN1_TEXT:
    case KIND_BYTES:
    case KIND_BYTES_AS_TEXT:
        return text_for_python(s, value);
    case KIND_TUPLE:
        return depth ? tuple_for_python(s, value, depth) : Py_NewRef(Py_Ellipsis);
    case KIND_SYMBOL:
        return Py_NewRef(s->symbols.at[node_at(s, value)->detail - 1].object);
    default:
        return Py_NewRef(Py_Ellipsis);
    }
}

PyObject *label_of(Inspection *s, Value value) {
    /* clang-format off */
    static const char *const labels[] = {
        [KIND_NONE] = "None", [KIND_BOOL] = "bool", [KIND_INT] = "int", [KIND_LONG] = "int",
        [KIND_FLOAT] = "float", [KIND_BUFFER] = "out-of-band buffer",
        [KIND_PERSISTENT] = "persistent id", [KIND_TEXT] = "str", [KIND_LATIN1_TEXT] = "str",
        [KIND_BYTES] = "bytes", [KIND_BYTES_AS_TEXT] = "bytes", [KIND_BYTEARRAY] = "bytearray",
        [KIND_TUPLE] = "tuple", [KIND_LIST] = "list", [KIND_DICT] = "dict", [KIND_SET] = "set",
        [KIND_FROZENSET] = "frozenset", [KIND_SYMBOL] = "object", [KIND_INSTANCE] = "object"};
    /* clang-format on */
    assert(value.kind != KIND_UNSET);
    uint32_t symbol = value.kind >= KIND_SYMBOL ? node_at(s, value)->detail : 0;
    return symbol ? PyObject_GetAttrString(s->symbols.at[symbol - 1].object,
                                           value.kind == KIND_SYMBOL ? "label" : "result_label")
                  : PyUnicode_FromString(labels[value.kind]);
}

static int remember_far(Inspection *s, Py_ssize_t index, Value value) {
    PyObject *key = on_first_use(&s->far_memo, &PyDict_Type) ? PyLong_FromSsize_t(index) : NULL;
    PyObject *bytes = key ? PyBytes_FromStringAndSize((const char *)&value, sizeof value) : NULL;
    int status = -1;
    if (bytes) {
        Py_ssize_t before = PyDict_GET_SIZE(s->far_memo);
        status = PyDict_SetItem(s->far_memo, key, bytes);
        s->memo_entries += PyDict_GET_SIZE(s->far_memo) - before;
    }
    Py_XDECREF(bytes);
    Py_XDECREF(key);
    return status < 0 ? -1 : charge(s, FAR_ENTRY_BYTES);
}

int remember(Inspection *s, Py_ssize_t index, Value value) {
    assert(index >= 0 && value.kind != KIND_UNSET);
    if (index >= s->memo.count && (s->far_memo || index - LONGEST_GAP > 2 * s->memo_entries)) {
        return remember_far(s, index, value);
    }
    if (RESERVE(s, memo, index + 1 - s->memo.count) < 0) {
        return -1;
    }
    while (s->memo.count <= index) {
        s->memo.at[s->memo.count++] = (Value){0};
    }
    s->memo_entries += s->memo.at[index].kind == KIND_UNSET;
    s->memo.at[index] = value;
    return 0;
}

int recall(Inspection *s, Py_ssize_t index, Value *value) {
    *value = index < s->memo.count ? s->memo.at[index] : (Value){0};
    if (unlikely(index >= s->memo.count) && s->far_memo) {
        PyObject *key = PyLong_FromSsize_t(index);
        if (!key) {
            return -1;
        }
        PyObject *bytes = PyDict_GetItem(s->far_memo, key);
        if (bytes) {
            memcpy(value, PyBytes_AS_STRING(bytes), sizeof *value);
        }
        Py_DECREF(key);
    }
    value->is_reference = true;
    return value->kind == KIND_UNSET ? reject_memo_index(s->r, index) : 0;
}

void forget_values(Inspection *s) {
    while (s->symbols.count) {
        Py_DECREF(s->symbols.at[--s->symbols.count].object);
    }
    Py_CLEAR(s->far_memo);
    s->memo.count = s->items.count = s->nodes.count = s->parts.count = s->texts.count = 0;
    s->memo_entries = 0;
    s->last_result = (Value){0};
}

void free_values(Inspection *s) {
    forget_values(s);
    void *const pools[] = {s->stack.at, s->memo.at,    s->items.at, s->nodes.at,
                           s->parts.at, s->symbols.at, s->texts.at};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(pools); i++) {
        PyMem_Free(pools[i]);
    }
}
