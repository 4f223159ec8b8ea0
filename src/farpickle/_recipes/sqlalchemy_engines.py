"""SQLAlchemy's engines and connections. No message may quote a URL: it can hold a password."""

import os
import types
import urllib.parse
import urllib.request
from typing import Any

import sqlalchemy
from sqlalchemy import pool as pools
from sqlalchemy import util
from sqlalchemy.sql import compiler

from farpickle._recipes import sqlalchemy_drivers as drivers
from farpickle._recipes.accounting import UNCOMMITTED, account_for, changes, refuse_losing
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.sqlalchemy_events import captured, is_sqlalchemys, listeners_of, sqlalchemys_listeners
from farpickle.restore import sqlalchemy_engines as restore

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
_POOL_INTERNALS = frozenset(
    "_creator_arg _invoke_creator _dialect dispatch logger _pool _overflow _invalidate_time _conn _fairy "  # noqa: SIM905
    "_all_conns _threadconns _checkout_traceback _checked_out connection _has_events".split()
)
_IS_1_4 = sqlalchemy.__version__.startswith("1.")
_DIALECT_HELPERS = ("identifier_preparer", "type_compiler" if _IS_1_4 else "type_compiler_instance")
_DIALECT_INTERNALS = frozenset(
    {
        "dispatch",
        "_has_events",
        "_type_memos",
        "_psycopg_adapters_map",
        "type_compiler",
        "_decoder",  # this and the next follow from 1.4's `encoding`
        "_description_decoder",
        *_DIALECT_HELPERS,
    }
)
_CONNECTION_INTERNALS = frozenset(
    "engine dialect dispatch _dbapi_connection _transaction _nested_transaction _Connection__savepoint_seq "  # noqa: SIM905
    "_Connection__in_begin _Connection__can_reconnect _allow_autobegin _echo _execution_options _has_events "
    "_trans_context_manager _message_formatter _Connection__branch_from".split()
)
# Arguments that a dialect keeps under another name. With None, they are not to be read from it.
_DIALECT_ATTRIBUTES = {
    "isolation_level": "isolation_level" if _IS_1_4 else "_on_connect_isolation_level",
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


def _kept_connection(pool: Any, is_in_memory: bool) -> Any:
    """The driver's connection that the pool hands out every time, or None if there is none."""
    if isinstance(pool, pools.SingletonThreadPool):
        own = getattr(pool._conn, "current", lambda: None)()
        records = [own] if own else list(pool._all_conns) * is_in_memory
        if len(records) > 1:
            raise Refusal(
                "It has an in-memory database for each of several other threads.",
                "Create it with poolclass=StaticPool, or use a database file.",
            )
    elif isinstance(pool, pools.QueuePool):
        records = list(getattr(pool._pool, "queue", ())) * is_in_memory
        if is_in_memory and not records and pool.checkedin() + pool.checkedout():
            raise Refusal("Its in-memory database is in use.", "Close its connections before sending it.")
    else:
        records = [vars(pool)["connection"]] if "connection" in vars(pool) else []
    return records[0].dbapi_connection if records else None


def _state(engine: Any, *others: Any) -> dict[str, Any]:
    return {
        "listeners": [drivers.users_listeners(target, engine) for target in (engine, *others)],
        "attributes": {name: value for name, value in vars(engine).items() if name not in _ENGINE_INTERNALS},
    }


def _is_cached(of_the_class: object, value: object) -> bool:
    """Whether it is the remembered result of a property or a method."""
    remembers = util.memoized_property if _IS_1_4 else util.generic_fn_descriptor
    if isinstance(of_the_class, remembers | util.HasMemoized.memoized_attribute):
        return True
    return type(of_the_class) is type(value) is types.FunctionType and is_sqlalchemys(value)


def _changed_attributes(part: Any, fresh: Any, internals: frozenset[str]) -> dict[str, Any]:
    found = changes(vars(part), vars(fresh), internals)
    return {
        name: each for name, each in found.items() if not _is_cached(getattr(type(part), name, None), each)
    }


def _is_plain(value: object) -> bool:
    if isinstance(value, tuple | list | set | frozenset | dict):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return value is None or isinstance(value, str | bytes | int | float | type)


def _changes_since_creation(obj: Any, address: Any, options: dict[str, Any]) -> dict[str, Any]:
    fresh = restore.engine(address, options, None)
    parts = {"class": (obj, fresh), "pool": (obj.pool, fresh.pool), "dialect": (obj.dialect, fresh.dialect)}
    refuse_losing(
        obj,
        [f"own {name}" for name, (one, other) in parts.items() if type(one) is not type(other)],
        drivers.FROM_ITS_URL,
    )
    for one, other in parts.values():
        account_for(obj, sqlalchemys_listeners(one), sqlalchemys_listeners(other), (), drivers.FROM_ITS_URL)
    for name in _DIALECT_HELPERS:
        one, other = getattr(obj.dialect, name), getattr(fresh.dialect, name)
        # MySQL's dialect replaces them with what suits the server, and so does that of the copy.
        if obj.dialect.name not in ("mysql", "mariadb"):
            found, expected = ({"class": type(each), **vars(each)} for each in (one, other))
            account_for(obj, found, expected, ("dialect", "_strings"), drivers.FROM_ITS_URL)
    dialect = _changed_attributes(obj.dialect, fresh.dialect, _DIALECT_INTERNALS)
    # Such an object may be tied to the sender's dialect or driver.
    refuse_losing(
        obj,
        [name for name, each in dialect.items() if name[0] == "_" and not _is_plain(each)],
        drivers.FROM_ITS_URL,
    )
    return {"pool": _changed_attributes(obj.pool, fresh.pool, _POOL_INTERNALS), "dialect": dialect}


def _sqlite_state(obj: Any, path: str | None) -> dict[str, Any]:
    db = _kept_connection(obj.pool, path is None)
    if db is not None:
        return drivers.sqlite_state(obj, db, with_contents=path is None)
    # What it arrived with, and has not used yet.
    waiting = {
        each[1].func: each[1].args[0]
        for each in listeners_of(obj.pool)
        if hasattr(each[1], "func") and each[1].args
    }
    return {"contents": waiting.get(restore.fill_memory), "settings": waiting.get(restore.set_up_sqlite)}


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
    if _IS_1_4:
        options["future"] = obj._is_future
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
                uri_options = "".join(address.database.partition("?")[1:])
                address = address.set(database=f"file:{urllib.request.pathname2url(path)}{uri_options}")
            elif path:
                address = address.set(database=path)
            state |= _sqlite_state(obj, path)
    state |= _changes_since_creation(obj, address, options)
    required = path if path and os.path.exists(path) else None
    if obj.dialect.name != "sqlite" or "creator" in options:
        context.reads_server()
    context.reads(filter(None, [required]), "sqlite")
    value = restore.engine, (address, options, required), state, None, None, restore.fill_engine
    return context.reopens(f"the SQLite database {path}", value) if required else value


def _refuse_settings_of_a_branch(obj: Any) -> None:
    """In 1.4, execution_options() returns a second object, and changes the driver's connection of both."""
    applied: dict[str, Any] = {}
    for undo in obj.connection._connection_record.finalize_callback:
        applied |= undo.args[0]
    refuse_losing(obj, changes(applied, obj.get_execution_options()), drivers.RECONNECT)


def connection_state(obj: Any) -> dict[str, Any]:
    if _IS_1_4 and not obj.invalidated:
        _refuse_settings_of_a_branch(obj)
    return {
        "settings": drivers.settings_of(obj),
        "listeners": listeners_of(obj),
        "info": {} if obj.invalidated else dict(obj.info),
        "attributes": changes(vars(obj), {}, _CONNECTION_INTERNALS),
    }


@rebuilds
def connection(obj: Any, context: Context) -> Any:
    if obj.closed:
        raise Refusal("This connection is closed.", "Send its engine, and connect on the worker.")
    if drivers.may_have_written(obj) or obj._trans_context_manager is not None:
        raise Refusal(*UNCOMMITTED)
    _note_secrets(obj.engine, context)
    arguments = (obj.engine, dict(obj.get_execution_options()))
    value = restore.connection, arguments, connection_state(obj), None, None, restore.set_up_connection
    return context.reopens("a database connection", value)


@rebuilds
def async_engine(obj: Any, context: Context) -> Any:
    _note_secrets(obj.sync_engine, context)
    return type(obj), (obj.sync_engine,)


def transaction(obj: Any, context: Context) -> Any:
    raise Refusal("A transaction cannot move.", "Send the engine, and begin one on the worker.")


def result(obj: Any, context: Context) -> Any:
    raise Refusal("A result that reads from a cursor cannot move.", "Send its rows: result.all().")
