/* Which objects the stream already holds, and under which index.
 *
 * An object that has a single reference, under a parent that is walked once, cannot be met again.
 * It is only logged: borrowed, and not hashed. That holds until Python code runs, so
 * memo_settle() must come first. Every hashed object is owned. */
#ifndef FARPICKLE_WRITE_MEMO_H
#define FARPICKLE_WRITE_MEMO_H

#include "base/state.h"

typedef struct {
    uint32_t tag;
    uint32_t index_plus_one; /* 0 for a free slot */
} MemoSlot;

typedef struct {
    uintptr_t *objects; /* by index; the low bit marks a logged object */
    Py_ssize_t count;
    Py_ssize_t capacity;
    Py_ssize_t settled; /* nothing below this index is logged */
    MemoSlot *slots;
    uint32_t mask;
    Py_ssize_t hashed;
    size_t last_size; /* of the previous stream's table, as a guess for this one */
} Memo;

enum { MEMO_LOGGED = 1 };

/* Makes an empty memo. After a failure it needs no freeing. */
int memo_init(Memo *memo);

/* Forgets every object. Their finalizers may run, and find it empty. */
void memo_clear(Memo *memo);

/* The same, and frees its room. */
void memo_free(Memo *memo);

/* Forgets the objects from index `keep` on. The memo must be settled. */
void memo_truncate(Memo *memo, Py_ssize_t keep);

/* Makes room to log or hash one more object. Runs no Python code. */
int memo_grow(Memo *memo);

/* Owns and hashes what was logged. Where memory runs out it forgets the rest, and fails. */
int memo_settle(Memo *memo);

/* Enters `obj` under an index of the caller's choice. */
int memo_put(Memo *memo, Py_ssize_t index, PyObject *obj);

/* Whether no object is only logged. */
bool memo_is_settled(const Memo *memo);

/* Whether the table finds every owned object under its index, and holds nothing else. */
bool memo_is_consistent(const Memo *memo);

/* Borrowed, or NULL for an index that was forgotten. */
static inline PyObject *memo_object(const Memo *memo, Py_ssize_t index) {
    return (PyObject *)(memo->objects[index] & ~(uintptr_t)MEMO_LOGGED);
}

/* Neighbours in memory get neighbouring slots, which keeps a large table in the cache. */
static ALWAYS_INLINE uint32_t memo_tag(const void *obj) {
    uint64_t address = (uintptr_t)obj;
    return (uint32_t)(address >> 4) + (uint32_t)(address >> 36) * 0x9E3779B1U;
}

static ALWAYS_INLINE uint32_t memo_stride(uint32_t tag) { return (tag * 0x9E3779B1U) >> 12 | 1; }

/* The slot that holds `obj`, or the free one where it belongs. */
static ALWAYS_INLINE MemoSlot *memo_slot(const Memo *memo, const void *obj) {
    uint32_t tag = memo_tag(obj);
    for (uint32_t at = tag;; at += memo_stride(tag)) {
        MemoSlot *slot = &memo->slots[at & memo->mask];
        if (!slot->index_plus_one ||
            (slot->tag == tag && memo->objects[slot->index_plus_one - 1] == (uintptr_t)obj)) {
            return slot;
        }
    }
}

/* The index, or -1. */
static ALWAYS_INLINE Py_ssize_t memo_find(const Memo *memo, const void *obj) {
    return (Py_ssize_t)memo_slot(memo, obj)->index_plus_one - 1;
}

static ALWAYS_INLINE bool memo_can_log(const Memo *memo) { return memo->count < memo->capacity; }

static ALWAYS_INLINE bool memo_can_hash(const Memo *memo) {
    return memo_can_log(memo) && memo->hashed < (Py_ssize_t)(memo->mask / 2);
}

static ALWAYS_INLINE void memo_log(Memo *memo, PyObject *obj) {
    assert(memo_can_log(memo));
    memo->objects[memo->count++] = (uintptr_t)obj | MEMO_LOGGED;
}

static ALWAYS_INLINE void memo_hash_at(Memo *memo, MemoSlot *slot, PyObject *obj) {
    assert(memo_can_hash(memo));
    memo->objects[memo->count++] = (uintptr_t)Py_NewRef(obj);
    *slot = (MemoSlot){memo_tag(obj), (uint32_t)memo->count};
    memo->hashed++;
}

static inline int memo_add(Memo *memo, PyObject *obj) {
    if (unlikely(!memo_can_hash(memo)) && memo_grow(memo) < 0) {
        return -1;
    }
    memo_hash_at(memo, memo_slot(memo, obj), obj);
    return 0;
}

#endif
