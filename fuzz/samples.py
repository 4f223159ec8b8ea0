"""Harmless classes that a fuzzed stream may name, and objects whose streams seed the fuzzers."""

import collections
import datetime
import decimal
import enum
import pathlib
import types
import uuid
from typing import Any


class Plain:
    pass


class Slotted:
    __slots__ = ("first", "second")


class Stateful:
    def __getstate__(self) -> object:
        return [1, "state"]

    def __setstate__(self, state: object) -> None:
        self.state = state


class WithKeywords:
    def __new__(cls, *args: object, **keywords: object) -> "WithKeywords":
        return super().__new__(cls)

    def __getnewargs_ex__(self) -> tuple[tuple[int], dict[str, int]]:
        return (1,), {"size": 2}


class Items(list[Any]):
    pass


class Table(dict[Any, Any]):
    pass


class Failure(Exception):
    pass


class Colour(enum.Enum):
    RED = 1


Point = collections.namedtuple("Point", "x y")

CLASSES = [Plain, Slotted, Stateful, WithKeywords, Items, Table, Failure, Colour, Point]


def filled(obj: object, **attributes: object) -> object:
    for name, value in attributes.items():
        setattr(obj, name, value)
    return obj


def data() -> list[object]:
    loop: tuple[list[object]] = ([],)
    loop[0].append(loop)
    node = Plain()
    return [
        [None, True, False, 0, 255, 65535, -(2**31), 2**63, -(2**200), 1.5, 2j],
        ["", "text", "é", "漢字", "😀\ud800", "a\\\n", "x" * 300],
        [b"", b"bytes", b"\xff" * 300, bytearray(b"array")],
        [(), (1,), (1, 2), (1, 2, 3), (1, 2, 3, 4), loop],
        [list(range(250, 270)), [0.5] * 9],
        [{"a": 1, "b": [2]}, {"a": 3, "b": []}, {"a": 4, "c": 5}, {("key", 1): {}}],
        [{1, 2}, frozenset("ab"), set()],
        [filled(Plain(), a=index, b="b") for index in range(3)] + [filled(Plain(), c=1)],
        filled(node, own=node, peers={node}),
        [filled(Slotted(), first=index, second=[]) for index in range(3)],
        [Stateful(), Stateful(), WithKeywords()],
        [Items([1, 2]), Table(a=1), Colour.RED, Colour.RED, Point(1, 2), Point(3, 4)],
        [collections.OrderedDict(a=1), collections.defaultdict(list, a=[]), collections.deque([1], 4)],
        [datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), datetime.date(2020, 1, 2), datetime.time(1)],
        [decimal.Decimal("1.5"), uuid.UUID(int=1), uuid.UUID(int=2), pathlib.PurePosixPath("a/b")],
        [Failure(1, "a"), filled(Failure([]), code=1), KeyError(1), FileNotFoundError(2, "gone", "file")],
        [types.SimpleNamespace(a=[], b=1), types.SimpleNamespace(a=2, b={}), "a long text, é 漢字 " * 20],
    ]


def code() -> list[object]:
    """A stream can call these, so they only return what they are given or hold."""
    captured = [1]

    def closure(value: object = 1, *, other: object = None) -> object:
        return value, captured

    class Local(Plain):
        limit = 3

        def method(self) -> object:
            return self

    class LocalSlots:
        __slots__ = ("first",)

    return [closure, [lambda: Plain, lambda: None], Local(), filled(LocalSlots(), first=1)]
