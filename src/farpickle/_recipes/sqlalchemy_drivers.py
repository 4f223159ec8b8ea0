"""What the driver's connection beneath SQLAlchemy's has done and been told, asked without changing it."""

import functools
from typing import Any

from farpickle._recipes import postgresql
from farpickle._recipes.accounting import changes, refuse_losing, unfaithful
from farpickle._recipes.context import Refusal
from farpickle._recipes.sqlalchemy_events import is_sqlalchemys, listeners_of
from farpickle.restore import sqlalchemy_engines as restore

RECONNECT = "(type(obj), (obj.engine,))"
FROM_ITS_URL = "(sqlalchemy.create_engine, (obj.url,))"
_SQLALCHEMYS_FUNCTIONS = {"function 'regexp'", "function 'floor'"}


def users_listeners(target: Any, *aliases: Any) -> list[Any]:
    """Without those that brought it here: its contents and settings are read anew."""
    ours = (restore.fill_memory, restore.set_up_sqlite)
    return [each for each in listeners_of(target, *aliases) if getattr(each[1], "func", None) not in ours]


def _is_set_up_by_user(engine: Any) -> bool:
    """Whether code of the user's runs for each new connection, so on the receiver too."""
    pool = engine.pool
    listeners = users_listeners(pool)
    listeners += [each for each in listeners_of(engine.dialect) if each[0] == "do_connect"]
    return bool(listeners) or not is_sqlalchemys(pool._creator)


@functools.cache
def _standard_pragmas() -> dict[str, Any]:
    from farpickle._recipes import sqlite_handles, sqlite_settings

    with sqlite_handles.sample() as db:
        return sqlite_settings.pragmas(db) | {'"main".mmap_size': 0, '"main".locking_mode': "normal"}


def sqlite_state(holder: Any, db: Any, with_contents: bool = False) -> dict[str, Any]:
    """`holder` is an engine or a connection."""
    import sqlite3

    from farpickle._recipes import sqlite, sqlite_handles, sqlite_settings

    if not isinstance(db, sqlite3.Connection):
        raise Refusal(
            "This driver's SQLite connection cannot be read.", "Send an engine for a database file."
        )
    with sqlite_handles.view_of(db) as view:
        lost = sqlite_settings.unreadable(db, view) - _SQLALCHEMYS_FUNCTIONS
        lost |= {f"attached database {name!r}" for name in sqlite_settings.databases(view) if name != "main"}
        if _is_set_up_by_user(holder.engine):  # which may add these, and a query fails where it does not
            lost = {name for name in lost if name.startswith("temporary")}
        refuse_losing(holder, lost, FROM_ITS_URL if holder is holder.engine else RECONNECT)
        own = {
            name: value
            for name, value in sqlite_settings.pragmas(view).items()
            if name[0] != '"' or name.startswith('"main"')
        }
        pragmas = changes(own, _standard_pragmas())
        calls = sqlite_settings.calls(db, view)
        return {
            "settings": (list(pragmas.items()), calls) if pragmas or calls else None,
            "contents": sqlite.contents_of(view) if with_contents else None,
        }


def settings_of(connection: Any) -> Any:
    """What restore.set_up_connection applies, or None. Any other state of the driver's is a refusal."""
    if connection.invalidated:
        return None
    db, dialect = connection.connection.dbapi_connection, connection.dialect
    if dialect.name == "sqlite":
        return sqlite_state(connection, db)["settings"]
    can_ask = dialect.name == "postgresql" and not dialect.is_async
    lost = postgresql.ask(db, postgresql.STATE) if can_ask else None
    if lost is None:
        reason = "Nothing shows what this connection has been told, such as to be read-only."
        raise unfaithful(connection, reason, "Send its engine, and connect on the worker.", RECONNECT)
    if connection.get_execution_options().get("postgresql_readonly"):
        lost = [name for name in lost if name != "read-only transaction"]
    settings = [tuple(row.split("=", 1)) for row in postgresql.ask(db, postgresql.SETTINGS) or ()]
    if db.info.transaction_status != postgresql.IDLE and not _is_set_up_by_user(connection.engine):
        lost += [f"setting {name} (which may end with this transaction)" for name, _ in settings]
    refuse_losing(connection, lost, RECONNECT)
    return settings or None


def may_have_written(connection: Any) -> bool:
    """Reading also begins a transaction. Only SQLite and PostgreSQL tell whether it has written."""
    # 1.4 commits by itself what looks like a change, and leaves any other in the driver's transaction.
    tracks_all = getattr(connection, "_is_future", True) or connection.invalidated
    if connection.closed or (tracks_all and not connection.in_transaction()):
        return False
    if connection.invalidated or connection.in_nested_transaction():
        return True
    db, dialect = connection.connection.dbapi_connection, connection.dialect
    if dialect.name == "sqlite" and dialect.driver == "pysqlite":
        from farpickle._recipes import sqlite, sqlite_handles

        with sqlite_handles.view_of(db) as view:
            return sqlite.has_written(view)
    if dialect.name != "postgresql" or dialect.is_async:
        return True
    if getattr(getattr(db, "info", None), "transaction_status", None) == postgresql.IDLE:
        return False
    return postgresql.ask(db, "SELECT txid_current_if_assigned()") != [None]
