"""What rows need on arrival. Streams name these functions, so they cannot change."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from farpickle.restore.file_identity import Identity, require_same
from farpickle.restore.omitted import Omitted


def take_steps(obj: object, steps: Iterable[tuple[Any, ...]]) -> None:
    """A step is the name of a method, or a function that takes `obj` first, and the arguments."""
    for what, *arguments in steps:
        if isinstance(what, str):
            getattr(obj, what)(*arguments)
        else:
            what(obj, *arguments)


def reopened(
    opener: Callable[[str], Any], path: str, identity: Identity | None, steps: list[tuple[Any, ...]]
) -> Any:
    if identity is not None:
        require_same(path, identity, may_grow=False)
    obj = opener(path)
    take_steps(obj, steps)
    return obj


def unless_omitted(make: Callable[..., Any], arguments: tuple[Any, ...], steps: list[tuple[Any, ...]]) -> Any:
    """In a checkpoint, a part of what was left out or is gone shares its fate."""
    for argument in arguments:
        if type(argument) is Omitted:
            return argument
    obj = make(*arguments)
    take_steps(obj, steps)
    return obj


class Lines:
    """Gives a new CSV reader its `line_num`: first that many empty lines, then the real ones."""

    def __init__(self, read: int, lines: Iterator[str]) -> None:
        self.read = read
        self.lines = lines

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        if not self.read:
            return next(self.lines)
        self.read -= 1
        return ""


def skip(rows: Iterator[Any], count: int) -> None:
    next(itertools.islice(rows, count, count), None)


def call_on_item(obj: Any, key: object, method: str, *arguments: object) -> None:
    getattr(obj[key], method)(*arguments)
