"""Markers that are compared by identity, so that a copy would not do."""

import dataclasses
import functools
import sys
import types
from typing import Any

from farpickle import _core
from farpickle._by_value.calls import Call
from farpickle._recipes.context import Context, sends_code
from farpickle._recipes.parts import once_per_walk
from farpickle.restore import instances as restore
from farpickle.restore._definitions.programs import SCRIPT_NAMES, live_globals


@sends_code
def dataclass_sentinel(sentinel: object, context: Context) -> Any:
    return next((name for name, value in vars(dataclasses).items() if value is sentinel), NotImplemented)


def _markers_in(namespace: Any) -> dict[int, str]:
    return {id(value): name for name, value in reversed(list(namespace.items())) if type(value) is object}


@functools.lru_cache(maxsize=1)
def _markers_of_modules(count: int) -> dict[int, tuple[str, str]]:
    """A module is listed as its import ends, so a marker's maker comes before those that import it."""
    found: dict[int, tuple[str, str]] = {}
    for module_name, module in list(sys.modules.items()):
        if type(module) is types.ModuleType and module_name not in (*SCRIPT_NAMES, "builtins", "sys"):
            found |= {
                key: (module_name, name)
                for key, name in _markers_in(vars(module)).items()
                if key not in found
            }
    return found


def _home_of(obj: object, context: Context) -> tuple[object, str] | None:
    module_name, name = _markers_of_modules(len(sys.modules)).get(id(obj), ("", ""))
    module = sys.modules.get(module_name)
    if getattr(module, "__dict__", {}).get(name) is obj and _core.is_importable(module):
        return module, name
    owner = context.owner
    for cls in () if isinstance(owner, type) else type(owner).__mro__[:-1]:
        names = once_per_walk(context, (_home_of, id(cls)), functools.partial(_markers_in, vars(cls)))
        if id(obj) in names and _core.is_importable(cls):
            return cls, names[id(obj)]
    return None


@sends_code
def marker(obj: object, context: Context) -> Any:
    """A bare object() that a module, a class or the script binds. A receiver that lacks it gets a new one."""
    if home := _home_of(obj, context):
        return getattr, (*home, Call(object))
    name = once_per_walk(context, marker, lambda: _markers_in(live_globals())).get(id(obj))
    for holder in context.ancestors() if name else ():
        definition = holder if isinstance(holder, type | types.FunctionType) else type(holder)
        if definition.__module__ in SCRIPT_NAMES:
            return restore.marker_of_script, (definition, name)
    return NotImplemented
