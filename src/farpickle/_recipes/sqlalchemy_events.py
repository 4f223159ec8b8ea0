"""Tells the listeners that a user gave SQLAlchemy from those that it sets up for itself."""

import inspect
import os
from collections.abc import Iterator
from typing import Any

import sqlalchemy
from sqlalchemy import event

from farpickle.restore.sqlalchemy_events import Listener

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


def _users_function(listener: Any) -> Any:
    """What was given to event.listen, under SQLAlchemy's wrappers. None for one of its own listeners."""
    while is_sqlalchemys(listener) and not isinstance(listener, sqlalchemy.schema.DDLElement):
        variables = captured(listener)
        listener = next(
            (variables[name] for name in ("fn", "orig_fn", "strong_fn") if name in variables), None
        )
        if listener is None:
            break
    return listener


def _collections(target: Any) -> Iterator[tuple[str, list[Any], list[Any]]]:
    """Each event, with the listeners of the target's classes and its own."""
    for name in getattr(target.dispatch, "local", target.dispatch)._event_names:
        collection = getattr(target.dispatch, name)
        if isinstance(target, type):
            inherited = list(collection._clslevel.get(target.__base__, ()))
            yield (
                name,
                inherited,
                [each for each in collection._clslevel.get(target, ()) if each not in inherited],
            )
        else:
            collection = getattr(collection, "local", collection)  # a connection's are joined to its engine's
            yield name, list(collection.parent_listeners), list(collection.listeners)


def listeners_of(target: Any, *aliases: Any, with_sqlalchemys: bool = False) -> list[Listener]:
    """The user's, with those of its classes. `aliases` are what else event.listen takes for `target`."""
    found: list[Listener] = []
    for name, inherited, own in _collections(target):
        functions = [_users_function(each) for each in (*inherited, *own)]
        first_of_sqlalchemys = next(
            (at for at in range(len(own)) if functions[len(inherited) + at] is None), 0
        )
        for at, (listener, function) in enumerate(
            zip((*inherited, *own), functions, strict=True), -len(inherited)
        ):
            if function is None and not (with_sqlalchemys and at >= 0):
                continue
            function = listener if function is None else function
            known = [
                number for number, alias in enumerate(aliases, 1) if event.contains(alias, name, function)
            ]
            found.append((name, listener, function, at < first_of_sqlalchemys, at < 0, max(known, default=0)))
    return found


def sqlalchemys_listeners(target: Any) -> dict[str, int]:
    """How many there are that do not lead to a function of the user's."""
    counts = {
        name: sum(_users_function(each) is None for each in own) for name, _, own in _collections(target)
    }
    return {f"listener for {name!r}": count for name, count in counts.items()}
