/* Digests for objects that lead to each other. They must not depend on where the walk came in,
 * since that may be any member of a set. */
#ifndef FARPICKLE_WRITE_CYCLES_H
#define FARPICKLE_WRITE_CYCLES_H

#include "base/state.h"
#include "wire/checksum.h"

/* One object of a strongly connected component. */
typedef struct {
    Digest digest; /* at first of all but its edges, and in the end of all that it leads to */
    Py_ssize_t first_edge;
    Py_ssize_t edge_count;
    Py_ssize_t object; /* the caller's */
    bool is_unordered;
} Vertex;

/* `edges` holds indexes into `vertices`, and is reordered. May run signal handlers. */
int digest_component(Vertex *vertices, Py_ssize_t count, uint32_t *edges);

#endif
