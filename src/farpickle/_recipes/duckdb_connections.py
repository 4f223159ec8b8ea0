"""DuckDB: a read-only connection to a file, or one to an empty database in memory."""

import functools
from typing import Any

import duckdb

from farpickle._recipes.accounting import UNCOMMITTED, refusal_for_losing
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.open_files import located
from farpickle._recipes.rows import sendable
from farpickle.restore import rows as restore

_ADVICE = "Send the database's path, and connect on the worker."
_BUSY = "It has a result that may not be read to its end."
_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_OF_THE_FILE = ("access_mode", "temp_directory", "max_temp_directory_size")
_SECRET_WORDS = ("password", "secret", "token", "key")
_MADE = """
    SELECT 'table ' || table_name FROM duckdb_tables() WHERE temporary OR {in_memory}
    UNION ALL SELECT 'view ' || view_name FROM duckdb_views()
        WHERE NOT internal AND (temporary OR {in_memory})
    UNION ALL SELECT 'sequence ' || sequence_name FROM duckdb_sequences() WHERE temporary OR {in_memory}
    UNION ALL SELECT 'type ' || type_name FROM duckdb_types()
        WHERE NOT internal AND (database_name = 'temp' OR {in_memory})
    UNION ALL SELECT 'schema ' || schema_name FROM duckdb_schemas() WHERE NOT internal AND {in_memory}
    UNION ALL SELECT 'variable ' || name FROM duckdb_variables()
    UNION ALL SELECT 'prepared statement ' || name FROM duckdb_prepared_statements()
    UNION ALL SELECT 'secret ' || name FROM duckdb_secrets() WHERE NOT persistent
"""
_FUNCTIONS = (
    "SELECT DISTINCT function_name FROM duckdb_functions() WHERE database_name IN ('system', 'temp') OR {}"
)


def _column(db: Any, query: str) -> list[Any]:
    return [row[0] for row in db.sql(query).fetchall()]


def _settings(db: Any) -> set[tuple[str, str, str]]:
    return set(db.sql("SELECT name, value, scope FROM duckdb_settings() WHERE value IS NOT NULL").fetchall())


@functools.cache
def _standard_settings() -> set[tuple[str, str, str]]:
    with duckdb.connect() as db:
        return _settings(db)


@functools.cache
def _standard_functions(extensions: tuple[str, ...]) -> set[str]:
    with duckdb.connect(config=_OFFLINE) as db:
        restore.take_steps(db, [("load_extension", name) for name in extensions])
        return set(_column(db, _FUNCTIONS.format(False)))


def _database(db: Any) -> tuple[str | None, bool]:
    if db.description is not None and not hasattr(
        db, "complete"
    ):  # before 2.0, a query would end it silently
        raise Refusal(_BUSY, "Send connection.cursor(), which has none.")
    try:
        databases = db.sql("SELECT path, readonly FROM duckdb_databases() WHERE NOT internal").fetchall()
    except duckdb.Error as error:
        reason = _BUSY if "InUse" in type(error).__name__ else f"It cannot be asked ({type(error).__name__})."
        raise Refusal(reason, "Fetch all rows first, or send the database's path.") from None
    if _column(db, "SELECT txid_current()") == _column(db, "SELECT txid_current()"):
        raise Refusal(*UNCOMMITTED)
    if len(databases) > 1:
        raise refusal_for_losing(["attached databases"], _ADVICE)
    path, is_read_only = databases[0]
    if path and not is_read_only:
        raise Refusal("One process at a time can write to a DuckDB file.", "Connect with read_only=True.")
    return path or None, is_read_only


@rebuilds
def connection(db: Any, context: Context) -> Any:
    path, _ = _database(db)
    extensions = tuple(_column(db, "SELECT extension_name FROM duckdb_extensions() WHERE loaded ORDER BY 1"))
    functions = set(_column(db, _FUNCTIONS.format(path is None))) - _standard_functions(extensions)
    lost = [*_column(db, _MADE.format(in_memory=path is None)), *(f"function {name}" for name in functions)]
    if lost := lost + [f"file system {name}" for name in db.list_filesystems() if name.islower()]:
        raise refusal_for_losing(lost, _ADVICE)
    changed = sorted(each for each in _settings(db) - _standard_settings() if each[0] not in _OF_THE_FILE)
    if any(value and word in name for name, value, _ in changed for word in _SECRET_WORDS):
        context.carries_secret("what may be credentials")
    known = {name for name, _, _ in _standard_settings()}
    # Within one process DuckDB compares the spelling of a file's options.
    config = {
        name: {"true": True, "false": False}.get(value, value)
        for name, value, scope in changed
        if scope == "GLOBAL" and name in known
    }
    steps: list[tuple[Any, ...]] = [("load_extension", name) for name in extensions]
    for name, value, _ in changed:
        if name not in config:
            steps.append(("sql", f"""SET "{name}" = '{value.replace("'", "''")}'"""))
    opener = sendable("duckdb:connect", {"read_only": path is not None, "config": config})
    if path is None:
        return restore.reopened, (opener, ":memory:", None, steps)
    path, _ = located(path, context)
    context.reads([path], "locked")
    # Reading the file to identify it would drop this process's lock on it.
    return context.reopens(f"the database {path}", (restore.reopened, (opener, path, None, steps)))
