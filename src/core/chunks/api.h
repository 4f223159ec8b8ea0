/* What the module exports for checkpoints of format 2. _core.pyi has the types.
 *
 * The functions that go through a chunk's bytes release the GIL, so that threads can share a file.
 */
#ifndef FARPICKLE_CHUNKS_API_H
#define FARPICKLE_CHUNKS_API_H

#include "base/state.h"

/* parse_index(table, length, is_packed): its opcodes' entries, its buffers, and the other entries.
 * Raises CorruptError unless the chunks fill `length` bytes, in an order that a writer gives. */
PyObject *parse_index(PyObject *module, PyObject *args);

/* join_opcodes(target, entries, sizes): puts NEXT_BUFFER in the place of each buffer's header, and
 * closes the gaps. `target` has the chunks of `entries`, and `sizes` says for each of them which
 * buffer follows it. Returns the new length. */
PyObject *join_opcodes(PyObject *module, PyObject *args);

/* start_writeback(file): lets the disk work while the rest is being written, where the system can.
 * It waits for nothing, and leaves any error of the disk to the sync that follows. */
PyObject *start_writeback(PyObject *module, PyObject *file);

/* crc32(data, crc): as zlib's, or None on a processor for which that is as fast. */
PyObject *farpickle_crc32(PyObject *module, PyObject *args);

/* checksum(data) */
PyObject *farpickle_checksum(PyObject *module, PyObject *args);

/* read_chunks(entries, source, base, target, verifies): copies their stored bytes into `target`,
 * one behind the other, and checks them there. `source` is a descriptor or a buffer, in which the
 * checkpoint starts at `base`. With None as the target it only checks. Raises CorruptError. */
PyObject *read_chunks(PyObject *module, PyObject *args);

/* split_planes(data, planes): the first byte of every item, then the second, and so on. */
PyObject *split_planes(PyObject *module, PyObject *args);

/* join_planes(target, data, planes): the reverse, into memory of the same size. */
PyObject *join_planes(PyObject *module, PyObject *args);

/* new_buffer(cls, size): an unfilled bytes, bytearray or torch storage in the form that the machine
 * takes, and a writable buffer on its memory. Nothing may see the first before it is filled. */
PyObject *new_buffer(PyObject *module, PyObject *args);

/* new_storage(cls, size): an unfilled torch storage of one byte or more, and such a buffer. */
PyObject *new_storage(PyObject *module, PyObject *args);

/* lend(view): a writable memoryview in the form that the machine turns into a storage. */
PyObject *lend_view(PyObject *module, PyObject *view);

/* copy_of(data): a bytes object with the same bytes. It keeps the GIL, so that no Python thread
 * changes them half way. */
PyObject *copy_of(PyObject *module, PyObject *args);

/* address_of(data): where a buffer's first item lies, also if it is read-only. */
PyObject *address_of(PyObject *module, PyObject *data);

/* fail_at_exit(fails): whether the process ends with status 1 once Python has shut down. */
PyObject *fail_at_exit(PyObject *module, PyObject *fails);

#endif
