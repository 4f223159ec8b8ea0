"""Fields of the standard library's C objects that no getter shows. Each is found by comparing samples."""

import ctypes
from collections.abc import Iterable, Sequence
from typing import Any

from farpickle._recipes.context import Refusal


def field(obj: object, offset: int, kind: Any = ctypes.c_size_t) -> Any:
    return kind.from_address(id(obj) + offset)


def offsets_in(cls: type, kind: Any = ctypes.c_size_t) -> range:
    size = ctypes.sizeof(kind)
    return range(object.__basicsize__, cls.__basicsize__ - size + 1, size)


def the_only(offsets: Iterable[int], what: str) -> int:
    found = list(offsets)
    if len(found) != 1:
        raise Refusal(f"Its {what} cannot be read on this Python.", "Create it on the worker.")
    return found[0]


def offset_of(what: str, samples: Sequence[tuple[object, int]], kind: Any = ctypes.c_size_t) -> int:
    """Where each sample holds its number."""
    offsets = offsets_in(type(samples[0][0]), kind)
    return the_only(
        (at for at in offsets if all(field(obj, at, kind).value == n for obj, n in samples)), what
    )
