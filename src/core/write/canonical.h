/* The writer's canonical mode, for fingerprints.
 *
 * The walk and its opcodes are the usual ones, but the bytes of each object give way to their
 * digest as soon as it ends. So an object counts the same wherever it is met first, and no stream
 * is kept. Only this mode fills the memo: the writer's own ways to memoize do nothing. */
#ifndef FARPICKLE_WRITE_CANONICAL_H
#define FARPICKLE_WRITE_CANONICAL_H

#include "write/plan.h"

/* The bytes of a payload are hashed in pieces of this size, however they lie in memory. */
enum { HASHED_PIECE = 256 * 1024 };

/* Writes one item, in place of write_unhooked(). */
int write_canonical(Writer *w, PyObject *obj, bool trusted);

/* Ends the object whose last frame has just been popped, if that was its last. */
int end_canonical(Writer *w);

/* The fingerprint, once the walk is over. */
PyObject *canonical_result(Writer *w);

/* Writes the digest of `size` bytes, hashed in pieces. A large one runs signal handlers. */
int put_digest_of(Writer *w, const char *data, Py_ssize_t size, Py_ssize_t piece);

/* The same for what `next` gives as bytes objects, each of which is one piece. */
int put_digest_of_pieces(Writer *w, Py_ssize_t size, PyObject *(*next)(void *), void *source);

/* Writes the parts that the findings give for `obj`, such as a function or a data frame. Declines
 * for an object that its usual way describes well. Runs Python code. */
int write_described(Writer *w, PyObject *obj);

/* The same for an object that its reducer has only named. It never declines. */
int write_described_name(Writer *w, PyObject *obj, PyObject *module, PyObject *name);

#endif
