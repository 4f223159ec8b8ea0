"""The reducers that users have registered."""

from __future__ import annotations

import sys

from farpickle import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from farpickle._contract import Recipe

    Reducer = Callable[[Any], Any]

reducers: dict[type, Reducer] = {}
reducers_by_name: dict[str, Reducer] = {}


def imported(dotted: str) -> object:
    """What `dotted` names among the modules imported so far, or None."""
    parts = dotted.split(".")
    for cut in range(len(parts) - 1, 0, -1):
        found: object = sys.modules.get(".".join(parts[:cut]))
        for part in parts[cut:]:
            # Not getattr: a module's __getattr__ may import.
            found = getattr(found, "__dict__", {}).get(part)
        if found is not None:
            return found
    return None


def _names_of(cls: type) -> list[str]:
    own = f"{getattr(cls, '__module__', '')}.{cls.__qualname__}"
    return [name for name in list(reducers_by_name) if name == own or imported(name) is cls]


def _as_recipe(reducer: Reducer) -> Recipe:
    return lambda obj, context: reducer(obj)


def recipe_by_name(cls: type) -> Recipe | None:
    # No closure here: CPython leaks the arguments of a function whose cells it cannot allocate.
    names = _names_of(cls) if reducers_by_name else ()
    reducer = reducers_by_name.get(names[-1]) if names else None
    return None if reducer is None else _as_recipe(reducer)


def _remove(cls: type | str) -> bool:
    """Drops the entries for a class, under whichever spelling they were made."""
    if isinstance(cls, str):
        found = imported(cls)
        removed = reducers_by_name.pop(cls, None) is not None
        return (isinstance(found, type) and _remove(found)) or removed
    names = _names_of(cls)
    for name in names:
        reducers_by_name.pop(name, None)
    return reducers.pop(cls, None) is not None or bool(names)


def _check_class(cls: object) -> None:
    if not isinstance(cls, type | str):
        raise TypeError(f"expected a class or its name as 'module.Class', not {type(cls).__name__}")
    if isinstance(cls, str) and not ("." in cls and all(cls.split("."))):
        raise ValueError(f"expected a name of the form 'module.Class', not {cls!r}")


def register(cls: type | str, reducer: Reducer) -> None:
    """Send instances of exactly `cls` as `reducer(obj)` says, which returns what `__reduce__` would.

    `cls` may be a name, "module.Class", which imports nothing. The standard pickle is not affected.
    """
    _check_class(cls)
    if not callable(reducer):
        raise TypeError(f"the reducer must be callable, not {type(reducer).__name__}")
    _remove(cls)
    found = imported(cls) if isinstance(cls, str) else cls
    if isinstance(found, type):
        reducers[found] = reducer
    if isinstance(cls, str):
        reducers_by_name[cls] = reducer
    _core.forget_plans()


def unregister(cls: type | str) -> None:
    """Undo `register`. Raises ValueError if `cls` is not registered."""
    _check_class(cls)
    if not _remove(cls):
        raise ValueError(f"{cls!r} is not registered")
    _core.forget_plans()
