"""Tells the listeners that a user gave SQLAlchemy from those that it sets up for itself."""

import inspect
import os
from typing import Any

import sqlalchemy

_FOLDER = os.path.dirname(sqlalchemy.__file__) + os.sep


def is_sqlalchemys(function: Any) -> bool:
    """By its file, since wrappers take the module name of what they wrap."""
    code = getattr(function, "__code__", None)
    if code is None:
        return type(function).__module__.startswith("sqlalchemy.")
    return bool(code.co_filename.startswith(_FOLDER))


def captured(function: Any) -> dict[str, Any]:
    if not inspect.isfunction(function):
        return {}
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:  # never assigned
            continue
    return found


def _is_users(listener: Any) -> bool:
    while is_sqlalchemys(listener):
        variables = captured(listener)
        listener = variables.get("fn") or variables.get("orig_fn")
        if listener is None:
            return False
    return True


def listeners_of(target: Any) -> list[tuple[str, Any]]:
    """Those of this instance or class alone. Each process sets up those of the base classes."""
    dispatch = getattr(target.dispatch, "local", target.dispatch)
    found = []
    for event in dispatch._event_names:
        collection = getattr(dispatch, event)
        if isinstance(target, type):
            inherited = collection._clslevel.get(target.__base__, ())
            own = [each for each in collection._clslevel.get(target, ()) if each not in inherited]
        else:
            own = collection.listeners
        found += [(event, listener) for listener in own if _is_users(listener)]
    return found
