"""Where the bytes of a checkpoint lie, for reading them in any order and from several threads."""

import io
import os
import tempfile
import threading
from typing import Any

from farpickle import _core
from farpickle._formats.checkpoint import threads
from farpickle._formats.checkpoint.index import ENTRY
from farpickle._formats.sources import read_up_to

_REQUESTS = 8  # at a time, to an object store


class Place:
    """A file that can seek, in which the checkpoint starts at `start`."""

    threads = threads.LOCAL

    def __init__(self, file: Any, start: int) -> None:
        if type(self) is Place and type(file) not in (io.BytesIO, tempfile.SpooledTemporaryFile):
            self.threads = 1  # a member of an archive is unpacked from its start for each step back
        self.file, self.start = file, start
        file.seek(0, os.SEEK_END)
        self.size: int = file.tell() - start
        self._lock = threading.Lock()

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self.file.seek(self.start + offset)
            return read_up_to(self.file, min(size, max(self.size - offset, 0)))

    def transfer(self, entries: bytes, target: Any, verifies: bool) -> None:
        """As _core.read_chunks. The chunks lie one behind the other."""
        first, last = ENTRY.unpack_from(entries), ENTRY.unpack_from(entries, len(entries) - ENTRY.size)
        data = self.read(first[0], last[0] + last[2] - first[0])
        _core.read_chunks(entries, data, -first[0], target, verifies)


class _OnDisk(Place):
    def transfer(self, entries: bytes, target: Any, verifies: bool) -> None:
        _core.read_chunks(entries, self.file.fileno(), self.start, target, verifies)


class _InObjectStore(Place):
    """A file of fsspec would wait for one request after another, and read ahead of each."""

    threads = _REQUESTS

    def read(self, offset: int, size: int) -> bytes:
        start, end = (self.start + min(each, self.size) for each in (offset, offset + size))
        data = self.file.fs.cat_file(self.file.path, start=start, end=end) if end > start else b""
        return data[start:end] if len(data) > end - start else data  # a web server may ignore the range


class InMemory(Place):
    def __init__(self, data: Any, start: int = 0) -> None:
        self.file, self.start, self.data = None, start, data
        with memoryview(data) as view:
            self.size = view.nbytes - start
        self._lock = threading.Lock()

    def read(self, offset: int, size: int) -> bytes:
        with memoryview(self.data) as view:
            return bytes(view.cast("B")[self.start + offset : self.start + offset + size])

    def transfer(self, entries: bytes, target: Any, verifies: bool) -> None:
        with self._lock:  # without the GIL, the views of a buffer are counted with no lock
            view = memoryview(self.data)
        try:
            _core.read_chunks(entries, view, self.start, target, verifies)
        finally:
            with self._lock:
                view.release()


def of_file(file: Any, start: int) -> Place:
    raw = file.raw if type(file) in (io.BufferedReader, io.BufferedRandom) else file
    if type(raw) is io.FileIO and os.name != "nt":
        return _OnDisk(file, start)
    is_remote = getattr(getattr(file, "fs", None), "async_impl", False) is True and hasattr(file, "path")
    return _InObjectStore(file, start) if is_remote else Place(file, start)
