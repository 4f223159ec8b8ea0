#include "wire/opcodes.h"

#include "chunks/checksum.h"

enum { LANES = 4, WORD = 8, STRIPE = LANES * WORD };

static const uint64_t PRIMES[] = {0x9E3779B185EBCA87U, 0xC2B2AE3D27D4EB4FU, 0x165667B19E3779F9U,
                                  0x85EBCA77C2B2AE63U, 0x27D4EB2F165667C5U};

static ALWAYS_INLINE uint64_t rotated(uint64_t value, int bits) {
    return value << bits | value >> (64 - bits);
}

static ALWAYS_INLINE uint64_t stirred(uint64_t lane, uint64_t word) {
    return rotated(lane + word * PRIMES[1], 31) * PRIMES[0];
}

/* `size` is a positive multiple of STRIPE. */
static uint64_t sum_of_stripes(const char *data, size_t size) {
    uint64_t a = PRIMES[0] + PRIMES[1], b = PRIMES[1], c = 0, d = 0 - PRIMES[0];
    for (const char *end = data + size; data < end; data += STRIPE) {
        a = stirred(a, load_little(data, WORD));
        b = stirred(b, load_little(data + 8, WORD));
        c = stirred(c, load_little(data + 16, WORD));
        d = stirred(d, load_little(data + 24, WORD));
    }
    const uint64_t lanes[LANES] = {a, b, c, d};
    uint64_t sum = rotated(a, 1) + rotated(b, 7) + rotated(c, 12) + rotated(d, 18);
    for (int lane = 0; lane < LANES; lane++) {
        sum = (sum ^ stirred(0, lanes[lane])) * PRIMES[0] + PRIMES[3];
    }
    return sum;
}

uint64_t checksum_of(const char *data, size_t size) {
    size_t at = size - size % STRIPE;
    uint64_t sum = (at ? sum_of_stripes(data, at) : PRIMES[4]) + size;
    for (; size - at >= WORD; at += WORD) {
        sum = rotated(sum ^ stirred(0, load_little(data + at, WORD)), 27) * PRIMES[0] + PRIMES[3];
    }
    if (size - at >= 4) {
        sum = rotated(sum ^ load_little(data + at, 4) * PRIMES[0], 23) * PRIMES[1] + PRIMES[2];
        at += 4;
    }
    for (; at < size; at++) {
        sum = rotated(sum ^ (uint8_t)data[at] * PRIMES[4], 11) * PRIMES[0];
    }
    sum = (sum ^ sum >> 33) * PRIMES[1];
    sum = (sum ^ sum >> 29) * PRIMES[2];
    return sum ^ sum >> 32;
}
