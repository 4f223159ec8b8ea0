"""In a checkpoint, a file or database that cannot be reopened does not keep the rest from loading."""

import os
import warnings
from collections.abc import Callable
from typing import Any

from farpickle import _core
from farpickle._errors import CopyWarning
from farpickle._interruptions import is_interruption
from farpickle._text import printable
from farpickle.restore.omitted import Omitted

_DRIVERS = ("sqlite3", "lmdb", "sqlalchemy", "psycopg", "psycopg2", "_duckdb", "duckdb")


def _says_it_is_gone(error: Exception, arguments: tuple[Any, ...]) -> bool:
    """Any other error, such as a timeout, is for the caller of load to see."""
    if isinstance(error, OSError):
        return not isinstance(error, TimeoutError)
    return type(error).__module__.partition(".")[0] in _DRIVERS or any(map(_is_omitted, arguments))


def _is_omitted(argument: object) -> bool:
    return any(map(_is_omitted, argument)) if type(argument) is tuple else type(argument) is Omitted


def attempt(
    path: str, what: str, make: Callable[..., Any], arguments: tuple[Any, ...], folder: str | None
) -> Any:
    try:
        if folder is not None:
            os.stat(folder)
        return make(*arguments)
    except Exception as error:
        if is_interruption(error) or not _says_it_is_gone(error, arguments):
            raise
        reason = printable(f"needs {what}, which could not be opened ({type(error).__name__}: {error})", 1000)
    warnings.warn(f"{path} {reason}. It was loaded as Omitted.", CopyWarning, stacklevel=2)
    return Omitted(path, reason)


def with_state(cls: Any, state: Any, paths: list[str]) -> Any:
    """For an object whose own __setstate__ opens these files."""
    for path in paths:
        os.stat(path)
    obj = cls.__new__(cls)
    set_state(obj, (state, None))
    return obj


def part_if_there(cls: Any, state: Any, paths: list[str]) -> Any:
    return with_state(cls, state, paths) if all(map(os.path.exists, paths)) else Omitted(paths[0], "is gone")


def set_state(obj: Any, state_and_setter: tuple[Any, Callable[[Any, Any], object] | None]) -> None:
    """What the pickle machine would do, unless `obj` is a placeholder."""
    state, setter = state_and_setter
    if type(obj) is Omitted:
        return
    if setter is not None:
        setter(obj, state)
    else:
        _core.build(obj, state)
