"""Classes by value arrive working on every other Python, and can be sent on from there."""

import subprocess

import pytest

from tests.versions.crossing import cross

CASES = {}

CASES["dataclass"] = (
    """
    from dataclasses import KW_ONLY, InitVar, dataclass, field, fields, make_dataclass
    from typing import ClassVar

    @dataclass(order=True)
    class Base:
        x: int
        tags: list[str] = field(default_factory=lambda: ["new"], compare=False, metadata={"unit": "m"})
        count: ClassVar[int] = 7
        scale: InitVar[int] = 1
        def __post_init__(self, scale): self.x *= scale
        def child(self): return Child(self.x, label="made")

    @dataclass
    class Child(Base):
        _: KW_ONLY
        label: str
        hidden: "int | None" = field(default=None, repr=False)
        def __eq__(self, other): return "own"

    Made = make_dataclass("Made", ["a", ("b", int, 2)])
    first, loose = Base(2, scale=3), fields(Base)[1]
    sent = "Base Child Made first loose"
    """,
    """
    import copy, dataclasses as d, inspect
    assert first == Base(6) < Base(7) and repr(first) == "Base(x=6, tags=['new'])" and Base.__hash__ is None
    assert [(f.name, f.type) for f in d.fields(Base)] == [("x", int), ("tags", list[str])]
    assert loose.metadata["unit"] == "m" and loose.default is d.MISSING and "tags" in repr(loose)
    assert d.asdict(d.replace(first, x=1, scale=5)) == {"x": 5, "tags": ["new"]} and Base.count == 7
    assert repr(first.child()) == "Child(x=6, tags=['new'], label='made')" and (first.child() == 1) == "own"
    assert raises(TypeError, Child, 1, [], 1, "positional") and Child.__match_args__ == ("x", "tags", "scale")
    assert inspect.signature(Base).parameters["x"].annotation is int and Base.__doc__.startswith("Base(x")
    assert repr(Made(1)) == "Made(a=1, b=2)" and Base.__dataclass_params__.order
    assert sys.version_info < (3, 13) or copy.replace(Made(1), b=3) == Made(1, 3)
    @d.dataclass
    class Local(Base):
        y: int = 4
    assert d.astuple(Local(1)) == (1, ["new"], 4)
    """,
)

CASES["frozen_dataclass"] = (
    """
    from dataclasses import dataclass, field

    @dataclass(frozen=True, slots=True)
    class Point:
        x: int
        y: int = field(default=5, init=False)
        def is_known(self): return self in KNOWN

    @dataclass(frozen=True)
    class Key:
        name: str
        origin: Point = Point(0)
        def __reduce__(self): return Key, (self.name,)

    class Loose(Key):
        __hash__ = Key.__hash__

    KNOWN = {Point(1)}
    Key.TABLE = {Key("a"): 1}
    sent = "Point Key Loose"
    """,
    """
    from dataclasses import FrozenInstanceError
    assert Point(1).is_known() and Point(2).y == 5 and not hasattr(Point(1), "__dict__")
    assert Key.TABLE[Key("a")] == 1 and Key("a").origin == Point(0) and hash(Loose("a")) == hash(Key("a"))
    assert raises(FrozenInstanceError, setattr, Point(1), "x", 2)
    assert raises(FrozenInstanceError, setattr, Key("a"), "other", 2)
    assert raises(FrozenInstanceError, delattr, Key("a"), "name")
    Loose("a").other = 1
    """,
)

CASES["named_tuple"] = (
    """
    from collections import namedtuple
    from typing import Generic, NamedTuple, TypeVar
    T = TypeVar("T")
    Row = namedtuple("Row", "a def a", rename=True, defaults=[9])
    class Span(NamedTuple):
        start: int
        rest: "Span | None" = None
        def __repr__(self): return f"<{self.start}>"
        def is_first(self): return self == FIRST
    class Box(NamedTuple, Generic[T]):
        item: T
    class Twice(namedtuple("Pair", "a b")):
        def __new__(cls, a, b=0): return super().__new__(cls, a, a)
    FIRST, row = Span(1), Row(1, 2)
    sent = "Row Span Box Twice row"
    """,
    """
    import copy, typing
    assert repr(row) == "Row(a=1, _1=2, _2=9)" and row._replace(a=3) == Row._make([3, 2, 9]) == Row(3, 2)
    assert Span(1).is_first() and repr(Span(2)) == "<2>" and Span(2)._asdict() == {"start": 2, "rest": None}
    assert typing.get_type_hints(Span, {"Span": Span})["rest"] == Span | None and copy.copy(row) == row
    assert Box[int](1).item == 1 and raises(TypeError, lambda: Box[int, int]) and Twice(4).b == 4
    assert sys.version_info < (3, 13) or copy.replace(row, a=0).a == 0
    """,
)

CASES["enum"] = (
    """
    import enum
    class Color(enum.Enum):
        RED = 1
        CRIMSON = 1
        BLUE = enum.auto()
        @classmethod
        def _missing_(cls, value): return cls.RED
        @enum.property
        def lower(self): return self.name.lower()
    class Access(enum.Flag):
        WRITE = 2
        READ = 1
        BOTH = 3
        RUN = 4
    class Level(enum.IntEnum):
        LOW = 1
    class Mode(enum.StrEnum):
        FAST = enum.auto()
    class Coin(bytes, enum.Enum):
        def __new__(cls, value, label):
            member = bytes.__new__(cls, [value])
            member._value_, member.label = value, label
            return member
        PENNY = 1, "penny"
    Bits = enum.IntFlag("Bits", "A B")
    values = [Color.BLUE, Access.READ | Access.RUN, Level.LOW, Mode.FAST, Coin.PENNY, Bits(9)]
    sent = "Color Access Level Mode Coin Bits values"
    """,
    """
    import copy
    assert values == [Color(2), Access(5), 1, "fast", b"\\1", 9] == copy.deepcopy(values)
    assert Color.CRIMSON is Color.RED is Color(99) and list(Color) == [Color.RED, Color.BLUE]
    assert Color.RED.lower == "red" and repr(Color.RED) == "<Color.RED: 1>" and Coin(1).label == "penny"
    assert ~Access.BOTH is Access.RUN and list(Access.BOTH) == [Access.WRITE, Access.READ]
    assert f"{Level.LOW} {Mode.FAST} {Bits.A | Bits.B!r}" == "1 fast <Bits.A|B: 3>"
    assert raises(ValueError, Access, 8) and raises(AttributeError, setattr, Color, "RED", 3)
    """,
)

CASES["as_in_3_10"] = (
    """
    import contextlib, enum, functools, typing
    class Stage(enum.Enum):
        TRAIN = 1
        ALIAS = 1
        def shout(self): return self.name.lower()
    class Access(enum.IntFlag):
        READ = 1
        WRITE = 2
    class Row(typing.NamedTuple):
        x: int = 3
        def twice(self): return [2 * each for each in self]
    @contextlib.contextmanager
    def entered(): yield Stage.TRAIN
    @functools.singledispatch
    def kind(value): return "any"
    kind.register(int, lambda value: "int")
    cached = functools.lru_cache(lambda: Access.READ | Access.WRITE)
    sent = "Stage Row entered kind cached"
    """,
    """
    with entered() as stage:
        assert stage is Stage.ALIAS is Stage(1) and stage.shout() == "train"
    assert (Row().twice(), Row.twice.__qualname__) == ([6], "Row.twice")
    assert (kind(1), kind(""), cached()) == ("int", "any", 3)
    """,
)

CASES["abstract"] = (
    """
    import abc, functools
    from typing import Generic, Protocol, TypeVar, runtime_checkable
    T = TypeVar("T", bound="Shape")
    class Shape(abc.ABC, Generic[T]):
        @abc.abstractmethod
        def area(self) -> "float": ...
    Shape.register(int)
    @functools.total_ordering
    class Square(Shape[T]):
        def area(self): return 4
        def __lt__(self, other): return False
    @runtime_checkable
    class HasArea(Protocol[T]):
        def area(self): ...
    @runtime_checkable
    class Named(HasArea, Protocol):
        name: str
    class Static(Protocol):
        def area(self): ...
    class Explicit(Named):
        name = "explicit"
        def __init__(self, size): self.size = size
    sent = "Shape Square HasArea Named Static Explicit T"
    """,
    """
    assert raises(TypeError, Shape) and isinstance(1, Shape) and Square[int]().area() == 4
    assert Square() >= Square() and Square.__parameters__ == (T,) and T.__bound__.__forward_arg__ == "Shape"
    square = Square()
    assert isinstance(square, HasArea) and issubclass(Square, HasArea) and not isinstance("", HasArea)
    assert not isinstance(square, Named) and raises(TypeError, issubclass, float, Named)
    square.name = "square"
    assert isinstance(square, Named) and not isinstance(square, Explicit) and Explicit(3).size == 3
    assert raises(TypeError, isinstance, square, Static) and raises(TypeError, HasArea)
    """,
)

CASES["annotations"] = (
    """
    from typing import *
    P, Ts, Id = ParamSpec("P"), TypeVarTuple("Ts"), NewType("Id", int)
    class Movie(TypedDict):
        title: str
        sequel: NotRequired["Movie"]
    class Rated(Movie, total=False):
        stars: int | None
    class Holder:
        a: Optional["Holder"]
        b: Annotated[Literal[1] | list[Id], "note"]
        c: Callable[Concatenate[int, P], tuple[*Ts]]
        d: ClassVar[Union[int, str]]
    sent = "Movie Rated Holder Id P Ts"
    """,
    """
    from typing import *
    assert Rated(title="x") == {"title": "x"} and is_typeddict(Rated) and not Rated.__total__
    assert Rated.__required_keys__ == {"title"} and Rated.__optional_keys__ == {"sequel", "stars"}
    class Local(Rated):
        year: int
    assert list(Local.__annotations__) == ["title", "sequel", "stars", "year"]
    assert get_type_hints(Holder, {"Holder": Holder}, include_extras=True) == {
        "a": Optional[Holder],
        "b": Annotated[Literal[1] | list[Id], "note"],
        "c": Callable[Concatenate[int, P], tuple[*Ts]],
        "d": ClassVar[Union[int, str]],
    }
    """,
)

CASES["newer_syntax"] = (
    """
    import dataclasses, sys, typing
    T = typing.TypeVar("T")
    bases = "[T]" if sys.version_info >= (3, 12) else "(typing.Generic[T])"
    protocol = "[T](typing.Protocol)" if sys.version_info >= (3, 12) else "(typing.Protocol[T])"
    later = "list[Missing]" if sys.version_info >= (3, 14) else "'list[Missing]'"
    exec(f"@dataclasses.dataclass\\nclass Box{bases}:\\n item: T\\n rest: {later} = None")
    exec(f"@typing.runtime_checkable\\nclass Holds{protocol}:\\n item: T")
    sent = "Box Holds"
    """,
    """
    import dataclasses
    assert Box[int](1) == Box(1) and isinstance(Box(1), Holds) and not isinstance(1, Holds)
    assert "Missing" in repr(dataclasses.fields(Box)[1].type)
    """,
)

CASES["decorators"] = (
    """
    import contextlib, functools, reprlib
    @contextlib.contextmanager
    def tagged(log: list, name="tag"):
        "Logs."
        log.append(name)
        yield name
    @contextlib.asynccontextmanager
    async def opened(): yield 1
    LOG = []
    class Timed(contextlib.ContextDecorator):
        def __enter__(self): LOG.append("in")
        def __exit__(self, *error): pass
    @Timed()
    def work(): return LOG[-1]
    @functools.singledispatch
    def show(value): return "other"
    @show.register
    def _(value: list): return [show(item) for item in value]
    show.register(int | float, lambda value: "number")
    @functools.lru_cache(maxsize=3)
    def factorial(n: int): return n * factorial(n - 1) if n else 1
    class Tool:
        @functools.singledispatchmethod
        def use(self, value): return "other"
        @use.register
        def _(self, value: int): return "int"
        @functools.cached_property
        def cost(self): return 3
        @reprlib.recursive_repr("again")
        def __repr__(self): return f"<{self!r}>"
        use_one = functools.partialmethod(lambda self, n: n, 1)
    show([1]), Tool().use(1)
    sent = "tagged opened work show factorial Tool"
    """,
    """
    import asyncio, contextlib
    with tagged(log := []) as name:
        assert log == [name] == ["tag"] and tagged.__doc__ == "Logs." and tagged.__name__ == "tagged"
    assert tagged.__globals__ is vars(contextlib) and tagged.__annotations__ == {"log": list}
    assert asyncio.run(opened().__aenter__()) == 1 and work() == "in" and factorial(4) == 24
    show.register(str, lambda value: "text")
    assert show([1.0, "", None]) == ["number", "text", "other"]
    tool = Tool()
    assert (tool.use(1), tool.use(""), tool.cost) == ("int", "other", 3)
    assert tool.use_one() == 1 and repr(tool) == "<again>"
    """,
)

ATTRS = (
    """
    import attrs
    @attrs.frozen(order=True)
    class Point:
        x: int = attrs.field(converter=int, validator=attrs.validators.ge(0))
        tags: tuple = attrs.Factory(tuple)
    @attrs.define
    class Line:
        start: Point = Point(0)
    points = {Point(1)}
    sent = "Point Line points"
    """,
    """
    import attrs
    assert Point("1") in points and Point(1) < Point(2) and raises(ValueError, Point, -1)
    assert attrs.asdict(attrs.evolve(Line(), start=Point(2)))["start"]["x"] == 2
    assert repr(Line()) == "Line(start=Point(x=0, tags=()))"
    """,
)


def test_attrs_classes_cross_and_return(python_pair, tmp_path):
    for python in python_pair:
        if subprocess.run([python, "-c", "import attrs"], capture_output=True, check=False).returncode:
            pytest.skip(f"{python} lacks attrs")
    cross(python_pair, tmp_path, {"attrs": ATTRS})


def test_classes_cross_and_return(python_pair, tmp_path):
    cross(python_pair, tmp_path, CASES, not_in_3_10=("annotations", "decorators", "enum", "named_tuple"))
