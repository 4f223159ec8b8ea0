"""SQLAlchemy's engines and connections. No message may quote a URL: it can hold a password."""

import os
import types
import urllib.parse
import urllib.request
from typing import Any

from sqlalchemy import pool as pools
from sqlalchemy import util
from sqlalchemy.sql import compiler

from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.sqlalchemy_events import captured, is_sqlalchemys, listeners_of
from farpickle.restore import sqlalchemy_engines as restore

UNCOMMITTED = ("An uncommitted transaction cannot move.", "Call commit() or rollback() before sending it.")
# A driver may call its key anything, so only these parameters may hold text.
_HARMLESS = frozenset(
    "application_name async_fallback cache charset client_encoding collation connect_timeout database "  # noqa: SIM905
    "dbname driver encrypt host hostaddr immutable isolation_level mode options port role schema "
    "server service_name sql_mode ssl_ca ssl_cert sslcert sslmode sslrootcert target_session_attrs timeout "
    "timezone trustservercertificate trusted_connection unix_socket uri user username vfs warehouse".split()
)
_ENGINE_INTERNALS = frozenset(
    "pool url dialect logging_name _echo logger hide_parameters _compiled_cache _execution_options "  # noqa: SIM905
    "dispatch _has_events _proxied".split()
)
# Arguments that a dialect keeps under another name. With None, they are not to be read from it.
_DIALECT_ATTRIBUTES = {
    "isolation_level": "_on_connect_isolation_level",
    "max_identifier_length": "_user_defined_max_identifier_length",
    **dict.fromkeys(("dbapi", "compiler_linting", "implicit_returning")),
}


def _is_plain_setting(value: object) -> bool:
    is_switch = isinstance(value, str) and value.lower() in ("true", "false", "yes", "no", "0", "1")
    return is_switch or value is None or isinstance(value, int | float | type)


def _holds_secret(parameters: Any) -> bool:
    return not all(key.lower() in _HARMLESS or _is_plain_setting(value) for key, value in parameters.items())


def url(obj: Any, context: Context) -> Any:
    if obj.password or _holds_secret(obj.query):
        context.carries_secret("what may be a database password", as_pickle_would=True)
    return NotImplemented


def _driver_variables(engine: Any) -> dict[str, Any]:
    creator = engine.pool._creator
    return captured(creator) if is_sqlalchemys(creator) else {}


def _note_secrets(engine: Any, context: Context) -> None:
    """Also for what is made from an engine, and so cannot do without it."""
    if context.stores_secrets:
        return
    parameters = _driver_variables(engine).get("cparams")
    added = _connect_args(engine, parameters) if parameters else {}
    if engine.url.password or _holds_secret(engine.url.query) or _holds_secret(added):
        context.carries_secret("what may be a database password")


def _dialect_options(dialect: Any) -> dict[str, Any]:
    cls, options = type(dialect), {}
    default = cls(dbapi=dialect.dbapi)
    for name in sorted(util.get_cls_kwargs(cls)):
        for attribute in (_DIALECT_ATTRIBUTES[name],) if name in _DIALECT_ATTRIBUTES else (name, f"_{name}"):
            if attribute in vars(dialect) and vars(dialect)[attribute] != getattr(
                default, attribute or "", None
            ):
                options[name] = vars(dialect)[attribute]
    options["enable_from_linting"] = bool(dialect.compiler_linting & compiler.COLLECT_CARTESIAN_PRODUCTS)
    if isinstance(dialect.dbapi, types.ModuleType):
        options["module"] = dialect.dbapi
    if dialect.is_async:
        options["_is_async"] = True
    return options


def _pool_options(pool: Any) -> dict[str, Any]:
    options = {
        "poolclass": type(pool),
        "pool_recycle": pool._recycle,
        "pool_pre_ping": pool._pre_ping,
        "pool_reset_on_return": pool._reset_on_return.name.removeprefix("reset_"),
        "pool_logging_name": pool._orig_logging_name,
        "echo_pool": pool.echo,
    }
    if isinstance(pool, pools.QueuePool):
        options["pool_size"] = pool.size()
        options["pool_timeout"] = pool.timeout()
        options["max_overflow"] = pool._max_overflow
        options["pool_use_lifo"] = pool._pool.use_lifo
    elif isinstance(pool, pools.SingletonThreadPool):
        options["pool_size"] = pool.size
    return options


def _connect_args(engine: Any, parameters: Any) -> dict[str, Any]:
    """Those of the driver's parameters that the URL does not give."""
    _, first = engine.dialect.create_connect_args(engine.url)
    _, second = engine.dialect.create_connect_args(engine.url)
    return {
        name: value
        for name, value in parameters.items()
        if name not in first
        # An object that is made anew each time can only be compared by its type.
        or (value != first[name] if first[name] == second[name] else type(value) is not type(first[name]))
    }


def _sqlite_path(filename: str, is_uri: bool) -> str | None:
    """None for a database in memory."""
    if is_uri and filename.startswith("file:"):
        parts = urllib.parse.urlsplit(filename)
        if {"mode=memory", "vfs=memdb"} & set(parts.query.split("&")):
            return None
        filename = urllib.request.url2pathname(parts.path)
    return None if filename in ("", ":memory:") else os.path.abspath(filename)


def _memory_connection(pool: Any) -> Any:
    """The driver's connection that holds an in-memory database, or None if there is none yet."""
    if isinstance(pool, pools.SingletonThreadPool):
        own = getattr(pool._conn, "current", lambda: None)()
        records = [own] if own else list(pool._all_conns)
        if len(records) > 1:
            raise Refusal(
                "It has an in-memory database for each of several other threads.",
                "Create it with poolclass=StaticPool, or use a database file.",
            )
    elif isinstance(pool, pools.QueuePool):
        records = list(getattr(pool._pool, "queue", ()))
        if not records and pool.checkedin() + pool.checkedout():
            raise Refusal("Its in-memory database is in use.", "Close its connections before sending it.")
    else:
        records = [vars(pool)["connection"]] if "connection" in vars(pool) else []
    return records[0].dbapi_connection if records else None


def _memory_contents(engine: Any, context: Context) -> bytes | None:
    import sqlite3

    from farpickle._recipes import sqlite

    context.warn(sqlite.COPY_IN_MEMORY)
    db = _memory_connection(engine.pool)
    if db is None:
        return None
    if not isinstance(db, sqlite3.Connection):
        raise Refusal("This driver's in-memory database cannot be read.", "Use a database file.")
    with sqlite.inspecting(db):
        if sqlite.has_written(db):
            raise Refusal(*UNCOMMITTED)
        return sqlite.contents_of(db)


def _state(engine: Any, *others: Any) -> dict[str, Any]:
    return {
        "listeners": [listeners_of(target) for target in (engine, *others)],
        "attributes": {name: value for name, value in vars(engine).items() if name not in _ENGINE_INTERNALS},
    }


@rebuilds
def engine(obj: Any, context: Context) -> Any:
    _note_secrets(obj, context)
    if hasattr(obj, "_proxied"):
        arguments = (obj._proxied, dict(obj.get_execution_options()))
        return restore.option_engine, arguments, _state(obj), None, None, restore.fill_engine
    options = {
        "echo": obj.echo,
        "logging_name": obj.logging_name,
        "hide_parameters": obj.hide_parameters,
        "query_cache_size": 0 if obj._compiled_cache is None else obj._compiled_cache.capacity,
        "execution_options": dict(obj.get_execution_options()),
        **_dialect_options(obj.dialect),
        **_pool_options(obj.pool),
    }
    state = _state(obj, obj.pool, obj.dialect)
    address, path, variables = obj.url, None, _driver_variables(obj)
    if "cparams" not in variables:
        options["creator"] = obj.pool._creator
    else:
        options["connect_args"] = _connect_args(obj, variables["cparams"])
        if obj.dialect.name == "sqlite":
            filename = (variables.get("cargs_tup") or variables["cargs"])[0]
            path = _sqlite_path(filename, variables["cparams"].get("uri", False))
            if path and filename.startswith("file:"):
                address = address.set(database="file:" + urllib.request.pathname2url(path))
            elif path:
                address = address.set(database=path)
            elif (contents := _memory_contents(obj, context)) is not None:
                state["contents"] = contents
                state["listeners"][1] = [  # without the contents that it arrived with here
                    (event, listener)
                    for event, listener in state["listeners"][1]
                    if getattr(listener, "func", None) is not restore.fill_memory
                ]
    required = path if path and os.path.exists(path) else None
    value = restore.engine, (address, options, required), state, None, None, restore.fill_engine
    return context.reopens(f"the SQLite database {path}", value) if required else value


def may_have_written(connection: Any) -> bool:
    """Reading also begins a transaction. Only SQLite and PostgreSQL tell whether it has written."""
    if connection.closed or not connection.in_transaction():
        return False
    if connection.invalidated or connection.in_nested_transaction():
        return True
    db, dialect = connection.connection.dbapi_connection, connection.dialect
    if dialect.name == "sqlite" and dialect.driver == "pysqlite":
        from farpickle._recipes import sqlite

        with sqlite.inspecting(db):
            return sqlite.has_written(db)
    if dialect.name == "sqlite":
        return bool(getattr(connection.connection.driver_connection, "in_transaction", True))
    if dialect.name != "postgresql" or dialect.is_async:
        return True
    cursor = db.cursor()
    try:
        cursor.execute("SELECT txid_current_if_assigned()")
        return cursor.fetchone()[0] is not None
    except dialect.loaded_dbapi.Error:  # the transaction has failed
        return True
    finally:
        cursor.close()


@rebuilds
def connection(obj: Any, context: Context) -> Any:
    if obj.closed:
        raise Refusal("This connection is closed.", "Send its engine, and connect on the worker.")
    if may_have_written(obj) or obj._trans_context_manager is not None:
        raise Refusal(*UNCOMMITTED)
    _note_secrets(obj.engine, context)
    arguments = (obj.engine, dict(obj.get_execution_options()))
    value = restore.connection, arguments, listeners_of(obj) or None, None, None, restore.fill_connection
    return context.reopens("a database connection", value)


@rebuilds
def async_engine(obj: Any, context: Context) -> Any:
    _note_secrets(obj.sync_engine, context)
    return type(obj), (obj.sync_engine,)


def transaction(obj: Any, context: Context) -> Any:
    raise Refusal("A transaction cannot move.", "Send the engine, and begin one on the worker.")


def result(obj: Any, context: Context) -> Any:
    raise Refusal("A result that reads from a cursor cannot move.", "Send its rows: result.all().")
