"""Small objects that together take every path of the writer and the reader. Each call makes new ones."""

import collections
import datetime
import decimal
import enum
import pathlib
import pickle
import types
import uuid

Point = collections.namedtuple("Point", "x y")


class Colour(enum.Enum):
    RED = 1


class Plain:
    def __init__(self, **attributes):
        for name, value in attributes.items():
            setattr(self, name, value)

    def method(self):
        return self


class Slotted:
    __slots__ = ("first", "second")

    def __init__(self):
        self.first = [1]


class Stateful:
    def __getstate__(self):
        return [1.5]

    def __setstate__(self, state):
        self.state = state


class WithKeywords:
    def __new__(cls, *args, **keywords):
        return super().__new__(cls)

    def __init__(self):
        self.name = "no marker"  # the interpreter leaks where their rule runs out of memory

    def __getnewargs_ex__(self):
        return (1000,), {"size": 2000}


class Items(list):
    def extend(self, items):  # list.extend leaks its argument where it cannot allocate
        for item in items:
            self.append(item)


class Table(dict):
    pass


class Failure(Exception):
    pass


class Keyed(Plain):
    def __hash__(self):
        return self.key


def atoms():
    return [None, True, 1000, -(2**40), 2**200, 1.5, 2j, "text", "é\n", "漢😀\ud800", b"\xff\0", bytearray(3)]


def large():
    return ["x" * 70_000, "é" * 70_000, bytes(70_000), bytearray(70_000), [[] for _ in range(150)]]


def containers():
    loop = ([],)
    loop[0].append(loop)
    records = [{"name": index, "size": [0.5]} for index in range(3)]
    return [loop, records, (1, 2, 3, 4), {("key", 1): {}}, {1, 2}, frozenset([3]), list(range(300, 320))]


def deep():
    obj = []
    for _ in range(40):
        obj = [(obj,), 1]
    return obj


def instances():
    plain = [Plain(a=index, b="b") for index in range(3)]
    return [plain, Plain(c=1).method, Stateful(), WithKeywords(), Table(a=1), Point(1, 2)]


def slots_and_items():
    return [Slotted(), Slotted(), Items([1])]


def exceptions():
    noted = Failure([1])
    noted.code = 1000
    return [Failure("text", 1000), noted, ValueError(1000)]


def hashed_cycle():
    node = Keyed(key=1)
    node.peers, node.ranks = {node}, {node: 1}
    return node


def library_values():
    return [
        [collections.OrderedDict(a=1), collections.defaultdict(list, a=[]), collections.deque([1], 4)],
        [datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc), datetime.date(2020, 1, 2)],
        [decimal.Decimal("1.5"), uuid.UUID(int=1), uuid.UUID(int=2), pathlib.PurePosixPath("a"), Colour.RED],
    ]


def names():
    return [Plain, Plain.method, len, types.NoneType, ..., collections, range(3), slice(1), dict.fromkeys]


def buffers():
    return [pickle.PickleBuffer(b"fixed"), pickle.PickleBuffer(bytearray(b"free"))]


def arrays():
    import numpy

    matrix = numpy.arange(6.0).reshape(2, 3)
    return [matrix, matrix.T, matrix[:, ::2]]


def functions():
    captured = [1]

    def closure(value=1000, *, other=None):
        """Has a cell, globals, defaults and inner code."""
        return [captured, closure, collections.abc, lambda: Point]

    closure.attribute = 1
    closure.__code__ = closure.__code__.replace()  # one that has not been sent yet
    return [closure, lambda: captured]


def classes():
    class Local(Plain):
        limit = 1000

        @property
        def size(self):
            return super().method()

        @classmethod
        def make(cls):
            return cls()

        @staticmethod
        def helper():
            return 1

    return [Local(a=1), Local]


# Each kind, with the protocols at which it is written differently.
KINDS = {
    atoms: (0, 2, 5),
    large: (2, 5),
    containers: (0, 2, 5),
    deep: (5,),
    instances: (0, 2, 5),
    slots_and_items: (5,),
    exceptions: (5,),
    hashed_cycle: (5,),
    library_values: (2, 5),
    names: (2, 5),
    buffers: (5,),
    arrays: (4, 5),
    functions: (2, 5),
    classes: (5,),
}
