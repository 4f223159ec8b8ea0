"""An engine on a real server, which the test starts on loopback."""

import threading
import warnings

import pytest

import farpickle
from tests.postgresql import PASSWORD
from tests.support import round_trip

sa = pytest.importorskip("sqlalchemy")
orm = pytest.importorskip("sqlalchemy.orm")
pytest.importorskip("psycopg")


def test_a_worker_reads_and_writes_through_the_engine(url, processes):
    engine = sa.create_engine(url, isolation_level="SERIALIZABLE", connect_args={"application_name": "far"})
    with engine.begin() as db:
        db.execute(sa.text("create table job as select 1 as id"))
    (tables := sa.MetaData()).reflect(engine)  # which fills the dialect's caches
    assert "job" in tables.tables
    assert len(farpickle.dumps(engine)) < 5000
    processes.load(
        farpickle.dumps(engine),
        """
        import sqlalchemy as sa
        with obj.begin() as db:
            assert db.scalar(sa.text("show application_name")) == "far"
            assert db.scalar(sa.text("show transaction_isolation")) == "serializable"
            db.execute(sa.text("insert into job values (:id)"), {"id": db.scalar(sa.text("table job")) + 1})
        """,
    )
    with engine.connect() as db:
        assert db.scalars(sa.text("select id from job order by id")).all() == [1, 2]
    engine.dispose()


@pytest.mark.parametrize(
    ("statement", "question"),
    [
        ("set default_transaction_read_only = on", "show transaction_read_only"),
        ("set search_path = pg_catalog", "show search_path"),
        ("set statement_timeout = '3s'", "show statement_timeout"),
        ("set role pg_monitor", "select current_user"),
        (
            "create view tenant as select current_setting('app.tenant', true); set app.tenant = 7",
            "select * from tenant",
        ),
    ],
)
def test_setting_of_a_connection_arrives_in_effect(url, statement, question):
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.connect() as db, engine.connect() as fresh:
        db.execute(sa.text(statement))
        db.commit()
        with round_trip(db) as copy:
            assert db.connection.dbapi_connection.info.transaction_status.name == "IDLE"
            answers = [each.scalar(sa.text(question)) for each in (fresh, db, copy)]
    assert answers[0] != answers[1] == answers[2]


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("set transaction read only", "read-only transaction"),
        ("set local lock_timeout = 5", "lock_timeout"),
        ("select pg_advisory_lock(1)", "advisory lock"),
        ("create temp table scratch (x int); commit", "temporary scratch"),
        ("listen jobs; commit", "LISTEN jobs"),
        ("set session authorization pg_monitor; commit", "session authorization"),
    ],
)
def test_state_of_a_sessions_connection_is_refused_by_name(url, statement, name):
    with orm.Session(sa.create_engine(url, poolclass=sa.NullPool)) as session:
        session.execute(sa.text(statement))
        assert name in farpickle.explain(session).problems[0].reason


def test_only_a_session_that_has_written_is_refused_and_no_text_has_the_password(url):
    engine = sa.create_engine(url)
    with orm.Session(engine) as session, warnings.catch_warnings(record=True) as warned:
        session.scalar(sa.text("select 1"))
        with round_trip(session) as copy:
            assert copy.scalar(sa.text("select 2")) == 2
        session.execute(sa.text("create table draft(id int)"))
        job = {
            url: threading.current_thread(),
            engine: session,
            engine.url: (x for x in ()),
            "engine": engine,
        }
        with pytest.raises(farpickle.UnpicklableError, match="uncommitted") as refusal:
            farpickle.dumps(job)
        with pytest.raises(farpickle.UnpicklableError) as strict:
            farpickle.dumps(engine, rebuild=False)
        report = farpickle.explain(job)
    texts = [refusal.value, refusal.value.problems, strict.value, report, repr(report), report.rebuilt]
    assert PASSWORD not in "".join(map(str, texts + [each.message for each in warned]))
    copy.bind.dispose()
    engine.dispose()
