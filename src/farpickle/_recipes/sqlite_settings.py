"""What belongs to a SQLite connection and not to its file. Each function takes a view (sqlite_handles.py)."""

import functools
import sqlite3
from typing import Any

from farpickle._interruptions import ignoring
from farpickle._recipes import sqlite_handles
from farpickle._recipes.accounting import changes
from farpickle._recipes.context import Refusal
from farpickle.restore.sqlite import quoted

Calls = list[tuple[Any, ...]]  # the name of a method, and its arguments

_OF_EACH_DATABASE = (
    *("page_size", "cache_size", "mmap_size", "secure_delete", "synchronous", "journal_mode"),
    *("journal_size_limit", "locking_mode"),
)
# query_only comes last, as it forbids changes.
_OF_THE_CONNECTION = (
    *("busy_timeout", "foreign_keys", "recursive_triggers", "ignore_check_constraints", "trusted_schema"),
    *("automatic_index", "reverse_unordered_selects", "read_uncommitted", "legacy_alter_table"),
    *("cell_size_check", "temp_store", "wal_autocheckpoint", "threads", "analysis_limit", "count_changes"),
    *("checkpoint_fullfsync", "fullfsync", "full_column_names", "short_column_names", "writable_schema"),
    *("empty_result_callbacks", "defer_foreign_keys", "query_only"),
)
_ALSO_PRAGMAS = ("ENABLE_FKEY", "TRUSTED_SCHEMA", "WRITABLE_SCHEMA", "LEGACY_ALTER_TABLE")
# A collation of one of SQLite's own names shows only in how it sorts.
_PAIRS = (("a", "A"), ("a", "B"), ("a", "a "), ("10", "9"), ("é", "É"), ("é", "f"), ("a-b", "ab"))


def rows(view: sqlite3.Connection, query: str, *arguments: object) -> list[Any]:
    return view.execute(query, arguments).fetchall()


def databases(view: sqlite3.Connection) -> dict[str, str]:
    """The paths of the attached databases, by name. One in memory has an empty path."""
    return {name: path for _, name, path in rows(view, "PRAGMA database_list") if name != "temp"}


def _answers(view: sqlite3.Connection, names: list[str] | tuple[str, ...]) -> dict[str, Any]:
    return {name: answer[0][0] for name in names if (answer := rows(view, f"PRAGMA {name}"))}


def _like_heeds_case(view: sqlite3.Connection) -> bool:
    return rows(view, "SELECT 'a' LIKE 'A'") == [(0,)]


def pragmas(view: sqlite3.Connection) -> dict[str, Any]:
    found: dict[str, Any] = {}
    own = _answers(view, _OF_THE_CONNECTION)
    if len(own) < len(_fresh("pragmas")) or not databases(view):
        raise Refusal("Its authorizer hides its settings.", sqlite_handles.CONNECT_THERE)
    if (encoding := _answers(view, ["encoding"])["encoding"]) != "UTF-8":
        found["encoding"] = repr(encoding)
    found |= _answers(view, ["locking_mode"])  # that of databases yet to be attached
    # Asking for max_page_count takes a lock, which an open transaction would keep.
    each = _OF_EACH_DATABASE + ("max_page_count",) * (not view.in_transaction)
    for name, path in databases(view).items():
        prefix = f"{quoted(name)}."
        found |= _answers(view, [prefix + pragma for pragma in each])
        if not path or found[f"{prefix}journal_mode"] in ("wal", "delete"):  # the file knows
            del found[f"{prefix}journal_mode"]
        if found[f"{prefix}secure_delete"] > 1:  # as a number it would mean ON
            found[f"{prefix}secure_delete"] = "FAST"
        if not path:
            del found[f"{prefix}locking_mode"]
    if _answers(view, ["cache_spill"]) == {"cache_spill": 0}:
        found["cache_spill"] = 0
    if _like_heeds_case(view):
        found["case_sensitive_like"] = 1
    return found | own


def _loads_extensions(view: Any) -> bool:
    if hasattr(view, "getconfig"):
        return bool(view.getconfig(vars(sqlite3)["SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION"]))
    # Of any kind, or none at all: another thread's statement may overwrite the error's code.
    with ignoring(sqlite3.Error, SystemError):
        return bool(rows(view, "SELECT load_extension(NULL)"))
    return False


def _switches(view: Any) -> dict[Any, Any]:
    found: dict[Any, Any] = {}
    for name, number in vars(sqlite3).items():
        if name.startswith("SQLITE_LIMIT_"):
            found["setlimit", number] = view.getlimit(number)
        elif name.startswith("SQLITE_DBCONFIG_") and not name.endswith(_ALSO_PRAGMAS):
            found["setconfig", number] = view.getconfig(number)
    if hasattr(view, "enable_load_extension"):
        found["enable_load_extension",] = _loads_extensions(view)
    return found


def calls(db: sqlite3.Connection, view: sqlite3.Connection) -> Calls:
    """Those that give a fresh connection the same limits and callbacks."""
    found: Calls = [(*key, value) for key, value in changes(_switches(view), _fresh("switches")).items()]
    fields = sqlite_handles.fields_of(db)
    callbacks = [("set_trace_callback", fields.trace_callback), ("set_authorizer", fields.authorizer)]
    return found + [call for call in callbacks if call[1] is not None]


def _additions(view: sqlite3.Connection) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, is_built_in, *signature in rows(view, "PRAGMA function_list"):
        # The pragma case_sensitive_like puts in a function of its own, whose answers show below.
        if not is_built_in and name != "like":
            found.setdefault(f"function {name!r}", set()).add(tuple(signature))
    for _, name in rows(view, "PRAGMA collation_list"):
        query = f"SELECT (? > ? COLLATE {quoted(name)}) - (? < ? COLLATE {quoted(name)})"
        is_standard = name.upper() in ("BINARY", "NOCASE", "RTRIM")
        found[f"collation {name!r}"] = [rows(view, query, *pair, *pair) for pair in _PAIRS if is_standard]
    likes = [rows(view, "SELECT ? LIKE ?", *pair) for pair in (*_PAIRS[1:], ("ab", "a%"), ("ab", "_b"))]
    found["own LIKE"] = likes
    for (name,) in rows(view, "PRAGMA module_list"):
        if not name.startswith(("pragma_", "json")):  # SQLite adds these on first use
            found[f"module {name!r}"] = True
    for kind, name in rows(view, "SELECT type, name FROM sqlite_temp_master"):
        found[f"temporary {kind} {name!r}"] = True
    return found


def unreadable(db: sqlite3.Connection, view: sqlite3.Connection) -> set[str]:
    """The names of what the connection has beyond a fresh one, and that cannot be read back."""
    names = set(changes(_additions(view), _fresh("additions")))
    return names | ({"progress handler"} if sqlite_handles.fields_of(db).progress_handler else set())


@functools.cache
def _fresh(part: str) -> dict[Any, Any]:
    with sqlite_handles.sample() as db:
        return _answers(db, _OF_THE_CONNECTION) if part == "pragmas" else _READERS[part](db)


_READERS = {"switches": _switches, "additions": _additions}
