"""What a PostgreSQL connection has been told, asked without changing it; and psycopg's connections."""

import functools
import sys
from typing import Any

from farpickle._recipes.accounting import UNCOMMITTED, refusal_for_losing
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.parts import added_attributes
from farpickle._recipes.rows import sendable
from farpickle.restore import postgresql as restore

_ADVICE = "Send its settings, and connect on the worker."
_OF_BOTH = ("autocommit", "isolation_level", "deferrable", "cursor_factory")
_OF_PSYCOPG = (
    *_OF_BOTH,
    "read_only",
    "row_factory",
    "server_cursor_factory",
    "prepare_threshold",
    "prepared_max",
)
IDLE, _IN_TRANSACTION = 0, 2  # libpq's states
# An application's own settings, such as a tenant, are in no list. They count where the database reads them.
SETTINGS = r"""
    SELECT name || '=' || setting FROM pg_settings WHERE source = 'session' AND name NOT LIKE 'transaction%'
    UNION ALL SELECT 'role=' || current_setting('role') WHERE current_setting('role') <> 'none'
    UNION ALL SELECT DISTINCT found[1] || '=' || current_setting(found[1], true) FROM (
        SELECT concat(qual, with_check) FROM pg_policies
        UNION ALL SELECT prosrc FROM pg_proc WHERE prosrc LIKE '%current_setting%'
        UNION ALL SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
        UNION ALL SELECT definition FROM pg_views WHERE schemaname NOT IN ('pg_catalog', 'information_schema')
    ) AS code (text), regexp_matches(text, $$current_setting\(\s*'(\w+\.[\w.]+)'$$, 'g') AS found
    WHERE current_setting(found[1], true) <> '' AND NOT EXISTS (
        SELECT FROM pg_db_role_setting
        WHERE found[1] || '=' || current_setting(found[1], true) = ANY (setconfig))
"""
STATE = """
    SELECT 'read-only transaction' WHERE current_setting('transaction_read_only') = 'on'
        AND current_setting('default_transaction_read_only') = 'off'
    UNION ALL SELECT 'session authorization' WHERE session_user <> (
        SELECT usename FROM pg_stat_activity WHERE pid = pg_backend_pid())
    UNION ALL SELECT 'temporary ' || relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()
    UNION ALL SELECT 'advisory lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
    UNION ALL SELECT 'LISTEN ' || channel FROM pg_listening_channels() AS channel
"""


def ask(db: Any, query: str) -> list[Any] | None:
    """The first column, or None if asking would begin a transaction."""
    status = getattr(getattr(db, "info", None), "transaction_status", None)
    if status == _IN_TRANSACTION or (status == IDLE and db.autocommit):
        with db.cursor() as cursor:
            cursor.execute(query)
            return [
                next(iter(row.values())) if isinstance(row, dict) else row[0] for row in cursor.fetchall()
            ]
    if status != IDLE or not hasattr(db, "pgconn"):
        return None
    with db.lock:
        result = db.pgconn.exec_(query.encode())
    if result.error_message:
        return None
    return [result.get_value(row, 0).decode(db.info.encoding) for row in range(result.ntuples)]


def _lost_of_psycopg(db: Any) -> list[str]:
    default = sys.modules["psycopg"].adapters
    own = db._adapters
    has_own_adapters = own is not None and (
        (own._dumpers_by_oid, own._loaders) != (default._dumpers_by_oid, default._loaders)
        or any(
            set(ours.values()) != set(default._dumpers[key].values()) for key, ours in own._dumpers.items()
        )
    )
    found = {"adapters": has_own_adapters, "handlers": db._notice_handlers or db._notify_handlers}
    return [name for name, is_there in found.items() if is_there] + [
        name
        for name in added_attributes(db)
        if name[0] != "_" and name not in (*_OF_PSYCOPG, "pgconn", "lock")
    ]


def _told(db: Any, is_old: bool) -> tuple[Any, Any]:
    """psycopg2 would begin a transaction to ask, and rolling that back changes nothing else."""
    try:
        if is_old and not db.autocommit:
            with db.cursor(cursor_factory=sys.modules["psycopg2.extensions"].cursor) as cursor:
                cursor.execute("SELECT")
        return ask(db, STATE), ask(db, SETTINGS)
    finally:
        if is_old and not db.autocommit:
            db.rollback()


@rebuilds
def connection(db: Any, context: Context) -> Any:
    context.reads_server()
    is_old = not hasattr(db, "pgconn")
    if db.closed or getattr(db, "async_", False):
        raise Refusal("It is closed, or asynchronous.", _ADVICE)
    if db.info.transaction_status != IDLE:
        raise Refusal(*UNCOMMITTED)
    lost, settings = _told(db, is_old)
    if lost is None:
        raise Refusal("Nothing shows what this connection has been told.", _ADVICE)
    lost = [name for name in lost if name != "read-only transaction"]
    if is_old:
        lost += ["type casters"] * bool(db.string_types or db.binary_types) + list(added_attributes(db))
        extensions = sys.modules["psycopg2.extensions"]
        options = extensions.parse_dsn(db.dsn) | {"connection_factory": type(db)}
    else:
        lost += _lost_of_psycopg(db)
        options = db.info.get_parameters()
    if lost:
        raise refusal_for_losing(lost, _ADVICE)
    options.pop("password", None)
    if password := db.info.password:
        context.carries_secret("a database password")
        options["password"] = password
    connect = (
        sendable("psycopg2:connect", options) if is_old else functools.partial(type(db).connect, **options)
    )
    attributes = {name: getattr(db, name) for name in ((*_OF_BOTH, "readonly") if is_old else _OF_PSYCOPG)}
    value = restore.connection, (connect, [tuple(row.split("=", 1)) for row in settings], attributes)
    return context.reopens(f"the database {db.info.dbname} on {db.info.host}", value)
