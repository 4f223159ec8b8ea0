"""Compares values by their streams."""

import hashlib
from typing import Any

from farpickle._send.findings import Unfit, walks

_MOST_CLASS_DATA = 1 << 20


class _Digest:
    def __init__(self, limit: int | None) -> None:
        self.hash = hashlib.blake2b(digest_size=16)
        self._left = limit

    def write(self, data: bytes) -> None:
        if self._left is not None:
            self._left -= memoryview(data).nbytes
            if self._left < 0:
                raise Unfit
        self.hash.update(data)


def digest_of(value: object, limit: int | None = None, **options: Any) -> bytes | None:
    """Equal for values that give the same stream. None if there is none, or it is longer than `limit`."""
    digest = _Digest(limit)
    return digest.hash.digest() if walks(value, file=digest, **options) else None


def digest_data(data: list[object], revision: int) -> int:
    """A class's revision with the data that it brings along, or 0 where that cannot be told."""
    digest = digest_of((revision, data), _MOST_CLASS_DATA)
    return 0 if digest is None else int.from_bytes(digest[:8], "little") | 1
