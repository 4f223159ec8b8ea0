"""Writes format 2. The pickler's writes become chunks, and each large buffer gets chunks of its own."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from farpickle import _core
from farpickle._formats.checkpoint import index, packing, threads
from farpickle._formats.sources import CHUNK

Compression = bool | str
_BATCH = 4 * threads.LOCAL  # chunks that are compressed side by side
_LONGEST_HEADER = 9  # of a buffer. It must lie in one chunk.


class Part(NamedTuple):
    """A large buffer that the pickler is about to write."""

    kind: int
    size: int
    item_size: int  # of its numbers. It is 1 for anything else.


class _Chunk(NamedTuple):
    data: Any
    kind: int
    item_size: int = 1
    is_first: bool = False


def part_of(size: int, is_writable: bool, owner: Any, holder: Any) -> Part:
    """The arguments are those of SendPolicy.begin_buffer."""
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if torch and type(owner) is torch.UntypedStorage:
        kind = index.STORAGE if owner.device.type == "cpu" else index.DEVICE_STORAGE
        dtype = holder.dtype if issubclass(type(holder), torch.Tensor | torch.TypedStorage) else torch.uint8
        return Part(kind, size, getattr(dtype, "itemsize", 0) >> dtype.is_complex or 1)
    if numpy and type(owner) is numpy.ndarray:
        item_size = owner.itemsize >> (owner.dtype.kind == "c") if owner.dtype.kind in "fciumM" else 1
        return Part(index.ARRAY if is_writable else index.READONLY_ARRAY, size, item_size)
    return Part(index.BYTEARRAY if is_writable else index.BYTES, size, 1)


class _Table:
    def __init__(self) -> None:
        self.entries = bytearray()
        self.length = 0

    def add(self, stored: Any, chunk: _Chunk, planes: int = 1) -> None:
        sizes = len(stored), len(chunk.data)
        fields = chunk.kind, chunk.item_size, chunk.is_first, planes
        self.entries += index.ENTRY.pack(self.length, _core.checksum(stored), *sizes, *fields)
        self.length += len(stored)

    def index(self, catalog: bytes) -> bytes:
        return index.written(bytes(self.entries), catalog, self.length)


class ChunkWriter:
    """The file that the pickler writes to."""

    def __init__(self, write: Callable[[Any], object], header: bytes, compress: Compression) -> None:
        self._write, self._compress = write, compress
        self._plain, self._packed = _Table(), _Table()
        self._waiting: list[_Chunk] = []
        self._opcodes = bytearray()
        self._announced: Part | None = None
        self._part, self._left = Part(index.OPCODES, 0, 1), 0
        self._plain.add(header, chunk := _Chunk(header, index.OPCODES))
        self._packed.add(frame := packing.first_frame(header), chunk)
        write(frame if compress else header)

    def begin(self, part: Part) -> None:
        """The next write ends with the buffer's header, and those after it have its bytes."""
        self._announced = part

    def write(self, data: Any) -> None:
        view = memoryview(data)
        if self._left:
            for start in range(0, len(view), CHUNK):
                # A copy: the checksum must fit the file even while another thread trains the weights.
                chunk = bytes(view[start : start + CHUNK])
                self._add(_Chunk(chunk, self._part.kind, self._part.item_size, self._left == self._part.size))
                self._left -= len(chunk)
            return
        for start in range(0, len(view), CHUNK):
            self._opcodes += view[start : start + CHUNK]
            if len(self._opcodes) >= CHUNK + _LONGEST_HEADER:
                self._end_opcodes(CHUNK)
        if self._announced is not None:
            self._end_opcodes(len(self._opcodes))
            self._part, self._left, self._announced = self._announced, self._announced.size, None

    def _end_opcodes(self, size: int) -> None:
        self._add(_Chunk(self._opcodes[:size], index.OPCODES))
        del self._opcodes[:size]

    def _add(self, chunk: _Chunk) -> None:
        if self._compress != "weights" and chunk.kind != index.PLAIN_INDEX:
            self._plain.add(chunk.data, chunk)
        if not self._compress:
            self._write(chunk.data)
            return
        self._waiting.append(chunk)
        if len(self._waiting) >= _BATCH:
            self._flush()

    def _flush(self) -> None:
        chunks, self._waiting = self._waiting, []
        splits = self._compress == "weights"
        planes = [chunk.item_size if splits else 1 for chunk in chunks]
        frames = [b""] * len(chunks)

        def pack(number: int) -> None:
            magic = packing.HIDDEN if splits else packing.SHOWN
            frames[number] = packing.packed(chunks[number].data, planes[number], magic)

        is_large = sum(len(chunk.data) for chunk in chunks) > CHUNK
        threads.run_all((functools.partial(pack, n) for n in range(len(chunks))), threads.LOCAL * is_large)
        for frame, chunk, count in zip(frames, chunks, planes, strict=True):
            self._packed.add(frame, chunk, count)
            self._write(frame)

    def finish(self, catalog: bytes) -> None:
        self._end_opcodes(len(self._opcodes))
        if not self._compress:
            self._write(self._plain.index(catalog))
            return
        if self._compress != "weights":  # so that another tool unpacks it to a whole checkpoint
            plain = self._plain.index(catalog)
            for start in range(0, len(plain), CHUNK):
                self._add(_Chunk(plain[start : start + CHUNK], index.PLAIN_INDEX))
        self._flush()
        own = self._packed.index(catalog)
        self._write(packing.prefix(packing.INDEX, len(own)) + own)
