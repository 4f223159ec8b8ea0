"""SQLAlchemy's engines and sessions. Streams name these functions, so they cannot change."""

import functools
from typing import Any

from farpickle.restore.omitted import Omitted

Listeners = list[tuple[str, Any]]


def add_listeners(target: Any, listeners: Listeners) -> None:
    """Bypasses event.listen, since they still have the wrappers that it gave them on the sender."""
    for event, listener in listeners:
        dispatch = getattr(target.dispatch, "local", target.dispatch)  # a connection joins its engine's
        collection = getattr(dispatch, event)
        if isinstance(target, type):
            collection.update_subclass(target)
            collection._clslevel[target].append(listener)
        else:
            collection.for_modify(dispatch).listeners.append(listener)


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


def fill_engine(obj: Any, state: dict[str, Any]) -> None:
    if type(obj) is Omitted:  # made from an engine whose database is gone
        return
    if contents := state.get("contents"):
        add_listeners(obj.pool, [("connect", functools.partial(fill_memory, contents))])
    for target, listeners in zip((obj, obj.pool, obj.dialect), state["listeners"], strict=False):
        add_listeners(target, listeners)
        if listeners:
            target._has_events = True
    vars(obj).update(state["attributes"])


def option_engine(parent: Any, options: dict[str, Any]) -> Any:
    return parent.execution_options(**options)


def connection(parent: Any, options: dict[str, Any]) -> Any:
    return parent.connect().execution_options(**options)


def fill_connection(obj: Any, listeners: Listeners) -> None:
    if type(obj) is Omitted:
        return
    add_listeners(obj, listeners)
    obj._has_events = True


def session(cls: Any) -> Any:
    from sqlalchemy.orm import Session

    obj = Session.__new__(cls)
    Session.__init__(obj)
    return obj


def fill_session(obj: Any, state: tuple[dict[str, Any], Listeners]) -> None:
    attributes, listeners = state
    vars(obj).update(attributes)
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
    add_listeners(factory.class_, listeners)


def factory_session(base: type, listeners: Listeners) -> Any:
    cls = session_class(base)
    add_listeners(cls, listeners)
    return session(cls)


def fill_scoped_session(obj: Any, state: tuple[dict[str, Any], Any]) -> None:
    from sqlalchemy.orm import scoped_session

    attributes, scope = state
    scoped_session.__init__(obj, attributes["session_factory"], scope)
    vars(obj).update(attributes)


def fill_async_session(obj: Any, attributes: dict[str, Any]) -> None:
    vars(obj).update(attributes)
    obj._assign_proxied(obj.sync_session)
