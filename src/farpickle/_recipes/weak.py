"""The weakref module."""

import weakref
from typing import Any

from farpickle._recipes.context import Context, rebuilds
from farpickle.restore.instances import initialized_as

_SET_INTERNALS = frozenset(vars(weakref.WeakSet()))


@rebuilds
def weak_set(obj: weakref.WeakSet[Any], context: Context) -> Any:
    state = {name: value for name, value in vars(obj).items() if name not in _SET_INTERNALS}
    if type(obj) is weakref.WeakSet:
        return weakref.WeakSet, (list(obj),), state or None
    return initialized_as, (type(obj), weakref.WeakSet, list(obj)), state or None
