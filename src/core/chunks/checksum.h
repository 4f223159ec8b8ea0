/* The checksum of a chunk. */
#ifndef FARPICKLE_CHUNKS_CHECKSUM_H
#define FARPICKLE_CHUNKS_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* The function that is published as XXH64, with seed 0. Needs no GIL. */
uint64_t checksum_of(const char *data, size_t size);

#endif
