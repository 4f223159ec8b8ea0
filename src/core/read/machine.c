/* The loop. It keeps the cursor and the top of the stack in registers, and makes the commonest
 * objects itself. */
#include "read/decoder.h"

enum { BYTES_BETWEEN_SIGNAL_CHECKS = 64 * 1024, BYTES_BETWEEN_TURNS = 64 * 1024 };

int grow_stack(Reader *r) {
    Py_ssize_t floor = r->floor - r->stack, top = r->top - r->stack;
    if (grow_array((void *)&r->stack, &r->stack_capacity, top + 2, sizeof(PyObject *)) < 0) {
        return -1;
    }
    r->floor = r->stack + floor;
    r->top = r->stack + top;
    return 0;
}

static NEVER_INLINE int take_opcode_with_care(Reader *r) {
    assert(r->stack <= r->floor && r->floor <= r->top && r->top <= r->stack + r->stack_capacity);
    return_loans();
    return r->top == r->stack + r->stack_capacity && grow_stack(r) < 0 ? -1 : take_opcode(r);
}

/* An opcode that starts below this address has its argument, and one byte more, at hand. */
static ALWAYS_INLINE uintptr_t next_horizon(Reader *r) {
    Py_ssize_t ahead = Py_MIN(input_at_hand(&r->in), BYTES_BETWEEN_SIGNAL_CHECKS);
    if (COLLECTS_ON_ALLOCATION) {
        r->state->unswept += (size_t)ahead;
    }
    return (uintptr_t)r->in.cursor + (uintptr_t)ahead - LONGEST_HEADER;
}

/* For the bytes past the horizon at the end of the data, which are much of a small message. */
static ALWAYS_INLINE bool is_whole_last_opcode(const Reader *r, const char *cursor) {
    Py_ssize_t left = r->in.end - cursor;
    return left && left <= LONGEST_HEADER && !r->in.source &&
           left > OPCODES[(uint8_t)*cursor].width;
}

static ALWAYS_INLINE bool is_ascii(const char *bytes, size_t size) {
    uint64_t bits = 0;
    if (size >= 8) {
        for (size_t at = 0; at + 8 < size; at += 8) {
            bits |= load_little(bytes + at, 8);
        }
        bits |= load_little(bytes + size - 8, 8);
    } else if (size >= 4) {
        bits = load_little(bytes, 4) | load_little(bytes + size - 4, 4);
    } else {
        bits = load_little(bytes, 2) | load_little(bytes + size - 2, 2);
    }
    return !(bits & 0x8080808080808080U);
}

static ALWAYS_INLINE PyObject *short_text(Reader *r, const char *bytes, size_t size) {
    if (size < 2 || !is_ascii(bytes, size)) {
        return decode_text(r, bytes, (Py_ssize_t)size);
    }
    char *data;
    PyObject *text = new_ascii(size, &data);
    if (likely(text)) {
        copy_short(data, bytes, size);
    }
    return text;
}

/* A stream with this many two-byte ints (ids, labels, counts) soon repeats them. Sharing those
 * saves their memory, and the time to get it from the system. */
static ALWAYS_INLINE PyObject *short_int(Reader *r, uint16_t value) {
    if (r->short_ints) {
        if (!r->short_ints[value]) {
            r->short_ints[value] = new_int(value);
        }
        return Py_XNewRef(r->short_ints[value]);
    }
    if (unlikely(++r->short_ints_made == SHORT_INTS / 2)) {
        r->short_ints = (PyObject **)PyMem_Calloc(SHORT_INTS, sizeof(PyObject *)); /* optional */
    }
    return new_int(value);
}

/* Whether the next two opcodes only allocate an instance of `cls`. The class then stays off the
 * stack, so that threads do not contend for its reference count. */
static ALWAYS_INLINE bool makes_empty_instance(Reader *r, PyObject *cls, const char *next) {
    return load_little(next, 2) == (OP_EMPTY_TUPLE | OP_NEWOBJ << 8) && !r->gate &&
           PyType_Check(cls) && type_info(r, (PyTypeObject *)cls).flags & TYPE_PLAIN_NEW;
}

static PyObject *stop(Reader *r) {
    return_loans();
    resume_collector(r);
    if (require_items(r, 1) < 0 || (r->in.peeked && input_finish(&r->in) < 0)) {
        return NULL;
    }
    return *--r->top;
}

static ALWAYS_INLINE PyObject **last_items(Reader *r, Py_ssize_t count) {
    return require_items(r, count) < 0 ? NULL : r->top - count;
}

/* Opcodes that work on the reader's own registers, and leave the bytes at hand where they are. */
static ALWAYS_INLINE int combine(Reader *r, uint8_t opcode) {
    switch (opcode) {
    case OP_TUPLE1:
    case OP_TUPLE2:
    case OP_TUPLE3:
        return load_tuple(r, last_items(r, opcode - OP_TUPLE1 + 1));
    case OP_TUPLE:
        return load_tuple(r, close_mark(r));
    case OP_APPEND:
        return load_appends(r, last_items(r, 1));
    case OP_APPENDS:
        return load_appends(r, close_mark(r));
    case OP_SETITEM:
        return load_setitems(r, last_items(r, 2));
    case OP_SETITEMS:
        return load_setitems(r, close_mark(r));
    case OP_NEWOBJ:
        return load_new_object(r, false);
    case OP_REDUCE:
        return load_reduce(r);
    default:
        return load_build(r);
    }
}

/* A loop that does nothing but load would never allocate with the collector on, and the cycles it
 * drops would pile up. One container, of a kind without a free list, lets a due collection run. */
static NEVER_INLINE int give_collector_its_turn(Reader *r) {
    r->state->unswept = 0;
    PyObject *cell = PyCell_New(NULL);
    Py_XDECREF(cell);
    return cell ? 0 : -1;
}

PyObject *run_machine(Reader *r) {
    if (COLLECTS_ON_ALLOCATION && unlikely(r->state->unswept >= BYTES_BETWEEN_TURNS) &&
        give_collector_its_turn(r) < 0) {
        return NULL;
    }
    const char *cursor = r->in.cursor;
    uintptr_t horizon = next_horizon(r);
    PyObject **top = r->top, **ceiling = r->stack + r->stack_capacity;
    PyObject *obj;
    size_t number;
    int opcode;

    for (;;) {
        if (likely(top < ceiling) &&
            (likely((uintptr_t)cursor < horizon) || is_whole_last_opcode(r, cursor))) {
            opcode = (uint8_t)*cursor++;
        } else {
            r->in.cursor = cursor;
            r->top = top;
            if ((opcode = take_opcode_with_care(r)) < 0) {
                return NULL;
            }
            cursor = r->in.cursor;
            horizon = next_horizon(r);
            top = r->top;
            ceiling = r->stack + r->stack_capacity;
        }

        /* `break` pushes `obj`. */
        switch (opcode) {
        case OP_BININT1:
            *top++ = Py_NewRef(r->small_ints[(uint8_t)*cursor++]);
            continue;
        case OP_BININT2:
            obj = short_int(r, (uint16_t)load_little(cursor, 2));
            cursor += 2;
            goto push_number;
        case OP_BININT:
            obj = new_int((int32_t)load_little(cursor, 4));
            cursor += 4;
            goto push_number;
        case OP_BINFLOAT:
            obj = new_float(load_double(cursor));
            cursor += 8;
        push_number:
            if (unlikely(!obj)) {
                goto failed;
            }
            *top++ = obj;
            continue;
        case OP_NONE:
            *top++ = Py_NewRef(Py_None);
            continue;
        case OP_NEWTRUE:
            *top++ = Py_NewRef(Py_True);
            continue;
        case OP_NEWFALSE:
            *top++ = Py_NewRef(Py_False);
            continue;
        case OP_EMPTY_TUPLE:
            *top++ = Py_NewRef(r->state->empty_tuple);
            continue;
        case OP_SHORT_BINUNICODE:
            number = (uint8_t)*cursor;
            if (unlikely((size_t)(r->in.end - cursor) <= number)) {
                goto slow;
            }
            obj = short_text(r, cursor + 1, number);
            cursor += 1 + number;
            break;
        case OP_BINUNICODE:
            number = (size_t)load_little(cursor, 4);
            if (number > UINT8_MAX || (size_t)(r->in.end - cursor) < 4 + number) {
                goto slow;
            }
            obj = short_text(r, cursor + 4, number);
            cursor += 4 + number;
            break;
        case OP_LONG1:
            number = (uint8_t)*cursor;
            if (number - 1 >= 8 || r->in.end - cursor <= 8) {
                goto slow;
            }
            obj = PyLong_FromLongLong(sign_extended(load_little(cursor + 1, 8), number));
            cursor += 1 + number;
            break;
        case OP_EMPTY_LIST:
            pause_collector(r);
            obj = PyList_New(0);
            break;
        case OP_EMPTY_DICT:
            pause_collector(r);
            obj = new_dict(&r->spare_dict,
                           (uintptr_t)cursor < horizon &&
                               (cursor[0] == (char)OP_MARK || cursor[1] == (char)OP_MARK));
            break;
        case OP_BINGET:
            number = (uint8_t)*cursor;
            if (unlikely(number >= (size_t)r->memo.length || !r->memo.items[number])) {
                goto slow;
            }
            cursor++;
            goto push_from_memo;
        case OP_LONG_BINGET:
            number = (size_t)load_little(cursor, 4);
            if (unlikely(number >= (size_t)r->memo.length || !r->memo.items[number])) {
                goto slow;
            }
            cursor += 4;
        push_from_memo:
            obj = r->memo.items[number];
            if ((uintptr_t)cursor < horizon && makes_empty_instance(r, obj, cursor)) {
                pause_collector(r);
                obj =
                    ((PyTypeObject *)obj)->tp_new((PyTypeObject *)obj, r->state->empty_tuple, NULL);
                cursor += 2;
                break;
            }
            *top++ = Py_NewRef(obj);
            continue;
        case OP_MEMOIZE:
            if (unlikely(top == r->floor || r->memo.length >= r->memo.room)) {
                goto slow;
            }
            r->memo.items[r->memo.length++] = Py_NewRef(top[-1]);
            continue;
        case OP_BINPUT:
        case OP_LONG_BINPUT:
            number = opcode == OP_BINPUT ? (uint8_t)*cursor : (size_t)load_little(cursor, 4);
            if (unlikely(top == r->floor || number != (size_t)r->memo.length ||
                         r->memo.length >= r->memo.room)) {
                goto slow;
            }
            r->memo.items[r->memo.length++] = Py_NewRef(top[-1]);
            cursor += opcode == OP_BINPUT ? 1 : 4;
            continue;
        case OP_MARK:
            if (unlikely(r->mark_count == r->mark_capacity) &&
                grow_array((void *)&r->marks, &r->mark_capacity, 1, sizeof *r->marks) < 0) {
                goto failed;
            }
            r->marks[r->mark_count++] = r->floor - r->stack;
            r->floor = top;
            continue;
        case OP_TUPLE1:
        case OP_TUPLE2:
        case OP_TUPLE3:
        case OP_TUPLE:
        case OP_APPEND:
        case OP_APPENDS:
        case OP_SETITEM:
        case OP_SETITEMS:
        case OP_NEWOBJ:
        case OP_REDUCE:
        case OP_BUILD:
            r->in.cursor = cursor;
            r->top = top;
            if (unlikely(combine(r, (uint8_t)opcode) < 0)) {
                return NULL;
            }
            if (unlikely(r->array_class)) {
                horizon = 0; /* other bytes may be at hand now */
            }
            cursor = r->in.cursor;
            top = r->top - 1;
            obj = *top;
            break;
        case OP_STOP:
            r->in.cursor = cursor;
            r->top = top;
            return stop(r);
        default:
        slow:
            r->in.cursor = cursor;
            r->top = top;
            uintptr_t end = (uintptr_t)r->in.end;
            if (unlikely(run_slow_opcode(r, (uint8_t)opcode) < 0)) {
                return NULL;
            }
            cursor = r->in.cursor;
            top = r->top;
            if (end != (uintptr_t)r->in.end) {
                horizon = 0; /* other bytes are at hand now */
            }
            ceiling = r->stack + r->stack_capacity;
            continue;
        }

        if (unlikely(!obj)) {
            goto failed;
        }
        *top++ = obj;
        if (likely((uintptr_t)cursor < horizon) && (uint8_t)*cursor == OP_MEMOIZE &&
            likely(r->memo.length < r->memo.room)) {
            r->memo.items[r->memo.length++] = Py_NewRef(obj);
            cursor++;
        }
    }

failed:
    r->top = top;
    return NULL;
}
