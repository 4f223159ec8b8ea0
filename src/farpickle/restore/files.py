"""Files, opened again. Streams name these functions, so they cannot change.

A layer's `source` is the stream below it, or a partial that opens that stream. Everything is opened
within one call, so that a checkpoint can do without the whole file if that call fails.
"""

import functools
import hashlib
import io
import os
from typing import Any

from farpickle._descriptors import open_descriptor
from farpickle._interruptions import is_interruption
from farpickle.restore.file_identity import require_same
from farpickle.restore.instances import initialized_as

_BLOCK = 1 << 16
_MOST_BLOCKS = 64


def _sampled(path: str | bytes, size: int) -> bytes:
    """How the first release knows a file: all of a small one, and blocks spread over a large one."""
    digest = hashlib.sha256()
    stride = max(_BLOCK, size // _MOST_BLOCKS)
    with open(path, "rb", opener=open_descriptor) as file:
        for start in (*range(0, size, stride), max(size - _BLOCK, 0)):
            file.seek(start)
            digest.update(file.read(min(_BLOCK, size - start)))
    return digest.digest()[:16]


def opened(source: Any) -> Any:
    return source() if type(source) is functools.partial else source


def raw(cls: type, path: str | None, mode: str, offset: int | None, identity: Any) -> Any:
    """A path of None is the null device. A file that has only grown is the same file."""
    if path is not None and identity is not None and len(identity) > 2:
        require_same(path, identity)
    elif path is not None and identity is not None and _sampled(path, identity[0]) != identity[1]:
        raise OSError(f"{path!r} is not the file that the sender was reading: its contents differ")
    file = initialized_as(cls, io.FileIO, os.devnull if path is None else path, mode, True, open_descriptor)
    if offset is not None:
        io.FileIO.seek(file, offset)
    return file


def buffered(cls: type, base: Any, source: Any, offset: int | None) -> Any:
    file = initialized_as(cls, base, opened(source))
    if offset is not None:
        base.seek(file, offset)
    return file


def contents(data: bytes, name: object, path: str | None, writable: bool, offset: int = 0) -> Any:
    """The file at `path` if it starts with `data`, and else `data` itself."""
    if path is not None and os.path.isfile(path):
        try:
            with open(path, "rb") as candidate:
                if candidate.read(len(data)) == data:
                    return open(path, "rb")
        except OSError as error:  # the copy serves as well
            if is_interruption(error):
                raise
    memory: Any = io.BytesIO(data)
    memory.name = name
    memory.seek(offset)
    return memory if writable else io.BufferedReader(memory)


def mapped(cls: Any, length: int, offset: int, path: str) -> Any:
    import mmap

    with open(path, "rb") as file:
        return mmap.mmap.__new__(cls, file.fileno(), length, access=mmap.ACCESS_READ, offset=offset)


def text(cls: type, source: Any, settings: tuple[Any, ...], place: int | None) -> Any:
    file = initialized_as(cls, io.TextIOWrapper, opened(source), *settings)
    if place is not None:
        io.TextIOWrapper.seek(file, place)
    return file


def compressed(cls: type, base: Any, source: Any, options: dict[str, Any], offset: int | None) -> Any:
    """An offset of None gives a closed file."""
    below = opened(source)
    below.seek(0)
    file = base.__new__(cls)
    is_gzip = base.__name__ == "GzipFile"
    if is_gzip:
        base.__init__(file, fileobj=below, mode="rb")
    else:
        base.__init__(file, below, "rb", **options)
    if below is not source:  # so that closing the file closes what was opened for it
        vars(file).update({"myfileobj": below} if is_gzip else {"_closefp": True, "_close_fp": True})
    if offset is None:
        base.close(file)
    else:
        base.seek(file, offset)
    return file


def closed(cls: type, base: Any, name: object, mode: str, settings: tuple[Any, ...]) -> Any:
    file = initialized_as(cls if base is io.FileIO else io.FileIO, io.FileIO, os.devnull, mode)
    file.name = name
    if base is not io.FileIO:
        file = initialized_as(cls, base, file, *settings)
    base.close(file)
    return file
