"""An object's state as pickle takes it. Python 3.10 has no object.__getstate__."""

from __future__ import annotations

import copyreg
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def plain_state(obj: object) -> Any:
    """Its dict and its slots, whatever __getstate__ it has."""
    if sys.version_info >= (3, 11):
        return object.__getstate__(obj)
    names = vars(copyreg)["_slotnames"](type(obj))
    slots = {name: getattr(obj, name) for name in names if hasattr(obj, name)}
    attributes = getattr(obj, "__dict__", None) or None
    return (attributes, slots) if slots else attributes


def has_own_state(cls: type) -> bool:
    return getattr(cls, "__getstate__", None) is not getattr(object, "__getstate__", None)


def state_of(obj: Any, cls: Any = None) -> Any:
    """As `cls`, or else its own class, gives it."""
    return (cls or type(obj)).__getstate__(obj) if has_own_state(cls or type(obj)) else plain_state(obj)
