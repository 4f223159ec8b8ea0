import pytest

from tests.faithful import settings
from tests.faithful.settings import assert_in_effect, assert_refused
from tests.support import join

IS_1_4 = pytest.importorskip("sqlalchemy").__version__.startswith("1.")
NEW_IN_2 = "insertmanyvalues", "autobegin", "join_transaction_mode", "close_resets_only"


def each(cases):
    return settings.each([case for case in cases if not (IS_1_4 and any(map(case[0].count, NEW_IN_2)))])


HELPERS = """
    import sqlalchemy as sa, sqlite3
    from sqlalchemy import event, orm
    def ask(db, query): return db.execute(sa.text(query)).all()
    def engine(poolclass=sa.pool.QueuePool, **options):
        return sa.create_engine("sqlite:///a.db", poolclass=poolclass, **options)
    """
ENGINE = """
    obj = engine()
    with obj.begin() as db: db.execute(sa.text("CREATE TABLE t AS SELECT 1 AS x"))
    def enforce(db, record): db.execute("PRAGMA foreign_keys = ON")
    """
KEYS = "ask(obj.connect(), 'PRAGMA foreign_keys')"
ENGINE_OPTIONS = {
    "connect_args={'timeout': 9}": "ask(obj.connect(), 'PRAGMA busy_timeout')",
    "creator=lambda: sqlite3.connect('a.db', timeout=8)": "ask(obj.connect(), 'PRAGMA busy_timeout')",
    "echo='debug'": "obj.echo",
    "echo_pool=True": "obj.pool.echo",
    "enable_from_linting=False": "obj.dialect.compiler_linting",
    "execution_options={'yield_per': 3}": "dict(obj.get_execution_options())",
    "hide_parameters=True": "obj.hide_parameters",
    "insertmanyvalues_page_size=7": "obj.dialect.insertmanyvalues_page_size",
    "isolation_level='READ UNCOMMITTED'": "obj.connect().get_isolation_level()",
    "json_serializer=ascii": "obj.dialect._json_serializer",
    "json_deserializer=len": "obj.dialect._json_deserializer",
    "label_length=9": "obj.dialect.label_length",
    "logging_name='job'": "obj.logger.name",
    "max_identifier_length=20": "obj.dialect.max_identifier_length",
    "max_overflow=2": "obj.pool._max_overflow",
    "native_datetime=True": "obj.dialect.native_datetime",
    "paramstyle='named'": "obj.dialect.paramstyle",
    "poolclass=sa.pool.NullPool": "type(obj.pool)",
    "pool_logging_name='pool'": "obj.pool.logging_name",
    "pool_pre_ping=True": "obj.pool._pre_ping",
    "pool_recycle=60": "obj.pool._recycle",
    "pool_reset_on_return=None": "obj.pool._reset_on_return",
    "pool_size=2": "obj.pool.size()",
    "pool_timeout=3": "obj.pool.timeout()",
    "pool_use_lifo=True": "obj.pool._pool.use_lifo",
    "query_cache_size=9": "obj._compiled_cache.capacity",
    "use_insertmanyvalues=False": "obj.dialect.use_insertmanyvalues",
}


@each(
    [
        *[(f"obj = engine({option})", look) for option, look in ENGINE_OPTIONS.items()],
        ("obj.dispose(); event.listen(obj, 'connect', enforce)", KEYS),
        ("obj.dispose(); event.listen(obj, 'connect', enforce, once=True)", KEYS),
        ("obj.dispose(); event.listen(sa.engine.Engine, 'connect', enforce)", KEYS),
        ("event.listen(sa.pool.Pool, 'checkout', lambda db, *rest: enforce(db, None))", KEYS),
        (
            "event.listen(sa.engine.Engine, 'before_cursor_execute', "
            "lambda *_: ('SELECT 5', ()), retval=True)",
            "ask(obj.connect(), 'SELECT 1')",
        ),
        (
            "obj = engine(poolclass=sa.pool.StaticPool); "
            "obj.raw_connection().execute('PRAGMA foreign_keys = 1')",
            KEYS,
        ),
        (
            "obj = sa.create_engine('sqlite:///file:a.db?mode=ro&uri=true')",
            "obj.connect().exec_driver_sql('DELETE FROM t') and 1",
        ),
        ("obj.unheard_of = 3", "obj.unheard_of"),
        ("obj.pool.unheard_of = 3", "obj.pool.unheard_of"),
        ("obj.dialect.unheard_of = 3", "obj.dialect.unheard_of"),
        ("obj.dialect.supports_native_boolean = True", "obj.dialect.supports_native_boolean"),
    ]
)
def test_setting_of_an_engine(processes, change, outcome):
    assert_in_effect(processes, ENGINE, change, outcome, HELPERS)


def test_listener_of_a_class_that_both_sides_have_runs_once(processes):
    both = "event.listen(sa.engine.Engine, 'connect', lambda db, record: print('connected'))"
    assert_in_effect(processes, "obj = engine()", "", "obj.connect().close()", HELPERS, both)


@each(
    [
        ("ask(obj, 'PRAGMA busy_timeout = 3')", "ask(obj, 'PRAGMA busy_timeout')"),
        (
            "obj = obj.execution_options(isolation_level='AUTOCOMMIT')",
            "obj.connection.dbapi_connection.isolation_level",
        ),
        ("obj.info['tenant'] = 2", "obj.info"),
        (
            "event.listen(obj, 'before_cursor_execute', lambda *_: ('SELECT 5', ()), retval=True)",
            "ask(obj, 'SELECT 1')",
        ),
        ("obj.unheard_of = 3", "obj.unheard_of"),
    ]
)
def test_setting_of_a_connection(processes, change, outcome):
    assert_in_effect(processes, "obj = engine().connect()", change, outcome, HELPERS)


SESSION_OPTIONS = {
    "autoflush": False,
    "autobegin": False,
    "expire_on_commit": False,
    "twophase": True,
    "join_transaction_mode": "create_savepoint",
    "info": {"user": 1},
}


@each(
    [
        *[
            (f"obj = orm.Session(engine(), {name}={each!r})", f"obj.{name}")
            for name, each in SESSION_OPTIONS.items()
        ],
        ("obj = orm.Session(engine(), close_resets_only=False)", "obj.close() or obj.begin() and 1"),
        (
            "class Own(orm.Query): pass\nobj = orm.Session(engine(), query_cls=Own)",
            "type(obj.query()).__name__",
        ),
        ("obj = orm.Session(binds={sa.table('t'): engine()})", "obj.bind"),
        ("obj.execute(sa.text('PRAGMA query_only = 1'))", "ask(obj, 'PRAGMA query_only')"),
        (
            "obj.connection(execution_options={'yield_per': 2})",
            "dict(obj.connection().get_execution_options())",
        ),
        ("event.listen(obj, 'after_commit', lambda _: print('heard'))", "obj.commit()"),
        ("event.listen(orm.Session, 'after_commit', lambda _: print('heard'))", "obj.commit()"),
        (
            "event.listen(orm.Session, 'after_commit', lambda _: print('heard')); obj = orm.sessionmaker()()",
            "obj.commit()",
        ),
        ("obj = orm.scoped_session(orm.sessionmaker(engine())); obj.info['user'] = 1", "obj.info"),
        ("obj.unheard_of = 3", "obj.unheard_of"),
    ]
)
def test_setting_of_a_session(processes, change, outcome):
    assert_in_effect(processes, "obj = orm.Session(engine())", change, outcome, HELPERS)


def model(body=""):
    return f"""
        {"Base = orm.declarative_base()" if IS_1_4 else "class Base(orm.DeclarativeBase): pass"}
        class Job(Base):
            __tablename__ = "jobs"
            id = sa.Column(sa.Integer, primary_key=True)
            state = sa.Column(sa.String)
            {body}
        obj = Job
        """


MODEL_HELPERS = join(
    HELPERS,
    """
    def stored(cls):
        session = orm.Session(sa.create_engine("sqlite://"))
        cls.metadata.create_all(session.bind)
        session.add(cls(id=1))
        session.commit()
        return ask(session, "SELECT * FROM jobs"), ask(session, "SELECT sql FROM sqlite_master")
    def for_postgresql(cls):
        made = []
        mock = sa.create_mock_engine("postgresql+psycopg2://", lambda sql, *_: made.append(type(sql)))
        cls.metadata.create_all(mock, checkfirst=False)
        return made
    """,
)
MAPPER_OPTIONS = {
    "eager_defaults": True,
    "batch": False,
    "confirm_deleted_rows": False,
    "legacy_is_orphan": True,
}
STAMP = "lambda mapper, db, job: setattr(job, 'state', 'new')"


@each(
    [
        *[
            (model(f"__mapper_args__ = {{{name!r}: {each}}}"), f"obj.__mapper__.{name}")
            for name, each in MAPPER_OPTIONS.items()
        ],
        (model("v = sa.Column(sa.Integer); __mapper_args__ = {'version_id_col': v}"), "stored(obj)"),
        (model("__table_args__ = sa.CheckConstraint('id > 0'), sa.Index('by_state', state)"), "stored(obj)"),
        (model("n = sa.Column(sa.Integer, default=lambda: 4)"), "stored(obj)"),
        (model("n = orm.deferred(sa.Column(sa.Integer))"), "obj.n.property.deferred"),
        (model("kind = sa.Column(sa.Enum('a', name='kind'))"), "for_postgresql(obj)"),
        ("event.listen(Job.__table__, 'after_create', sa.DDL('CREATE VIEW v AS SELECT 1'))", "stored(obj)"),
        ("event.listen(Base.metadata, 'after_create', sa.DDL('CREATE VIEW v AS SELECT 1'))", "stored(obj)"),
        (f"event.listen(Job, 'before_insert', {STAMP})", "stored(obj)"),
        (f"event.listen(Base, 'before_insert', {STAMP}, propagate=True)", "stored(obj)"),
        (f"event.listen(orm.Mapper, 'before_insert', {STAMP})", "stored(obj)"),
        ("event.listen(Job.id, 'set', lambda job, value, *_: value + 1, retval=True)", "stored(obj)"),
        ("Job.unheard_of = 3", "obj.unheard_of"),
    ]
)
def test_setting_of_a_model(processes, change, outcome):
    assert_in_effect(processes, model(), change, outcome, MODEL_HELPERS)


@each(
    [
        ("obj = engine(); obj.dialect.identifier_preparer.initial_quote = '['", "initial_quote"),
        ("obj = engine().connect(); obj.connection.create_function('twice', 1, abs)", "function 'twice'"),
        (
            "obj = orm.Session(engine()); obj.connection().connection.set_progress_handler(int, 9)",
            "progress handler",
        ),
        (
            "obj = sa.create_engine('sqlite://'); obj.raw_connection().execute('CREATE TEMP TABLE t (x)')",
            "temporary table",
        ),
        (
            model("class_ = sa.Column(sa.String); __mapper_args__ = {'inherit_foreign_keys': [id]}"),
            "inherit_foreign_keys",
        ),
    ]
)
def test_setting_is_refused_by_name(processes, change, outcome):
    assert_refused(processes, "", change, outcome, HELPERS)


@pytest.mark.skipif(not IS_1_4, reason="these connections are those of SQLAlchemy 1.4")
@each(
    [
        ("obj.execution_options(isolation_level='AUTOCOMMIT')", "isolation_level"),
        (
            "obj.exec_driver_sql('CREATE TABLE t (x)'); obj.exec_driver_sql('REPLACE INTO t SELECT 1')",
            "ommit",
        ),
    ]
)
def test_state_that_an_old_connection_does_not_show_is_refused(processes, change, outcome):
    assert_refused(processes, "obj = engine().connect()", change, outcome, HELPERS)


def test_commit_writes_the_change_to_an_object_that_came_with_its_session(processes):
    loaded = """
        Base.metadata.create_all(engine())
        session = orm.Session(engine())
        session.add(job := Job(id=1))
        session.commit()
        obj = job, session
        """
    data = processes.dump(join(HELPERS, model(), loaded))
    check = """
        job, session = obj
        with session.begin():
            job.state = "done"
        assert ask(engine().connect(), "SELECT state FROM jobs") == [("done",)]
        """
    processes.load(data, check, before=HELPERS)


def test_sending_a_model_too_early_leaves_it_usable(processes):
    rest = """
        import farpickle
        assert "'Step'" in farpickle.explain(Job).problems[0].reason
        class Step(Base):
            __tablename__ = "steps"
            job = sa.Column(sa.ForeignKey("jobs.id"), primary_key=True)
        assert Job(steps=[Step()]).steps and farpickle.explain(Job).ok
        """
    processes.run(HELPERS, model("steps = orm.relationship('Step')"), rest)
