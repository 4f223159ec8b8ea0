"""A bare zlib stream, as joblib.dump writes by default. The standard library has no file for one."""

import zlib
from typing import Any

from farpickle._formats.sources import CHUNK


class _Reader:
    def __init__(self, file: Any) -> None:
        self._file, self._decompressor = file, zlib.decompressobj()

    def readinto(self, buffer: Any) -> int:
        while not self._decompressor.eof:
            packed = self._decompressor.unconsumed_tail or self._file.read(CHUNK >> 4)
            if data := self._decompressor.decompress(packed, len(buffer)):
                buffer[: len(data)] = data
                return len(data)
            if not packed:
                raise EOFError
        return 0


def open(file: Any, mode: str) -> _Reader:
    return _Reader(file)
