import os
import sqlite3
import sys
import threading

import pytest

import farpickle
from farpickle._recipes import sqlite_handles
from tests.faithful.settings import assert_in_effect, assert_refused, each
from tests.support import needs_private_layouts, needs_python_3_11, round_trip

HELPERS = "import sqlite3\ndef ask(db, query): return db.execute(query).fetchall()"
MAKE = """
    obj = sqlite3.connect("a.db")
    obj.executescript("CREATE TABLE t (x pair); INSERT INTO t VALUES ('a b'); ATTACH 'b.db' AS b")
    """
PRAGMAS = """
    analysis_limit=9 automatic_index=0 busy_timeout=7 cache_size=99 cache_spill=0 cell_size_check=1
    checkpoint_fullfsync=1 count_changes=1 foreign_keys=1 full_column_names=1 fullfsync=1
    ignore_check_constraints=1 journal_mode=truncate journal_mode=wal journal_size_limit=999
    legacy_alter_table=1 max_page_count=50 mmap_size=4096 query_only=1
    read_uncommitted=1 recursive_triggers=1 reverse_unordered_selects=1 secure_delete=fast
    short_column_names=0 synchronous=0 temp_store=2 threads=2 trusted_schema=0 wal_autocheckpoint=5
    writable_schema=1 b.synchronous=0 b.journal_mode=memory b.page_size=512
    """.split()  # noqa: SIM905
LIMITS = [name for name in vars(sqlite3) if name.startswith("SQLITE_LIMIT_")]
LOWERED = {"WORKER_THREADS": 1, "ATTACHED": 5, "VDBE_OP": 5000}
CONFIGS = [
    f"SQLITE_DBCONFIG_{name}" for name in ("DEFENSIVE", "ENABLE_TRIGGER", "ENABLE_VIEW", "ENABLE_FKEY")
]
INSERT = "ask(obj, 'INSERT INTO t VALUES (1)')"


@each(
    [
        *[(f"obj.execute('PRAGMA {each}')", f"ask(obj, 'PRAGMA {each.split('=')[0]}')") for each in PRAGMAS],
        *[
            (
                f"obj.setlimit(sqlite3.{name}, {LOWERED.get(name[13:], 120)})",
                f"obj.getlimit(sqlite3.{name})",
            )
            for name in LIMITS
        ],
        *[
            (
                f"obj.setconfig(sqlite3.{name}, not obj.getconfig(sqlite3.{name}))",
                f"obj.getconfig(sqlite3.{name})",
            )
            for name in CONFIGS * (sys.version_info >= (3, 12))
        ],
        ("obj.execute('PRAGMA case_sensitive_like=1')", "ask(obj, \"SELECT x FROM t WHERE x LIKE 'A%'\")"),
        pytest.param(
            "obj.execute('PRAGMA locking_mode=exclusive')",
            "ask(obj, 'PRAGMA locking_mode')",
            marks=needs_private_layouts,
        ),
        ("obj.isolation_level = None", "obj.isolation_level"),
        pytest.param("obj.text_factory = bytes", "ask(obj, 'SELECT x FROM t')", marks=needs_private_layouts),
        ("obj.row_factory = lambda cursor, row: row[0]", "ask(obj, 'SELECT x FROM t')"),
        pytest.param(
            "obj.set_authorizer(lambda action, *_: action == sqlite3.SQLITE_INSERT)",
            INSERT,
            marks=needs_private_layouts,
        ),
        pytest.param(
            "obj.set_trace_callback(lambda text: '42' in text and print('traced'))",
            "ask(obj, 'SELECT 42')",
            marks=needs_private_layouts,
        ),
        ("obj = sqlite3.connect('file:a.db?mode=ro', uri=True)", INSERT),
        pytest.param(
            "obj.execute(\"ATTACH ':memory:' AS c\").execute('CREATE TABLE c.u (y)')",
            "ask(obj, 'SELECT y FROM u')",
            marks=needs_python_3_11,
        ),
        (
            "sqlite3.register_converter('pair', bytes.split); obj = sqlite3.connect('a.db', detect_types=1)",
            "ask(obj, 'SELECT x FROM t')",
        ),
        ("class Own(sqlite3.Connection): pass\nobj = Own('a.db'); obj.unheard_of = 3", "obj.unheard_of"),
    ]
)
def test_setting_arrives_in_effect(processes, change, outcome):
    assert_in_effect(processes, MAKE, change, outcome, HELPERS)


@each(
    [
        ("obj.create_function('twice', 1, abs)", "function 'twice'"),
        ("obj.create_function('upper', 1, abs)", "function 'upper'"),
        ("obj.create_function('like', 2, lambda a, b: 1)", "LIKE"),
        ("obj.create_aggregate('total_of', 1, dict)", "function 'total_of'"),
        pytest.param(
            "obj.create_window_function('running', 1, dict)", "function 'running'", marks=needs_python_3_11
        ),
        ("obj.create_collation('BACKWARDS', max)", "collation 'BACKWARDS'"),
        ("obj.create_collation('NOCASE', lambda a, b: a.casefold() != b.casefold())", "collation 'NOCASE'"),
        pytest.param("obj.set_progress_handler(int, 1000)", "progress handler", marks=needs_private_layouts),
        pytest.param(
            "obj.set_authorizer(lambda action, *_: 2 * (action == sqlite3.SQLITE_PRAGMA))",
            "authorizer",
            marks=needs_private_layouts,
        ),
        ("obj.execute('CREATE TEMP VIEW t AS SELECT 1')", "temporary view 't'"),
        ("obj = obj.execute('SELECT x FROM t')", "rows"),
    ]
)
def test_setting_is_refused_by_name(processes, change, outcome):
    assert_refused(processes, MAKE, change, outcome, HELPERS)


def test_connections_that_share_their_memory_are_refused():
    both = [sqlite3.connect("file:shared?mode=memory&cache=shared", uri=True) for _ in range(2)]
    assert farpickle.explain(both[0]).ok
    assert "shares its in-memory database" in farpickle.explain(both).problems[0].reason


def test_cursor_without_rows_left_travels():
    cursor = sqlite3.connect(":memory:").execute("SELECT 1")
    cursor.fetchone()
    assert round_trip(cursor).execute("SELECT 2").fetchall() == [(2,)]


@pytest.mark.skipif(os.name == "nt", reason="there SQLite is always a library of its own")
def test_read_only_shows_where_sqlites_functions_are_hidden(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_handles, "_library", lambda: None)
    writer = sqlite3.connect(tmp_path / "a.db")
    writer.execute("CREATE TABLE t (x)")
    reader = sqlite3.connect(f"{(tmp_path / 'a.db').as_uri()}?mode=ro", uri=True)
    assert "read-only" in farpickle.explain(reader).problems[0].reason
    writer.close()
    with pytest.raises(sqlite3.OperationalError, match="readonly"):
        round_trip(reader).execute("DROP TABLE t")


@needs_private_layouts
def test_sending_only_asks(tmp_path):
    db, statements = sqlite3.connect(tmp_path / "a.db"), []
    db.execute("CREATE TABLE t (x)")
    db.set_trace_callback(statements.append)
    farpickle.dumps(db)
    asked = [text.removeprefix("-- ") for text in statements]
    assert asked
    assert [text for text in asked if not text.startswith(("SELECT", "PRAGMA")) or "=" in text] == []


@needs_private_layouts
@pytest.mark.parametrize(
    ("name", "sends"),
    [pytest.param("log.db", 10_000, marks=pytest.mark.long), ("log.db", 100), (":memory:", 100)],
)
def test_thread_that_inserts_while_another_sends_loses_no_row(tmp_path, monkeypatch, name, sends):
    monkeypatch.chdir(tmp_path)
    db = sqlite3.connect(name, isolation_level=None)
    db.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; CREATE TABLE log (step)")
    outcomes, written = [], 0

    def send():
        for _ in range(sends):
            try:
                outcomes.append(bool(farpickle.dumps(db)))
            except farpickle.UnpicklableError:  # it may come upon an insert that is half done
                outcomes.append(False)

    sender = threading.Thread(target=send)
    sender.start()
    while sender.is_alive():
        db.execute("INSERT INTO log VALUES (?)", (written,))
        written += 1
    assert (len(outcomes), any(outcomes)) == (sends, True)
    assert db.execute("SELECT count(*) FROM log").fetchone() == (written,)
