"""Looks at a sqlite3 connection without changing it or beginning a transaction.

With CPython's private layouts, any thread can see all of it. Without, the public API shows less.
"""

import _sqlite3
import contextlib
import ctypes
import functools
import gc
import os
import sqlite3
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from farpickle import _core
from farpickle._interruptions import ignoring, is_interruption
from farpickle._recipes.context import Refusal
from farpickle.restore.sqlite import quoted

CONNECT_THERE = "Send its path, and connect on the worker."
_FILE_POINTER = 7  # SQLITE_FCNTL_FILE_POINTER


def sample(**options: Any) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(":memory:", **options))


class Fields(NamedTuple):
    """What no getter shows."""

    handle: int | None
    detect_types: int
    autocommit: bool | None  # None where isolation_level decides
    trace_callback: Any = None
    progress_handler: Any = None
    authorizer: Any = None


def _unseen(what: str) -> Refusal:
    return Refusal(f"On this Python, nothing shows {what}.", CONNECT_THERE)


def _observed_types(db: sqlite3.Connection) -> int:
    with contextlib.closing(sqlite3.Cursor(db)) as cursor:
        cursor.execute('SELECT 1 AS "name [type]"')
        if cursor.description[0][0] == "name":
            raise _unseen("whether it has PARSE_DECLTYPES beside PARSE_COLNAMES")
        has_converters = any(type(part) is list for part in gc.get_referents(cursor))
    return sqlite3.PARSE_DECLTYPES if has_converters else 0


def _has_callbacks(db: sqlite3.Connection) -> bool:
    parts = gc.get_referents(db)
    if sys.version_info >= (3, 11):
        return any(part is _sqlite3 for part in parts)  # each callback holds that module
    factories = (db.row_factory is not None) + 1
    return sum(callable(part) and part is not type(db) for part in parts) > factories


def fields_of(db: sqlite3.Connection) -> Fields:
    if (fields := _core.sqlite_fields(db)) is not None:
        return Fields(*fields)
    if _has_callbacks(db):
        raise _unseen("which kind its callbacks are")
    autocommit = getattr(db, "autocommit", None)
    return Fields(None, _observed_types(db), autocommit if type(autocommit) is bool else None)


class _Direct:
    """The user's own connection as a view, past its subclass and its row factory."""

    def __init__(self, db: sqlite3.Connection) -> None:
        if db.text_factory is not str:
            raise _unseen("its settings past its text_factory")
        self._db = db

    def execute(self, query: str, arguments: tuple[object, ...]) -> sqlite3.Cursor:
        return sqlite3.Cursor(self._db).execute(query, arguments)

    def __getattr__(self, name: str) -> Any:
        return getattr(sqlite3.Connection, name).__get__(self._db)


@contextlib.contextmanager
def view_of(db: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """A second Python object on the same SQLite connection, so that the user's keeps its own settings."""
    if sqlite3.threadsafety < 3:  # this SQLite has no locks, so only the connection's thread may look
        sqlite3.Connection.cursor(db)
    view = sqlite3.connect(":memory:", isolation_level=None, cached_statements=0, check_same_thread=False)
    statements = []  # with one, SQLite keeps the memory even if another thread closes the connection
    loan = _core.sqlite_lend(db, view)
    try:
        statements.append(view("SELECT 1"))
        yield view if loan is not None else cast(sqlite3.Connection, _Direct(db))
    except sqlite3.Error as error:
        if is_interruption(error):
            raise
        raise Refusal(f"Its database cannot be read: {str(error).rstrip('.')}.", CONNECT_THERE) from None
    finally:
        del loan
        statements.clear()
        view.close()


@functools.cache
def _library() -> Any:
    """SQLite's own functions, or None where Python was linked with them hidden."""
    with ignoring(AttributeError, OSError):
        library = ctypes.CDLL("sqlite3" if os.name == "nt" else getattr(_sqlite3, "__file__", None))
        for name in ("libversion", "uri_key", "uri_parameter"):
            getattr(library, f"sqlite3_{name}").restype = ctypes.c_char_p
        library.sqlite3_db_filename.restype = ctypes.c_void_p
        return library if library.sqlite3_libversion().decode() == sqlite3.sqlite_version else None
    return None


def _mode_of_descriptors(path: str) -> str:
    modes = set()
    if sys.platform != "win32":
        import fcntl

        wanted = os.stat(path)
        for descriptor in map(int, os.listdir("/dev/fd")):
            with ignoring(OSError):
                if os.path.samestat(os.fstat(descriptor), wanted):
                    modes.add("rw" if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_RDWR else "ro")
    if len(modes) != 1:
        raise Refusal("Nothing shows whether this connection to its file is read-only.", CONNECT_THERE)
    return modes.pop()


def uri_options(view: sqlite3.Connection, name: str, path: str) -> dict[str, str]:
    """What opens the attached file of this name again."""
    if (library := _library()) is None or (fields := _core.sqlite_fields(view)) is None:
        # A file that is opened as immutable shows only in this way.
        if view.execute(f"PRAGMA {quoted(name)}.locking_mode", ()).fetchall() == [("exclusive",)]:
            raise _unseen("whether its file is immutable or locked for good")
        return {"mode": _mode_of_descriptors(path)}
    database = ctypes.c_void_p(fields[0]), name.encode()
    file = ctypes.c_void_p(library.sqlite3_db_filename(*database))
    options: dict[str, str] = {}
    while key := library.sqlite3_uri_key(file, len(options)):
        if key.decode() in options:
            break
        options[key.decode()] = library.sqlite3_uri_parameter(file, key).decode()
    return options | {"mode": "ro" if library.sqlite3_db_readonly(*database) else "rw"}


def identity(view: sqlite3.Connection, name: str) -> int | None:
    """Equal for connections that share one database in memory. None where SQLite cannot be asked."""
    found = ctypes.c_void_p()
    if (library := _library()) and (fields := _core.sqlite_fields(view)):
        handle = ctypes.c_void_p(fields[0])
        library.sqlite3_file_control(handle, name.encode(), _FILE_POINTER, ctypes.byref(found))
    return found.value
