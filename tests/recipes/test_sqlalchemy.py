import pytest

import farpickle
from tests.support import join, round_trip

sa = pytest.importorskip("sqlalchemy")
orm = pytest.importorskip("sqlalchemy.orm")


@pytest.fixture
def engine(tmp_path):
    engine = sa.create_engine(f"sqlite:///{tmp_path / 'app.db'}")
    with engine.begin() as db:
        db.execute(sa.text("create table t as select 1 as x"))
    return engine


def test_an_engine_keeps_its_options_and_listeners(processes):
    processes.send(
        """
        import sqlalchemy as sa
        from sqlalchemy import orm
        engine = sa.create_engine(
            "sqlite:///app.db", pool_size=3, max_overflow=1, pool_pre_ping=True, echo=True,
            connect_args={"timeout": 9}, execution_options={"tag": 1}, json_serializer=lambda x: "7",
        )
        seen = []
        sa.event.listen(engine, "connect", lambda db, record: db.execute("pragma foreign_keys = on"))
        sa.event.listen(engine, "before_cursor_execute", lambda *args: seen.append(args[2]))
        factory = orm.sessionmaker(engine, autoflush=False)
        sa.event.listen(factory, "after_commit", lambda session: seen.append("commit"))
        engine.connect().close()
        obj = engine, engine.execution_options(more=2), orm.scoped_session(factory), factory(), seen
        """,
        """
        import os, sqlalchemy as sa
        os.chdir("..")
        engine, derived, scoped, session, seen = obj
        assert os.path.isfile(engine.url.database) and engine.echo and derived.pool is engine.pool
        assert (engine.pool.size(), engine.pool._max_overflow, engine.pool._pre_ping) == (3, 1, True)
        assert dict(derived.get_execution_options()) == {"tag": 1, "more": 2}
        assert engine.dialect._json_serializer(0) == "7"
        assert scoped.scalar(sa.text("pragma foreign_keys")) == 1
        assert session.scalar(sa.text("pragma busy_timeout")) == 9000
        scoped.commit(), session.commit()
        assert seen == ["pragma foreign_keys", "pragma busy_timeout", "commit", "commit"], seen
        assert session.bind is engine and not session.autoflush
        """,
    )


@pytest.mark.parametrize("options", [{}, {"poolclass": sa.StaticPool}])
def test_an_in_memory_database_brings_its_contents(options):
    engine = sa.create_engine("sqlite://", **options)
    with engine.begin() as db:
        db.execute(sa.text("create table t(x)"))
    for count in (1, 2):
        with engine.begin() as db:
            db.execute(sa.text("insert into t values (1)"))
        engine = round_trip(round_trip(engine))
        with engine.connect() as db:
            assert db.scalar(sa.text("select count(*) from t")) == count


def test_a_missing_file_is_not_made_anew(engine, tmp_path):
    data = farpickle.dumps(engine)
    engine.dispose()
    (tmp_path / "app.db").unlink()
    with pytest.raises(FileNotFoundError):
        farpickle.loads(data)


@pytest.mark.parametrize("connect", [orm.Session, sa.Engine.connect, lambda e: orm.scoped_session(e.maker)])
def test_reading_is_clean_and_writing_is_refused(engine, connect):
    engine.maker = orm.sessionmaker(engine)
    db = connect(engine)
    db.scalar(sa.text("select x from t"))
    assert round_trip(db).scalar(sa.text("select x from t")) == 1
    db.execute(sa.text("insert into t values (2)"))
    with pytest.raises(farpickle.UnpicklableError, match="commit"):
        farpickle.dumps(db)
    db.close()


def test_an_explicit_transaction_is_refused(engine):
    with orm.Session(engine) as session, session.begin(), pytest.raises(farpickle.UnpicklableError):
        farpickle.dumps(session)


def test_async_engines_and_sessions(processes):
    pytest.importorskip("aiosqlite")
    pytest.importorskip("greenlet")
    processes.send(
        """
        from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
        factory = async_sessionmaker(create_async_engine("sqlite+aiosqlite:///app.db"))
        obj = factory, factory()
        """,
        """
        import asyncio, sqlalchemy as sa
        async def main():
            for session in (obj[0](), obj[1]):
                async with session:
                    assert await session.scalar(sa.text("select 3")) == 3
            await session.bind.dispose()
        asyncio.run(main())
        """,
    )


MODELS = """
    import enum
    from sqlalchemy.ext.associationproxy import association_proxy
    from sqlalchemy.ext.hybrid import hybrid_property
    from sqlalchemy.ext.mutable import MutableDict

    class Level(enum.Enum):
        LOW = 1

    class Keyed:
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)

        @orm.declared_attr.directive
        def __tablename__(cls):
            return cls.__name__.lower()

    links = sa.Table(
        "links", Base.metadata,
        sa.Column("person", sa.ForeignKey("person.id")), sa.Column("tag", sa.ForeignKey("tag.id")),
    )

    class Tag(Keyed, Base):
        word = sa.Column("text", sa.String, default=lambda: "none")
        label = orm.synonym("word")

    class Person(Keyed, Base):
        name: orm.Mapped[str]
        kind: orm.Mapped[str]
        level: orm.Mapped[Level] = orm.mapped_column(default=Level.LOW)
        notes = orm.mapped_column(MutableDict.as_mutable(sa.JSON), default=dict)
        boss_id = sa.Column(sa.ForeignKey("person.id"))
        boss = orm.relationship("Person", remote_side="Person.id", backref="staff")
        tags = orm.relationship(Tag, secondary=links, order_by=Tag.word.desc(), backref="people")
        words = association_proxy("tags", "word", creator=lambda word: Tag(word=word))
        __mapper_args__ = {"polymorphic_on": "kind", "polymorphic_identity": "person"}

        @hybrid_property
        def shout(self):
            return self.name + "!"

        @orm.validates("name")
        def strip(self, key, name):
            return name.strip()

    class Coder(Person):
        id: orm.Mapped[int] = orm.mapped_column(sa.ForeignKey("person.id"), primary_key=True)
        __mapper_args__ = {"polymorphic_identity": "coder"}

        def __init__(self, name, **more):
            super().__init__(name=name, **more)

    class Guest(Person):
        __tablename__ = None
        badge: orm.Mapped[int | None]
        __mapper_args__ = {"polymorphic_identity": "guest"}

    Tag.uses = orm.column_property(
        sa.select(sa.func.count()).where(links.c.tag == Tag.id).correlate_except(links).scalar_subquery()
    )
    sa.event.listen(Guest, "before_insert", lambda mapper, db, guest: setattr(guest, "badge", 5))
    sa.select(Person).where(Person.shout == "", Person.words.contains("a"))
    obj = Coder(" ada ", words=["a", "b"], staff=[Guest(name="bo")]), Person, Tag
    """
USE_MODELS = """
    import sqlalchemy as sa
    from sqlalchemy import orm
    ada, Person, Tag = obj
    engine = sa.create_engine("sqlite://")
    Person.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add_all([ada, type(ada)(" cy "), Tag()])
        session.commit()
        ada.notes["x"] = 1
        session.commit()
        session.expunge_all()
        ada = session.scalars(sa.select(Person).where(Person.shout == "ada!")).one()
        assert type(ada).__name__ == "Coder" and ada.words == ["b", "a"] and ada.notes == {"x": 1}
        assert ada.staff[0].badge == 5 and ada.staff[0].boss is ada and ada.level.name == "LOW"
        assert not hasattr(Person, "badge") and ada.tags[0].people == [ada]
        assert sorted(session.scalars(sa.select(Person.name))) == ["ada", "bo", "cy"]
        assert {t.label: t.uses for t in session.scalars(sa.select(Tag))} == {"a": 1, "b": 1, "none": 0}
    """
IMPORTS = "import sqlalchemy as sa\nfrom sqlalchemy import orm\n"


@pytest.mark.parametrize(
    "base",
    ["class Base(orm.DeclarativeBase): pass", "Base = orm.declarative_base()", "from shared import Base"],
)
def test_models_from_a_script(processes, base):
    processes.write("shared.py", IMPORTS, "class Base(orm.DeclarativeBase): pass")
    data = processes.dump(join(IMPORTS, base, MODELS))
    again = "assert type(_loader.loads(data)[0]) is type(obj[0])"
    again = join("import pathlib; data = pathlib.Path('stream.pkl').read_bytes()", again)
    processes.load(data, join(again, USE_MODELS), before="import warnings; warnings.simplefilter('error')")


def test_dataclass_models_and_a_later_run_of_the_script(processes):
    models = """
        class Base(orm.MappedAsDataclass, orm.DeclarativeBase):
            pass

        class Item(Base):
            __tablename__ = "item"
            id: orm.Mapped[int] = orm.mapped_column(primary_key=True, init=False)
            size: orm.Mapped[int] = orm.mapped_column(default=3)

        obj = Item(size=4)
        """
    data = processes.dump(
        join(IMPORTS, models, "import farpickle\nassert farpickle.loads(farpickle.dumps(Item)) is Item")
    )
    check = """
        Item = type(obj)
        assert repr(obj) == "Item(id=None, size=4)" and Item().size == 3
        session = orm.Session(sa.create_engine("sqlite://"))
        Item.metadata.create_all(session.bind)
        session.add_all([obj, Item()])
        assert sorted(session.scalars(sa.select(Item.size))) == [3, 4]
        """
    processes.load(data, check, before=IMPORTS)
    processes.load(data, "assert type(obj) is Item", before=join(IMPORTS, models), name="sender.py")
