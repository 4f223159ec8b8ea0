"""Markers that are compared by identity, so that a copy would not do."""

import copyreg
import dataclasses
import functools
import sys
import types
from typing import Any

from farpickle import _core
from farpickle._by_value.calls import Call
from farpickle._recipes.context import Context, sends_code
from farpickle._recipes.lookup import may_be_marker
from farpickle._recipes.parts import added_attributes, as_default_state, once_per_walk
from farpickle.restore import instances as restore
from farpickle.restore._definitions import purposes
from farpickle.restore._definitions.programs import SCRIPT_NAMES, live_globals


@sends_code
def dataclass_sentinel(sentinel: object, context: Context) -> Any:
    return next((name for name, value in vars(dataclasses).items() if value is sentinel), NotImplemented)


def is_marker(obj: object) -> bool:
    """Whether it has no state, so that only its identity can matter."""
    kind = type(obj)
    return kind is object or (may_be_marker(kind) and not getattr(obj, "__dict__", None))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).lower()


def is_labelled(obj: object, name: str) -> bool:
    """Whether all that it holds is text, and that repeats the name under which it is bound."""
    values = added_attributes(obj).values()
    is_text = all(type(value) is str or value is None for value in values)
    return is_text and any(value and _letters(value) == _letters(str(name)) for value in values)


def _names_in(namespace: Any, kind: type) -> dict[int, str]:
    members = namespace.copy()
    return {
        id(value): name
        for name in reversed(list(members))
        if type(value := members[name]) is kind and (is_marker(value) or is_labelled(value, name))
    }


@functools.lru_cache(maxsize=1)
def _markers_of_modules(count: int) -> dict[int, tuple[str, str]]:
    """A module is listed as its import ends, so a marker's maker comes before those that import it."""
    found: dict[int, tuple[str, str]] = {}
    for module_name, module in list(sys.modules.items()):
        if type(module) is types.ModuleType and module_name not in (*SCRIPT_NAMES, "builtins", "sys"):
            for key, name in _names_in(vars(module), object).items():
                found.setdefault(key, (module_name, name))
    return found


def _homes_near(definition: Any) -> list[object]:
    """A class with its bases, or a function; and their modules."""
    classes = list(definition.__mro__[:-1]) if isinstance(definition, type) else []
    modules = [sys.modules.get(str(getattr(each, "__module__", None))) for each in classes or [definition]]
    return [*classes, *(module for module in modules if type(module) is types.ModuleType)]


def _home_of(obj: object, context: Context) -> tuple[object, str] | None:
    kind, owner = type(obj), context.owner
    if kind is object:
        module_name, name = _markers_of_modules(len(sys.modules)).get(id(obj), ("", ""))
        module = sys.modules.get(module_name)
        if getattr(module, "__dict__", {}).get(name) is obj and _core.is_importable(module):
            return module, name
    holder = owner if isinstance(owner, type | types.FunctionType) else type(owner)

    def bound_nearby() -> dict[int, tuple[object, str]]:
        homes = [home for each in (kind, holder) for home in _homes_near(each)]
        return {
            key: (home, names[key])
            for home in reversed(homes)
            if (names := _names_in(vars(home), kind)) and _core.is_importable(home)
            for key in names
        }

    return once_per_walk(context, (_home_of, id(kind), id(holder)), bound_nearby).get(id(obj))


class _Copy:
    def __init__(self, obj: object) -> None:
        self.obj = obj

    def __reduce__(self) -> Any:
        state = as_default_state(self.obj, added_attributes(self.obj))
        return vars(copyreg)["_reconstructor"], (type(self.obj), object, None), state


@sends_code
def marker(obj: object, context: Context) -> Any:
    """One that a module, a class or the script binds. A receiver that lacks it gets a new one."""
    kind = type(obj)
    new = Call(object) if kind is object else _Copy(obj)
    is_counted = context.purpose == purposes.FINGERPRINT  # by its name, without the rest of its module
    if home := _home_of(obj, context):
        return getattr, (getattr(home[0], "__name__", "") if is_counted else home[0], home[1], new)
    name = once_per_walk(context, (marker, id(kind)), lambda: _names_in(live_globals(), kind)).get(id(obj))
    if is_counted and name:
        return getattr, ("__main__", name, new)
    for holder in context.ancestors() if name else ():
        definition = holder if isinstance(holder, type | types.FunctionType) else type(holder)
        if definition.__module__ in SCRIPT_NAMES:
            return restore.marker_of_script, (definition, name, *([] if kind is object else [new]))
    return NotImplemented
