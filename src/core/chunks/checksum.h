/* The checksum of a chunk. */
#ifndef FARPICKLE_CHUNKS_CHECKSUM_H
#define FARPICKLE_CHUNKS_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* The function that is published as XXH3-64. Data under 256 bytes is filled up with zeros first,
 * which spares its special cases for short input. Needs no GIL. */
uint64_t checksum_of(const char *data, size_t size);

#endif
