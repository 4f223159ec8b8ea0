#include "wire/opcodes.h"

#include "wire/checksum.h"

#if defined(__x86_64__) && defined(__GNUC__)
#define MAY_HAVE_AVX2 1
#include <immintrin.h>
#else
#define MAY_HAVE_AVX2 0
#endif

enum { LANE = 8, LANES = 8, STRIPE = LANES * LANE, BLOCK = 16 * STRIPE, SHORTEST = 256 };

/* The constants of the function's specification. */
static const char KEY[] =
    "\xb8\xfe\x6c\x39\x23\xa4\x4b\xbe\x7c\x01\x81\x2c\xf7\x21\xad\x1c\xde\xd4\x6d\xe9\x83\x90"
    "\x97\xdb\x72\x40\xa4\xa4\xb7\xb3\x67\x1f\xcb\x79\xe6\x4e\xcc\xc0\xe5\x78\x82\x5a\xd0\x7d"
    "\xcc\xff\x72\x21\xb8\x08\x46\x74\xf7\x43\x24\x8e\xe0\x35\x90\xe6\x81\x3a\x26\x4c\x3c\x28"
    "\x52\xbb\x91\xc3\x00\xcb\x88\xd0\x65\x8b\x1b\x53\x2e\xa3\x71\x64\x48\x97\xa2\x0d\xf9\x4e"
    "\x38\x19\xef\x46\xa9\xde\xac\xd8\xa8\xfa\x76\x3f\xe3\x9c\x34\x3f\xf9\xdc\xbb\xc7\xc7\x0b"
    "\x4f\x1d\x8a\x51\xe0\x4b\xcd\xb4\x59\x31\xc8\x9f\x7e\xc9\xd9\x78\x73\x64\xea\xc5\xac\x83"
    "\x34\xd3\xeb\xc3\xc5\x81\xa0\xff\xfa\x13\x63\xeb\x17\x0d\xdd\x51\xb7\xf0\xda\x49\xd3\x16"
    "\x55\x26\x29\xd4\x68\x9e\x2b\x16\xbe\x58\x7d\x47\xa1\xfc\x8f\xf8\xb8\xd1\x7a\xd0\x31\xce"
    "\x45\xcb\x3a\x8f\x95\x16\x04\x28\xaf\xd7\xfb\xca\xbb\x4b\x40\x7e";
static const uint64_t FIRST_LANES[LANES] = {
    0xC2B2AE3DU,         0x9E3779B185EBCA87U, 0xC2B2AE3D27D4EB4FU, 0x165667B19E3779F9U,
    0x85EBCA77C2B2AE63U, 0x85EBCA77U,         0x27D4EB2F165667C5U, 0x9E3779B1U};
static const uint64_t LAST_FACTOR = 0x165667919E3779F9U;
enum { KEY_OF_SCRAMBLE = 128, KEY_OF_LAST_STRIPE = 121, KEY_OF_MERGE = 11 };

/* Each stripe has its key one word further on. */
static void add_stripes(uint64_t *lanes, const char *data, size_t stripes, const char *key) {
    for (; stripes; stripes--, data += STRIPE, key += LANE) {
        for (size_t lane = 0; lane < LANES; lane++) {
            uint64_t word = load_little(data + lane * LANE, LANE);
            uint64_t keyed = word ^ load_little(key + lane * LANE, LANE);
            lanes[lane ^ 1] += word;
            lanes[lane] += (keyed & UINT32_MAX) * (keyed >> 32);
        }
    }
}

static ALWAYS_INLINE void scramble(uint64_t *lanes) {
    for (size_t lane = 0; lane < LANES; lane++) {
        uint64_t key = load_little(KEY + KEY_OF_SCRAMBLE + lane * LANE, LANE);
        lanes[lane] = (lanes[lane] ^ lanes[lane] >> 47 ^ key) * FIRST_LANES[7];
    }
}

#if MAY_HAVE_AVX2
#define WITH_AVX2 __attribute__((target("avx2")))

WITH_AVX2 static ALWAYS_INLINE __m256i with_words(__m256i sums, const char *data, const char *key) {
    __m256i words = _mm256_loadu_si256((const void *)data);
    __m256i keyed = _mm256_xor_si256(words, _mm256_loadu_si256((const void *)key));
    __m256i products = _mm256_mul_epu32(keyed, _mm256_srli_epi64(keyed, 32));
    __m256i neighbours = _mm256_shuffle_epi32(words, _MM_SHUFFLE(1, 0, 3, 2));
    return _mm256_add_epi64(sums, _mm256_add_epi64(products, neighbours));
}

WITH_AVX2 static void add_blocks_with_avx2(uint64_t *lanes, const char *data, size_t blocks) {
    for (; blocks; blocks--) {
        __m256i low = _mm256_setzero_si256(), high = low;
        for (size_t stripe = 0; stripe < BLOCK / STRIPE; stripe++, data += STRIPE) {
            low = with_words(low, data, KEY + stripe * LANE);
            high = with_words(high, data + STRIPE / 2, KEY + stripe * LANE + STRIPE / 2);
        }
        uint64_t sums[LANES];
        _mm256_storeu_si256((void *)sums, low);
        _mm256_storeu_si256((void *)(sums + LANES / 2), high);
        for (size_t lane = 0; lane < LANES; lane++) {
            lanes[lane] += sums[lane];
        }
        scramble(lanes);
    }
}
#endif

static void add_blocks(uint64_t *lanes, const char *data, size_t blocks) {
#if MAY_HAVE_AVX2
    /* A single block takes the plain way, so that the tests cover both on any machine. */
    if (blocks > 1 && __builtin_cpu_supports("avx2")) {
        add_blocks_with_avx2(lanes, data, blocks);
        return;
    }
#endif
    for (; blocks; blocks--, data += BLOCK) {
        add_stripes(lanes, data, BLOCK / STRIPE, KEY);
        scramble(lanes);
    }
}

/* The two halves of their 128-bit product, combined. */
static ALWAYS_INLINE uint64_t folded_product(uint64_t one, uint64_t other) {
#ifdef __SIZEOF_INT128__
    __extension__ unsigned __int128 product = (unsigned __int128)one * other;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
#else
    uint64_t lows = (one & UINT32_MAX) * (other & UINT32_MAX);
    uint64_t first = (one >> 32) * (other & UINT32_MAX) + (lows >> 32);
    uint64_t second = (one & UINT32_MAX) * (other >> 32) + (first & UINT32_MAX);
    return one * other ^ ((one >> 32) * (other >> 32) + (first >> 32) + (second >> 32));
#endif
}

static ALWAYS_INLINE uint64_t keyed_product(uint64_t one, uint64_t other, const char *key) {
    return folded_product(one ^ load_little(key, LANE), other ^ load_little(key + LANE, LANE));
}

static ALWAYS_INLINE uint64_t avalanche(uint64_t sum) {
    sum = (sum ^ sum >> 37) * LAST_FACTOR;
    return sum ^ sum >> 32;
}

/* `size` is a stripe at least. */
static void fill_lanes(uint64_t *lanes, const char *data, size_t size) {
    size_t blocks = (size - 1) / BLOCK;
    memcpy(lanes, FIRST_LANES, sizeof FIRST_LANES);
    add_blocks(lanes, data, blocks);
    add_stripes(lanes, data + blocks * BLOCK, (size - 1) % BLOCK / STRIPE, KEY);
    add_stripes(lanes, data + size - STRIPE, 1, KEY + KEY_OF_LAST_STRIPE);
}

static uint64_t merged(const uint64_t *lanes, const char *key, uint64_t sum) {
    for (size_t lane = 0; lane < LANES; lane += 2) {
        sum += keyed_product(lanes[lane], lanes[lane + 1], key + lane * LANE);
    }
    return avalanche(sum);
}

uint64_t checksum_of(const char *data, size_t size) {
    char padded[SHORTEST] = {0};
    if (size < SHORTEST) {
        data = size ? memcpy(padded, data, size) : padded;
        size = SHORTEST;
    }
    uint64_t lanes[LANES];
    fill_lanes(lanes, data, size);
    return merged(lanes, KEY + KEY_OF_MERGE, size * FIRST_LANES[1]);
}

/* Each half of the digest takes in each half of the input, by two different ways. */
static ALWAYS_INLINE Digest with_pair(Digest sum, Digest first, Digest second, const char *key) {
    enum { HALF = 2 * LANE };
    sum.low = (sum.low + keyed_product(first.low, first.high, key)) ^ (second.low + second.high);
    sum.high =
        (sum.high + keyed_product(second.low, second.high, key + HALF)) ^ (first.low + first.high);
    return sum;
}

static ALWAYS_INLINE Digest finished(Digest sum, size_t size) {
    uint64_t high = sum.low * FIRST_LANES[1] + sum.high * FIRST_LANES[4] + size * FIRST_LANES[2];
    return (Digest){avalanche(sum.low + sum.high), avalanche(high)};
}

Digest digest_pair(Digest first, Digest second) {
    return finished(with_pair((Digest){0}, first, second, KEY), 0);
}

static ALWAYS_INLINE Digest digest_at(const char *data) {
    return (Digest){load_little(data, LANE), load_little(data + LANE, LANE)};
}

Digest digest_of(const char *data, size_t size) {
    enum { STEP = 2 * sizeof(Digest), LONGEST_SHORT = sizeof KEY - 1, KEY_OF_HIGH_MERGE = 117 };
    if (size > LONGEST_SHORT) {
        uint64_t lanes[LANES];
        fill_lanes(lanes, data, size);
        return (Digest){merged(lanes, KEY + KEY_OF_MERGE, size * FIRST_LANES[1]),
                        merged(lanes, KEY + KEY_OF_HIGH_MERGE, ~(size * FIRST_LANES[2]))};
    }
    Digest sum = {size * FIRST_LANES[1], 0};
    for (size_t at = 0; at < size; at += STEP) {
        char padded[STEP] = {0};
        const char *step = size - at >= STEP ? data + at : memcpy(padded, data + at, size - at);
        sum = with_pair(sum, digest_at(step), digest_at(step + sizeof(Digest)), KEY + at);
    }
    return finished(sum, size);
}
