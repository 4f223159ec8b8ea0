"""SQLAlchemy's engines and sessions. Streams name these functions, so they cannot change."""

import functools
from typing import Any

from farpickle.restore.omitted import Omitted
from farpickle.restore.sqlalchemy_events import Listener, add_listeners

Listeners = list[Listener]


def engine(url: Any, options: dict[str, Any], required_file: str | None) -> Any:
    import sqlalchemy

    if required_file:
        from farpickle.restore.sqlite import require_file

        require_file(required_file)
    return sqlalchemy.create_engine(url, **options)


def fill_memory(contents: bytes, db: Any, record: object) -> None:
    from farpickle.restore.sqlite import fill

    if not db.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall():
        fill(db, contents)


def set_up_sqlite(settings: tuple[Any, Any], db: Any, record: object = None) -> None:
    from farpickle.restore import sqlite

    sqlite.set_pragmas(db, settings[0])
    sqlite.configure(db, ({}, settings[1]))


def fill_engine(obj: Any, state: dict[str, Any]) -> None:
    if type(obj) is Omitted:  # made from an engine whose database is gone
        return
    if contents := state.get("contents"):
        add_listeners(obj.pool, [("connect", functools.partial(fill_memory, contents))])
    if settings := state.get("settings"):
        add_listeners(obj.pool, [("connect", functools.partial(set_up_sqlite, settings))])
    for target, listeners in zip((obj, obj.pool, obj.dialect), state["listeners"], strict=False):
        add_listeners(target, listeners, obj)
        if listeners:
            target._has_events = True
    vars(obj).update(state["attributes"])
    vars(obj.pool).update(state.get("pool", {}))
    vars(obj.dialect).update(state.get("dialect", {}))


def option_engine(parent: Any, options: dict[str, Any]) -> Any:
    return parent.execution_options(**options)


def connection(parent: Any, options: dict[str, Any]) -> Any:
    return parent.connect().execution_options(**options)


def fill_connection(obj: Any, listeners: Listeners) -> None:
    if type(obj) is Omitted:
        return
    add_listeners(obj, listeners)
    obj._has_events = True


def set_up_connection(obj: Any, state: dict[str, Any]) -> None:
    if type(obj) is Omitted:
        return
    db = obj.connection.dbapi_connection
    if state["settings"] and obj.dialect.name == "sqlite":
        set_up_sqlite(state["settings"], db)
    elif state["settings"]:  # PostgreSQL's
        with db.cursor() as cursor:
            cursor.executemany("SELECT set_config(%s, %s, false)", state["settings"])
        db.commit()
    if state["listeners"]:
        fill_connection(obj, state["listeners"])
    obj.info.update(state["info"])
    vars(obj).update(state["attributes"])


def session(cls: Any) -> Any:
    from sqlalchemy.orm import Session

    obj = Session.__new__(cls)
    Session.__init__(obj)
    return obj


def fill_session(obj: Any, state: tuple[Any, ...]) -> None:
    """The first release has neither loaded objects nor connections."""
    from sqlalchemy import inspect

    attributes, listeners = state[:2]
    loaded, connections = state[2:] or ((), ())
    vars(obj).update(attributes)
    for each in map(inspect, loaded):  # add() would begin a transaction
        each.session_id = obj.hash_key
        obj.identity_map.add(each)
    for bind, options, settings in connections:
        if type(bind) is not Omitted:
            set_up_connection(obj.connection({"bind": bind}, execution_options=options or None), settings)
    add_listeners(obj, listeners)


def session_class(base: type) -> type:
    """The subclass that a sessionmaker makes for itself, to hold its listeners."""
    from sqlalchemy.orm import sessionmaker

    factory: Any = sessionmaker
    made: type = factory(class_=base).class_
    return made


def session_factory(cls: Any, base: type) -> Any:
    factory = object.__new__(cls)
    factory.class_ = session_class(base)
    return factory


def fill_session_factory(factory: Any, state: tuple[dict[str, Any], Listeners]) -> None:
    attributes, listeners = state
    vars(factory).update(attributes)
    add_listeners(factory.class_, listeners, factory)


def factory_session(base: type, listeners: Listeners) -> Any:
    cls = session_class(base)
    add_listeners(cls, listeners)
    return session(cls)


def fill_scoped_session(obj: Any, state: tuple[Any, ...]) -> None:
    from sqlalchemy.orm import scoped_session

    attributes, scope, *current = state
    scoped_session.__init__(obj, attributes["session_factory"], scope)
    vars(obj).update(attributes)
    if current:
        obj.registry.set(*current)


def fill_async_session(obj: Any, attributes: dict[str, Any]) -> None:
    vars(obj).update(attributes)
    obj._assign_proxied(obj.sync_session)
