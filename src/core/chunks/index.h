/* The table of a checkpoint's chunks. docs/format.md has the layout, which is frozen. */
#ifndef FARPICKLE_CHUNKS_INDEX_H
#define FARPICKLE_CHUNKS_INDEX_H

#include "base/state.h"
#include "wire/opcodes.h"

enum {
    ENTRY_SIZE = 32,
    LARGEST_CHUNK = 4 * 1024 * 1024, /* stored or unpacked */
    LARGEST_ITEM = 16,
};

/* What a chunk is part of. _formats/checkpoint/index.py has the same numbers. */
typedef enum {
    PART_OPCODES,
    PART_BYTES,
    PART_BYTEARRAY,
    PART_ARRAY,
    PART_READONLY_ARRAY,
    PART_STORAGE,
    PART_DEVICE_STORAGE,
    PART_PLAIN_INDEX,
    PART_KINDS,
} PartKind;

typedef struct {
    uint64_t offset;   /* of its stored bytes, from the start of the checkpoint */
    uint64_t checksum; /* of those */
    uint32_t stored, size;
    uint8_t kind, item_size;
    uint8_t is_first; /* of its buffer */
    uint8_t planes;   /* that its bytes were split into, or 1 */
    uint32_t reserved;
} Entry;

static inline Entry entry_at(const char *table, Py_ssize_t number) {
    const char *at = table + number * ENTRY_SIZE;
    return (Entry){.offset = load_little(at, 8),
                   .checksum = load_little(at + 8, 8),
                   .stored = (uint32_t)load_little(at + 16, 4),
                   .size = (uint32_t)load_little(at + 20, 4),
                   .kind = (uint8_t)at[24],
                   .item_size = (uint8_t)at[25],
                   .is_first = (uint8_t)at[26],
                   .planes = (uint8_t)at[27],
                   .reserved = (uint32_t)load_little(at + 28, 4)};
}

static inline bool is_buffer(uint8_t kind) {
    return kind != PART_OPCODES && kind != PART_PLAIN_INDEX;
}

#endif
