"""Follows the pickles of a stream, and collects what they hold."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from farpickle._formats import scanning
from farpickle._formats.scanning import Scan
from farpickle._inspect.calls import Calls, Import

_MOST_PARTS = 10
_LONGEST_PATH = 400


@dataclass(frozen=True)
class Part:
    path: str
    type: str
    bytes: int


def _path(pickle: int, steps: list[tuple[bool, Any]]) -> str:
    path = "obj" if pickle == 1 else f"obj#{pickle}"
    for is_attribute, key in steps:
        if len(path) > _LONGEST_PATH:
            return f"{path}..."
        if is_attribute and isinstance(key, str):
            path += f".{key.removeprefix('.')}"
        else:
            path += f"[{'...' if key is ... else repr(key)}]"
    return path


class Contents(Calls):
    """The Observer of one pass over a stream."""

    def __init__(self, progress: Callable[[], object], shares_memo: bool = False) -> None:
        super().__init__()
        self.scan = Scan(0, 0, 0, 0, False, "", 0, None)
        self.parts: list[Part] = []
        self.shares_memo = shares_memo
        self.imports_if_shared: list[Import] = []
        self._persistent_ids: dict[object, None] = {}
        self._progress = progress

    def progress(self) -> None:
        self._progress()

    def persistent(self, key: object) -> None:
        self._persistent_ids[key] = None

    def largest(self, pickle: int, steps: list[tuple[bool, Any]], label: str, size: int) -> int:
        parts = [*self.parts, Part(_path(pickle, steps), label, size)]
        self.parts = heapq.nlargest(_MOST_PARTS, parts, key=lambda part: part.bytes)
        return self.parts[-1].bytes if len(self.parts) == _MOST_PARTS else 0

    def follow(self, stream: Any, most: int, most_bytes: int) -> None:
        self.scan = scanning.follow(stream, most, self, self.shares_memo, most_bytes)
        self.scan.persistent_ids = list(self._persistent_ids)

    def may_depend_on_memo(self) -> bool:
        """Several dumps of one Pickler share a memo, and nothing in the file says whether these did."""
        return self.scan.pickles + bool(self.scan.fault) > 1 and self.scan.fault != "too large"


def reconciled(apart: Contents, shared: Contents) -> Contents:
    """Of two passes, with a memo for each pickle and with one for all."""
    if not (apart.scan.fault and shared.scan.opcodes > apart.scan.opcodes):
        apart.imports_if_shared = [found for found in shared.imports if found not in apart.imports]
        return apart
    # Separate loads would make these imports before they fail, so they are not dropped.
    for found in [found for found in apart.imports if found not in shared.imports]:
        shared.add(Import(found.module, found.name, found.computed, "if each pickle is loaded on its own"))
    return shared
