"""Packed files, with whatever codec people have."""

import contextlib
import dataclasses
import importlib.util
import io
import shutil
import weakref
from collections.abc import Callable
from typing import Any

from farpickle._errors import CorruptError, ended_early
from farpickle._formats import checkpoint
from farpickle._formats.checkpoint import packing
from farpickle._formats.failures import EMPTY
from farpickle._formats.opening import Foreign, Opening
from farpickle._formats.sources import CHUNK, HEAD, Replayed, Source, read_up_to
from farpickle._interruptions import ignoring, is_interruption

# By their first byte: the codec, and its module.
_CODECS = {
    0x1F: ("gzip", "gzip"),
    0x42: ("bz2", "bz2"),
    0xFD: ("xz", "lzma"),
    0x5D: ("lzma", "lzma"),
    0x78: ("zlib", "farpickle._formats.zlib_streams"),
    0x04: ("lz4", "lz4.frame"),
    0x28: ("zstd", packing.ZSTD),
}


class _Packed:
    """What a codec reads from. It notes whether an error is the file's, and so says nothing of the data."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.is_reading = False

    def seekable(self) -> bool:
        return False

    def read(self, size: int) -> Any:
        self.is_reading = True
        data = self._file.read(size)
        self.is_reading = False
        return data


class _Unpacking(io.RawIOBase):
    """Each codec has errors of its own for damaged input. Here they are all CorruptError."""

    def __init__(self, file: Any, codec: str, module: str, allow: Callable[[int], object]) -> None:
        self._packed = _Packed(file)
        self._stream = importlib.import_module(module).open(self._packed, "rb")
        self._codec, self._allow, self._unpacked = codec, allow, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")[:CHUNK]  # the codecs copy what they are asked for
        try:
            count = int(self._stream.readinto(view))
        except MemoryError:
            if self._codec not in ("xz", "lzma"):  # their header can claim 4 GB
                raise
            problem = "is damaged, or asks for more memory than is free"
            raise CorruptError(f"its {self._codec} data {problem}") from None
        except Exception as error:
            if self._packed.is_reading or is_interruption(error):
                raise
            raise CorruptError(f"its {self._codec} data is damaged or cut short") from None
        self._unpacked += count
        self._allow(self._unpacked)
        return count


def _may_salvage(source: Source, opening: Opening) -> bool:
    """With verify=False, a checkpoint whose index is lost is unpacked like any other file."""
    return not opening.verify and source.restart is not None


def unwrap(source: Source, opening: Opening) -> Source:
    codec, module = _CODECS[source.head[0]]
    opening.codec = opening.codec or codec
    if codec == "lz4" and importlib.util.find_spec("lz4") is None:
        raise Foreign("it is packed with LZ4. Run `pip install lz4`")
    if codec == "zstd":
        start = read_up_to(source.stream, packing.TELLING)
        stream = source.restart() if source.restart else Replayed(start, source.stream)
        source = dataclasses.replace(source, stream=stream)
        if packing.starts_checkpoint(start):
            with ignoring(CorruptError) if _may_salvage(source, opening) else contextlib.nullcontext():
                return checkpoint.unwrap(source, opening, is_packed=True)
            assert source.restart is not None
            source = dataclasses.replace(source, stream=source.restart())
    spool = None if source.restart else opening.spool()
    if spool is not None:
        shutil.copyfileobj(source.stream, spool, CHUNK)

    allow = opening.limit.allow if opening.limit else int  # a kept decompressor must not keep the opening

    def restart() -> Any:
        if spool is not None:
            spool.seek(0)
        packed = source.restart() if source.restart else spool
        # A decompressor that is kept for the file's next pickle must not keep the file open.
        is_callers = packed is source.stream and type(packed).__weakrefoffset__
        return io.BufferedReader(
            _Unpacking(weakref.proxy(packed) if is_callers else packed, codec, module, allow)
        )

    if not (head := read_up_to(restart(), HEAD)):
        raise ended_early(EMPTY)
    return Source(restart(), head, restart, is_packed=True)
