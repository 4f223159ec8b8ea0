"""Pieces of reduce values that the recipes for the standard library share."""

import copyreg
import functools
import sys
import sysconfig
import types
from collections.abc import Callable, Container
from typing import Any, TypeVar

from farpickle import _core
from farpickle._by_value.calls import Call
from farpickle._recipes.context import Context
from farpickle.restore.instances import fill, initialized_as

T = TypeVar("T")


def once_per_walk(context: Context, key: object, make: Callable[[], T]) -> T:
    results = context.cache
    if key not in results:
        results[key] = make()
    result: T = results[key]
    return result


@functools.cache
def library_folders() -> tuple[str, str]:
    return sysconfig.get_path("purelib"), sysconfig.get_path("platlib")


def added_attributes(obj: object, internals: Container[str] = ()) -> dict[str, Any]:
    """What a subclass or a user put into the dict and the slots of `obj`."""
    found = {}
    for base in type(obj).__mro__:  # a proxy's __dict__ may be a property that gives its target's
        own: Any = vars(base).get("__dict__")
        if type(own) in (
            types.GetSetDescriptorType,
            types.MemberDescriptorType,
        ):
            found = dict(own.__get__(obj))
            break
    for base in type(obj).__mro__[:-1]:
        if "__slots__" not in vars(base):
            continue
        for name, member in vars(base).items():
            if type(member) is types.MemberDescriptorType:
                try:
                    found[name] = member.__get__(obj)
                except AttributeError:
                    continue
    return {name: value for name, value in found.items() if name not in internals} if internals else found


def as_default_state(obj: object, attributes: dict[str, Any]) -> Any:
    """As pickle gives the state of a plain instance: a dict, or that and the slots, or None."""
    slots = {
        name: value
        for name, value in attributes.items()
        if isinstance(name, str) and type(getattr(type(obj), name, None)) is types.MemberDescriptorType
    }
    others = {name: value for name, value in attributes.items() if name not in slots} or None
    return (others, slots) if slots else others


def empty_instance(cls: type) -> tuple[Any, tuple[Any, ...]]:
    """The call that makes one, past any __new__ that is written in Python."""
    if hasattr(cls.__new__, "__code__"):
        return vars(copyreg)["_reconstructor"], (cls, object, None)
    return vars(copyreg)["__newobj__"], (cls,)


def with_attributes(function: Any, arguments: tuple[Any, ...], attributes: dict[str, Any]) -> Any:
    return (function, arguments, attributes, None, None, fill) if attributes else (function, arguments)


def remade(obj: object, base: type, arguments: tuple[Any, ...], attributes: dict[str, Any]) -> Any:
    """The receiver's `base` makes its own internals, which differ between versions of Python."""
    if type(obj) is base:
        return with_attributes(base, arguments, attributes)
    return with_attributes(initialized_as, (type(obj), base, *arguments), attributes)


def plain_copy(obj: object, changes: dict[str, Any], without: Container[str] = ()) -> Any:
    """What pickle would make of `obj`, with some attributes changed or left out."""
    value: Any = object.__reduce_ex__(obj, 2)
    function, arguments, state, *items = value
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    kept = {name: value for name, value in dict(attributes or {}).items() if name not in without} | changes
    return function, arguments, (kept, slots) if slots else kept, *items


def _module_variables() -> dict[int, list[tuple[types.ModuleType, str]]]:
    places: dict[int, list[tuple[types.ModuleType, str]]] = {}
    for module in list(sys.modules.values()):
        if type(module) is types.ModuleType:
            for name, value in list(vars(module).items()):
                places.setdefault(id(value), []).append((module, name))
    return places


def module_variable(obj: object, context: Context) -> Call | None:
    """The way to import `obj`, if it is a variable of a module that the receiver can import."""
    places = once_per_walk(context, _module_variables, _module_variables).get(id(obj), ())
    for module, name in sorted(places, key=lambda place: "._" in f".{place[0].__name__}.{place[1]}"):
        # sys and builtins hold what a session left there, such as its last result.
        is_library = module.__name__ not in ("__main__", "__mp_main__", "builtins", "sys")
        if is_library and vars(module).get(name) is obj and _core.is_importable(module):
            return Call(getattr, module, name)
    return None


def is_installed(cls: type) -> bool:
    """Whether it is a library's, and neither Python's nor the user's."""
    package = str(getattr(cls, "__module__", "builtins")).partition(".")[0]
    if package in sys.stdlib_module_names or package == "farpickle":
        return False
    module = sys.modules.get(package)
    places = [getattr(module, "__file__", None) or "", *getattr(module, "__dict__", {}).get("__path__", ())]
    return any(folder in place for place in places for folder in ("site-packages", "dist-packages"))
