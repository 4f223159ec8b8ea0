"""Finds the index: from the end of a file, or else by going through the checkpoint."""

from typing import Any

from farpickle._errors import CorruptError
from farpickle._formats.checkpoint import index, packing
from farpickle._formats.checkpoint.places import Place
from farpickle._formats.scanning import skim
from farpickle._formats.sources import CHUNK, read_up_to

_LARGEST_CHUNK = 4 << 20  # as in src/core/chunks/index.h


def _parsed(data: bytes, length: int, is_packed: bool) -> index.Index:
    prefix = packing.PREFIX.size * is_packed
    if is_packed and data[:prefix] != packing.prefix(packing.INDEX, (len(data) - prefix) & 0x7FFFFFFF):
        raise CorruptError(index.DAMAGED)
    return index.parsed(data[prefix:], length, prefix)


def from_the_end(place: Place, is_packed: bool) -> index.Index | None:
    """None unless the file ends with this very checkpoint."""
    last = place.read(max(place.size - index.TRAILER.size, 0), index.TRAILER.size)
    length, size = index.sizes_from_trailer(last) or (0, 0)
    if not size or length + packing.PREFIX.size * is_packed + size != place.size:
        return None
    return _parsed(place.read(length, place.size - length), length, is_packed)


def _take(stream: Any, size: int) -> bytes:
    """In pieces, since a damaged size must not decide how much memory is asked for."""
    pieces = []
    while size > 0:
        if not (piece := read_up_to(stream, min(size, CHUNK))):
            raise CorruptError(index.CUT)
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def _pass_frames(stream: Any) -> tuple[int, bytes]:
    """The size of the chunks, and the prefix of the index."""
    length = 0
    while len(prefix := _take(stream, packing.PREFIX.size)):
        magic, _, size = packing.PREFIX.unpack(prefix)
        if magic == packing.INDEX:
            break
        if magic not in (packing.SHOWN, packing.HIDDEN) or size > _LARGEST_CHUNK:
            raise CorruptError("its zstd data is damaged")
        length += len(prefix) + len(_take(stream, size))
    return length, prefix


def from_the_start(stream: Any, header_size: int, is_packed: bool) -> index.Index:
    """The stream stands behind the header. It is left right behind the trailer."""
    if is_packed:
        length, prefix = _pass_frames(stream)
    else:
        found = skim(stream, 1, trusts_frames=True)
        if found.fault:
            is_cut = found.fault == "cut"
            raise CorruptError(index.CUT if is_cut else "its bytes do not match its checksum: it was damaged")
        length, prefix = found.length, b""
    start = _take(stream, index.START.size)
    rest = _take(stream, index.size_from_start(start) - len(start))
    return _parsed(prefix + start + rest, header_size + length, is_packed)
