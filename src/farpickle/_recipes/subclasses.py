"""Attributes that an inherited native reducer drops, as NumPy's does for a subclass of ndarray."""

import functools
from typing import Any

from farpickle._recipes.accounting import names_used_by
from farpickle._recipes.context import Context, Recipe
from farpickle._recipes.parts import added_attributes, as_default_state

_DEEPEST = 3
_MOST_ITEMS = 16


def _package(cls: type) -> str:
    return str(cls.__module__).partition(".")[0].lstrip("_")


def _names_in_constants(cls: type) -> frozenset[str]:
    """Private ones, as in `self.__dict__.update(_mask=mask)`."""
    codes = [getattr(member, "__code__", None) for base in cls.__mro__ for member in vars(base).values()]
    constants = [constant for code in codes for constant in getattr(code, "co_consts", ())]
    texts = [text for each in constants for text in (each if type(each) is tuple else [each])]
    return frozenset(text for text in texts if type(text) is str and text.startswith("_"))


@functools.cache
def _names_known_to(cls: type) -> frozenset[str]:
    return _names_in_constants(cls).union(names_used_by(cls))


def _own_attributes(obj: object, native: type, found: dict[str, Any]) -> dict[str, Any]:
    """For the library's own subclasses, its reducer decides what is state."""
    for base in type(obj).__mro__[:-1] if found else ():
        if _package(base) == _package(native):
            used = _names_known_to(base)
            is_exact = base is type(obj)
            return {
                name: value
                for name, value in found.items()
                if name not in used and not (is_exact and str(name).startswith("_"))
            }
    return found


def _holds(value: object, attributes: dict[str, Any], depth: int = _DEEPEST) -> bool:
    if type(value) is dict:
        return not attributes.keys().isdisjoint(value)
    is_short = type(value) is tuple and len(value) <= _MOST_ITEMS
    return is_short and depth > 0 and any(_holds(part, attributes, depth - 1) for part in value)  # type: ignore[attr-defined]


def with_dropped(obj: object, native: type, value: Any, context: Context) -> Any:
    """`value`, a reduce value or NotImplemented for the object's own, with what that leaves out."""
    attributes = _own_attributes(obj, native, added_attributes(obj))
    has_own_reducer = "__reduce_ex__" in attributes or "__reduce__" in attributes
    if not attributes or has_own_reducer or not (context.rebuild or context.by_value):
        return value
    if value is NotImplemented:
        value = obj.__reduce_ex__(context.protocol)
    if not isinstance(value, tuple) or _holds(value[2:3], attributes):
        return value
    return *(*value, None, None, None, None)[:6], as_default_state(obj, attributes)


def recipe_for(native: type, has_only_a_dict: bool) -> Recipe:
    """For the instances of one class. It learns which of their attributes are the library's own."""
    harmless: set[str] = set()

    def recipe(obj: object, context: Context) -> Any:
        if has_only_a_dict:
            if harmless.issuperset(object.__getattribute__(obj, "__dict__")):
                return NotImplemented
            found = added_attributes(obj)
            harmless.update(found.keys() - _own_attributes(obj, native, found).keys())
        return with_dropped(obj, native, NotImplemented, context)

    return recipe
