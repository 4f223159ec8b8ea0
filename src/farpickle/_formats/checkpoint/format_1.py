"""Reads format 1: a header, a pickle, and a trailer with one checksum for both."""

import io
import struct
from typing import IO, Any

import xxhash

from farpickle._errors import CorruptError
from farpickle._formats.checkpoint.mapping import mapped
from farpickle._formats.opening import Opening
from farpickle._formats.scanning import skim
from farpickle._formats.sources import Copying, Source, read_up_to

_TRAILER = struct.Struct("<16sQQ")
_END = b"\nfarpickle end\x1a\n"


def _verify(stream: Any, start: bytes, copy: IO[bytes] | None, opening: Opening) -> int:
    """Reads the pickle and the trailer, and not a byte more. Returns the length of the pickle."""
    digest = xxhash.xxh3_64(start)

    def take(data: bytes) -> None:
        digest.update(data)
        if copy is not None:
            copy.write(data)
        opening.progress(None)

    found = skim(Copying(stream, take), 1, trusts_frames=True)
    stored = b"" if found.fault else read_up_to(stream, _TRAILER.size)
    if found.fault != "malformed" and len(stored) < _TRAILER.size:
        raise CorruptError("it ends before its trailer does: it was cut short or damaged")
    if stored != _TRAILER.pack(_END, len(start) + found.length, digest.intdigest()):
        raise CorruptError("its bytes do not match its checksum: it was damaged after it was saved")
    return found.length


def _only_checked(stream: Any) -> Source:
    """The stream stays behind the trailer, where another checkpoint may follow."""
    return Source(io.BytesIO(), b"", buffers=iter(()), rest=stream)


def unwrap(source: Source, start: bytes, opening: Opening) -> Source:
    """The stream stands behind the header, which is `start`."""
    stream, length = source.stream, None
    if opening.verify and source.restart is None:
        copy = opening.spool()
        _verify(stream, start, copy, opening)
        copy.seek(0)
        return Source(copy, b"")
    if opening.verify and source.restart is not None:
        length = _verify(stream, start, None, opening)
        if opening.checks is not None:
            return _only_checked(stream)
        if source.is_packed:
            opening.drain(stream)
        stream = source.restart()
        read_up_to(stream, len(start))
    may_map = opening.maps and not opening.limit and source.restart and not source.is_packed
    if may_map and (mapping := mapped(stream)) is not None and stream.tell() == len(start):
        stream.seek(len(mapping) if length is None else len(start) + length + _TRAILER.size)
        return Source(mapping[len(start) :], b"")

    def pass_trailer(failure: object, *_: object) -> None:
        if failure is None:
            read_up_to(stream, _TRAILER.size)

    opening.push(pass_trailer)
    return Source(stream, b"")
