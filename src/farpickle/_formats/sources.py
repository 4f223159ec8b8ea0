"""Bytes on their way in, alike for a file, a pipe and memory."""

import dataclasses
import io
from collections.abc import Callable, Iterator
from typing import Any

from farpickle._interruptions import ignoring

HEAD = 512  # HEAD_SIZE in src/core/read/reader.h
CHUNK = 1 << 20  # small enough to stay in the processor's cache between a copy and its checksum


@dataclasses.dataclass(frozen=True)
class Source:
    stream: Any  # at the first byte
    head: bytes  # its first bytes, which tell what it is
    restart: Callable[[], Any] | None = None  # gives the stream at its first byte again
    is_packed: bool = False  # its codec has a checksum of its own, at the end
    memory: Any = None  # the data of loads(), where the stream is all of it
    buffers: Iterator[Any] | None = None  # of a checkpoint, for its NEXT_BUFFER opcodes
    persistent: Callable[[Any, Any], Any] | None = None  # for the persistent ids of a torch file
    rest: Any = None  # with `buffers`: a decompressor that stands behind the checkpoint


def read_up_to(stream: Any, size: int) -> bytes:
    """Fewer bytes only at the end."""
    data = b""
    while len(data) < size and (more := stream.read(size - len(data))) != b"":
        if more is None:
            raise BlockingIOError("the file has no data ready: load needs a blocking one")
        data += more
    return data


class Replayed:
    """A file with the bytes that were taken from it put back. It takes no more than it is asked for."""

    def __init__(self, taken: bytes, file: Any) -> None:
        self._taken = io.BytesIO(taken)
        self._file = file

    def read(self, size: int) -> Any:
        return self._taken.read(size) or self._file.read(size)

    def readline(self) -> bytes:
        line = self._taken.readline()
        return line if line.endswith(b"\n") else line + self._file.readline()


class Copying:
    """A file that shows `take` whatever is taken from it."""

    def __init__(self, stream: Any, take: Callable[[bytes], object]) -> None:
        self._stream, self._take = stream, take
        if hasattr(stream, "peek"):
            self.peek = stream.peek

    def _shown(self, data: Any) -> Any:
        if data:
            self._take(data)
        return data

    def read(self, size: int) -> Any:
        return self._shown(self._stream.read(size))

    def readline(self) -> Any:
        return self._shown(self._stream.readline())


class Joined(io.RawIOBase):
    """The bytes of some pieces, each of which is asked for when it is needed."""

    def __init__(self, pieces: Iterator[Any]) -> None:
        self._pieces, self._rest = pieces, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._rest and (piece := next(self._pieces, None)) is not None:
            self._rest = memoryview(piece)
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count


class _Memory(io.RawIOBase):
    """Unlike BytesIO, it does not copy a buffer that is no bytes object."""

    def __init__(self, data: Any) -> None:
        self._rest = memoryview(data).cast("B")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count

    def close(self) -> None:
        self._rest.release()
        super().close()


def of_memory(data: Any, head: bytes) -> Source:
    def restart() -> Any:
        return io.BufferedReader(io.BytesIO(data) if type(data) is bytes else _Memory(data))

    return Source(restart(), head, restart, memory=data)


def _is_decompressor(file: Any) -> bool:
    """GzipFile and its like claim that they can seek, also on a pipe, and start again to go back."""
    return any(base.__name__ == "BaseStream" for base in type(getattr(file, "raw", file)).__mro__)


def of_file(file: Any, head: bytes, is_taken: bool) -> Source:
    """If `is_taken`, the file stands behind its head."""
    start = None
    with ignoring(AttributeError, io.UnsupportedOperation):
        if file.seekable() and not _is_decompressor(file):
            start = file.tell() - len(head) * is_taken
    if start is None:
        return Source(Replayed(head, file) if is_taken else file, head)

    def restart() -> Any:
        file.seek(start)
        return file

    return Source(restart(), head, restart)


def of_whole_file(file: Any) -> Source:
    """For a file that can seek."""
    file.seek(0)
    return of_file(file, read_up_to(file, HEAD), True)
