import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import farpickle
from tests.support import needs_private_layouts, needs_python_3_11, round_trip


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "a b#%.db"
    db = sqlite3.connect(path)
    db.executescript("create table t(x); insert into t values (1)")
    db.close()
    return path


def test_a_file_connection_keeps_its_options(processes):
    processes.send(
        """
        import sqlite3
        class Store(sqlite3.Connection):
            def __init__(self, *args, **options):
                super().__init__(*args, **options)
                self.label = "store"
        db = sqlite3.connect("a.db", timeout=9, detect_types=sqlite3.PARSE_DECLTYPES, factory=Store)
        db.executescript("create table t(x pair); insert into t values ('a b'); pragma foreign_keys = on")
        db.execute("attach 'b.db' as other")
        db.execute("create table other.u(y)")
        db.row_factory, db.isolation_level = sqlite3.Row, "IMMEDIATE"
        obj = db, db.cursor(), db.execute("select 1 as one").fetchone()
        """,
        """
        import os, sqlite3
        os.chdir("..")
        db, cursor, row = obj
        sqlite3.register_converter("pair", bytes.split)
        assert cursor.connection is db and row["one"] == 1
        assert cursor.execute("select x from t").fetchone()["x"] == [b"a", b"b"]
        assert db.execute("pragma foreign_keys").fetchone()[0] == 1
        assert db.execute("pragma busy_timeout").fetchone()[0] == 9000
        assert db.execute("select * from other.u").fetchall() == []
        assert (db.label, db.isolation_level) == ("store", "IMMEDIATE")
        """,
    )


@pytest.mark.parametrize("query", ["mode=ro", pytest.param("immutable=1", marks=needs_private_layouts)])
def test_read_only_stays_read_only(path, query):
    db = round_trip(sqlite3.connect(f"{path.as_uri()}?{query}", uri=True))
    assert db.execute("select x from t").fetchall() == [(1,)]
    with pytest.raises(sqlite3.OperationalError, match="readonly"):
        db.execute("insert into t values (2)")


def test_sending_leaves_the_file_and_its_readers_alone(path):
    db = sqlite3.connect(path)
    reading = db.execute("select x from t union all select x from t union all select x from t")
    before = path.read_bytes()
    farpickle.dumps(db)
    assert (path.read_bytes(), len(reading.fetchall()), db.in_transaction) == (before, 3, False)


def test_single_database_in_memory_arrives_as_a_copy():
    db = sqlite3.connect(":memory:")
    db.executescript("create table t(x); insert into t values (1)")
    assert round_trip(db).execute("select x from t").fetchall() == [(1,)]


@needs_python_3_11
def test_memory_arrives_as_a_copy():
    db = sqlite3.connect(":memory:")
    db.executescript("create table t(x); insert into t values (1); attach '' as b; create table b.u(y)")
    copy, empty = round_trip([db, sqlite3.connect(":memory:")])
    assert copy.execute("select x from t left join b.u").fetchall() == [(1,)]
    assert empty.execute("select * from sqlite_master").fetchall() == []


def test_a_missing_file_is_not_made_anew(path):
    db = sqlite3.connect(path)
    data = farpickle.dumps(db)
    db.close()
    path.unlink()
    with pytest.raises(FileNotFoundError):
        farpickle.loads(data)
    assert not path.exists()


def test_uncommitted_work_is_refused_and_kept(path):
    db = sqlite3.connect(path)
    db.execute("insert into t values (2)")
    with pytest.raises(farpickle.UnpicklableError, match=r"(?s)obj\['db'\].*commit\(\)"):
        farpickle.dumps({"db": db})
    assert db.execute("select count(*) from t").fetchone() == (2,)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="autocommit is new in Python 3.12")
def test_a_transaction_that_is_always_open_counts_only_once_it_writes(path):
    db = sqlite3.connect(path, autocommit=False)
    assert round_trip(db).autocommit is False
    db.execute("insert into t values (2)")
    with pytest.raises(farpickle.UnpicklableError):
        farpickle.dumps(db)


@needs_private_layouts
def test_another_thread_may_send_and_load_it(path):
    db = sqlite3.connect(path)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(round_trip, db).result().execute("select x from t").fetchall() == [(1,)]
        assert isinstance(pool.submit(db.cursor).exception(), sqlite3.ProgrammingError)


def test_closed_arrives_closed(path):
    db = sqlite3.connect(path)
    db.close()
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        round_trip(db).cursor()
