"""Modules that travel by value: those registered here, and those on an engine's own list."""

from __future__ import annotations

import sys
from types import ModuleType

from farpickle import _core

by_value_modules: set[str] = set()
installed_modules: set[str] = set()  # those that have turned out not to be local
_registered: set[str] = set()
_followed: dict[str, set[str]] = {}  # by the name of the list's owner


def _update() -> None:
    wanted = _registered.union(*_followed.values())
    by_value_modules.update(wanted)
    by_value_modules.intersection_update(wanted)
    _core.forget_plans()


def follow(owner: str, names: set[str]) -> None:
    """Sends these by value too, in place of those that `owner` has listed before."""
    if names != _followed.get(owner, set()):
        _followed[owner] = set(names)
        _update()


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
    _registered.add(name)
    _update()


def unregister_pickle_by_value(module: ModuleType) -> None:
    """Undo `register_pickle_by_value`."""
    name = _module_name(module)
    if name not in by_value_modules:
        raise ValueError(f"{module} is not registered for pickle by value")
    _registered.discard(name)
    _update()


def is_registered_by_value(module: str) -> bool:
    return any(f"{module}.".startswith(f"{name}.") for name in tuple(by_value_modules))


def list_registry_pickle_by_value() -> set[str]:
    """The names of the modules that travel by value."""
    return set(by_value_modules)
