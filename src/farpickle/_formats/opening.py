"""Takes a file out of its containers, one after another."""

import contextlib
import io
import math
import shutil
import tempfile
from collections.abc import Callable
from pickle import UnpicklingError
from typing import IO, Any, Literal

from farpickle._formats import meters, reader_for
from farpickle._formats.scanning import skim
from farpickle._formats.sources import CHUNK, Copying, Source

_MOST_CONTAINERS = 5  # one inside another
_LARGEST_BLOCK = 1 << 21  # a codec gives out a damaged block before it notices
_SPOOLED_IN_MEMORY = 1 << 24


class Foreign(UnpicklingError):
    """A file that is not ours to load, and may well be sound. Its text says what the file is.

    For `verify`, `check` raises CorruptError for damage.
    """

    def __init__(self, cause: str, check: Callable[[], None] | None = None) -> None:
        super().__init__(cause)
        self.check = check


class Opening(contextlib.ExitStack):
    """One file on its way in. What a container adds to the stack ends after the pickle has been run."""

    def __init__(
        self,
        verify: bool,
        maps: bool = False,
        keys: tuple[Any, ...] | None = None,
        map_location: Any = None,
        gate: Any = None,
        *,
        progress: Callable[[int | None], object] | None = None,
        checks: Literal["header", "opcodes", "all"] | None = None,
    ) -> None:
        """`progress` hears of a position in the file, or of None for the one at which the file stands.

        `checks` is for a file that will not be run, and says how much of format 2 is verified.
        """
        super().__init__()
        self.verify = verify
        self.maps = maps
        self.keys = keys
        self.map_location = map_location
        self.gate = gate
        self.limit: Any = gate.limit if gate is not None and gate.is_safe else None
        self.is_torch_archive = False
        self.checks = checks
        self._progress = progress
        self.has_unread_buffers = False
        self.index: Any = None  # of a checkpoint of format 2
        self.codec: str | None = None
        self.header: dict[str, Any] | None = None  # of a checkpoint
        self.is_checkpoint = False
        self.source: Source | None = None  # the innermost so far
        self.spools = self.enter_context(contextlib.ExitStack())

    def progress(self, position: int | None) -> None:
        if self._progress is not None:
            self._progress(position)

    def meter(self, start: int, size: int) -> meters.Meter:
        """For a checkpoint at that place in the file."""
        if self.checks is None:
            return meters.meter("Loading", size)
        return contextlib.nullcontext(lambda done: self.progress(start + done))

    def spool(self) -> IO[bytes]:
        """A temporary file, for bytes that can be read only once and are needed twice."""
        return self.spools.enter_context(tempfile.SpooledTemporaryFile(_SPOOLED_IN_MEMORY))

    def allow(self, unpacked: int) -> None:
        """Raises if a safe load may not unpack so many bytes."""
        if self.limit is not None:
            self.limit.allow(unpacked)

    def seekable(self, source: Source) -> Any:
        """The source as a file that can seek, at its start."""
        if source.memory is not None:
            return io.BytesIO(source.memory)
        if source.restart is not None and not source.is_packed and hasattr(source.stream, "readinto"):
            return source.stream
        copy = self.spools.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(source.stream, copy, CHUNK)
        copy.seek(0)
        return copy

    def of_bytes(self, stream: bytes, persistent: Callable[[Any, Any], Any]) -> Source:
        """The pickle inside another writer's container."""
        readable = memoryview(stream) if self.checks is None else io.BytesIO(stream)
        return Source(readable, b"", buffers=iter(()), persistent=persistent)

    def drain(self, stream: Any, most: float = math.inf) -> None:
        while most > 0 and (chunk := stream.read(CHUNK)):
            most -= len(chunk)
            self.progress(None)

    def unwrap(self, source: Source) -> Source:
        """The pickle inside. Raises CorruptError or Foreign, whose texts do not name the file."""
        if self.limit is None:
            return self._innermost(source)
        from farpickle._formats import checking

        return checking.checked(self._innermost(self._measured(source)), self.gate, self.spool)

    def _measured(self, source: Source) -> Source:
        def count(size: int) -> None:
            self.limit.file_size += size
            self.allow(self.limit.file_size)

        if source.memory is not None:
            count(memoryview(source.memory).nbytes)
        elif source.restart is not None:
            start = source.stream.tell()
            source.stream.seek(0, io.SEEK_END)
            count(source.stream.tell() - start)
            source.restart()
        else:
            return Source(Copying(source.stream, lambda data: count(len(data))), source.head)
        return source

    def _innermost(self, source: Source) -> Source:
        for _ in range(_MOST_CONTAINERS + 1):
            self.source = source
            if (reader := reader_for(source.head)) is None:
                return self._verified(source)
            source = reader.unwrap(source, self)
        raise Foreign(f"it is packed more than {_MOST_CONTAINERS} times over. Unpack it first")

    def _verified(self, source: Source) -> Source:
        if not (self.verify and source.is_packed):
            return source
        assert source.restart is not None
        # What is no pickle from its first bytes is refused without unpacking the rest.
        is_no_pickle = skim(io.BytesIO(source.head), 1).fault == "malformed"
        self.drain(source.stream, _LARGEST_BLOCK if is_no_pickle else math.inf)
        return Source(source.restart(), source.head, source.restart)
