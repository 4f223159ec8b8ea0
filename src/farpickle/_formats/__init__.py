"""How a file gets to the pickle machine: open, unpack, identify, verify. One file and one row per container.

A container's file has `unwrap(source, opening)`. That returns the Source inside, or raises Foreign for
what cannot be loaded. A file whose row names classes has `cause_of_marker(module)` instead, or as well.
A plain pickle matches no row, so loading one imports none of this.
"""

from __future__ import annotations

import importlib
import io
import os
import stat
from types import FunctionType

from farpickle import _core
from farpickle._interruptions import is_interruption

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager
    from typing import Any

    from farpickle._contract import Fault

MAGIC = b"\x89farpickle\r\n\x1a\n\x00\x01"
_TORCH_MAGIC = 0x1950A86A20F9469CFC6C
_TORCH_LONG = b"\x8a\x0a" + _TORCH_MAGIC.to_bytes(10, "little")

# A file -> what marks its containers: bytes at an offset, or the name of a class that the pickle builds.
FORMATS: dict[str, tuple[tuple[int, bytes] | str, ...]] = {
    # Either half of the magic is enough, so that a damaged checkpoint does not pass for a plain pickle.
    "checkpoint": ((4, MAGIC[:8]), (12, MAGIC[8:])),
    "compressed": (
        *((0, b"\x1f\x8b"), (0, b"\xfd7zXZ\x00"), (0, b"\x5d\x00\x00"), (0, b"\x28\xb5\x2f\xfd")),
        *((0, b"x\x01"), (0, b"x\x5e"), (0, b"x\x9c"), (0, b"x\xda"), (0, b"\x04\x22\x4d\x18")),
        *((0, b"BZh%d1AY&SY" % level) for level in range(1, 10)),
    ),
    "joblib": ((0, b"ZF0x"), "NumpyArrayWrapper", "NDArrayWrapper", "ZNDArrayWrapper"),
    "legacy_torch": ((2, _TORCH_LONG), (11, _TORCH_LONG), (0, b"L%d" % _TORCH_MAGIC)),
    "tar_archives": ((257, b"ustar\x0000"), (257, b"ustar  \x00")),
    "zip_archives": ((0, b"PK\x03\x04"),),
}


def reader_for(head: bytes) -> Any:
    """The file for a stream that starts with these bytes, or None for a plain pickle."""
    for name, marks in FORMATS.items():
        if any(not isinstance(mark, str) and head.startswith(mark[1], mark[0]) for mark in marks):
            return importlib.import_module(f"{__name__}.{name}")
    return None


def cause_of_marker(module: object, name: str) -> str | None:
    for file, marks in FORMATS.items():
        if name in marks:
            cause: str | None = importlib.import_module(f"{__name__}.{file}").cause_of_marker(module)
            return cause
    return None


def _open(path: Any, storage_options: Any) -> Any:
    from farpickle._storage.reading import open_file

    if isinstance(path, bytes) and (path[:1] == b"\x80" or b"\0" in path) and not os.path.exists(path):
        raise TypeError("load() takes a path or an open file. For the bytes of a pickle, use loads()")
    if storage_options or "://" in os.fsdecode(path):
        from farpickle._storage import urls

        store, path = urls.locate(path, storage_options)
        if store is not None:
            return urls.opened(store, path)
    return open_file(path)


def _load_path(path: Any, keywords: dict[str, Any], open_path: Any, load: Any) -> Any:
    """The one frame between the caller and the stream's calls. It runs on the caller's globals.

    A __setstate__ may look for its caller's names one frame up, as under pickle.load. That of statsmodels
    looks two frames up, and fails if there are fewer.
    """
    with open_path(path, keywords.get("storage_options")) as file:
        return load(file, **keywords)


class Files:
    """The extension's way to all this. _contract.py says what each member means."""

    cause_of_marker = staticmethod(cause_of_marker)

    def __init__(self) -> None:
        marks = [mark for row in FORMATS.values() for mark in row]
        self.signatures = tuple(mark for mark in marks if not isinstance(mark, str))
        self.markers = frozenset(mark for mark in marks if isinstance(mark, str))
        self.unfinished: dict[int, Any] = {}

    def path_loader(self, callers_globals: Any) -> Any:
        return FunctionType(_load_path.__code__, callers_globals or {}, None, (_open, _core.load))

    def raw_array(self, *described: Any) -> tuple[object, int]:
        from farpickle._formats.joblib import raw_array

        return raw_array(*described)

    def select(self, obj: object, keys: tuple[Any, ...]) -> dict[Any, Any]:
        from farpickle._formats.keys import select

        return select(obj, keys)

    def unwrap(
        self, given: Any, is_file: bool, head: bytes, is_taken: bool, *options: Any
    ) -> AbstractContextManager[Any]:
        from farpickle._formats import loading, opening, sources

        source = sources.of_file(given, head, is_taken) if is_file else sources.of_memory(given, head)
        return loading.unwrapped(
            given, source, self.unfinished if is_file else None, opening.Opening(*options)
        )

    def resume(self, file: Any) -> Any:
        from farpickle._formats import loading

        return loading.resumed(file, self.unfinished)

    def diagnose(
        self,
        error: Exception,
        given: Any,
        head: bytes,
        rest: Any,
        is_first: bool,
        fault: Fault,
        cause: str | None,
    ) -> Exception:
        if not (head or is_first):  # all of its pickles have been read
            return error
        from farpickle._formats import failures

        return failures.diagnosed(error, given, head, rest, fault, cause)

    def bytes_left(self, file: Any) -> int:
        try:
            if type(file) is io.BytesIO:
                position = file.tell()
                end = file.seek(0, os.SEEK_END)  # getbuffer() would copy bytes that it shares
                file.seek(position)
                return max(end - position, 0)
            raw = file.raw if type(file) in (io.BufferedReader, io.BufferedRandom) else file
            if type(raw) is io.FileIO:
                status = os.fstat(raw.fileno())
                if stat.S_ISREG(status.st_mode) and status.st_size:  # files in /proc claim to be empty
                    return max(status.st_size - int(file.tell()), 0)
        except (OSError, ValueError) as error:  # the read that follows reports it
            if is_interruption(error):
                raise
        return -1
