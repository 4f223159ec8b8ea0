"""Weak references. Streams name these functions, so they cannot change."""

import types
import weakref
from typing import Any

from farpickle.restore.instances import fill


def reference(cls: Any, target: object, callback: Any) -> Any:
    """A target of None gives a dead reference."""
    return weakref.ref.__new__(cls, set() if target is None else target, callback)


def method(cls: Any, target: object, function: Any, callback: Any) -> Any:
    bound = types.MethodType(lambda _: None, set()) if target is None else types.MethodType(function, target)
    return weakref.WeakMethod.__new__(cls, bound, callback)


def dead_proxy(is_callable: bool) -> Any:
    return weakref.proxy((lambda: None) if is_callable else set())


class SetFiller:
    """Adds its keys to a weak set. It stays in the set as the callback that drops dead members."""

    def __init__(self, weak_set: Any) -> None:
        self._set = weakref.ref(weak_set)
        self._remove = weak_set._remove

    def __setitem__(self, member: object, _: None) -> None:
        weak_set: Any = self._set()
        weakref.WeakSet.add(weak_set, member)

    def __call__(self, dead: object) -> None:
        self._remove(dead)


def fill_mapping(obj: object, state: tuple[Any, list[tuple[object, object]], dict[str, Any]]) -> None:
    base, items, attributes = state
    fill(obj, attributes)
    for key, value in items:
        base.__setitem__(obj, key, value)
