"""The module without CPython's private layouts: when it is picked, and what it refuses."""

import importlib.util
from pathlib import Path

import pytest

PUBLIC = {"FARPICKLE_PUBLIC_API": "1"}
SHOW = "import farpickle._core as core; print(core.__name__, core.PRIVATE_LAYOUTS)"
has_both = pytest.mark.skipif(
    not importlib.util.find_spec("farpickle._core_private")
    or not importlib.util.find_spec("farpickle._core_public"),
    reason="this build has one module",
)
has_public = pytest.mark.skipif(
    not importlib.util.find_spec("farpickle._core_public"), reason="this build has only the private module"
)


@has_both
@pytest.mark.parametrize(
    ("setting", "before", "expected"),
    [
        ("", "", "farpickle._core_private True"),
        ("0", "", "farpickle._core_private True"),
        ("1", "", "farpickle._core_public False"),
        (
            "",
            "import sys; sys.version_info = (*sys.version_info[:3], 'beta', 1)",
            "farpickle._core_public False",
        ),
        ("", "import sys; sys.abiflags = 't'", "farpickle._core_public False"),
    ],
)
def test_module_is_picked_by_the_setting_and_the_python(processes, setting, before, expected):
    assert processes.run(before, SHOW, env={"FARPICKLE_PUBLIC_API": setting}).strip() == expected


@has_both
def test_both_modules_write_the_same_bytes_for_data(processes):
    source = f"""
        import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})
        import farpickle
        from tests.core import kinds
        for make in kinds.KINDS:
            if make not in (kinds.functions, kinds.classes):  # those name the process that made them
                print(make.__name__, farpickle.dumps(make()))
        """
    private, public = (
        processes.run(source, env={"FARPICKLE_PUBLIC_API": setting, "PYTHONHASHSEED": "1"})
        for setting in "01"
    )
    assert len(private.splitlines()) > 5
    assert private.splitlines() == public.splitlines()


@has_public
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("obj = open('rows'); next(obj)", "`for` loop"),
        ("obj = sqlite3.connect('file:a.db?immutable=1', uri=True)", "immutable"),
        ("obj = sqlite3.connect('a.db'); obj.set_trace_callback(print)", "callbacks"),
        ("obj = sqlite3.connect('a.db'); obj.text_factory = bytes", "text_factory"),
        ("obj = sqlite3.connect('a.db', detect_types=sqlite3.PARSE_COLNAMES)", "PARSE_COLNAMES"),
        ("obj = ThreadPoolExecutor().submit(sqlite3.connect, 'a.db').result()", "same thread"),
    ],
)
def test_what_only_a_private_layout_shows_is_refused(processes, change, words):
    before = """
        import sqlite3, farpickle
        from concurrent.futures import ThreadPoolExecutor
        with open("rows", "w") as file:
            file.write("a\\nb\\n")
        sqlite3.connect("a.db").execute("CREATE TABLE t (x)").connection.close()
        """
    assert words in processes.run(
        before, change, "print(farpickle.explain(obj).problems[0].reason)", env=PUBLIC
    )
