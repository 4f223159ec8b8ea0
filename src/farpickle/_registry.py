"""What users have taught farpickle: reducers, and modules that travel by value."""

from __future__ import annotations

import sys
from types import ModuleType

from farpickle import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Reducer = Callable[[Any], Any]

reducers: dict[type, Reducer] = {}
reducers_by_name: dict[str, Reducer] = {}
by_value_modules: set[str] = set()


def _imported(dotted: str) -> object:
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
    return [name for name in list(reducers_by_name) if name == own or _imported(name) is cls]


def reducer_by_name(cls: type) -> Reducer | None:
    names = _names_of(cls) if reducers_by_name else ()
    return reducers_by_name.get(names[-1]) if names else None


def _remove(cls: type | str) -> bool:
    """Drops the entries for a class, under whichever spelling they were made."""
    if isinstance(cls, str):
        found = _imported(cls)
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
    found = _imported(cls) if isinstance(cls, str) else cls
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


def _module_name(module: object) -> str:
    # ValueError, and these words, because programs written for cloudpickle expect them.
    if not isinstance(module, ModuleType):
        shown = module if isinstance(module, str) else type(module).__name__
        raise ValueError(f"Input should be a module object, got {shown} instead")
    return module.__name__


def register_pickle_by_value(module: ModuleType) -> None:
    """Send the functions and classes of `module` and its submodules along, for receivers that lack it."""
    name = _module_name(module)
    if name not in sys.modules:
        raise ValueError(f"{module} was not imported correctly: sys.modules has no {name!r}")
    by_value_modules.add(name)
    _core.forget_plans()


def unregister_pickle_by_value(module: ModuleType) -> None:
    """Undo `register_pickle_by_value`."""
    name = _module_name(module)
    if name not in by_value_modules:
        raise ValueError(f"{module} is not registered for pickle by value")
    by_value_modules.remove(name)
    _core.forget_plans()


def is_registered_by_value(module: str) -> bool:
    return any(f"{module}.".startswith(f"{name}.") for name in tuple(by_value_modules))


def list_registry_pickle_by_value() -> set[str]:
    """The names of the modules that travel by value."""
    return set(by_value_modules)
