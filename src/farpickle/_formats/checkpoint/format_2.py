"""Reads format 2: the index, then the opcodes, then the buffers that are wanted."""

import io
from collections.abc import Iterator
from typing import Any

from farpickle._errors import CorruptError
from farpickle._formats import keys
from farpickle._formats.checkpoint import index, locating, places
from farpickle._formats.checkpoint.mapping import mapped
from farpickle._formats.checkpoint.reading import Chunks, size_of
from farpickle._formats.opening import Foreign, Opening
from farpickle._formats.sources import Copying, Joined, Source

_HELD_OPCODES = 16 << 20  # more of them are read twice, to be verified first and then run
_ALWAYS_CHECKED = 4 << 20  # an inspection saves no time by passing over so few bytes of buffers
_PIECE = 4  # chunks of opcodes
_HELD_FOR_DEVICES = 64 << 20
_WEIGHTS = (
    'it was saved with compress="weights", and another tool has unpacked only its header. Use the original'
)


def _locate(
    source: Source, start: bytes, is_packed: bool, opening: Opening
) -> tuple[places.Place, index.Index]:
    stream = source.stream
    if source.restart is None or source.is_packed:
        copy = opening.spool()
        copy.write(start)

        def take(data: bytes) -> None:
            copy.write(data)
            opening.progress(None)

        found = locating.from_the_start(Copying(stream, take), len(start), is_packed)
        if source.is_packed:
            stream.peek(1)  # at its end, the codec compares its own checksum
        return places.of_file(copy, 0), found
    if source.memory is not None:
        place: places.Place = places.InMemory(source.memory)
        at_the_end = locating.from_the_end(place, is_packed)
        return place, at_the_end or locating.from_the_start(stream, len(start), is_packed)
    place = places.of_file(stream, stream.tell() - len(start))
    if (at_the_end := locating.from_the_end(place, is_packed)) is None:
        stream.seek(place.start + len(start))
    found = at_the_end or locating.from_the_start(stream, len(start), is_packed)
    opening.callback(stream.seek, place.start + found.end)
    return place, found


def _handed_over(buffers: list[Any]) -> Iterator[Any]:
    """Keeps none of them: the machine adopts a storage only if nothing else holds it."""
    buffers.reverse()
    while buffers:
        yield buffers.pop()


def _a_few_at_a_time(chunks: Chunks, wanted: list[index.Buffer], mapping: memoryview | None) -> Iterator[Any]:
    """For storages that move on to a device, so that the host need not hold them all."""
    batch, size = [], 0
    for buffer in wanted:
        batch.append(buffer)
        if (size := size + buffer.size) >= _HELD_FOR_DEVICES or buffer is wanted[-1]:
            yield from _handed_over(chunks.buffers(batch, mapping))
            batch, size = [], 0


def _for_the_machine(
    chunks: Chunks, mapping: memoryview | None, opening: Opening
) -> tuple[Any, Iterator[Any]]:
    wanted, entries = chunks.index.buffers, chunks.index.opcodes
    stream: Any
    if opening.keys is not None or size_of(entries) <= _HELD_OPCODES:
        whole = b"".join(chunks.opcodes(len(entries)))
        if opening.keys is not None and (cut := keys.cut(whole, opening)) is not None:
            whole, wanted = cut[0], [each for each, is_kept in zip(wanted, cut[1], strict=True) if is_kept]
        stream = memoryview(whole)
    else:
        chunks.check(entries * opening.verify)
        stream = io.BufferedReader(Joined(chunks.opcodes(_PIECE)))
    if opening.verify and opening.keys is None:
        chunks.check(chunks.index.others)
    # A safe load allocates and imports nothing for its buffers until its names have been checked.
    if (
        opening.map_location is not None
        or opening.limit
        or any(buffer.kind == index.DEVICE_STORAGE for buffer in wanted)
    ):
        return stream, _a_few_at_a_time(chunks, wanted, mapping)
    return stream, _handed_over(chunks.buffers(wanted, mapping))


def unwrap(source: Source, start: bytes, is_packed: bool, opening: Opening) -> Source:
    """The stream stands behind the header, which is `start`."""
    assert opening.header is not None
    if opening.header.get("compress") == "weights" and not is_packed:
        raise Foreign(_WEIGHTS)
    try:
        place, found = _locate(source, start, is_packed, opening)
    except CorruptError:
        if opening.verify or source.restart is None or is_packed:
            raise
        return Source(source.restart(), b"")  # what can be had of a file whose index is lost
    opening.index = found
    opening.allow(size_of(found.opcodes) + sum(buffer.size for buffer in found.buffers))
    rest = source.stream if source.is_packed else None
    mapping = None
    if opening.maps and not is_packed and place.start % index.ALIGNMENT == 0:
        mapping = mapped(place.file)
    if mapping is not None:
        place, mapping = places.InMemory(mapping, place.start), mapping[place.start :]
    with opening.meter(place.start, found.end) as progress:
        chunks = Chunks(place, found, is_packed, opening.verify, progress)
        if opening.checks is None:
            stream, buffers = _for_the_machine(chunks, mapping, opening)
            return Source(stream, b"", buffers=buffers, rest=rest)
        is_small = sum(buffer.size for buffer in found.buffers) <= _ALWAYS_CHECKED
        opening.has_unread_buffers = opening.checks == "opcodes" and not is_small
        if opening.checks != "header" and not opening.has_unread_buffers:
            chunks.check(found.opcodes + found.others, found.buffers)
        elif opening.verify:
            chunks.check(found.opcodes if opening.checks == "opcodes" else found.opcodes[: index.ENTRY.size])
        return Source(io.BufferedReader(Joined(chunks.without_buffers())), b"", buffers=iter(()), rest=rest)
