"""Looks at a sqlite3 connection from any thread, without changing it or beginning a transaction."""

import _sqlite3
import contextlib
import ctypes
import functools
import os
import sqlite3
import sys
from collections.abc import Iterator
from typing import Any

from farpickle._interruptions import ignoring, is_interruption
from farpickle._recipes.context import Refusal
from farpickle._recipes.hidden_fields import field, offset_of, offsets_in, the_only

CONNECT_THERE = "Send its path, and connect on the worker."
_HANDLE = object.__basicsize__  # SQLite's own connection is the first field
_FILE_POINTER = 7  # SQLITE_FCNTL_FILE_POINTER


def sample(**options: Any) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(":memory:", **options))


@functools.cache
def _offset_of_types() -> int:
    with sample(detect_types=0) as first, sample(detect_types=0x5A5A5A) as second:
        return offset_of("detect_types", [(first, 0), (second, 0x5A5A5A)], ctypes.c_int)


def detect_types(db: sqlite3.Connection) -> int:
    return int(field(db, _offset_of_types(), ctypes.c_int).value)


@functools.cache
def _offset_of_autocommit() -> int:
    with sample(autocommit=True) as first, sample(autocommit=False) as second, sample() as third:
        return offset_of("autocommit", [(first, 1), (second, 0), (third, -1)], ctypes.c_int)


def autocommit(db: sqlite3.Connection) -> bool | None:
    """None where isolation_level decides. The attribute answers only the connection's own thread."""
    mode = field(db, _offset_of_autocommit(), ctypes.c_int).value if sys.version_info >= (3, 12) else -1
    return None if mode < 0 else bool(mode)


@functools.cache
def _offset_of_callback(setter: str) -> int:
    with sample() as db:
        empty = [at for at in offsets_in(sqlite3.Connection) if not field(db, at).value]
        getattr(db, setter)(len, *[1] * (setter == "set_progress_handler"))
        return the_only((at for at in empty if field(db, at).value), "callbacks")


def callback(db: sqlite3.Connection, setter: str) -> Any:
    """What was given to the method of this name, or None."""
    address = field(db, _offset_of_callback(setter)).value
    return ctypes.py_object.from_address(address).value if address else None


@contextlib.contextmanager
def view_of(db: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """A second Python object on the same SQLite connection, so that the user's keeps its own settings."""
    if sqlite3.threadsafety < 3:  # this SQLite has no locks, so only the connection's thread may look
        sqlite3.Connection.cursor(db)
    view = sqlite3.connect(":memory:", isolation_level=None, cached_statements=0, check_same_thread=False)
    slot = field(view, _HANDLE)
    own = slot.value
    statements = []  # with one, SQLite keeps the memory even if another thread closes the connection
    # If Ctrl-C skips the clean-up, the view leaks. Freeing it would close the user's connection.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(view))
    try:
        slot.value = field(db, _HANDLE).value
        statements.append(view("SELECT 1"))
        yield view
    except sqlite3.Error as error:
        if is_interruption(error):
            raise
        raise Refusal(f"Its database cannot be read: {str(error).rstrip('.')}.", CONNECT_THERE) from None
    finally:
        slot.value = own
        statements.clear()
        view.close()
        ctypes.pythonapi.Py_DecRef(ctypes.py_object(view))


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
    if (library := _library()) is None:
        return {"mode": _mode_of_descriptors(path)}
    database = field(view, _HANDLE, ctypes.c_void_p), name.encode()
    file = ctypes.c_void_p(library.sqlite3_db_filename(*database))
    options: dict[str, str] = {}
    while key := library.sqlite3_uri_key(file, len(options)):
        if key.decode() in options:
            break
        options[key.decode()] = library.sqlite3_uri_parameter(file, key).decode()
    return options | {"mode": "ro" if library.sqlite3_db_readonly(*database) else "rw"}


def identity(view: sqlite3.Connection, name: str) -> int | None:
    """Equal for connections that share one database in memory."""
    found = ctypes.c_void_p()
    if library := _library():
        handle = field(view, _HANDLE, ctypes.c_void_p)
        library.sqlite3_file_control(handle, name.encode(), _FILE_POINTER, ctypes.byref(found))
    return found.value
