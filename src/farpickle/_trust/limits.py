"""max_bytes: what a file unpacks to, and what building its objects allocates."""

import operator

from farpickle._errors import UntrustedError

FLOOR = 128 << 20  # xz shrinks an identity matrix over a thousand times
PER_BYTE = 100
_COPIES = 8  # one byte of a pickle may become a pointer, and a constructor may copy what it is given


class Limit:
    def __init__(self, max_bytes: int | None) -> None:
        if max_bytes is not None and operator.index(max_bytes) < 0:
            raise ValueError(f"max_bytes cannot be negative, and is {max_bytes}")
        self._given = max_bytes
        self.file_size = 0  # of a pipe, so far
        self._unpacked = 0

    @property
    def bytes(self) -> int:
        return FLOOR + PER_BYTE * self.file_size if self._given is None else self._given

    def refusal(self, what: str) -> UntrustedError:
        return UntrustedError(
            f"{what} over {self.bytes:,} bytes, and the file has {self.file_size:,}. "
            "If you expect that, pass a larger max_bytes.",
            [],
        )

    def allow(self, unpacked: int) -> None:
        self._unpacked = max(self._unpacked, unpacked)
        if unpacked > self.bytes:
            raise self.refusal("The file holds")

    def for_constructors(self) -> int:
        return min(self.bytes + _COPIES * self._unpacked, 1 << 62)
