#include "write/memo.h"

#include "system/pages.h"

enum { FIRST_SLOTS = 128, KEPT_OBJECTS = 1 << 18, TRUSTED_GUESS = 16 };

int memo_init(Memo *memo) {
    *memo = (Memo){.slots = PyMem_Calloc(FIRST_SLOTS, sizeof(MemoSlot)), .mask = FIRST_SLOTS - 1};
    if (!memo->slots) {
        PyErr_NoMemory();
        return -1;
    }
    return 0;
}

static void empty_table(Memo *memo) {
    memo->last_size = (size_t)memo->mask + 1;
    if (memo->mask >= FIRST_SLOTS) {
        MemoSlot *smaller = PyMem_Malloc(FIRST_SLOTS * sizeof(MemoSlot));
        if (smaller) {
            PyMem_Free(memo->slots);
            memo->slots = smaller;
            memo->mask = FIRST_SLOTS - 1;
        }
    }
    memset(memo->slots, 0, ((size_t)memo->mask + 1) * sizeof(MemoSlot));
}

/* Where few of many objects are owned, the table finds them sooner. Moves them to the front. */
static Py_ssize_t gather_owned(const Memo *memo) {
    enum { FEW = 512 };
    uintptr_t owned[FEW];
    Py_ssize_t count = 0;
    if (memo->mask >= FEW || memo->count < 8 * (Py_ssize_t)memo->mask) {
        return memo->count;
    }
    for (uint32_t i = 0; i <= memo->mask; i++) {
        if (memo->slots[i].index_plus_one) {
            owned[count++] = memo->objects[memo->slots[i].index_plus_one - 1];
        }
    }
    memcpy(memo->objects, owned, (size_t)count * sizeof *owned);
    return count;
}

void memo_clear(Memo *memo) {
    /* A finalizer may look at the memo, so it is empty before the first reference goes. */
    uintptr_t *objects = memo->objects;
    Py_ssize_t count = gather_owned(memo), capacity = memo->capacity, owned = memo->hashed;
    memo->objects = NULL;
    memo->count = memo->capacity = memo->settled = memo->hashed = 0;
    if (owned) {
        empty_table(memo);
    }
    for (Py_ssize_t i = 0; owned && i < count; i++) {
        if (objects[i] && !(objects[i] & MEMO_LOGGED)) {
            Py_DECREF((PyObject *)objects[i]);
            owned--;
        }
    }
    if (memo->objects || capacity > KEPT_OBJECTS) {
        PyMem_Free(objects);
    } else {
        memo->objects = objects;
        memo->capacity = capacity;
    }
}

bool memo_is_settled(const Memo *memo) {
    Py_ssize_t i = memo->settled;
    while (i < memo->count && !(memo->objects[i] & MEMO_LOGGED)) {
        i++;
    }
    return i >= memo->count;
}

bool memo_is_consistent(const Memo *memo) {
    Py_ssize_t owned = 0;
    for (Py_ssize_t i = 0; i < memo->count; i++) {
        bool is_logged = memo->objects[i] & MEMO_LOGGED;
        if (is_logged ? i < memo->settled
                      : memo->objects[i] && memo_find(memo, memo_object(memo, i)) != i) {
            return false;
        }
        owned += memo->objects[i] && !is_logged;
    }
    return owned == memo->hashed && owned <= memo->mask / 2 + 1;
}

void memo_truncate(Memo *memo, Py_ssize_t keep) {
    assert(memo_is_settled(memo));
    memset(memo->slots, 0, ((size_t)memo->mask + 1) * sizeof(MemoSlot));
    for (Py_ssize_t i = 0; i < keep; i++) {
        PyObject *obj = memo_object(memo, i);
        if (obj) {
            *memo_slot(memo, obj) = (MemoSlot){memo_tag(obj), (uint32_t)i + 1};
        }
    }
    while (memo->count > keep) {
        memo->settled = --memo->count;
        PyObject *obj = memo_object(memo, memo->count);
        memo->hashed -= obj != NULL;
        Py_XDECREF(obj);
    }
}

void memo_free(Memo *memo) {
    memo_clear(memo);
    PyMem_Free(memo->objects);
    PyMem_Free(memo->slots);
}

static int make_room_in_table(Memo *memo, Py_ssize_t entries) {
    size_t size = (size_t)memo->mask + 1;
    if ((size_t)entries < size / 2) {
        return 0;
    }
    while (size / 2 <= (size_t)entries) {
        size *= size < (1 << 15) ? 4 : 2;
    }
    size = size >= memo->last_size / TRUSTED_GUESS ? Py_MAX(size, memo->last_size) : size;
    MemoSlot *slots = size - 1 <= UINT32_MAX && size <= PY_SSIZE_T_MAX / sizeof(MemoSlot)
                          ? PyMem_Malloc(size * sizeof(MemoSlot))
                          : NULL;
    if (!slots) {
        PyErr_NoMemory();
        return -1;
    }
    /* Not calloc(): a slot is read before it is written, so each fresh page would fault twice. */
    expect_to_fill((char *)slots, (ptrdiff_t)(size * sizeof(MemoSlot)));
    memset(slots, 0, size * sizeof(MemoSlot));
    uint32_t mask = (uint32_t)(size - 1);
    for (size_t i = 0; i <= memo->mask; i++) {
        MemoSlot slot = memo->slots[i];
        if (slot.index_plus_one) {
            uint32_t at = slot.tag;
            while (slots[at & mask].index_plus_one) {
                at += memo_stride(slot.tag);
            }
            slots[at & mask] = slot;
        }
    }
    PyMem_Free(memo->slots);
    memo->slots = slots;
    memo->mask = mask;
    return 0;
}

int memo_grow(Memo *memo) {
    if (!memo_can_log(memo)) {
        if (memo->capacity > INT32_MAX) {
            PyErr_SetString(PyExc_OverflowError, "too many objects for one pickle");
            return -1;
        }
        if (grow_array(&memo->objects, &memo->capacity, memo->count + 1, sizeof(uintptr_t)) < 0) {
            return -1;
        }
    }
    return make_room_in_table(memo, memo->hashed + 1);
}

int memo_settle(Memo *memo) {
    int status = make_room_in_table(memo, memo->count);
    for (Py_ssize_t i = memo->settled; i < memo->count; i++) {
        if (!(memo->objects[i] & MEMO_LOGGED)) {
            continue;
        }
        PyObject *obj = memo_object(memo, i);
        memo->objects[i] = 0;
        if (status == 0) {
            *memo_slot(memo, obj) = (MemoSlot){memo_tag(obj), (uint32_t)i + 1};
            memo->objects[i] = (uintptr_t)Py_NewRef(obj);
            memo->hashed++;
        }
    }
    memo->settled = memo->count;
    return status;
}

int memo_put(Memo *memo, Py_ssize_t index, PyObject *obj) {
    if (index < 0 || index >= INT32_MAX || (index < memo->count && memo->objects[index]) ||
        memo_find(memo, obj) >= 0) {
        PyErr_SetString(PyExc_ValueError, "each object in a memo needs an index of its own");
        return -1;
    }
    while (memo->count <= index || !memo_can_hash(memo)) {
        if (memo_grow(memo) < 0) {
            return -1;
        }
        if (memo->count <= index) {
            memo->objects[memo->count++] = 0;
        }
    }
    *memo_slot(memo, obj) = (MemoSlot){memo_tag(obj), (uint32_t)index + 1};
    memo->objects[index] = (uintptr_t)Py_NewRef(obj);
    memo->hashed++;
    return 0;
}
