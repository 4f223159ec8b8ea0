/* Fills the hash table of a dict with plain keys in place: sized once for a whole batch, with no
 * call per entry, and with the references of the stack. */
#include "cpython/dicts.h"
#include "cpython/sequences.h"
#include "system/pages.h"

#if PRIVATE_LAYOUTS

/* The hash of an exact str, or -1 where it has not been computed yet. */
static ALWAYS_INLINE Py_hash_t known_hash(PyObject *text) { return ((PyASCIIObject *)text)->hash; }

static ALWAYS_INLINE bool dict_is_watched(PyDictObject *dict) {
#if SINCE_3_14
    return dict->_ma_watcher_tag & 0xFF;
#elif SINCE_3_12
    /* The field after ma_used, which cannot be named without a deprecation warning. */
    uint64_t tag;
    memcpy(&tag, (char *)&dict->ma_keys - sizeof tag, sizeof tag);
    return tag & 0xFF;
#else
    return false;
#endif
}

static ALWAYS_INLINE PyDictKeysObject *table_allocate(size_t size) {
    return SINCE_3_13 ? PyMem_Malloc(size) : PyObject_Malloc(size);
}

/* Frees a table whose entries have moved, or lets go of the one that empty dicts share. */
static ALWAYS_INLINE void table_release(PyDictKeysObject *table) {
    if (table->dk_refcnt != 1) {
        table->dk_refcnt -= !SINCE_3_12;
    } else if (SINCE_3_13) {
        PyMem_Free(table);
    } else {
        PyObject_Free(table);
    }
}

enum {
    SMALLEST_TABLE = 3, /* sizes are powers of two, and these are their exponents */
    LARGEST_TABLE = 26,
    PERTURB_SHIFT = 5,
    PREFETCH_DISTANCE = 16,
};

static ALWAYS_INLINE Py_ssize_t entries_in(int exponent) { return ((Py_ssize_t)2 << exponent) / 3; }

/* An index takes 1 << index_shift() bytes. */
static ALWAYS_INLINE int index_shift(int exponent) { return (exponent >= 8) + (exponent >= 16); }

static ALWAYS_INLINE Py_ssize_t index_at(const PyDictKeysObject *table, int shift, size_t slot) {
    const void *indices = table->dk_indices;
    if (shift == 0) {
        return ((const int8_t *)indices)[slot];
    }
    return shift == 1 ? ((const int16_t *)indices)[slot] : ((const int32_t *)indices)[slot];
}

static ALWAYS_INLINE void set_index(PyDictKeysObject *table, int shift, size_t slot,
                                    Py_ssize_t index) {
    void *indices = table->dk_indices;
    if (shift == 0) {
        ((int8_t *)indices)[slot] = (int8_t)index;
    } else if (shift == 1) {
        ((int16_t *)indices)[slot] = (int16_t)index;
    } else {
        ((int32_t *)indices)[slot] = (int32_t)index;
    }
}

/* Appends pairs whose hashes are known. With `distinct` false, stops at the first hash that is
 * there already. Returns how many it took. */
static ALWAYS_INLINE Py_ssize_t insert_pairs(PyDictKeysObject *table, int shift,
                                             PyObject *const *pairs, Py_ssize_t count,
                                             bool distinct) {
    PyDictUnicodeEntry *entries = DK_UNICODE_ENTRIES(table);
    size_t mask = ((size_t)1 << table->dk_log2_size) - 1;
    Py_ssize_t start = table->dk_nentries, done = 0;
    for (; done < count; done++) {
        if (shift == 2 && done + 2 * (Py_ssize_t)PREFETCH_DISTANCE < count) {
            prefetch(pairs[2 * (done + 2 * (Py_ssize_t)PREFETCH_DISTANCE)]);
            size_t coming = (size_t)known_hash(pairs[2 * (done + PREFETCH_DISTANCE)]) & mask;
            prefetch((const int32_t *)table->dk_indices + coming);
        }
        PyObject *key = pairs[2 * done];
        Py_hash_t hash = known_hash(key);
        size_t perturb = (size_t)hash, slot = perturb & mask;
        for (Py_ssize_t other; (other = index_at(table, shift, slot)) >= 0;) {
            if (!distinct && unlikely(known_hash(entries[other].me_key) == hash)) {
                goto end;
            }
            perturb >>= PERTURB_SHIFT;
            slot = (slot * 5 + perturb + 1) & mask;
        }
        set_index(table, shift, slot, start + done);
        entries[start + done] = (PyDictUnicodeEntry){key, pairs[2 * done + 1]};
    }
end:
    table->dk_nentries += done;
    table->dk_usable -= done;
    return done;
}

/* Appends an entry to a table for any keys, unless its hash is there already. */
static ALWAYS_INLINE bool insert_entry(PyDictKeysObject *table, PyDictKeyEntry entry,
                                       bool distinct) {
    PyDictKeyEntry *entries = DK_ENTRIES(table);
    int shift = index_shift(table->dk_log2_size);
    size_t mask = ((size_t)1 << table->dk_log2_size) - 1;
    size_t perturb = (size_t)entry.me_hash, slot = perturb & mask;
    for (Py_ssize_t other; (other = index_at(table, shift, slot)) >= 0;) {
        if (!distinct && unlikely(entries[other].me_hash == entry.me_hash)) {
            return false;
        }
        perturb >>= PERTURB_SHIFT;
        slot = (slot * 5 + perturb + 1) & mask;
    }
    set_index(table, shift, slot, table->dk_nentries);
    entries[table->dk_nentries++] = entry;
    table->dk_usable--;
    return true;
}

static NEVER_INLINE Py_ssize_t insert_entries(PyDictKeysObject *table, PyObject *const *pairs,
                                              Py_ssize_t count) {
    Py_ssize_t done = 0;
    for (; done < count; done++) {
        PyObject *key = pairs[2 * done];
        PyDictKeyEntry entry = {Py_TYPE(key)->tp_hash(key), key, pairs[2 * done + 1]};
        if (unlikely(entry.me_hash == -1)) {
            PyErr_Clear(); /* the caller tries the rest in its own way */
            break;
        }
        if (!insert_entry(table, entry, false)) {
            break;
        }
    }
    return done;
}

static ALWAYS_INLINE PyDictKeysObject *new_table(int exponent, bool only_text) {
    size_t index_bytes = (size_t)1 << (exponent + index_shift(exponent));
    size_t entry_bytes = (size_t)entries_in(exponent) *
                         (only_text ? sizeof(PyDictUnicodeEntry) : sizeof(PyDictKeyEntry));
    PyDictKeysObject *table = table_allocate(sizeof *table + index_bytes + entry_bytes);
    if (unlikely(!table)) {
        PyErr_NoMemory();
        return NULL;
    }
    expect_to_fill(table->dk_indices, (Py_ssize_t)(index_bytes + entry_bytes));
    table->dk_refcnt = 1;
    table->dk_log2_size = (uint8_t)exponent;
    table->dk_log2_index_bytes = (uint8_t)(exponent + index_shift(exponent));
    table->dk_kind = only_text ? DICT_KEYS_UNICODE : DICT_KEYS_GENERAL;
    table->dk_version = 0;
    table->dk_usable = entries_in(exponent);
    table->dk_nentries = 0;
    memset(table->dk_indices, 0xFF, index_bytes);
    memset(table->dk_indices + index_bytes, 0, entry_bytes);
    return table;
}

static NEVER_INLINE PyDictKeysObject *larger_table(PyDictKeysObject *old, Py_ssize_t size,
                                                   bool only_text) {
    int exponent = SMALLEST_TABLE;
    while (entries_in(exponent) < size) {
        exponent++;
    }
    PyDictKeysObject *table = new_table(exponent, only_text);
    for (Py_ssize_t i = 0; table && !only_text && i < old->dk_nentries; i++) {
        (void)insert_entry(table, DK_ENTRIES(old)[i], true);
    }
    if (table && only_text && old->dk_nentries) {
        (void)insert_pairs(table, index_shift(exponent), &DK_UNICODE_ENTRIES(old)->me_key,
                           old->dk_nentries, true);
    }
    return table;
}

/* Whether nothing but the stack and the memo can know about the table, and it has no gaps. */
static ALWAYS_INLINE bool is_ours_to_fill(PyDictObject *dict, Py_ssize_t count) {
    PyDictKeysObject *table = dict->ma_keys;
    return Py_REFCNT(dict) <= 2 && table->dk_kind != DICT_KEYS_SPLIT &&
           table->dk_nentries == dict->ma_used && (!table->dk_version || table->dk_refcnt != 1) &&
           !dict_is_watched(dict) && dict->ma_used + count <= entries_in(LARGEST_TABLE);
}

Py_ssize_t move_into_dict(PyObject *obj, PyObject *const *pairs, Py_ssize_t count) {
    PyDictObject *dict = (PyDictObject *)obj;
    if (unlikely(!count || !is_ours_to_fill(dict, count))) {
        return 0;
    }
    PyDictKeysObject *table = dict->ma_keys;
    bool needs_collector = false, only_text = DK_IS_UNICODE(table);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *key = pairs[2 * i];
        if (unlikely(!PyUnicode_CheckExact(key))) {
            if (!is_plain_key(key, KEY_DEPTH) || (only_text && dict->ma_used)) {
                return 0;
            }
            only_text = false;
            needs_collector |= may_join_cycle(key);
        } else if (known_hash(key) == -1 && unlikely(PyUnicode_Type.tp_hash(key) == -1)) {
            return -1;
        }
        needs_collector |= may_join_cycle(pairs[2 * i + 1]);
    }
    if (table->dk_usable < count || only_text != DK_IS_UNICODE(table)) {
        bool smallest = only_text && !dict->ma_used && count <= entries_in(SMALLEST_TABLE);
        table = smallest ? new_table(SMALLEST_TABLE, true)
                         : larger_table(table, dict->ma_used + count, only_text);
        if (unlikely(!table)) {
            return -1;
        }
        table_release(dict->ma_keys);
        dict->ma_keys = table;
    }
    if (!needs_collector) {
        untrack_if_empty(obj);
    }
    int shift = index_shift(table->dk_log2_size);
    Py_ssize_t moved = !only_text           ? insert_entries(table, pairs, count)
                       : likely(shift == 0) ? insert_pairs(table, 0, pairs, count, false)
                                            : insert_pairs(table, shift, pairs, count, false);
    dict->ma_used += moved;
    assert(table->dk_usable >= 0 && table->dk_nentries == dict->ma_used);
    if (needs_collector && !_PyObject_GC_IS_TRACKED(obj)) {
        PyObject_GC_Track(obj);
    }
    return moved;
}

int dict_reserve(PyObject *obj, Py_ssize_t count) {
    PyDictObject *dict = (PyDictObject *)obj;
    if (count <= entries_in(SMALLEST_TABLE) || dict->ma_used || !is_ours_to_fill(dict, count)) {
        return 0;
    }
    PyDictKeysObject *table = larger_table(dict->ma_keys, count, true);
    if (!table) {
        return -1;
    }
    table_release(dict->ma_keys);
    dict->ma_keys = table;
    return 0;
}

#else

int dict_reserve(PyObject *dict, Py_ssize_t count) { return 0; }

Py_ssize_t move_into_dict(PyObject *dict, PyObject *const *pairs, Py_ssize_t count) {
    Py_ssize_t moved = 0;
    for (; moved < count && PyUnicode_CheckExact(pairs[0]); pairs += 2) {
        Py_ssize_t size = PyDict_GET_SIZE(dict);
        if (!PyDict_SetDefault(dict, pairs[0], pairs[1])) {
            PyErr_Clear(); /* the caller tries the rest in its own way */
        }
        if (PyDict_GET_SIZE(dict) == size) {
            break;
        }
        Py_DECREF(pairs[0]);
        Py_DECREF(pairs[1]);
        moved++;
    }
    return moved;
}

#endif
