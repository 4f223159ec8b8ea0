/* The CRC-32 of zip archives, by carry-less multiplication. zlib's is ten times slower, and would
 * take longer than reading the file. */
#include "chunks/api.h"

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>

#define WITH_CLMUL __attribute__((target("pclmul")))

enum { VECTOR = 16, VECTORS = 4, STEP = VECTOR * VECTORS };

static const uint32_t POLYNOMIAL = 0xEDB88320U;

static uint32_t add_bytes(uint32_t crc, const uint8_t *data, size_t size) {
    for (size_t i = 0; i < size; i++) {
        crc ^= data[i];
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
        }
    }
    return crc;
}

/* x to that power, modulo the polynomial, in the form that multiplies reflected halves. */
static long long factor(int exponent) {
    uint32_t power = 1U << 31;
    while (exponent--) {
        power = power >> 1 ^ (power & 1 ? POLYNOMIAL : 0);
    }
    return (long long)power << 1;
}

/* The factors that move a vector so many bytes further on. */
WITH_CLMUL static __m128i shift_by(int bytes) {
    return _mm_set_epi64x(factor(8 * bytes - 32), factor(8 * bytes + 32));
}

WITH_CLMUL static ALWAYS_INLINE __m128i folded(__m128i sum, __m128i shift, __m128i next) {
    __m128i moved = _mm_xor_si128(_mm_clmulepi64_si128(sum, shift, 0x00),
                                  _mm_clmulepi64_si128(sum, shift, 0x11));
    return _mm_xor_si128(moved, next);
}

WITH_CLMUL static uint32_t add_all(uint32_t crc, const uint8_t *data, size_t size) {
    if (size < STEP) {
        return add_bytes(crc, data, size);
    }
    const __m128i by_step = shift_by(STEP), by_vector = shift_by(VECTOR);
    __m128i sums[VECTORS];
    memcpy(sums, data, STEP);
    sums[0] = _mm_xor_si128(sums[0], _mm_cvtsi32_si128((int)crc));
    for (data += STEP, size -= STEP; size >= STEP; data += STEP, size -= STEP) {
        sums[0] = folded(sums[0], by_step, _mm_loadu_si128((const void *)data));
        sums[1] = folded(sums[1], by_step, _mm_loadu_si128((const void *)(data + 16)));
        sums[2] = folded(sums[2], by_step, _mm_loadu_si128((const void *)(data + 32)));
        sums[3] = folded(sums[3], by_step, _mm_loadu_si128((const void *)(data + 48)));
    }
    __m128i sum =
        folded(folded(folded(sums[0], by_vector, sums[1]), by_vector, sums[2]), by_vector, sums[3]);
    uint8_t remainder[VECTOR];
    memcpy(remainder, &sum, VECTOR);
    return add_bytes(add_bytes(0, remainder, VECTOR), data, size);
}

PyObject *farpickle_crc32(PyObject *module, PyObject *args) {
    Py_buffer data;
    unsigned int crc;
    if (!__builtin_cpu_supports("pclmul")) {
        Py_RETURN_NONE;
    }
    if (!PyArg_ParseTuple(args, "y*I:crc32", &data, &crc)) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    crc = ~add_all(~crc, data.buf, (size_t)data.len);
    PyEval_RestoreThread(thread);
    PyBuffer_Release(&data);
    return PyLong_FromUnsignedLong(crc);
}
#else
PyObject *farpickle_crc32(PyObject *module, PyObject *args) { Py_RETURN_NONE; }
#endif
