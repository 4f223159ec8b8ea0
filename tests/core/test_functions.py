"""Functions and modules sent by value from a script to a fresh process."""

import pickle

import pytest

import farpickle
from tests.support import STRICT, every_protocol, round_trip, run_as_cell

pytestmark = pytest.mark.standalone_too


@every_protocol
def test_closure_brings_its_cells_and_the_globals_it_uses(processes, protocol):
    processes.send(
        """
        import math
        OFFSET, UNUSED = 2, object()
        def make(scale):
            return lambda xs: [math.floor(x * scale) + OFFSET for x in xs]
        obj = make(1.5)
        """,
        """
        assert obj([1, 3]) == [3, 6]
        assert "UNUSED" not in obj.__globals__
        """,
        protocol=protocol,
    )


def test_function_keeps_its_attributes(processes):
    processes.send(
        """
        def obj(a: int, b=[1], *, c="c") -> "str":
            "What it does."
            return a, b, c
        obj.tag, obj.__qualname__ = {"x": 1}, "Outer.obj"
        """,
        """
        assert obj(0) == (0, [1], "c")
        assert (obj.__name__, obj.__qualname__, obj.__module__) == ("obj", "Outer.obj", "__main__")
        assert (obj.__doc__, obj.tag) == ("What it does.", {"x": 1})
        assert obj.__annotations__ == {"a": int, "return": "str"}
        """,
    )


def test_recursive_functions_find_themselves(processes):
    processes.send(
        """
        def even(n): return n == 0 or odd(n - 1)
        def odd(n): return n != 0 and even(n - 1)
        def make():
            def factorial(n): return n * factorial(n - 1) if n else 1
            return factorial
        obj = even, make()
        """,
        """
        even, factorial = obj
        assert even(10) and not even(7)
        assert factorial(5) == 120
        assert factorial.__closure__[0].cell_contents is factorial
        """,
    )


def test_decorated_function_keeps_its_original(processes):
    processes.send(
        """
        import functools
        def twice(function):
            @functools.wraps(function)
            def wrapper(x): return function(function(x))
            return wrapper
        @twice
        def obj(x): return x + 1
        """,
        "assert (obj(0), obj.__wrapped__(0), obj.__name__) == (2, 1, 'obj')",
    )


def test_closures_that_shared_a_cell_still_do(processes):
    processes.send(
        """
        def counter():
            count = 0
            def bump():
                nonlocal count
                count += 1
            return bump, lambda: count
        obj = counter(), counter()
        """,
        """
        (bump, read), (_, read_other) = obj
        bump(), bump()
        assert (read(), read_other()) == (2, 0)
        """,
    )


def test_functions_that_shared_globals_still_do(processes):
    processes.send(
        """
        level = 0
        def set_level(value):
            global level
            level = value
        obj = set_level, lambda: level
        """,
        """
        obj[0](7)
        assert obj[1]() == 7
        assert "level" not in globals()
        """,
    )


def test_empty_cell_stays_empty(processes):
    processes.send(
        """
        def make():
            return lambda: never_set
            never_set = 1
        obj = make()
        """,
        "import unittest; unittest.TestCase().assertRaises(NameError, obj)",
    )


def test_generator_and_coroutine_functions_run(processes):
    processes.send(
        """
        def numbers(): yield from range(3)
        async def total(): return sum(numbers())
        obj = numbers, total
        """,
        "import asyncio; assert (list(obj[0]()), asyncio.run(obj[1]())) == ([0, 1, 2], 3)",
    )


def test_traceback_of_a_sent_function_has_its_file_and_line(processes):
    processes.send(
        "def obj():\n    pass\n    return 1 / 0",
        """
        import traceback
        try:
            obj()
        except ZeroDivisionError as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
        assert frame.filename.endswith("sender.py") and (frame.name, frame.lineno) == ("obj", 3)
        """,
    )


def test_submodule_used_through_its_package_is_imported(processes):
    processes.send(
        """
        import xml.etree.ElementTree
        def obj(text): return xml.etree.ElementTree.fromstring(text).tag
        """,
        "assert obj('<root/>') == 'root'",
    )


def test_module_that_cannot_be_imported_travels_whole(processes):
    processes.send(
        """
        import types
        obj = types.ModuleType("made_up")
        exec("RATE = 3\\ndef scale(x): return x * RATE", vars(obj))
        """,
        "assert (obj.__name__, obj.RATE, obj.scale(2)) == ('made_up', 3, 6)",
    )


def test_function_whose_name_now_means_something_else_is_sent_by_value(processes):
    processes.write("library.py", "def answer(): return 'original'")
    processes.send(
        """
        import library
        obj, library.answer = library.answer, lambda: "patched"
        """,
        "assert obj() == 'original'",
    )


def test_importable_functions_and_modules_go_by_name():
    for original in (round_trip, pickle, len):
        assert round_trip(original) is original
    assert b"farpickle" not in farpickle.dumps(pickle.encode_long)


def test_loggers_are_the_receivers_own(processes):
    processes.send(
        "import logging; obj = logging.getLogger('app.db'), logging.getLogger()",
        "import logging; assert obj == (logging.getLogger('app.db'), logging.getLogger())",
    )


def test_dict_views_and_mapping_proxies_keep_their_type_and_items(processes):
    processes.send(
        """
        import types
        table = {"b": 1, "a": 2}
        obj = table.keys(), table.values(), table.items(), types.MappingProxyType(table)
        """,
        """
        names = [type(view).__name__ for view in obj]
        assert names == ["dict_keys", "dict_values", "dict_items", "mappingproxy"]
        assert [list(view) for view in obj] == [["b", "a"], [1, 2], [("b", 1), ("a", 2)], ["b", "a"]]
        """,
    )


def test_strict_mode_refuses_a_lambda():
    with pytest.raises(farpickle.UnpicklableError):
        farpickle.dumps(run_as_cell("f = lambda: 1")["f"], **STRICT)


def test_function_sent_again_carries_its_current_state():
    cell = run_as_cell("RATE = 1\ndef f(x=1): return x * RATE")
    assert round_trip(cell["f"])() == 1
    cell["RATE"], cell["f"].__defaults__ = 2, (5,)
    assert round_trip(cell["f"])() == 10
    cell["f"].__code__ = (lambda x: -x).__code__
    assert round_trip(cell["f"])() == -5
