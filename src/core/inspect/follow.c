/* What each opcode does to the descriptions on the stack. */
#include "inspect/inspection.h"

enum {
    LONGEST_RUN = 256,
    BYTES_BETWEEN_CHECKS = 1024 * 1024,
    LARGEST_HELD_FRAME = 16 * 1024 * 1024, /* a larger one is read as its opcodes come */
};

/* ---- Arguments ---- */

static NEVER_INLINE int take_opcode_with_care(Inspection *s) {
    if (s->opcode_start >= s->next_progress) {
        s->next_progress = s->opcode_start + BYTES_BETWEEN_CHECKS;
        if (s->observer && truth_of(PyObject_CallMethodNoArgs(
                               s->observer, s->r->state->of_observer.progress)) < 0) {
            return -1;
        }
    }
    return take_opcode(s->r);
}

static ALWAYS_INLINE int next_opcode(Inspection *s) {
    Input *in = &s->r->in;
    s->opcode_start = input_position(in);
    bool is_at_hand = input_at_hand(in) >= LONGEST_HEADER && s->opcode_start < s->next_progress;
    return likely(is_at_hand) ? (uint8_t)*in->cursor++ : take_opcode_with_care(s);
}

static int take_frame(Inspection *s) {
    Py_ssize_t size = take_size(s->r, OP_FRAME), position = input_position(&s->r->in);
    if (size <= LARGEST_HELD_FRAME) {
        return size < 0 ? -1 : require_bytes(s->r, size);
    }
    s->frame_end = Py_MAX(s->frame_end, position + Py_MIN(size, PY_SSIZE_T_MAX - position));
    return 0;
}

/* A load needs all the bytes that a frame has promised. */
static int reach_end_of_frame(Inspection *s) {
    Py_ssize_t missing = s->frame_end - input_position(&s->r->in);
    return missing > 0 ? input_skip(&s->r->in, missing) : 0;
}

static ALWAYS_INLINE bool is_ascii(const char *bytes, Py_ssize_t size) {
    uint8_t bits = 0;
    for (Py_ssize_t i = 0; i < size; i++) {
        bits |= (uint8_t)bytes[i];
    }
    return bits < 0x80;
}

/* Keeps the start of a counted argument. A text is checked as a load does, unless it is huge. */
static ALWAYS_INLINE int take_counted(Inspection *s, uint8_t opcode, Kind kind, Value *value) {
    Reader *r = s->r;
    Py_ssize_t size = take_size(r, opcode), kept = Py_MIN(size, KEPT_TEXT);
    bool is_checked = kind == KIND_TEXT && size <= TRUSTED_SIZE;
    const char *bytes = size < 0 ? NULL : take_bytes(r, is_checked ? size : kept);
    if (!bytes || new_text(s, kind, bytes, kept, kept < size, value) < 0) {
        return -1;
    }
    if (!is_checked) {
        return input_skip(&r->in, size - kept);
    }
    if (likely(is_ascii(bytes, size))) {
        return 0;
    }
    PyObject *text = decode_text(r, bytes, size);
    Py_XDECREF(text);
    return text ? 0 : -1;
}

static int take_long(Inspection *s, uint8_t opcode, Value *value) {
    Py_ssize_t size = take_size(s->r, opcode);
    *value = (Value){.kind = size > 8 ? KIND_LONG : KIND_INT};
    if (size <= 0 || size > 8) {
        return size < 0 ? -1 : input_skip(&s->r->in, size);
    }
    const char *bytes = take_bytes(s->r, size);
    value->data =
        bytes ? (uint64_t)sign_extended(load_little(bytes, (size_t)size), (size_t)size) : 0;
    return bytes ? 0 : -1;
}

static Value float_value(double number) {
    Value value = {.kind = KIND_FLOAT};
    memcpy(&value.data, &number, sizeof number);
    return value;
}

/* The reader parses the line. */
static int take_line_atom(Inspection *s, uint8_t opcode, Value *value) {
    PyObject *atom = read_line_atom(s->r, opcode);
    if (atom && PyUnicode_Check(atom)) {
        Py_SETREF(atom, PyUnicode_AsEncodedString(atom, "utf-8", "surrogatepass"));
    }
    int status = atom ? 0 : -1, overflow;
    if (atom && PyBytes_Check(atom)) {
        Py_ssize_t size = PyBytes_GET_SIZE(atom);
        status = new_text(s, KIND_TEXT, PyBytes_AS_STRING(atom), Py_MIN(size, KEPT_TEXT),
                          size > KEPT_TEXT, value);
    } else if (atom && PyFloat_Check(atom)) {
        *value = float_value(PyFloat_AS_DOUBLE(atom));
    } else if (atom) {
        *value = (Value){.data = (uint64_t)PyLong_AsLongLongAndOverflow(atom, &overflow)};
        value->kind = PyBool_Check(atom) ? KIND_BOOL : overflow ? KIND_LONG : KIND_INT;
    }
    Py_XDECREF(atom);
    return status;
}

static int take_global(Inspection *s, uint8_t opcode, Value *value) {
    PyObject *module = take_name(s->r, opcode);
    return describe_global(s, module, module ? take_name(s->r, opcode) : NULL, value);
}

/* ---- The stack ---- */

/* The place of the first of the last `count` values, or -1. */
static ALWAYS_INLINE Py_ssize_t last_values(Inspection *s, Py_ssize_t count) {
    return likely(s->stack.count - s->floor >= count) ? s->stack.count - count
                                                      : stack_underflow(s->r);
}

/* Closes the last mark. Returns the place of the first value above it, or -1. */
static ALWAYS_INLINE Py_ssize_t marked_values(Inspection *s) {
    Reader *r = s->r;
    if (unlikely(!r->mark_count)) {
        return reject_missing_mark(r);
    }
    Py_ssize_t first = s->floor;
    s->floor = r->marks[--r->mark_count];
    return first;
}

static int open_mark(Inspection *s) {
    Reader *r = s->r;
    if (unlikely(r->mark_count == r->mark_capacity) &&
        grow_pool(s, (void *)&r->marks, &r->mark_capacity, 1, sizeof *r->marks) < 0) {
        return -1;
    }
    r->marks[r->mark_count++] = s->floor;
    s->floor = s->stack.count;
    return 0;
}

/* Takes the values from `first` on off the stack, and returns their size. They stay readable. */
static ALWAYS_INLINE uint64_t use_up(Inspection *s, Py_ssize_t first) {
    uint64_t size = 0;
    for (Py_ssize_t i = first; i < s->stack.count; i++) {
        size += s->stack.at[i].size;
    }
    s->stack.count = first;
    return size;
}

/* ---- Containers ---- */

typedef enum { BY_INDEX, BY_KEY, UNORDERED } Filling;

/* Puts the values from `first` on into `*owner`. */
static ALWAYS_INLINE int fill(Inspection *s, Value *owner, Py_ssize_t first, Filling how) {
    const Value *values = s->stack.at + first;
    Py_ssize_t count = s->stack.count - first;
    bool has_indices = how == BY_INDEX && (owner->kind == KIND_LIST || owner->kind == KIND_TUPLE);
    uint32_t before = has_indices ? node_at(s, *owner)->count : 0;
    if (how == BY_KEY && unlikely(count & 1)) {
        return reject(s->r, "odd number of items for %s", owner->size ? "SETITEMS" : "DICT");
    }
    uint64_t size = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        size += values[i].size;
        if (unlikely(values[i].kind == KIND_SYMBOL) && note_passed_on(s, values[i]) < 0) {
            return -1;
        }
        if (is_large(s, values[i]) && (has_indices || (how == BY_KEY && i & 1))) {
            Value index = {.data = before + (uint64_t)i, .kind = KIND_INT};
            if (note_part(s, *owner, false, has_indices ? index : values[i - 1], values[i]) < 0) {
                return -1;
            }
        }
    }
    if (has_indices) {
        node_at(s, *owner)->count += (uint32_t)count;
    }
    owner->size += size;
    s->stack.count = first;
    return 0;
}

/* `first` is -1 after an error, here and below. */
static ALWAYS_INLINE int make_container(Inspection *s, Kind kind, Py_ssize_t first, Value *value) {
    Py_ssize_t count = kind == KIND_TUPLE && first >= 0 ? s->stack.count - first : 0;
    if (first < 0 || RESERVE(s, items, count) < 0 ||
        new_node(s, kind, (uint32_t)(count ? s->items.count : 0), value) < 0) {
        return -1;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        s->items.at[s->items.count++] = s->stack.at[first + i];
    }
    return fill(s, value, first,
                kind == KIND_DICT        ? BY_KEY
                : kind == KIND_FROZENSET ? UNORDERED
                                         : BY_INDEX);
}

/* Fills the value below `first`, which is then taken off the stack too. */
static ALWAYS_INLINE int extend(Inspection *s, Py_ssize_t first, Filling how, Value *value) {
    if (unlikely(first <= s->floor)) {
        return first < 0 ? -1 : stack_underflow(s->r);
    }
    *value = s->stack.at[first - 1];
    int status = fill(s, value, first, how);
    s->stack.count = first - 1;
    return status;
}

static ALWAYS_INLINE int build(Inspection *s, Value *value) {
    Py_ssize_t first = last_values(s, 2);
    if (first < 0) {
        return -1;
    }
    Value state = s->stack.at[first + 1];
    return is_large(s, state) && note_state(s, s->stack.at[first], state) < 0
               ? -1
               : extend(s, first + 1, UNORDERED, value);
}

/* ---- Calls and names ---- */

/* The function lies at `first`, and its arguments behind it. */
static ALWAYS_INLINE int call(Inspection *s, Py_ssize_t first, Value *value) {
    Value result;
    if (first < 0 || describe_call(s, s->stack.at[first], s->stack.at[first + 1], &result) < 0) {
        return -1;
    }
    *value = (Value){.data = result.data, .kind = result.kind};
    value->size = use_up(s, first);
    return 0;
}

static int call_old_class(Inspection *s, uint8_t opcode, Value *value) {
    Py_ssize_t first = marked_values(s);
    bool is_on_stack = opcode == OP_OBJ;
    Value cls = {0}, arguments;
    if (first < 0 || (is_on_stack && first == s->stack.count)) {
        return first < 0 ? -1 : stack_underflow(s->r);
    }
    if ((!is_on_stack && take_global(s, opcode, &cls) < 0) ||
        make_container(s, KIND_TUPLE, first + is_on_stack, &arguments) < 0 ||
        describe_call(s, is_on_stack ? s->stack.at[first] : cls, arguments, value) < 0) {
        return -1;
    }
    value->size = arguments.size + use_up(s, first);
    return 0;
}

static PyObject *name_or_none(Inspection *s, Value value) {
    return is_text(value) ? value_for_python(s, value, 0) : Py_NewRef(Py_None);
}

static int name_from_stack(Inspection *s, Value *value) {
    Py_ssize_t first = last_values(s, 2);
    PyObject *module = first < 0 ? NULL : name_or_none(s, s->stack.at[first]);
    PyObject *name = module ? name_or_none(s, s->stack.at[first + 1]) : NULL;
    if (describe_global(s, module, name, value) < 0) {
        return -1;
    }
    value->size = use_up(s, first);
    return 0;
}

static int take_extension(Inspection *s, uint8_t opcode, Value *value) {
    long code = take_extension_code(s->r, opcode);
    PyObject *method = s->r->state->of_observer.extension;
    return code < 0 || truth_of(ask_with(s->observer, method, "(l)", code)) < 0
               ? -1
               : new_node(s, KIND_INSTANCE, 0, value);
}

/* `*value` is the id at first. */
static int describe_persistent(Inspection *s, Value *value) {
    PyObject *id = value_for_python(s, *value, 2);
    int status = id ? truth_of(ASK(s->observer, s->r->state->of_observer.persistent, id)) : -1;
    Py_XDECREF(id);
    *value = (Value){.kind = KIND_PERSISTENT, .size = value->size};
    return status < 0 ? -1 : 0;
}

/* ---- The top of the stack ---- */

static ALWAYS_INLINE int take_top(Inspection *s, Value *value) {
    if (last_values(s, 1) < 0) {
        return -1;
    }
    *value = s->stack.at[--s->stack.count];
    return 0;
}

/* A text that is only pushed and popped is there for an inspection to read. */
static NEVER_INLINE int show_remark(Inspection *s, Value value) {
    PyObject *text = value_for_python(s, value, 0);
    int status = text ? truth_of(ASK(s->observer, s->r->state->of_observer.remark, text)) : -1;
    Py_XDECREF(text);
    return status < 0 ? -1 : 0;
}

/* With nothing above a mark, POP takes the mark. */
static int pop(Inspection *s) {
    Value dropped;
    if (s->stack.count == s->floor && s->r->mark_count) {
        return marked_values(s) < 0 ? -1 : 0;
    }
    if (take_top(s, &dropped) < 0) {
        return -1;
    }
    if (dropped.kind == KIND_TEXT && !dropped.is_reference) {
        return show_remark(s, dropped);
    }
    bool is_last_result =
        dropped.kind == s->last_result.kind && dropped.data == s->last_result.data;
    return is_last_result && !dropped.is_reference ? credit_first_argument(s, dropped.size) : 0;
}

/* Whether the next number can simply be appended. */
static ALWAYS_INLINE bool memo_has_room(const Inspection *s) {
    return s->memo_entries == s->memo.count && s->memo.count < s->memo.capacity && !s->far_memo;
}

static ALWAYS_INLINE int put(Inspection *s, Py_ssize_t index, Value *value) {
    if (index < 0 || take_top(s, value) < 0) {
        return -1;
    }
    if (likely(index == s->memo.count && memo_has_room(s))) {
        s->memo.at[s->memo.count++] = *value;
        s->memo_entries++;
        return 0;
    }
    return remember(s, index, *value);
}

static ALWAYS_INLINE int get(Inspection *s, Py_ssize_t index, Value *value) {
    Value distant, *found = &distant;
    if (likely((size_t)index < (size_t)s->memo.count && s->memo.at[index].kind != KIND_UNSET)) {
        found = &s->memo.at[index];
    } else if (index < 0 || recall(s, index, &distant) < 0) {
        return -1;
    }
    *value = (Value){.data = found->data, .is_reference = true, .kind = found->kind};
    return 0;
}

/* Pushes the number whose opcode was just taken, and those that follow it, in one tight loop. */
static ALWAYS_INLINE int push_numbers(Inspection *s, uint8_t opcode) {
    if (RESERVE(s, stack, LONGEST_RUN) < 0) {
        return -1;
    }
    Input *in = &s->r->in;
    const char *argument = in->cursor;
    Value *first = s->stack.at + s->stack.count, *next = first;
    for (;; opcode = (uint8_t)*argument++) {
        if (opcode == OP_BININT2) {
            *next = (Value){.data = load_little(argument, 2), .size = 3, .kind = KIND_INT};
            argument += 2;
        } else if (opcode == OP_BININT1) {
            *next = (Value){.data = (uint8_t)*argument++, .size = 2, .kind = KIND_INT};
        } else if (opcode == OP_BININT) {
            *next = (Value){
                .data = (uint64_t)(int32_t)load_little(argument, 4), .size = 5, .kind = KIND_INT};
            argument += 4;
        } else if (opcode == OP_BINFLOAT) {
            *next = (Value){
                .data = swap_bytes(load_little(argument, 8)), .size = 9, .kind = KIND_FLOAT};
            argument += 8;
        } else {
            argument--;
            break;
        }
        if (++next == first + LONGEST_RUN || in->end - argument < LONGEST_HEADER) {
            break;
        }
    }
    in->cursor = argument;
    s->stack.count += next - first;
    s->opcodes += next - first - 1;
    return 0;
}

/* ---- The opcodes ---- */

enum { PUSH, NOTHING_TO_PUSH };

static int nothing_unless_failed(int status) { return status < 0 ? -1 : NOTHING_TO_PUSH; }

/* These hand the address of their value to other functions. The loop's own stays in registers. */
static NEVER_INLINE int follow_uncommon(Inspection *s, uint8_t opcode, Value *value) {
    switch (opcode) {
    case OP_LONG1:
    case OP_LONG4:
        return take_long(s, opcode, value);
    case OP_INT:
    case OP_LONG:
    case OP_FLOAT:
    case OP_STRING:
    case OP_UNICODE:
        return take_line_atom(s, opcode, value);
    case OP_INST:
    case OP_OBJ:
        return call_old_class(s, opcode, value);
    case OP_GLOBAL:
        return take_global(s, opcode, value);
    case OP_STACK_GLOBAL:
        return name_from_stack(s, value);
    case OP_EXT1:
    case OP_EXT2:
    case OP_EXT4:
        return take_extension(s, opcode, value);
    case OP_PERSID:
        return take_line_atom(s, opcode, value) < 0 ? -1 : describe_persistent(s, value);
    case OP_BINPERSID:
        return take_top(s, value) < 0 ? -1 : describe_persistent(s, value);
    default:
        return reject_opcode(s->r, opcode);
    }
}

/* Returns PUSH with `*value` set, NOTHING_TO_PUSH or -1. The size of the value is without the
 * bytes of this opcode. */
static ALWAYS_INLINE int follow_opcode(Inspection *s, uint8_t opcode, Value *value) {
    Reader *r = s->r;
    Py_ssize_t first;
    switch (opcode) {
    case OP_NONE:
        *value = (Value){.kind = KIND_NONE};
        return PUSH;
    case OP_NEWTRUE:
    case OP_NEWFALSE:
        *value = (Value){.data = opcode == OP_NEWTRUE, .kind = KIND_BOOL};
        return PUSH;
    case OP_BININT1:
    case OP_BININT2:
    case OP_BININT:
    case OP_BINFLOAT:
        return nothing_unless_failed(push_numbers(s, opcode));
    case OP_SHORT_BINUNICODE:
        return take_counted(s, OP_SHORT_BINUNICODE, KIND_TEXT, value);
    case OP_BINUNICODE:
    case OP_BINUNICODE8:
        return take_counted(s, opcode, KIND_TEXT, value);
    case OP_SHORT_BINSTRING:
    case OP_BINSTRING:
        return take_counted(s, opcode, KIND_LATIN1_TEXT, value);
    case OP_SHORT_BINBYTES:
    case OP_BINBYTES:
    case OP_BINBYTES8:
    case OP_BYTEARRAY8:
        return take_counted(s, opcode, opcode == OP_BYTEARRAY8 ? KIND_BYTEARRAY : KIND_BYTES,
                            value);
    case OP_NEXT_BUFFER:
        *value = (Value){.kind = KIND_BUFFER};
        return PUSH;
    case OP_READONLY_BUFFER:
        return take_top(s, value);
    case OP_EMPTY_TUPLE:
        return new_node(s, KIND_TUPLE, 0, value);
    case OP_EMPTY_LIST:
        return new_node(s, KIND_LIST, 0, value);
    case OP_EMPTY_DICT:
        return new_node(s, KIND_DICT, 0, value);
    case OP_EMPTY_SET:
        return new_node(s, KIND_SET, 0, value);
    case OP_TUPLE1:
    case OP_TUPLE2:
    case OP_TUPLE3:
    case OP_TUPLE:
        first = opcode == OP_TUPLE ? marked_values(s) : last_values(s, opcode - OP_TUPLE1 + 1);
        return make_container(s, KIND_TUPLE, first, value);
    case OP_LIST:
    case OP_DICT:
    case OP_FROZENSET:
        return make_container(s,
                              opcode == OP_LIST   ? KIND_LIST
                              : opcode == OP_DICT ? KIND_DICT
                                                  : KIND_FROZENSET,
                              marked_values(s), value);
    case OP_APPEND:
    case OP_APPENDS:
        return extend(s, opcode == OP_APPEND ? last_values(s, 1) : marked_values(s), BY_INDEX,
                      value);
    case OP_SETITEM:
    case OP_SETITEMS:
        return extend(s, opcode == OP_SETITEM ? last_values(s, 2) : marked_values(s), BY_KEY,
                      value);
    case OP_ADDITEMS:
        return extend(s, marked_values(s), UNORDERED, value);
    case OP_BUILD:
        return build(s, value);
    case OP_REDUCE:
    case OP_NEWOBJ:
    case OP_NEWOBJ_EX:
        return call(s, last_values(s, opcode == OP_NEWOBJ_EX ? 3 : 2), value);
    case OP_MEMOIZE:
        return put(s, s->memo_entries, value);
    case OP_PUT:
    case OP_BINPUT:
    case OP_LONG_BINPUT:
        return put(s, take_size(r, opcode), value);
    case OP_BINGET:
        return get(s, (Py_ssize_t)take_number(r, 1), value);
    case OP_GET:
    case OP_LONG_BINGET:
        return get(s, take_size(r, opcode), value);
    case OP_DUP:
        if ((first = last_values(s, 1)) < 0) {
            return -1;
        }
        *value = (Value){
            .data = s->stack.at[first].data, .is_reference = true, .kind = s->stack.at[first].kind};
        return PUSH;
    case OP_MARK:
        return nothing_unless_failed(open_mark(s));
    case OP_POP:
        return nothing_unless_failed(pop(s));
    case OP_POP_MARK:
        if ((first = marked_values(s)) >= 0) {
            s->stack.count = first;
        }
        return nothing_unless_failed(first < 0 ? -1 : 0);
    case OP_PROTO:
        s->has_proto = true;
        return nothing_unless_failed(take_protocol(r));
    case OP_FRAME:
        return nothing_unless_failed(take_frame(s));
    default: {
        Value made = {0};
        int outcome = follow_uncommon(s, opcode, &made);
        *value = made;
        return outcome;
    }
    }
}

int follow_pickle(Inspection *s, Value *root) {
    assert(s->observer && s->r->collector == COLLECTOR_UNTOUCHED);
    s->stack.count = s->floor = s->r->mark_count = 0;
    if (RESERVE(s, stack, 1) < 0) { /* so that it is never NULL */
        return -1;
    }
    for (int opcode; (opcode = next_opcode(s)) >= 0; s->opcodes++) {
        if (unlikely(opcode == OP_STOP)) {
            return take_top(s, root) < 0 ? -1 : reach_end_of_frame(s);
        }
        Value value = {0};
        int outcome = follow_opcode(s, (uint8_t)opcode, &value);
        if (unlikely(outcome < 0) || (outcome == PUSH && RESERVE(s, stack, 1) < 0)) {
            return -1;
        }
        s->protocol_needed = Py_MAX(s->protocol_needed, OPCODES[opcode].protocol);
        if (outcome == PUSH) {
            value.size += (uint64_t)(input_position(&s->r->in) - s->opcode_start);
            if (comes_next(s->r, 0, OP_MEMOIZE) && memo_has_room(s)) {
                s->memo.at[s->memo.count++] = value;
                s->memo_entries++;
                s->r->in.cursor++;
                s->opcodes++;
                s->protocol_needed = Py_MAX(s->protocol_needed, OPCODES[OP_MEMOIZE].protocol);
                value.size++;
            }
            s->stack.at[s->stack.count++] = value;
        }
    }
    return -1;
}

/* Only a frame that ends in STOP can be the last of a pickle that we wrote. */
static int skip_frame(Inspection *s) {
    Input *in = &s->r->in;
    Py_ssize_t size = take_size(s->r, OP_FRAME);
    if (size <= 0 || size > LARGEST_HELD_FRAME) {
        return size < 0 ? -1 : 0;
    }
    if (require_bytes(s->r, size) < 0) {
        return -1;
    }
    in->cursor += comes_next(s->r, size - 1, OP_STOP) ? 0 : size;
    return 0;
}

static ALWAYS_INLINE int skip_argument(Inspection *s, uint8_t opcode) {
    Reader *r = s->r;
    const char *line;
    Py_ssize_t size;
    switch ((ArgumentKind)OPCODES[opcode].argument) {
    case ARGUMENT_FIXED:
        if (unlikely(opcode == OP_FRAME)) {
            return s->trusts_frames ? skip_frame(s) : take_frame(s);
        }
        r->in.cursor += OPCODES[opcode].width;
        return 0;
    case ARGUMENT_COUNTED:
        return (size = take_size(r, opcode)) < 0 ? -1 : input_skip(&r->in, size);
    case ARGUMENT_TWO_LINES:
        return take_line(r, &line) < 0 || take_line(r, &line) < 0 ? -1 : 0;
    case ARGUMENT_LINE:
        return take_line(r, &line) < 0 ? -1 : 0;
    default:
        return reject_opcode(r, opcode);
    }
}

int skim_pickle(Inspection *s) {
    for (int opcode; (opcode = next_opcode(s)) >= 0; s->opcodes++) {
        if (unlikely(opcode == OP_STOP)) {
            return reach_end_of_frame(s);
        }
        if (skip_argument(s, (uint8_t)opcode) < 0) {
            break;
        }
    }
    return -1;
}
