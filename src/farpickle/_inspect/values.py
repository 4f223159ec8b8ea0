"""What stands for an object on the symbolic stack, and which of them are the largest."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

MOST_PARTS = 10
SMALLEST_PART = 100  # bytes
_LONGEST_PATH = 400

Step = tuple[str, Any]  # "item" or "attribute", and the key


class Value:
    """`kind` is a type's name, or "global", "module", "call" or "reference". `size` is in stream bytes."""

    __slots__ = ("data", "kind", "parts", "size")

    def __init__(self, kind: str, size: int, data: Any = None) -> None:
        self.kind = kind
        self.size = size
        self.data = data
        self.parts: list[tuple[Step, Value]] | None = None

    @property
    def target(self) -> "Value":
        """The value that was read from the memo. Its bytes count where it was first written."""
        return self.data if self.kind == "reference" else self

    @property
    def text(self) -> str | None:
        return self.target.data if self.target.kind == "str" else None

    @property
    def items(self) -> Sequence["Value"]:
        return self.target.data if self.target.kind == "tuple" else ()

    def note_part(self, step: Step, part: "Value") -> None:
        if part.size < SMALLEST_PART:
            return
        self.parts = self.parts or []
        self.parts.append((step, part))
        if len(self.parts) > 2 * MOST_PARTS:
            self.parts = _largest(self.parts)

    def note_state(self, state: "Value") -> None:
        """The keys of a dict, or of a pair of them, are the names of attributes."""
        for names in state.items if state.kind == "tuple" and len(state.items) == 2 else [state]:
            for (_, key), part in (names.parts or ()) if names.kind == "dict" else ():
                self.note_part(("attribute", key), part)


@dataclass(frozen=True)
class Part:
    path: str
    type: str
    bytes: int


def key_of(value: Value) -> object:
    """The key itself if it is plain, and otherwise Ellipsis."""
    value = value.target
    if value.kind in ("str", "bytes", "float", "bool", "None"):
        return value.data
    return value.data if value.kind == "int" and value.data is not None and value.size < 40 else ...


def _largest(parts: list[tuple[Step, Value]]) -> list[tuple[Step, Value]]:
    return heapq.nlargest(MOST_PARTS, parts, key=lambda entry: entry[1].size)


def _extended(path: str, step: Step) -> str:
    how, key = step
    if len(path) > _LONGEST_PATH:
        return path.removesuffix("...") + "..."
    if how == "attribute" and isinstance(key, str):
        return f"{path}.{key}"
    return f"{path}[{'...' if key is ... else repr(key)}]"


def largest_parts(root: Value, name: str) -> list[Part]:
    """The innermost parts that matter. A container is listed itself if its bulk is many small things."""
    found, pending, seen = [], [(name, root)], {id(root)}
    while pending:
        path, value = pending.pop()
        inner = [
            (step, part)
            for step, part in _largest(value.parts or [])
            if part.size * 1000 >= root.size and id(part) not in seen
        ]
        if len(inner) < MOST_PARTS and sum(part.size for _, part in inner) * 2 <= value.size:
            found.append(Part(path, value.data if value.kind == "call" else value.kind, value.size))
        seen.update(id(part) for _, part in inner)
        pending += [(_extended(path, step), part) for step, part in reversed(inner)]
    return heapq.nlargest(MOST_PARTS, found, key=lambda part: part.bytes)
