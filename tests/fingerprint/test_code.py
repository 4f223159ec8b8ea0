"""Code counts as far as the object reaches it, and files by their contents."""

import contextlib
import sqlite3

import pytest

import farpickle
from farpickle import fingerprint
from tests.support import run_as_cell

PROGRAM = {
    "main.py": """
        import abc, contextlib, dataclasses, enum, functools, sys, typing
        sys.path.append("site-packages")
        import farpickle, helpers, library, tools.text
        from helpers import cached, Base, UNSET
        UNUSED, WORDS = 1, {"a", "b", "c", "d"}

        class Mode(enum.Flag):
            FAST = 1
            SAFE = 2

        class Pair(typing.NamedTuple):
            left: int = 0

        @functools.singledispatch
        def show(value): return "any"

        @show.register
        def _(value: int): return "int"

        @contextlib.contextmanager
        def managed(): yield "managed"

        @dataclasses.dataclass
        class Job(Base, abc.ABC):
            order: object = dataclasses.field(default=show)
            marker: object = UNSET

            @property
            def size(self): return 10

            def run(self, text):
                '''Prompt.'''
                from late import finish
                def inner(): "Inner prompt."
                with managed():
                    found = text in WORDS or text in {"x", "y", "z"}
                    parts = helpers.clean(text), tools.text.split(text), cached(1), show(1), library.call()
                    return finish(found, parts, Mode.FAST | Mode.SAFE, Pair(), inner)

        job = Job()
        before = farpickle.fingerprint(job)
        job.run("a")
        assert farpickle.fingerprint(job) == before
        print(before)
        """,
    "helpers.py": """
        import functools
        LIMIT, UNSET, OTHER = 5, object(), object()
        def clean(text): return text[:LIMIT]
        def unrelated(): return "unrelated"
        @functools.lru_cache
        def cached(n): return n + 100
        class Base:
            def describe(self): return "base"
        """,
    "late.py": "def finish(*parts): return 'finished'\ndef other(): return 'other'",
    "tools/__init__.py": "",
    "tools/text.py": "def split(text): return text.split(',')\ndef join(parts): return '+'.join(parts)",
    "site-packages/library.py": "def call(): return 'installed'",
    "site-packages/library-1.dist-info/METADATA": "Name: library\nVersion: 1.0",
}
COUNTS = [
    ('"d"}', '"e"}'),
    ('"z"}', '"w"}'),
    ("SAFE = 2", "SAFE = 4"),
    ("int = 0", "int = 1"),
    ('return "int"', 'return "number"'),
    ('yield "managed"', 'yield "other"'),
    ("return 10", "return 11"),
    ("'Prompt.", "'Ask."),
    ("Inner prompt", "Inner question"),
    ("Base, UNSET", "Base, OTHER as UNSET"),
    ("= 5,", "= 6,"),
    ("n + 100", "n + 101"),
    ('"base"', '"root"'),
    ("'finished'", "'done'"),
    ("split(',')", "split(';')"),
    ("Version: 1.0", "Version: 1.1"),
]
DOES_NOT_COUNT = [
    ("UNUSED, WORDS = 1", "UNUSED, WORDS = 2"),
    ("class Mode", "# A comment.\n\n        class Mode"),
    ('"unrelated"', '"edited"'),
    ("'other'", "'edited'"),
    ("'+'", "'-'"),
]


def run_edited(processes, old, new, seed):
    assert sum(text.count(old) for text in PROGRAM.values()) == 1 or not old
    for name, text in PROGRAM.items():
        processes.write(name, text.replace(old, new) if old else text)
    source = PROGRAM["main.py"].replace(old, new) if old else PROGRAM["main.py"]
    return processes.run(source, name="main.py", env={"PYTHONHASHSEED": str(seed)})


def test_edit_shows_if_the_object_reaches_it(processes):
    original = run_edited(processes, "", "", 1)
    assert [edit for edit in COUNTS if run_edited(processes, *edit, 1) == original] == []
    assert [
        edit for seed, edit in enumerate(DOES_NOT_COUNT) if run_edited(processes, *edit, seed) != original
    ] == []


def test_module_that_is_handed_on_counts_whole(processes):
    script = "import farpickle, steps\nprint(farpickle.fingerprint(lambda name: getattr(steps, name)()))"
    keys = set()
    for number in (1, 2):
        processes.write("steps.py", f"def first(): return {number}")
        keys.add(processes.run(script))
    assert len(keys) == 2


def test_code_that_looks_up_any_global_counts_all():
    keys = {
        fingerprint(run_as_cell("def f(name): return globals()[name]", RATE=rate)["f"]) for rate in (1, 2)
    }
    assert len(keys) == 2


def test_import_by_a_computed_name_is_refused():
    function = run_as_cell("import importlib\ndef f(name): return importlib.import_module(name)")["f"]
    with pytest.raises(farpickle.UnpicklableError, match="computes"):
        fingerprint(function)


def test_copy_of_a_scripts_definitions_is_equal(processes):
    source = """
        import dataclasses, enum, farpickle
        class Mode(enum.Enum):
            FAST = 1
        @dataclasses.dataclass(frozen=True)
        class Job:
            mode: Mode = Mode.FAST
            SIZES = [1, 2]
            def run(self, n): return n * RATE
        RATE = 3
        value = [Job(), lambda: Job.SIZES]
        obj = value, farpickle.fingerprint(value)
        """
    processes.send(source, "import farpickle; assert farpickle.fingerprint(obj[0]) == obj[1]")


def test_global_can_be_left_out_by_the_path_in_the_error():
    function = run_as_cell("rows = (n for n in 'a')\ndef f(): return rows")["f"]
    with pytest.raises(farpickle.UnpicklableError) as caught:
        fingerprint(function)
    assert len(fingerprint(function, omit=[caught.value.problems[0].path])) == 32


@pytest.mark.parametrize("mode", ["r", "rb"])
def test_open_file_counts_by_its_contents_and_position(tmp_path, mode):
    def key(text, skipped=0):
        (tmp_path / "a").write_text(text)
        with open(tmp_path / "a", mode) as file:
            file.read(skipped)
            return fingerprint(file)

    assert key("one") == key("one")
    assert len({key("one"), key("two"), key("one", 1)}) == 3


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_database_counts_by_its_contents(tmp_path, journal):
    with contextlib.closing(sqlite3.connect(tmp_path / "a.db")) as db:
        db.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE t (x); INSERT INTO t VALUES (1);")
        first = fingerprint(db)
        db.execute("SELECT * FROM t").fetchall()
        assert fingerprint(db) == first
        with contextlib.closing(sqlite3.connect(tmp_path / "a.db")) as other:
            other.executescript("UPDATE t SET x = 2")
        assert fingerprint(db) != first


def test_engine_counts_by_its_file_and_is_refused_for_a_server(tmp_path):
    sa = pytest.importorskip("sqlalchemy")
    pytest.importorskip("psycopg")
    engine, keys = sa.create_engine(f"sqlite:///{tmp_path}/a.db"), set()
    for name in "ab":
        with engine.begin() as db:
            db.exec_driver_sql(f"CREATE TABLE {name} (x)")
        keys |= {fingerprint(engine), fingerprint(engine)}
    assert len(keys) == 2
    with pytest.raises(farpickle.UnpicklableError, match="on a server"):
        fingerprint([sa.create_engine("postgresql+psycopg://127.0.0.1/shop")])
