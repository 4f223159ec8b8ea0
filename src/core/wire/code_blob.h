/* How a code object is laid out in a stream. Frozen: stored streams depend on it.
 *
 *     4 bytes   the bytecode magic number of the sender
 *     8 bytes   a checksum of everything after it
 *     2 bytes   the sender's major and minor version
 *     1 byte    the length of the name
 *     ...       the qualified name in UTF-8, cut to 255 bytes
 *     ...       the code object, in marshal's version 2, compressed as in blob_compression.h
 */
#ifndef FARPICKLE_CODE_BLOB_H
#define FARPICKLE_CODE_BLOB_H

#include "wire/opcodes.h"

enum {
    BLOB_CHECKSUM = 4,
    BLOB_VERSION = 12,
    BLOB_NAME_LENGTH = 14,
    BLOB_NAME = 15,
    BLOB_MARSHAL_VERSION = 2, /* later ones depend on reference counts */
};

/* Each round is a bijection of the sum, so a change within one word always shows. */
static inline uint64_t blob_checksum(const char *blob, size_t size) {
    const uint64_t odd = 0x9E3779B97F4A7C15U;
    uint64_t sum = (load_little(blob, BLOB_CHECKSUM) ^ (uint64_t)size << 32) * odd;
    for (size_t at = BLOB_VERSION; at < size; at += 8) {
        sum = (sum ^ load_little(blob + at, Py_MIN(size - at, 8))) * odd;
        sum ^= sum >> 29;
    }
    return sum;
}

#endif
