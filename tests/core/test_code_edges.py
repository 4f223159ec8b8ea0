"""Code by value where a class or a function is more than its plain attributes."""

import argparse
import difflib
import gc
import inspect
import pickle
import sys
import weakref

import pytest

from farpickle import restore
from tests.support import round_trip, run_as_cell

pytestmark = pytest.mark.standalone_too


def test_hooks_that_came_by_value_do_not_run_again(processes):
    processes.send(
        """
        class Counting(type):
            made = []
            def __init__(cls, name, bases, body, *, tag): Counting.made.append(tag)
            def __new__(meta, name, bases, body, *, tag): return super().__new__(meta, name, bases, body)
            def __setattr__(cls, name, value): raise AttributeError("frozen")
        class Tagged(metaclass=Counting, tag="t"):
            size = 1
        class Codec:
            known = []
            def __init_subclass__(cls, *, suffix): Codec.known.append(suffix)
        class Csv(Codec, suffix=".csv"): pass
        obj = Tagged, Csv
        """,
        """
        Tagged, Csv = obj
        assert (type(Tagged).made, Tagged.size, Csv.known) == (["t"], 1, [".csv"])
        class Tsv(Csv, suffix=".tsv"): pass
        assert Csv.known == [".csv", ".tsv"]
        """,
    )


def test_library_still_hears_of_a_subclass(processes):
    processes.write(
        "library.py",
        """
        SEEN = []
        class Plugin:
            def __init_subclass__(cls): SEEN.append(cls.__name__)
        class Keyed:
            def __init_subclass__(cls, *, key): cls.key = key
        """,
    )
    processes.send(
        """
        import library
        class Mine(library.Plugin): pass
        class Locked(library.Keyed, key=3): pass
        obj = Mine, Locked
        """,
        "import library; assert (library.SEEN, obj[1].key) == (['Mine'], 3)",
    )


def test_enum_members_keep_their_data_attributes_and_aliases(processes):
    processes.send(
        """
        import datetime, enum
        class Code(bytes, enum.Enum):
            def __new__(cls, number, label):
                member = bytes.__new__(cls, [number])
                member._value_, member.label = number, label
                return member
            OK = 7, "fine"
            GOOD = 7, "alias"
        class Day(datetime.date, enum.Enum):
            FIRST = 2020, 1, 2
        class Odd(enum.Enum):
            name = [1]
            CALL = len
        obj = Code, Day, Odd
        """,
        """
        Code, Day, Odd = obj
        assert (bytes(Code(7)), Code.OK.label, list(Code)) == (b"\\x07", "fine", [Code.GOOD])
        assert (Day.FIRST.day, Odd([1]).name, Odd.CALL.value) == (2, "name", len)
        """,
    )


def test_instances_in_class_attributes_find_their_methods(processes):
    processes.send(
        """
        class obj:
            seen = set()
            def __init__(self, name): self.name = name
            def __hash__(self): return hash(self.key())
            def __setstate__(self, state): self.name = state["name"].upper()
            def key(self): return self.name
        obj.seen.add(obj("a"))
        """,
        """
        assert [item.name for item in obj.seen] == ["A"]
        names = [name for name in vars(obj) if name in ("seen", "__init__", "__hash__", "key")]
        assert names == ["seen", "__init__", "__hash__", "key"]
        """,
    )


def test_base_that_holds_its_subclass(processes):
    processes.send(
        """
        class Base: pass
        class obj(Base): size = 2
        Base.default = obj
        """,
        "assert obj.default is obj and obj.size == 2",
    )


def test_attributes_that_no_assignment_can_set(processes):
    processes.send(
        """
        class obj:
            __name__ = property(lambda self: "instance")
            __dict__ = property(lambda self: {"made": "up"})
        """,
        "assert (obj.__name__, obj().__name__, obj().__dict__) == ('obj', 'instance', {'made': 'up'})",
    )


def test_typed_dict_and_protocol_work(processes):
    processes.send(
        """
        import typing
        class Row(typing.TypedDict, total=False):
            size: int
        @typing.runtime_checkable
        class Closes(typing.Protocol):
            def close(self): ...
        obj = Row, Closes
        """,
        """
        import sys
        Row, Closes = obj
        assert Row(size=1) == {"size": 1} and Row.__optional_keys__ == {"size"}
        assert Row.__annotations__ == {"size": int}
        assert isinstance(sys.stdout, Closes) and not isinstance(1, Closes)
        """,
    )


def test_forked_worker_gets_the_senders_state(processes):
    if sys.platform == "win32":
        pytest.skip("Windows cannot fork")
    processes.run("""
        import multiprocessing
        import farpickle
        class Model: size = 1
        def rate(): return RATE
        def call(data):
            cls, function = farpickle.loads(data)
            return cls.size, function()
        farpickle.dumps(Model)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            Model.size = RATE = 2
            assert pool.apply(call, [farpickle.dumps((Model, rate))]) == (2, 2)
        """)


def test_functions_of_a_module_by_value_see_its_attributes(processes):
    processes.send(
        """
        import types
        obj = types.ModuleType("made_up")
        exec("RATE = 3\\ndef rate(): return RATE", vars(obj))
        """,
        "obj.RATE = 4; assert obj.rate() == 4",
    )


def test_class_body_inside_a_function_brings_its_globals():
    cell = run_as_cell("RATE = 3\ndef make():\n    class Inner: rate = RATE\n    return Inner")
    assert round_trip(cell["make"])().rate == 3


def test_constants_that_marshal_lacks_keep_their_type():
    function = run_as_cell("def f(): return 'mark', (lambda text: text[1:3])('abcd')")["f"]
    constants = [bytearray(b"x") if item == "mark" else item for item in function.__code__.co_consts]
    function.__code__ = function.__code__.replace(co_consts=tuple(constants))
    mark, cut = round_trip(function)()
    assert (type(mark), mark, cut) == (bytearray, b"x", "bc")


def test_no_cache_keeps_a_class_or_a_function_alive():
    cell = run_as_cell("class Model:\n    def size(self): return 1")
    copy = round_trip((cell["Model"], cell["Model"].size))
    references = [weakref.ref(item) for item in (*copy, cell["Model"].size)]
    del cell, copy
    gc.collect()
    assert [reference() for reference in references] == [None] * 3


@pytest.mark.parametrize("name", ["code", "function", "fill_function", "skeleton", "fill_class"])
@pytest.mark.parametrize("count", range(7))
def test_restore_functions_refuse_wrong_arguments(name, count):
    with pytest.raises((pickle.UnpicklingError, TypeError)):
        getattr(restore, name)(*[1] * count)


def test_class_that_is_sent_on_is_still_that_class(processes):
    data = processes.dump("""
        def make():
            class Model:
                "A model."
                def size(self): return 1
            return Model
        obj = make()
        """)
    processes.load(
        data, "assert _loader.loads(again := _loader.dumps(obj)) is obj and _loader.dumps(obj) == again"
    )


@pytest.mark.parametrize("module", [argparse, difflib, inspect], ids=lambda module: module.__name__)
def test_code_of_a_whole_module_arrives_equal(module):
    code = compile(inspect.getsource(module), module.__file__, "exec")
    copy = round_trip(code)
    assert copy == code
    assert copy.co_linetable == code.co_linetable
