"""Classes sent by value from a script to a fresh process."""

import sys

import pytest

from tests.support import every_protocol

pytestmark = pytest.mark.standalone_too


@every_protocol
def test_hierarchy_works_with_super(processes, protocol):
    processes.send(
        """
        class Base:
            def __init__(self, bias): self.bias = bias
            def score(self): return self.bias
        class Model(Base):
            "A model."
            class Options: depth = 3
            def score(self): return super().score() + self.Options.depth
        obj = Model(4), Base
        """,
        """
        model, Base = obj
        assert model.score() == 7 and isinstance(model, Base)
        assert (type(model).__doc__, model.Options.__qualname__) == ("A model.", "Model.Options")
        """,
        protocol=protocol,
    )


def test_descriptors_and_bound_methods_work(processes):
    processes.send(
        """
        class Doubled:
            def __set_name__(self, owner, name): self.name = "_" + name
            def __get__(self, instance, owner): return 2 * getattr(instance, self.name)
        class Shape:
            width = Doubled()
            def __init__(self): self._width = 2
            @property
            def side(self): return self._width
            @side.setter
            def side(self, value): self._width = value
            @classmethod
            def kind(cls): return cls.__name__
            @staticmethod
            def corners(): return 4
            def area(self): return self.side**2
        shape = Shape()
        obj = shape, shape.area
        """,
        """
        shape, area = obj
        shape.side = 3
        assert (shape.width, shape.kind(), shape.corners(), area()) == (6, "Shape", 4, 9)
        """,
    )


def test_dataclass_keeps_its_fields_and_options(processes):
    processes.send(
        """
        import dataclasses, typing
        @dataclasses.dataclass(frozen=True, order=True)
        class Config:
            rate: float
            layers: list = dataclasses.field(default_factory=list)
            version: typing.ClassVar[int] = 2
        obj = Config(0.5, [8])
        """,
        """
        import dataclasses, unittest
        assert dataclasses.asdict(obj) == {"rate": 0.5, "layers": [8]}
        assert dataclasses.fields(obj)[0].default is dataclasses.MISSING
        assert type(obj)(0.1).layers == [] and obj < dataclasses.replace(obj, rate=0.6)
        unittest.TestCase().assertRaises(dataclasses.FrozenInstanceError, setattr, obj, "rate", 1)
        """,
    )


def test_enums_keep_their_members_and_methods(processes):
    processes.send(
        """
        import enum
        class Level(enum.IntEnum):
            LOW = 1
            HIGH = 2
            def louder(self): return Level.HIGH
        class Mode(enum.Flag):
            READ = 1
            WRITE = 2
        obj = Level.LOW, Mode.READ | Mode.WRITE
        """,
        """
        low, both = obj
        Level, Mode = type(low), type(both)
        assert low is Level(1) is Level["LOW"] and low + 1 == 2
        assert low.louder() is Level.HIGH and list(Level) == [1, 2]
        assert both == Mode.READ | Mode.WRITE
        """,
    )


def test_named_tuples_keep_their_fields_and_defaults(processes):
    processes.send(
        """
        import collections, typing
        class Point(typing.NamedTuple):
            x: int
            y: int = 5
        obj = Point(1), collections.namedtuple("Span", "start end")(2, 3)
        """,
        """
        point, span = obj
        assert (point._asdict(), type(point)(7), span._replace(end=9).end) == ({"x": 1, "y": 5}, (7, 5), 9)
        """,
    )


def test_abstract_class_stays_abstract_and_keeps_its_virtual_subclasses(processes):
    processes.send(
        """
        import abc
        class Source(abc.ABC):
            @abc.abstractmethod
            def read(self): ...
        class Fixed(Source):
            def read(self): return 1
        Source.register(range)
        obj = Source, Fixed
        """,
        """
        import unittest
        Source, Fixed = obj
        unittest.TestCase().assertRaises(TypeError, Source)
        assert Fixed().read() == 1 and isinstance(range(1), Source)
        """,
    )


def test_generic_class_can_be_subscripted(processes):
    processes.send(
        """
        import typing
        T = typing.TypeVar("T", bound=int)
        class Box(typing.Generic[T]):
            item: T
        obj = Box, Box[int], T
        """,
        """
        Box, IntBox, T = obj
        assert Box.__parameters__ == (T,) and Box.__annotations__ == {"item": T}
        assert IntBox == Box[int] and T.__bound__ is int
        """,
    )


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the syntax is new in Python 3.12")
def test_type_parameter_syntax_travels(processes):
    processes.send(
        """
        class Box[T]:
            def map[U](self, item: T, other: U) -> U: return other
        obj = Box
        """,
        """
        assert obj[int]().map(1, "a") == "a"
        assert [p.__name__ for p in obj.__type_params__ + obj.map.__type_params__] == ["T", "U"]
        """,
    )


def test_slots_stay_slots(processes):
    processes.send(
        """
        class Token:
            __slots__ = ("text", "unset")
        obj = Token()
        obj.text = "a"
        """,
        "assert obj.text == 'a' and not hasattr(obj, 'unset') and not hasattr(obj, '__dict__')",
    )


def test_private_slots_keep_their_values(processes):
    processes.send(
        """
        class Account:
            __slots__ = ("__balance",)
            def __init__(self, balance): self.__balance = balance
            def balance(self): return self.__balance
        obj = Account(5)
        """,
        "assert (obj.balance(), type(obj)(6).balance()) == (5, 6)",
    )


def test_metaclass_travels_with_its_class(processes):
    processes.send(
        """
        class Sized(type):
            def __len__(cls): return cls.size
        class obj(metaclass=Sized):
            size = 3
        """,
        "assert len(obj) == 3 and type(obj).__name__ == 'Sized'",
    )


def test_class_that_holds_its_own_instance(processes):
    processes.send(
        """
        class obj:
            pass
        obj.default = obj()
        obj.default.size = 1
        """,
        "assert type(obj.default) is obj and obj.default.size == 1",
    )


def test_exception_class_can_be_caught(processes):
    processes.send(
        """
        class Rejected(ValueError):
            pass
        def reject(): raise Rejected("no")
        obj = Rejected, reject
        """,
        "import unittest; unittest.TestCase().assertRaises(*obj)",
    )
