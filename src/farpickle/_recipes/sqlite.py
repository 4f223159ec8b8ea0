"""The sqlite3 module."""

import contextlib
import ctypes
import functools
import os
import sqlite3
import threading
from collections.abc import Iterator
from typing import Any

from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle.restore import sqlite as restore
from farpickle.restore.instances import initialized_as

COPY_IN_MEMORY = (
    "An in-memory database arrives as a copy: neither side sees what the other writes. "
    "Use a database file to share it."
)
UNCOMMITTED = ("An uncommitted transaction cannot move.", "Call commit() or rollback() before sending it.")

# Those that belong to a connection, not to its file. query_only comes last, as it forbids changes.
_PRAGMAS = (
    *("busy_timeout", "foreign_keys", "recursive_triggers", "ignore_check_constraints", "trusted_schema"),
    *("automatic_index", "reverse_unordered_selects", "read_uncommitted", "legacy_alter_table"),
    *("cell_size_check", "secure_delete", "temp_store", "cache_size", "mmap_size", "synchronous"),
    *("journal_mode", "journal_size_limit", "wal_autocheckpoint", "locking_mode", "threads", "query_only"),
)
_inspecting = threading.RLock()


@functools.cache
def _offset_of(option: str, *values: int) -> int:
    """Where a connection keeps an option that Python does not show, found by comparing two samples."""
    offsets = set(range(object.__basicsize__, sqlite3.Connection.__basicsize__ - 3, 4))
    for value in values:
        options: dict[str, Any] = {option: value}
        with contextlib.closing(sqlite3.connect(":memory:", **options)) as sample:
            offsets = {at for at in offsets if ctypes.c_int.from_address(id(sample) + at).value == value}
    if len(offsets) != 1:
        raise Refusal(f"Its option {option} cannot be read.", "Send its path, and connect on the worker.")
    return offsets.pop()


def _option(db: sqlite3.Connection, name: str, *samples: int) -> ctypes.c_int:
    return ctypes.c_int.from_address(id(db) + _offset_of(name, *samples))


@contextlib.contextmanager
def inspecting(db: sqlite3.Connection) -> Iterator[None]:
    """Lets this thread query `db`: process pools and queues pickle on a thread of their own."""
    with _inspecting:
        check = _option(db, "check_same_thread", 0, 1)
        checked, text_factory = check.value, db.text_factory
        try:
            if sqlite3.threadsafety == 3:  # SQLite does its own locking
                check.value = 0
            db.text_factory = str
            yield
        except sqlite3.Error as error:
            reason = f"Its database cannot be read: {str(error).rstrip('.')}."
            raise Refusal(reason, "Send its path, and connect on the worker.") from None
        finally:
            check.value, db.text_factory = checked, text_factory


def _rows(db: sqlite3.Connection, query: str) -> list[Any]:
    return sqlite3.Cursor(db).execute(query).fetchall()


def _is_closed(db: sqlite3.Connection) -> bool:
    try:
        db.in_transaction  # noqa: B018
    except sqlite3.ProgrammingError:
        return True
    return False


def has_written(db: sqlite3.Connection) -> bool:
    """Whether an open transaction has changed anything. A backup reports such a source as busy."""

    def stop(status: int, remaining: int, total: int) -> None:
        raise StopIteration(status)

    for _, name, _ in _rows(db, "PRAGMA database_list") if db.in_transaction else ():
        with contextlib.closing(sqlite3.connect(":memory:")) as target:
            try:
                db.backup(target, pages=1, progress=stop, name=name)
            except StopIteration as step:
                if step.value in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                    return True
    return False


def contents_of(db: sqlite3.Connection, name: str = "main") -> bytes:
    [(pages,)] = _rows(db, f"PRAGMA {restore.quoted(name)}.page_count")
    return db.serialize(name=name) if pages else b""


def _is_read_only(db: sqlite3.Connection, name: str, pragmas: dict[str, Any]) -> bool:
    """Only an attempt to write tells. It waits for no lock, and is rolled back."""
    is_always_in_transaction = db.in_transaction
    # Setting a pragma can end the queries that are running, so only those that are on are touched.
    lifted = [pragma for pragma in ("busy_timeout", "query_only") if pragmas[pragma]]
    for pragma in lifted:
        _rows(db, f"PRAGMA {pragma} = 0")
    try:
        if not is_always_in_transaction:
            _rows(db, "BEGIN")
        _rows(db, f"PRAGMA {restore.quoted(name)}.incremental_vacuum(1)")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_READONLY
    finally:
        if db.in_transaction:
            _rows(db, "ROLLBACK")
        if is_always_in_transaction:
            _rows(db, "BEGIN")
        for pragma in lifted:
            _rows(db, f"PRAGMA {pragma} = {pragmas[pragma]}")
    return False


def _pragmas(db: sqlite3.Connection) -> dict[str, Any]:
    return {name: rows[0][0] for name in _PRAGMAS if (rows := _rows(db, f"PRAGMA {name}"))}


def _extensions(db: sqlite3.Connection) -> set[tuple[str, int]]:
    functions = {(row[0], row[4]) for row in _rows(db, "PRAGMA function_list") if not row[1]}
    return functions | {(row[1], 0) for row in _rows(db, "PRAGMA collation_list")}


@functools.cache
def _standard_extensions() -> set[tuple[str, int]]:
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        return _extensions(db)


def _warn_of_losses(db: sqlite3.Connection, context: Context) -> None:
    if added := sorted({name for name, _ in _extensions(db) - _standard_extensions()}):
        context.warn(
            f"It arrives without its own functions and collations ({', '.join(map(repr, added))}): "
            "sqlite3 cannot read them back. Create them again on the worker."
        )
    if _rows(db, "SELECT 1 FROM sqlite_temp_master LIMIT 1"):
        context.warn("It arrives without its temporary tables, views and triggers.")


def _databases(db: sqlite3.Connection, pragmas: dict[str, Any]) -> list[tuple[str, str | bytes, bool]]:
    found: list[tuple[str, str | bytes, bool]] = []
    for _, name, path in _rows(db, "PRAGMA database_list"):
        if name == "temp":
            continue
        if path and os.path.exists(path):
            found.append((name, path, _is_read_only(db, name, pragmas)))
        elif not path or _rows(db, f"PRAGMA {restore.quoted(name)}.journal_mode") == [("memory",)]:
            found.append((name, contents_of(db, name), False))
        else:
            raise Refusal("Its database file was deleted or moved.", "Connect to a file that exists.")
    return found


@rebuilds
def connection(db: sqlite3.Connection, context: Context) -> Any:
    state = getattr(db, "__dict__", None) or None
    if _is_closed(db):
        return restore.closed_connection, (type(db),), state
    with inspecting(db):
        autocommit = getattr(db, "autocommit", None)
        # With autocommit=False a transaction is always open.
        if has_written(db) if autocommit is False else db.in_transaction:
            raise Refusal(*UNCOMMITTED)
        pragmas = _pragmas(db)
        databases = _databases(db, pragmas)
        _warn_of_losses(db, context)
    if pragmas["journal_mode"] in ("wal", "delete") or databases[0][2]:
        del pragmas["journal_mode"]  # the file knows
    options = {name: getattr(db, name) for name in ("isolation_level", "row_factory", "text_factory")}
    if isinstance(autocommit, bool):
        options["autocommit"] = autocommit
    detect_types = _option(db, "detect_types", 0, 0x5A5A5A).value
    value = restore.connection, (type(db), databases, detect_types, list(pragmas.items()), options), state
    paths = [source for _, source, _ in databases if isinstance(source, str)]
    if len(paths) < len(databases):
        context.warn(COPY_IN_MEMORY)
    return context.reopens(f"the SQLite database {', '.join(paths)}", value) if paths else value


@rebuilds
def cursor(obj: sqlite3.Cursor, context: Context) -> Any:
    if _is_closed(obj.connection):
        raise Refusal("This cursor's connection is closed.", "Leave it out, or send the rows it fetched.")
    if obj.description is not None:
        context.warn("It arrives as a new cursor, without any rows that were not yet fetched.")
    settings = {"arraysize": obj.arraysize, "row_factory": obj.row_factory}
    state = (getattr(obj, "__dict__", None) or None, settings)
    value = initialized_as, (type(obj), sqlite3.Cursor, obj.connection), state
    with inspecting(obj.connection):
        paths = [path for _, _, path in _rows(obj.connection, "PRAGMA database_list") if path]
    return context.reopens(f"the SQLite database {', '.join(paths)}", value) if paths else value


@rebuilds
def row(obj: sqlite3.Row, context: Context) -> Any:
    return restore.row, (type(obj), obj.keys(), tuple(obj)), getattr(obj, "__dict__", None) or None
