"""The index and the trailer of format 2. src/core/chunks/index.c checks the table in it."""

import json
import struct
from typing import Any, NamedTuple

from farpickle import _core
from farpickle._errors import CorruptError

# PartKind in src/core/chunks/index.h
OPCODES, BYTES, BYTEARRAY, ARRAY, READONLY_ARRAY, STORAGE, DEVICE_STORAGE, PLAIN_INDEX = range(8)

# offset, checksum, stored size, size, kind, item size, whether it starts a buffer, planes
ENTRY = struct.Struct("<QQIIBBBB4x")
START = struct.Struct("<16sQQ")  # its magic bytes, and the sizes of the table and of the catalog
TRAILER = struct.Struct("<16sQQQ")  # its magic bytes, the size of the chunks, that of the index, a checksum
ALIGNMENT = 64

_MAGIC = b"\nfarpickle index"
_END = b"\nfarpickle end\x1a\n"
CUT = "it ends before its trailer does: it was cut short or damaged"
DAMAGED = "its index does not match its checksum: it was damaged after it was saved"


class Buffer(NamedTuple):
    kind: int
    size: int
    entries: bytes
    opcode_chunks: int  # that come before it


class Index(NamedTuple):
    opcodes: bytes  # their entries
    buffers: list[Buffer]
    others: bytes  # the entries of chunks that only other tools need
    catalog: bytes
    end: int  # of the checkpoint

    def listed(self) -> list[Any]:
        try:
            rows = json.loads(str(self.catalog or b"[]", "utf-8"))
        except (ValueError, RecursionError):
            return []
        return rows if isinstance(rows, list) else []


def written(table: bytes, catalog: bytes, length: int) -> bytes:
    """The index and the trailer, for chunks of `length` bytes."""
    index = START.pack(_MAGIC, len(table), len(catalog)) + table + catalog
    return index + TRAILER.pack(_END, length, len(index), _core.checksum(index))


def size_from_start(start: bytes) -> int:
    """That of the index with the trailer."""
    if len(start) < START.size:
        raise CorruptError(CUT)
    magic, table, catalog = START.unpack_from(start)
    if magic != _MAGIC:
        raise CorruptError("its index is missing: it was cut short or damaged")
    return int(START.size + table + catalog + TRAILER.size)


def sizes_from_trailer(trailer: bytes) -> tuple[int, int] | None:
    """That of the chunks, and that of the index with the trailer."""
    if len(trailer) != TRAILER.size or not trailer.startswith(_END):
        return None
    _, length, size, _ = TRAILER.unpack(trailer)
    return length, size + TRAILER.size


def parsed(data: bytes, length: int, prefix: int) -> Index:
    """`data` is the index with the trailer. Before it lie `length` bytes of chunks, and `prefix` more."""
    if len(data) != size_from_start(data):
        raise CorruptError(CUT)
    middle = START.size + START.unpack_from(data)[1]
    table, catalog = data[START.size : middle], data[middle : -TRAILER.size]
    if data != written(table, catalog, length):
        raise CorruptError(DAMAGED)
    opcodes, buffers, others = _core.parse_index(table, length, bool(prefix))
    return Index(opcodes, list(map(Buffer._make, buffers)), others, catalog, length + prefix + len(data))
