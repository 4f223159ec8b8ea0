"""The sqlite3 module."""

import gc
import os
import sqlite3
import sys
import urllib.parse
from typing import Any

from farpickle._recipes import sqlite_handles, sqlite_settings
from farpickle._recipes.accounting import UNCOMMITTED, refuse_losing, unfaithful
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.parts import added_attributes, once_per_walk
from farpickle._recipes.sqlite_handles import view_of
from farpickle._recipes.sqlite_settings import rows
from farpickle.restore import sqlite as restore
from farpickle.restore.instances import initialized_as

_RECONNECT = "(sqlite3.connect, (obj.execute('PRAGMA database_list').fetchone()[2],))"
_BUSY = (5, 6)  # SQLITE_BUSY and SQLITE_LOCKED


def _is_closed(db: sqlite3.Connection) -> bool:
    try:
        db.in_transaction  # noqa: B018
    except sqlite3.ProgrammingError:
        return True
    return False


class _Step(Exception):
    """Ends a backup after its first step."""


def _backs_up(view: sqlite3.Connection, name: str, target: sqlite3.Connection, pages: int) -> bool:
    """A backup reports a source with uncommitted changes as busy."""

    def stop(status: int, remaining: int, total: int) -> None:
        raise _Step(status)

    try:
        view.backup(target, pages=pages, progress=stop, name=name)
    except _Step as step:
        return step.args[0] not in _BUSY
    return True


def has_written(view: sqlite3.Connection) -> bool:
    """Whether an open transaction has changed anything."""
    for _, name, _ in rows(view, "PRAGMA database_list") if view.in_transaction else ():
        with sqlite_handles.sample() as target:
            if not _backs_up(view, name, target, 1):
                return True
    return False


def _bytes_of(db: sqlite3.Connection) -> bytes:
    if sys.version_info >= (3, 11):
        return db.serialize()
    with restore.file_database() as (path, copy):
        db.backup(copy)
        return path.read_bytes()


def contents_of(view: sqlite3.Connection, name: str = "main") -> bytes:
    """As they were at one moment between two transactions, whatever another thread does."""
    with sqlite_handles.sample() as target:
        if not _backs_up(view, name, target, -1):
            raise Refusal(*UNCOMMITTED)
        return _bytes_of(target) if rows(target, "PRAGMA page_count") != [(0,)] else b""


def _databases(db: sqlite3.Connection, view: sqlite3.Connection, context: Context) -> list[tuple[Any, ...]]:
    found: list[tuple[Any, ...]] = []
    owners = once_per_walk(context, _databases, dict[object, sqlite3.Connection])
    for name, path in sqlite_settings.databases(view).items():
        if path and os.path.exists(path):
            options = sqlite_handles.uri_options(view, name, path)
            context.reads([path], "writable sqlite" if options["mode"] == "rw" else "sqlite")
            found.append((name, path, urllib.parse.urlencode(options, quote_via=urllib.parse.quote)))
            continue
        if path and rows(view, f"PRAGMA {restore.quoted(name)}.journal_mode") != [("memory",)]:
            raise Refusal("Its database file was deleted or moved.", "Connect to a file that exists.")
        contents = contents_of(view, name)
        if contents and name != "main" and sys.version_info < (3, 11):
            raise Refusal(restore.NO_ATTACHING, "Attach a database file.")
        # Where SQLite cannot be asked, two with the same contents may be one.
        if (identity := sqlite_handles.identity(view, name) or contents) and owners.setdefault(
            identity, db
        ) is not db:
            reason = "It shares its in-memory database with another connection, and their copies would not."
            raise unfaithful(db, reason, "Send one of them, or use a database file.", _RECONNECT)
        found.append((name, contents, False))
    return found


def _type_registrations() -> sqlite_settings.Calls:
    """A connection with detect_types would give other values without them."""
    converters = [("register_converter", *entry) for entry in sqlite3.converters.items()]
    adapters = [("register_adapter", cls, function) for (cls, _), function in sqlite3.adapters.items()]
    return [call for call in (*converters, *adapters) if not restore.is_standard(call[2])]


@rebuilds
def connection(db: sqlite3.Connection, context: Context) -> Any:
    attributes = added_attributes(db)
    if _is_closed(db):
        return restore.closed_connection, (type(db),), (attributes, []), None, None, restore.configure
    with view_of(db) as view:
        _, detect_types, autocommit, *_ = sqlite_handles.fields_of(db)
        # With autocommit=False a transaction is always open.
        if has_written(view) if autocommit is False else view.in_transaction:
            raise Refusal(*UNCOMMITTED)
        pragmas, calls = sqlite_settings.pragmas(view), sqlite_settings.calls(db, view)
        refuse_losing(db, sqlite_settings.unreadable(db, view), _RECONNECT)
        databases = _databases(db, view, context)
    options = {name: getattr(db, name) for name in ("isolation_level", "row_factory", "text_factory")}
    if autocommit is not None:
        options["autocommit"] = autocommit
    if detect_types:
        calls += _type_registrations()
    arguments = type(db), databases, detect_types, list(pragmas.items()), options
    value = restore.connection, arguments, (attributes, calls), None, None, restore.configure
    paths = [source for _, source, _ in databases if isinstance(source, str)]
    return context.reopens(f"the SQLite database {', '.join(paths)}", value) if paths else value


def _has_rows_left(obj: sqlite3.Cursor) -> bool:
    """It lets go of its statement with the last row."""
    if sys.version_info < (3, 11):  # it has read the next row ahead
        return any(type(part) is tuple and part is not obj.description for part in gc.get_referents(obj))
    kinds = [type(part) for part in gc.get_referents(obj)]
    has_statement = any((kind.__module__, kind.__name__) == ("sqlite3", "Statement") for kind in kinds)
    return has_statement and obj.description is not None


@rebuilds
def cursor(obj: sqlite3.Cursor, context: Context) -> Any:
    if _is_closed(obj.connection):
        raise Refusal("This cursor's connection is closed.", "Leave it out, or send the rows it fetched.")
    if _has_rows_left(obj):
        reason, advice = "A copy would lack the rows that it has yet to fetch.", "Send fetchall()'s rows."
        raise unfaithful(obj, reason, advice, "(sqlite3.Cursor, (obj.connection,))")
    settings = {"arraysize": obj.arraysize, "row_factory": obj.row_factory}
    state = (getattr(obj, "__dict__", None) or None, settings)
    value = initialized_as, (type(obj), sqlite3.Cursor, obj.connection), state
    with view_of(obj.connection) as view:
        paths = list(filter(None, sqlite_settings.databases(view).values()))
    return context.reopens(f"the SQLite database {', '.join(paths)}", value) if paths else value


@rebuilds
def row(obj: sqlite3.Row, context: Context) -> Any:
    return restore.row, (type(obj), obj.keys(), tuple(obj)), getattr(obj, "__dict__", None) or None
