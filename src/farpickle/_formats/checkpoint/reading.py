"""Reads and verifies the chunks that an index lists."""

import functools
import importlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from farpickle import _core
from farpickle._formats.checkpoint import index, packing, threads
from farpickle._formats.checkpoint.index import ENTRY, Buffer
from farpickle._formats.checkpoint.places import Place

_JOB = 8 * ENTRY.size  # some 8 MB, since Ctrl-C waits for a job
_STORAGES = (index.STORAGE, index.DEVICE_STORAGE)
_WRITABLE = (index.BYTEARRAY, index.ARRAY)

Job = tuple[bytes, memoryview | None]  # the entries of neighbouring chunks, and where they go


def size_of(entries: bytes) -> int:
    return sum(entry[3] for entry in ENTRY.iter_unpack(entries))


def _in_jobs(entries: bytes, target: Any, step: int) -> Iterator[Job]:
    """Only here is `target` sliced: without the GIL, the slices of a view are counted with no lock."""
    view, at = None if target is None else memoryview(target), 0
    for first in range(0, len(entries), step):
        size = size_of(some := entries[first : first + step])
        yield some, None if view is None else view[at : at + size]
        at += size


def _class_of(buffer: Buffer) -> Any:
    if buffer.kind in _STORAGES:
        return importlib.import_module("torch").UntypedStorage
    return bytearray if buffer.kind in _WRITABLE else bytes


class Chunks:
    def __init__(
        self,
        place: Place,
        found: index.Index,
        is_packed: bool,
        verifies: bool,
        progress: Callable[[int], object],
    ) -> None:
        self.index = found
        self._place, self._is_packed, self._verifies, self._progress = place, is_packed, verifies, progress
        self._step, self._done = ENTRY.size if is_packed else _JOB, 0

    def _unpack(self, entry: bytes, target: memoryview | None) -> None:
        offset, _, stored_size, size, *_, planes = ENTRY.unpack(entry)
        stored = memoryview(bytearray(stored_size))
        self._place.transfer(entry, stored, self._verifies)
        packing.unpack(stored, offset == 0, planes, memoryview(bytearray(size)) if target is None else target)

    def _do(self, entries: bytes, target: memoryview | None) -> None:
        if self._is_packed:
            self._unpack(entries, target)
        else:
            self._place.transfer(entries, target, self._verifies)
        self._done += sum(entry[2] for entry in ENTRY.iter_unpack(entries))  # a lost update only slows a bar

    def _run(self, jobs: Iterable[Job]) -> None:
        calls = [functools.partial(self._do, *job) for job in jobs]
        is_worth_threads = len(calls) > 2 or self._place.threads > threads.LOCAL
        threads.run_all(calls, self._place.threads * is_worth_threads, lambda: self._progress(self._done))

    def check(self, entries: bytes, buffers: Iterable[Buffer] = ()) -> None:
        """Keeps nothing."""
        jobs = [
            _in_jobs(entries, None, ENTRY.size),
            *(_in_jobs(each.entries, None, self._step) for each in buffers),
        ]
        self._run(itertools.chain(*jobs))

    def plain(self, entries: bytes) -> bytearray:
        """The bytes of these chunks, which need not be neighbours."""
        target = bytearray(size_of(entries))
        self._run(_in_jobs(entries, target, ENTRY.size))
        return target

    def opcodes(self, most: int) -> Iterator[bytes]:
        """The pickle with NEXT_BUFFER for each large buffer, in pieces of `most` chunks."""
        following = {buffer.opcode_chunks - 1: buffer.size for buffer in self.index.buffers}
        for first in range(0, len(self.index.opcodes) // ENTRY.size, most):
            entries = self.index.opcodes[first * ENTRY.size : (first + most) * ENTRY.size]
            numbers = range(first, first + len(entries) // ENTRY.size)
            piece = self.plain(entries)
            del piece[_core.join_opcodes(piece, entries, tuple(following.get(n, 0) for n in numbers)) :]
            yield bytes(piece)

    def buffers(self, wanted: list[Buffer], mapping: memoryview | None) -> list[Any]:
        """Each as the machine takes it. Arrays and storages lie in `mapping`, if there is one."""
        made: list[Any] = []
        jobs: list[Job] = []
        for buffer in wanted:
            if mapping is not None and buffer.kind not in (index.BYTES, index.BYTEARRAY):
                offset = ENTRY.unpack_from(buffer.entries)[0]
                view = mapping[offset : offset + buffer.size]
                is_fixed = buffer.kind == index.READONLY_ARRAY
                made.append(view.toreadonly() if is_fixed else _core.lend(view))
                jobs += _in_jobs(buffer.entries * self._verifies, None, self._step)
            else:
                value, memory = _core.new_buffer(_class_of(buffer), buffer.size)
                made.append(value)
                jobs += _in_jobs(buffer.entries, memory, self._step)
        self._run(jobs)
        return made

    def without_buffers(self) -> Iterator[bytes | bytearray]:
        """The pickle as it was written, with zeros for what an inspection does not look at."""
        before = {buffer.opcode_chunks: buffer for buffer in self.index.buffers}
        zeros = functools.lru_cache(maxsize=1)(bytes)
        for number, at in enumerate(range(0, len(self.index.opcodes), ENTRY.size)):
            if (buffer := before.get(number)) is not None:
                # The start of a bytes object may be that of a function's code.
                shown = buffer.entries[: ENTRY.size * (buffer.kind == index.BYTES)]
                yield self.plain(shown)
                yield from (zeros(entry[3]) for entry in ENTRY.iter_unpack(buffer.entries[len(shown) :]))
            yield self.plain(self.index.opcodes[at : at + ENTRY.size])
