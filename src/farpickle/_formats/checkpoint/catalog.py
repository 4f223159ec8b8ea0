"""The keys of a checkpoint with the shapes below them, for `farpickle inspect`."""

import collections
import itertools
import json
import sys
from collections.abc import Iterator
from typing import Any

from farpickle._interruptions import ignoring

_MOST_ROWS = 4000
_MOST_VISITS = 20_000
_DEEPEST = 4
_LONGEST_KEY = 200
_DICTS = (dict, collections.OrderedDict, collections.defaultdict)

Row = tuple[str, str, str | None, list[int] | None, int]  # a path, a type, a dtype, a shape, and bytes


def _step(key: object) -> str:
    is_plain = type(key) is str or (type(key) is int and key.bit_length() < 64)
    return f"[{repr(key)[:_LONGEST_KEY] if is_plain else '...'}]"


def _array_row(path: str, value: Any, arrays: tuple[type, ...]) -> Row | None:
    if issubclass(type(value), arrays):
        with ignoring(Exception):  # a nested tensor has no shape, and a sparse one no size
            dtype = str(value.dtype).removeprefix("torch.")[:_LONGEST_KEY]
            return path, type(value).__name__, dtype, [int(each) for each in value.shape], int(value.nbytes)
    return None


def _below(
    path: str, value: Any, arrays: tuple[type, ...], visits: Iterator[int], depth: int
) -> Iterator[Row]:
    is_dict = type(value) in _DICTS
    if depth < _DEEPEST and (is_dict or type(value) in (list, tuple)):
        for key, each in itertools.islice(value.items() if is_dict else enumerate(value), _MOST_ROWS):
            if next(visits) > _MOST_VISITS:
                return
            if (row := _array_row(path + _step(key), each, arrays)) is not None:
                yield row
            else:
                yield from _below(path + _step(key), each, arrays, visits, depth + 1)


def catalog_of(obj: Any, is_whole: bool) -> bytes:
    """With parts left out, only the keys are listed: nothing of those parts may get into the file."""
    if type(obj) not in _DICTS:
        return b""
    homes = {"torch": "Tensor", "numpy": "ndarray"}
    found = (getattr(sys.modules.get(module), name, None) for module, name in homes.items())
    arrays = tuple(cls for cls in found if isinstance(cls, type) and is_whole)
    rows: list[Row] = []
    visits, room = itertools.count(), _MOST_ROWS - len(obj)
    for key, value in list(itertools.islice(obj.items(), _MOST_ROWS)):
        path, inner = _step(key), []
        with ignoring(RuntimeError):  # another thread has changed it
            inner = list(_below(path, value, arrays, visits, 0)) if arrays else []
        total = sum(row[-1] for row in inner) if next(visits) <= _MOST_VISITS else 0
        rows.append(_array_row(path, value, arrays) or (path, type(value).__name__, None, None, total))
        rows += inner[: max(room, 0)]
        room -= len(inner)
    return json.dumps(rows, separators=(",", ":")).encode()
