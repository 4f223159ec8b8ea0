/* A small compression for marshalled code, which is full of zeros and repeats its file name.
 * Frozen: stored streams depend on it.
 *
 *     a byte other than 0       itself
 *     0, n below 128            n zeros
 *     0, 128 + n, two bytes     n bytes again, from that far back in the result
 */
#ifndef FARPICKLE_BLOB_COMPRESSION_H
#define FARPICKLE_BLOB_COMPRESSION_H

#include "cpython/python.h"

/* `to` has room for twice `size`. Returns how much of it was used. */
size_t compress_blob(char *to, const char *from, size_t size);

/* Returns the size of the result, or -1 without an error where `from` is malformed. Only measures
 * where `to` is NULL. */
Py_ssize_t decompress_blob(char *to, const char *from, size_t size);

#endif
