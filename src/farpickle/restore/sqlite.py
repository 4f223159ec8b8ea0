"""Connections of the sqlite3 module. Streams name these functions, so they cannot change."""

import contextlib
import errno
import os
import pathlib
import sqlite3
import sys
from collections.abc import Iterator
from typing import Any

from farpickle.restore import instances

NO_ATTACHING = "Python 3.10 cannot fill an attached database in memory."


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def require_file(path: str) -> None:
    """SQLite would make a new, empty database in place of a missing one."""
    if not os.path.isfile(path):
        raise FileNotFoundError(errno.ENOENT, "The sender's SQLite database is not here", path)


def _uri(path: str, options: str | bool) -> str:
    """The first release says only whether the database is read-only."""
    require_file(path)
    uri = pathlib.Path(path).as_uri()
    if not uri.startswith("file:///"):
        uri = "file://" + uri.removeprefix("file:")  # SQLite wants a Windows share in the path
    return f"{uri}?{options if isinstance(options, str) else 'mode=ro' if options else 'mode=rw'}"


@contextlib.contextmanager
def file_database() -> Iterator[tuple[pathlib.Path, sqlite3.Connection]]:
    """On Python 3.10, the only way between a database and its bytes."""
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "copy.db")
        with contextlib.closing(sqlite3.connect(path)) as db:
            yield path, db


def fill(db: sqlite3.Connection, contents: bytes) -> None:
    """Through a backup, since a deserialized database cannot grow beyond 1 GiB."""
    if not contents:
        return
    if sys.version_info >= (3, 11):
        with contextlib.closing(sqlite3.connect(":memory:")) as source:
            source.deserialize(contents)
            source.backup(db)
    else:
        with file_database() as (path, source):
            path.write_bytes(contents)
            source.backup(db)


def set_pragmas(db: sqlite3.Connection, pragmas: list[tuple[str, int | str]]) -> None:
    for name, value in pragmas:
        sqlite3.Cursor(db).execute(f"PRAGMA {name} = {value}").fetchall()


def is_standard(function: object) -> bool:
    """Whether it is one of the converters and adapters that the sqlite3 module brings, or None."""
    return function is None or getattr(function, "__module__", None) == "sqlite3.dbapi2"


def configure(db: Any, state: tuple[dict[str, Any], list[tuple[Any, ...]]]) -> None:
    """Each call is the name of a method and its arguments. The receiver's own converters stay."""
    attributes, calls = state
    instances.fill(db, attributes)
    for name, *arguments in calls:
        if name == "register_converter":
            if is_standard(sqlite3.converters.get(arguments[0])):
                sqlite3.register_converter(*arguments)
        elif name == "register_adapter":
            if is_standard(sqlite3.adapters.get((arguments[0], sqlite3.PrepareProtocol))):
                sqlite3.register_adapter(*arguments)
        else:
            getattr(sqlite3.Connection, name)(db, *arguments)


def connection(
    cls: type[sqlite3.Connection],
    databases: list[tuple[str, str | bytes, str | bool]],
    detect_types: int,
    pragmas: list[tuple[str, int | str]],
    options: dict[str, Any],
) -> sqlite3.Connection:
    """Each database is its name, its path or contents, and the options of its URI. The first is main."""
    places = [":memory:" if isinstance(source, bytes) else _uri(source, how) for _, source, how in databases]
    db = sqlite3.Connection.__new__(cls)
    # Engines load an object on one thread and use it on another.
    one_thread = sqlite3.threadsafety < 3
    sqlite3.Connection.__init__(
        db, places[0], detect_types=detect_types, check_same_thread=one_thread, uri=True
    )
    run = sqlite3.Cursor(db).execute
    for (name, source, _), place in zip(databases, places, strict=True):
        if name != "main":
            run("ATTACH ? AS ?", (place, name))
        if isinstance(source, bytes) and name == "main":
            fill(db, source)
        elif isinstance(source, bytes) and source:
            if sys.version_info < (3, 11):
                raise sqlite3.NotSupportedError(NO_ATTACHING)
            db.deserialize(source, name=name)
    set_pragmas(db, pragmas)
    for name, value in options.items():
        if hasattr(db, name):
            setattr(db, name, value)
        else:  # autocommit, before Python 3.12
            db.isolation_level = None if value else "DEFERRED"
    return db


def closed_connection(cls: type[sqlite3.Connection]) -> sqlite3.Connection:
    db = sqlite3.Connection.__new__(cls)
    sqlite3.Connection.__init__(db, ":memory:")
    sqlite3.Connection.close(db)
    return db


def row(cls: type[sqlite3.Row], names: list[str], values: tuple[Any, ...]) -> sqlite3.Row:
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        cursor = db.execute("SELECT " + ", ".join(f"NULL AS {quoted(name)}" for name in names))
        return sqlite3.Row.__new__(cls, cursor, values)
