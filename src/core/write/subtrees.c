/* Small containers and plain instances, with all that they hold, by recursion and without frames.
 *
 * No Python code runs here. At an item that needs more, each level on the way notes the frame that
 * it would have by now, and the walk goes on from those. The bytes are the same either way.
 *
 * A store_ function returns the new cursor, or NULL. After NULL, its object is untouched unless
 * w->begun has frames. */
#include "write/leaves.h"
#include "write/plan.h"

static char *store_branch(Writer *w, char *cursor, PyObject *obj, bool trusted, int level);

static ALWAYS_INLINE char *store_item(Writer *w, char *cursor, PyObject *obj, bool trusted,
                                      int level) {
    char *next = store_leaf(w, cursor, obj, trusted);
    return likely(next) ? next : store_branch(w, cursor, obj, trusted, level + 1);
}

/* The deepest level stops first, so the output ends at its cursor. */
static NEVER_INLINE char *stop_at(Writer *w, char *cursor, int level, const Frame *frame) {
    if (!w->begun_count) {
        w->begun_count = level + 1;
        w->out.cursor = cursor;
    }
    w->begun[level] = *frame;
    return NULL;
}

static ALWAYS_INLINE uint32_t memo_mark(const Writer *w) { return (uint32_t)w->memo.count; }

/* `slot` is NULL for an object that cannot be met again. The caller has made sure of room. */
static ALWAYS_INLINE char *store_memoize(Writer *w, char *cursor, PyObject *obj, MemoSlot *slot) {
    if (slot) {
        memo_hash_at(&w->memo, slot, obj);
    } else {
        memo_log(&w->memo, obj);
    }
    *cursor = (char)OP_MEMOIZE;
    return cursor + 1;
}

static ALWAYS_INLINE char *store_list(Writer *w, char *cursor, PyObject *list, int level) {
    PyObject **items = list_items(list);
    Py_ssize_t size = PyList_GET_SIZE(list), at = 0;
    uint32_t mark = memo_mark(w);
    if (!size) {
        return cursor;
    }
    prefetch_neighbours(items);
    *cursor = (char)OP_MARK;
    cursor += size > 1;
    if (size >= NUMBERS_AT_ONCE) {
        at = store_numbers(w, &cursor, items, size);
    }
    look_ahead_in_list(w, list, at);
    for (; at < size; at++) {
        char *next = store_item(w, cursor, items[at], true, level);
        if (unlikely(!next)) {
            at += w->begun_count > 0;
            return stop_at(w, cursor, level,
                           &(Frame){list, NULL, at, size, mark, (uint16_t)at, .kind = FRAME_LIST});
        }
        cursor = next;
    }
    *cursor = (char)(size > 1 ? OP_APPENDS : OP_APPEND);
    return cursor + 1;
}

/* A tuple is memoized last, so one that can be met again can be walked twice. */
static ALWAYS_INLINE char *store_tuple(Writer *w, char *cursor, PyObject *tuple, bool trusted,
                                       uint8_t flags, int level) {
    Py_ssize_t size = PyTuple_GET_SIZE(tuple), at = 0;
    uint32_t mark = memo_mark(w);
    *cursor = (char)OP_MARK;
    cursor += size > 3;
    for (; at < size; at++) {
        char *next = store_item(w, cursor, PyTuple_GET_ITEM(tuple, at), trusted, level);
        if (unlikely(!next)) {
            break;
        }
        cursor = next;
    }
    MemoSlot *slot = trusted ? NULL : memo_slot(&w->memo, tuple);
    if (unlikely(at < size || (slot ? slot->index_plus_one || !memo_can_hash(&w->memo)
                                    : !memo_can_log(&w->memo)))) {
        at += w->begun_count > 0;
        flags |= trusted ? FRAME_TRUSTS_ITEMS : 0;
        return stop_at(w, cursor, level,
                       &(Frame){tuple, NULL, at, size, mark, .kind = FRAME_TUPLE, .flags = flags});
    }
    *cursor++ = (char)(size > 3 ? OP_TUPLE : OP_TUPLE1 + size - 1);
    if (flags & FRAME_NAMED_TUPLE) {
        *cursor++ = (char)OP_NEWOBJ;
    }
    return store_memoize(w, cursor, tuple, slot);
}

/* Any other key may have to wait for an object's state: see hashed_keys.c. */
static NEVER_INLINE char *store_tuple_key(Writer *w, char *cursor, PyObject *key, bool trusted,
                                          int level) {
    return is_plain_key(key, 1) ? store_branch(w, cursor, key, trusted, level + 1) : NULL;
}

/* store_leaf() for a key. Records and instances repeat a few, so those are kept ready to copy. */
static ALWAYS_INLINE char *store_name(Writer *w, char *cursor, PyObject *key, bool trusted) {
    enum { WORTH_KEEPING = 64 /* objects written so far */ };
    RecentKey *recent = &w->recent_keys[(uintptr_t)key * 0x9E3779B97F4A7C15U >> 57];
    if (likely(recent->key == key) && likely(cursor < w->out.limit)) {
        return store_encoded(cursor, recent->fetch);
    }
    char *next = store_leaf(w, cursor, key, trusted);
    if (next && (*cursor == OP_BINGET || *cursor == OP_LONG_BINGET) &&
        w->memo.count > WORTH_KEEPING) {
        *recent = (RecentKey){key, load_little(cursor, 5) | (uint64_t)(next - cursor) << 56};
        w->has_recent_keys = true;
    }
    return next;
}

static ALWAYS_INLINE char *store_key(Writer *w, char *cursor, PyObject *key, bool trusted,
                                     int level) {
    char *next = store_name(w, cursor, key, trusted);
    return likely(next) ? next : store_tuple_key(w, cursor, key, trusted, level);
}

/* `frame` lies behind the entry at which it stops. `value` is what is left of that, or NULL. */
static NEVER_INLINE char *stop_in_entry(Writer *w, char *cursor, int level, Frame *frame,
                                        PyObject *value, bool at_key) {
    if (at_key && !w->begun_count) {
        frame->cursor = cursor_before(&frame->last, frame->cursor);
        frame->last.key = NULL;
        cursor -= --frame->batch == 0; /* the MARK */
    } else if (at_key || !w->begun_count) {
        frame->held = Py_NewRef(value);
    }
    return stop_at(w, cursor, level, frame);
}

static ALWAYS_INLINE char *store_entries(Writer *w, char *cursor, PyObject *obj,
                                         const DictView *view, FrameKind kind, int level) {
    bool keys_trusted = view_owns_keys(view);
    uint32_t mark = memo_mark(w);
    uint16_t count = 0;
    PyObject *key, *value;
    *cursor++ = (char)OP_MARK;
    for (Py_ssize_t at = 0, before = 0; view_next(view, &at, &key, &value); before = at) {
        count++;
        char *behind_key = store_key(w, cursor, key, keys_trusted, level);
        char *next = likely(behind_key) ? store_item(w, behind_key, value, true, level) : NULL;
        if (unlikely(!next)) {
            uint8_t flags = FRAME_TRUSTS_ITEMS | (kind == FRAME_DICT ? 0 : FRAME_UNBUILT);
            Frame frame = {obj,           NULL,  at,
                           view->size,    mark,  count,
                           (uint8_t)kind, flags, .last = bookmark_at(key, before)};
            return stop_in_entry(w, behind_key ? behind_key : cursor, level, &frame, value,
                                 !behind_key);
        }
        cursor = next;
    }
    *cursor++ = (char)OP_SETITEMS;
    if (kind == FRAME_ATTRIBUTES) {
        *cursor++ = (char)OP_BUILD;
    }
    return cursor;
}

static NEVER_INLINE char *store_dict(Writer *w, char *cursor, PyObject *dict, int level) {
    DictView view;
    view_dict(&view, dict);
    return store_entries(w, cursor, dict, &view, FRAME_DICT, level);
}

/* A frozenset is memoized last, but its members here cannot lead back to it. */
static NEVER_INLINE char *store_set(Writer *w, char *cursor, PyObject *set, bool trusted,
                                    int level) {
    uint8_t positions[SMALL_SET_TABLE];
    Py_ssize_t size = set_positions(set, positions), done = 0;
    uint32_t mark = memo_mark(w);
    bool frozen = PyFrozenSet_CheckExact(set);
    *cursor = (char)OP_MARK;
    for (cursor += frozen; done < size; done++) {
        PyObject *member = set_member_at(set, positions[done]);
        char *next = store_key(w, cursor + (!done && !frozen), member, trusted, level);
        if (unlikely(!next)) {
            break;
        }
        cursor = next;
    }
    if (unlikely(done < size || (frozen && !memo_can_hash(&w->memo)))) {
        bool begun = w->begun_count;
        Frame frame = {set, .size = size, .memo_mark = mark, .kind = FRAME_SET};
        frame.cursor = done < size ? positions[done] + begun : SMALL_SET_TABLE;
        frame.batch = (uint16_t)(done + begun);
        frame.flags = (trusted ? FRAME_TRUSTS_ITEMS : 0) | (frozen ? FRAME_FROZEN : 0);
        frame.last.key = begun && done < size ? set_member_at(set, positions[done]) : NULL;
        return stop_at(w, cursor, level, &frame);
    }
    *cursor = (char)(frozen ? OP_FROZENSET : OP_ADDITEMS);
    return frozen ? store_memoize(w, cursor + 1, set, trusted ? NULL : memo_slot(&w->memo, set))
                  : cursor + (size > 0);
}

static ALWAYS_INLINE char *store_slots(Writer *w, char *cursor, PyObject *obj, PyObject *slots,
                                       int level) {
    Py_ssize_t size = PyTuple_GET_SIZE(slots), at = 0;
    uint32_t mark = memo_mark(w);
    while (at < size && !slot_value(obj, slots, at)) {
        at += 2;
    }
    if (at == size) {
        return cursor;
    }
    store_little(cursor, OP_NONE | OP_EMPTY_DICT << 8 | OP_MARK << 16, 4);
    for (cursor += 3; at < size; at += 2) {
        PyObject *value = slot_value(obj, slots, at);
        if (!value) {
            continue;
        }
        char *behind_name = store_name(w, cursor, PyTuple_GET_ITEM(slots, at), false);
        char *next = likely(behind_name) ? store_item(w, behind_name, value, true, level) : NULL;
        if (unlikely(!next)) {
            at += (behind_name != NULL) + (w->begun_count > 0);
            Frame frame = {
                obj, Py_NewRef(slots), at, size, mark, .kind = FRAME_SLOTS, .flags = FRAME_UNBUILT};
            return stop_at(w, behind_name ? behind_name : cursor, level, &frame);
        }
        cursor = next;
    }
    store_little(cursor, OP_SETITEMS | OP_TUPLE2 << 8 | OP_BUILD << 16, 4);
    return cursor + 3;
}

/* It leaves to write_instance() whatever that has to think about. */
static NEVER_INLINE char *store_instance(Writer *w, char *cursor, PyObject *obj, MemoSlot *slot,
                                         const Plan *plan, int level) {
    DictView view;
    if (view_attributes(&view, obj) < 0) {
        PyErr_Clear();
        return NULL;
    }
    bool suits = plan->kind == PLAN_ATTRIBUTES
                     ? (view.size || !slot) && !(view.dict && Py_REFCNT(view.dict) > 1) &&
                           view.size <= BATCH_SIZE && !overrides_pickling(w->state, &view)
                     : !view.size && (plan->kind == PLAN_SLOTS || PyTuple_GET_SIZE(obj));
    if (unlikely(!suits)) {
        return NULL;
    }
    cursor = store_get(cursor, plan->class_index);
    if (plan->kind == PLAN_NAMED_TUPLE) {
        return store_tuple(w, cursor, obj, !slot, FRAME_NAMED_TUPLE, level);
    }
    store_little(cursor, OP_EMPTY_TUPLE | OP_NEWOBJ << 8, 2);
    cursor = store_memoize(w, cursor + 2, obj, slot);
    if (plan->kind == PLAN_SLOTS) {
        return store_slots(w, cursor, obj, plan->slots, level);
    }
    if (!view.size) {
        return cursor;
    }
    *cursor++ = (char)OP_EMPTY_DICT;
    return store_entries(w, cursor, obj, &view, FRAME_ATTRIBUTES, level);
}

/* `slot` is the free one for an object that may be met again, and else NULL. */
static ALWAYS_INLINE char *store_unseen(Writer *w, char *cursor, PyObject *obj, MemoSlot *slot,
                                        int level) {
    PyTypeObject *type = Py_TYPE(obj);
    bool has_room = slot ? memo_can_hash(&w->memo) : memo_can_log(&w->memo);
    if (unlikely(!has_room || level == SUBTREE_LEVELS)) {
        return NULL;
    }
    if (type == &PyList_Type) {
        if (PyList_GET_SIZE(obj) > BATCH_SIZE) {
            return NULL;
        }
        *cursor = (char)OP_EMPTY_LIST;
        return store_list(w, store_memoize(w, cursor + 1, obj, slot), obj, level);
    }
    if (type == &PyTuple_Type) {
        if (!PyTuple_GET_SIZE(obj)) {
            *cursor = (char)OP_EMPTY_TUPLE;
            return cursor + 1;
        }
        return store_tuple(w, cursor, obj, !slot, 0, level);
    }
    if (type == &PyDict_Type) {
        if (PyDict_GET_SIZE(obj) > BATCH_SIZE) {
            return NULL;
        }
        *cursor = (char)OP_EMPTY_DICT;
        cursor = store_memoize(w, cursor + 1, obj, slot);
        return PyDict_GET_SIZE(obj) ? store_dict(w, cursor, obj, level) : cursor;
    }
    if (type == &PySet_Type && set_is_small(obj)) {
        *cursor = (char)OP_EMPTY_SET;
        return store_set(w, store_memoize(w, cursor + 1, obj, slot), obj, true, level);
    }
    if (type == &PyFrozenSet_Type && set_is_small(obj)) {
        return store_set(w, cursor, obj, !slot, level);
    }
    const Plan *plan = known_plan(w, type);
    plan = plan && plan->epoch == w->epoch ? plan : NULL;
    if (plan && plan->kind <= PLAN_NAMED_TUPLE) {
        return store_instance(w, cursor, obj, slot, plan, level);
    }
    w->out.cursor = cursor;
    w->unique = slot ? NULL : obj;
    int status = write_without_parts(w, obj, plan);
    w->failed |= status < 0;
    return status == DONE ? w->out.cursor : NULL;
}

static char *store_branch(Writer *w, char *cursor, PyObject *obj, bool trusted, int level) {
    MemoSlot *slot = NULL;
    prefetch_neighbours(obj);
    if (unlikely(cursor >= w->out.limit)) {
        return NULL;
    }
    if (!trusted || !has_one_reference(obj)) {
        slot = memo_slot(&w->memo, obj);
        if (slot->index_plus_one) {
            return store_get(cursor, (Py_ssize_t)slot->index_plus_one - 1);
        }
    }
    return store_unseen(w, cursor, obj, slot, level);
}

NEVER_INLINE int push_begun(Writer *w) {
    int count = w->begun_count, status = w->failed ? -1 : MOVED;
    w->begun_count = 0;
    for (const Frame *frame = w->begun; frame < w->begun + count; frame++) {
        if (status < 0) {
            Py_XDECREF(frame->held); /* its container holds it too */
        } else if ((status = push_frame(w, frame)) > 0) {
            w->frames[w->depth - 1].memo_mark = frame->memo_mark;
        }
    }
    return status;
}

Py_ssize_t put_subtrees(Writer *w, PyObject **items, Py_ssize_t at, Py_ssize_t end) {
    char *cursor = w->out.cursor;
    if (end - at >= NUMBERS_AT_ONCE) {
        at += store_numbers(w, &cursor, items + at, end - at);
    }
    for (; at < end; at++) {
        char *next = store_item(w, cursor, items[at], true, -1);
        if (unlikely(!next)) {
            break;
        }
        cursor = next;
    }
    if (!w->begun_count && !w->failed) {
        w->out.cursor = cursor;
    }
    return at;
}

int write_subtree(Writer *w, PyObject *obj, bool trusted) {
    char *cursor = store_branch(w, w->out.cursor, obj, trusted, 0);
    if (likely(cursor)) {
        w->out.cursor = cursor;
        return DONE;
    }
    return w->begun_count ? push_begun(w) : w->failed ? -1 : DECLINED;
}
