"""Code that a worker already has goes by name and runs on the worker's globals, as with pickle.

A task brings along those of them that the parent may have changed. The worker takes a value only if it
differs from the parent's last, so what an initializer or an earlier task has put there stays.
"""

from __future__ import annotations

import enum
import functools
import importlib
import pickle
from typing import TYPE_CHECKING, Any

from farpickle import _core
from farpickle._by_value.calls import Call
from farpickle._engines.multiprocessing import snapshots
from farpickle._load.program_code import assigned_by_functions
from farpickle.restore._definitions import programs

if TYPE_CHECKING:
    from farpickle._engines.multiprocessing.receivers import Child

Key = tuple[str | None, str]  # the qualified name of a class or None for the script, and a name in it

_known: dict[Key, bytes] = {}  # in a worker: the parent's last value, or else its own first


def goes_by_name(definition: Any, child: Child) -> bool:
    name = getattr(definition, "__qualname__", "<")
    found: Any = programs.main_globals().get(name.partition(".")[0])
    for part in name.split(".")[1:]:
        found = getattr(found, "__dict__", {}).get(part)
    return found is definition and child.has("__main__", name)


def _attributes(cls: type) -> dict[Key, object]:
    if issubclass(cls, enum.Enum):
        return {}
    own = vars(cls).copy().items()
    return {
        (cls.__qualname__, name): value for name, value in own if not str(name).startswith(("__", "_abc_"))
    }


def _candidates(call: object, child: Child) -> tuple[dict[Key, object], bool]:
    """What the named code of this call reads, and whether the call also has code that pickle would refuse."""
    named, has_own_code = [], False
    for definition in _core.surface_of(call, functools.partial, functools._lru_cache_wrapper):
        if goes_by_name(definition, child):
            named.append(definition)
        else:  # it brings its own globals and functions, but not the classes that the worker has
            has_own_code = True
            classes = [each for each in _core.reach(definition)[1] if isinstance(each, type)]
            named += [cls for cls in classes if goes_by_name(cls, child)]
    live = programs.live_globals()
    values: dict[Key, object] = {}
    assigned: set[str] = set()
    for definition in named:
        names, parts = _core.reach(definition)
        if names:
            values |= {(None, name): live[name] for name in names if name in live}
        for part in parts:
            if not isinstance(part, type):
                assigned |= assigned_by_functions(part)
            elif goes_by_name(part, child):
                values |= _attributes(part)
    if not values:
        return values, has_own_code
    # What the code assigns itself, such as a model that it loads on first use, is each process's own.
    own = {(None, name) for _, name in values if name in assigned or child.assigns(name)}
    return {key: value for key, value in values.items() if key not in own}, has_own_code


def _snapshot(key: Key, value: object, child: Child, is_thorough: bool) -> bytes | None:
    """None where the worker's own is as good, or all that there can be."""
    is_same_object = key not in child.updated and child.has_object(key, value)
    is_code = callable(value) and hasattr(value, "__qualname__")
    if is_same_object and (type(value) in snapshots.ATOMS or is_code or isinstance(value, type(pickle))):
        return None
    if not is_thorough and child.unfit.get(key) == id(value):
        return None
    data = None if is_code else snapshots.of_plain_data(value, child.has)
    if data is None and (is_thorough or not is_same_object) and not hasattr(type(value), "__set__"):
        is_method = key[0] and hasattr(type(value), "__get__")
        if not is_method or child.has_object(key, value) is False:
            data = snapshots.of_anything(value, child.has, None if is_thorough else snapshots.LARGEST)
    if data is None:
        child.unfit[key] = id(value)
    elif not is_same_object:
        child.updated.add(key)
    return data


def for_call(call: object, child: Child) -> Call | None:
    """What updates a worker as it is loaded there, or None if nothing need be."""
    values, is_thorough = _candidates(call, child)
    if not values:
        return None
    found = {key: _snapshot(key, value, child, is_thorough) for key, value in values.items()}
    if not (updates := {key: data for key, data in found.items() if data is not None}):
        return None
    # Spelled so that a child without farpickle passes over it.
    hook: Any = Call(
        getattr, Call(importlib.import_module, "multiprocessing.reduction"), "_farpickle_update", len
    )
    return Call(hook, updates)


def remember_own() -> None:
    """Runs in a pool's worker, before its initializer."""
    values: dict[Key, object] = {}
    for name, value in programs.live_globals().copy().items():
        if issubclass(type(value), type) and value.__module__ in programs.SCRIPT_NAMES:
            values |= _attributes(value)
        elif not (callable(value) or name.startswith("__") or isinstance(value, type(pickle))):
            values[None, name] = value
    for key, value in values.items():
        if key not in _known and (data := snapshots.of_plain_data(value, lambda *_: True)) is not None:
            _known[key] = data


def _owner(name: str) -> Any:
    return functools.reduce(getattr, name.split("."), importlib.import_module("__main__"))


def apply(updates: dict[Key, bytes]) -> None:
    for key, data in updates.items():
        owner, name = key
        if key not in _known:
            own = vars(_owner(owner)) if owner else programs.live_globals()
            if name in own and snapshots.of_plain_data(own[name], lambda *_: True) == data:
                _known[key] = data
        if _known.get(key) == data:
            continue
        value = _core.loads(data)
        if owner:
            type.__setattr__(_owner(owner), name, value)
        else:
            programs.live_globals()[name] = programs.main_globals()[name] = value
        _known[key] = data


def forget() -> None:
    """A forked child has what its parent had at the fork, whatever that was sent."""
    _known.clear()
