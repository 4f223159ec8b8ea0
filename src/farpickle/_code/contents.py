"""Walks whose stream is not kept: to compare contents, or to see whether something can travel."""

import hashlib
import itertools
from collections.abc import Callable
from typing import Any

from farpickle._code import purposes
from farpickle._explain.findings import Findings
from farpickle._picklers import Pickler

_MOST_CLASS_DATA = 1 << 20


class Unfit(Exception):
    """Ends such a walk."""


class Probe(Findings):
    """Stops at the first culprit, and gives no warnings."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.has_other_party = False

    def within(self, outer: Any) -> "Probe":
        """For a part of what `outer` walks, whose other parts may hold the target of a weak reference."""
        own = self.ancestors
        vars(self).update(holds=outer.holds, is_rehearsal=outer.is_rehearsal, shares=lambda _: False)
        vars(self)["ancestors"] = lambda: itertools.chain(own(), [outer._node[1]], outer.ancestors())
        return self

    def _refuse(self, *_: object) -> None:
        raise Unfit

    def finish(self) -> None:
        pass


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


def walks(value: object, file: Any, prepare: Callable[[Any], object] | None = None, **options: Any) -> bool:
    """Whether all of `value` could be written. `prepare` may set the pickler's hooks."""
    pickler: Any = Pickler(file, **options)
    pickler._purpose, pickler._make_findings = purposes.TASK, Probe
    if prepare:
        prepare(pickler)
    try:
        pickler.dump(value)
    except (Unfit, RecursionError):
        return False
    return True


def digest_of(
    value: object, limit: int | None = None, prepare: Callable[[Any], object] | None = None, **options: Any
) -> bytes | None:
    """Equal for values that give the same stream. None if there is none, or it is longer than `limit`."""
    digest = _Digest(limit)
    return digest.hash.digest() if walks(value, digest, prepare, **options) else None


def digest_data(data: list[object], revision: int) -> int:
    """A class's revision with the data that it brings along, or 0 where that cannot be told."""
    digest = digest_of((revision, data), _MOST_CLASS_DATA)
    return 0 if digest is None else int.from_bytes(digest[:8], "little") | 1
