/* The checksum of a chunk, and the digests that a fingerprint is made of. */
#ifndef FARPICKLE_WIRE_CHECKSUM_H
#define FARPICKLE_WIRE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* The function that is published as XXH3-64. Data under 256 bytes is filled up with zeros first,
 * which spares its special cases for short input. Needs no GIL. */
uint64_t checksum_of(const char *data, size_t size);

typedef struct {
    uint64_t low, high;
} Digest;

/* 128 bits, made with the steps of XXH3. It tells values apart, and does not resist a forger. */
Digest digest_of(const char *data, size_t size);

/* Of two digests in this order. */
Digest digest_pair(Digest first, Digest second);

/* Of two digests in either order. */
static inline Digest digest_sum(Digest one, Digest other) {
    return (Digest){one.low + other.low, one.high + other.high};
}

#endif
