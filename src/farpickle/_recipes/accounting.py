"""A recipe accounts for everything. What it neither carries nor knows to be harmless must be as in a
freshly made object, or the object is refused. So a new version of a library makes us refuse, not guess.
"""

import functools
import numbers
import re
import types
from collections import deque
from collections.abc import Container, Iterable, Mapping
from typing import Any

from farpickle._recipes import full_name
from farpickle._recipes.context import Refusal
from farpickle._recipes.parts import added_attributes

_ABSENT = object()
_DEEPEST = 5
_MOST_NAMES = 10
_VALUES = (numbers.Number, str, bytes, frozenset, set, types.BuiltinFunctionType)

UNCOMMITTED = ("An uncommitted transaction cannot move.", "Call commit() or rollback() before sending it.")


def _is_same(one: Any, other: Any, depth: int, seen: set[int]) -> bool:
    """Two objects that were made alike are the same, though each has parts of its own."""
    kind = type(one)
    if one is other or id(one) in seen:
        return True
    if kind is not type(other) or issubclass(kind, type | types.ModuleType) or depth > _DEEPEST:
        return False
    if issubclass(kind, _VALUES):
        return bool(one == other or (one != one and other != other))  # NaN
    if kind.__module__ == "numpy" and hasattr(kind, "tobytes"):
        return (one.dtype, one.shape, one.tobytes()) == (other.dtype, other.shape, other.tobytes())
    if kind is types.FunctionType:
        return bool(one.__code__ is other.__code__)
    if kind is types.MethodType:
        return bool(one.__func__ is other.__func__)
    if kind.__module__ == "_thread":  # a lock
        return True
    if kind is functools.partial:
        one, other = (one.func, one.args, one.keywords), (other.func, other.args, other.keywords)
    elif issubclass(kind, list | tuple | deque):
        one, other = tuple(one), tuple(other)
    elif not issubclass(kind, dict):
        if not (hasattr(one, "__dict__") or hasattr(kind, "__slots__")):
            return bool(one == other)
        seen = {*seen, id(one)}
        one, other = added_attributes(one), added_attributes(other)
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(
            _is_same(one[key], other[key], depth + 1, seen) for key in one
        )
    pairs = zip(one, other, strict=True)
    return len(one) == len(other) and all(_is_same(first, second, depth + 1, seen) for first, second in pairs)


def changes(
    found: Mapping[str, Any], fresh: Mapping[str, Any], accounted: Container[str] = ()
) -> dict[str, Any]:
    """The entries of `found` that are not `accounted` for, and that `fresh` lacks or has otherwise."""
    return {
        name: value
        for name, value in dict(found).items()
        if name not in accounted and not _is_same(value, fresh.get(name, _ABSENT), 0, set())
    }


def how_to_copy(obj: object, reduce_value: str) -> str:
    """The line with which a user takes over. `reduce_value` is an expression in terms of `obj`."""
    modules = re.findall(r"(?<![\w.])(?!obj\.)([a-z][\w.]*)\.\w+", reduce_value)
    imports = "".join(f"import {module}; " for module in dict.fromkeys(modules))
    return f"{imports}farpickle.register({full_name(type(obj))!r}, lambda obj: {reduce_value})"


def unfaithful(obj: object, reason: str, advice: str, reduce_value: str) -> Refusal:
    return Refusal(reason, f"{advice} For a disconnected copy: {how_to_copy(obj, reduce_value)}")


def refusal_for_losing(names: Iterable[str], advice: str) -> Refusal:
    lost = sorted(names)
    listed = ", ".join(lost[:_MOST_NAMES]) + " and more" * (len(lost) > _MOST_NAMES)
    return Refusal(f"A copy would lack its {listed}.", advice)


def refuse_losing(obj: object, names: Iterable[str], reduce_value: str) -> None:
    """Refuses `obj` unless `names` is empty."""
    if lost := list(names):
        raise unfaithful(obj, refusal_for_losing(lost, "").reason, "Create it on the worker.", reduce_value)


def account_for(
    obj: object,
    found: Mapping[str, Any],
    fresh: Mapping[str, Any],
    accounted: Container[str],
    reduce_value: str,
) -> None:
    refuse_losing(obj, changes(found, fresh, accounted), reduce_value)


def names_used_by(base: type) -> frozenset[str]:
    """The attributes that a class keeps for itself, for one that cannot be made just to compare."""
    return _names_used_by(base)


@functools.cache
def _names_used_by(base: type) -> frozenset[str]:
    members = [value for cls in base.__mro__[:-1] for value in vars(cls).values()]
    functions = [getattr(each, "fget", None) or getattr(each, "__wrapped__", each) for each in members]
    return frozenset(
        name for each in functions if type(each) is types.FunctionType for name in each.__code__.co_names
    )
