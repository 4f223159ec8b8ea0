#include "wire/blob_compression.h"

#include "wire/opcodes.h"

enum { REPEAT = 128, LONGEST_RUN = 127, SHORTEST_REPEAT = 5, HASH_BITS = 10 };

static size_t count_zeros(const char *from, size_t most) {
    size_t count = 0;
    while (count < most && !from[count]) {
        count++;
    }
    return count;
}

static size_t count_equal(const char *first, const char *second, size_t most) {
    size_t count = 0;
    while (count < most && first[count] == second[count]) {
        count++;
    }
    return count;
}

/* Notes the bytes at `at`, and returns how far back they may have been seen, or 0. */
static size_t distance_to_last(uint16_t *seen, const char *from, size_t at, size_t size) {
    if (size - at < SHORTEST_REPEAT) {
        return 0;
    }
    uint64_t hash = load_little(from + at, SHORTEST_REPEAT) * 0x9E3779B97F4A7C15U;
    uint16_t *slot = &seen[hash >> (64 - HASH_BITS)];
    size_t distance = (uint16_t)(at - *slot);
    *slot = (uint16_t)at;
    return distance <= at ? distance : 0;
}

size_t compress_blob(char *to, const char *from, size_t size) {
    uint16_t seen[1 << HASH_BITS] = {0};
    size_t used = 0;
    for (size_t at = 0; at < size;) {
        size_t most = Py_MIN(size - at, LONGEST_RUN), zeros = count_zeros(from + at, most);
        size_t distance = distance_to_last(seen, from, at, size);
        size_t repeated = distance ? count_equal(from + at - distance, from + at, most) : 0;
        if (repeated >= SHORTEST_REPEAT && repeated > zeros + 2) {
            to[used++] = 0;
            to[used++] = (char)(REPEAT + repeated);
            store_little(to + used, distance, 2);
            used += 2;
            at += repeated;
        } else if (zeros) {
            to[used++] = 0;
            to[used++] = (char)zeros;
            at += zeros;
        } else {
            to[used++] = from[at++];
        }
    }
    return used;
}

Py_ssize_t decompress_blob(char *to, const char *from, size_t size) {
    size_t used = 0;
    for (size_t at = 0; at < size;) {
        char byte = from[at++];
        size_t count = 1, distance = 0;
        if (!byte) {
            if (at == size) {
                return -1;
            }
            count = (uint8_t)from[at++];
        }
        if (count >= REPEAT) {
            count -= REPEAT;
            distance = size - at < 2 ? 0 : (size_t)load_little(from + at, 2);
            at += 2;
            if (!distance || distance > used) {
                return -1;
            }
        }
        for (size_t i = used; to && i < used + count; i++) {
            to[i] = (char)(distance ? to[i - distance] : byte);
        }
        used += count;
    }
    return (Py_ssize_t)used;
}
