"""Whether the target of a weak reference will be alive on the receiver."""

import enum
import functools
import logging
import types
from typing import Any

from farpickle import _core
from farpickle._recipes.context import Context
from farpickle._recipes.parts import module_variable

_NAMED = (type, types.FunctionType, types.ModuleType)


def _goes_by_name(obj: Any) -> bool:
    cls = type(obj)
    if issubclass(cls, _NAMED) or cls is functools._lru_cache_wrapper:
        return _core.is_importable(obj)
    if issubclass(cls, enum.Enum):
        return _core.is_importable(cls)
    if cls is types.BuiltinFunctionType:
        return issubclass(type(obj.__self__), types.ModuleType)
    return issubclass(cls, logging.Logger) and logging.Logger.manager.loggerDict.get(obj.name) is obj


def lasting(target: object, context: Context) -> object:
    """What to send for `target` so that it outlives the load, or None."""
    if _goes_by_name(target) or context.holds(target):
        return target
    return None if context.is_rehearsal else module_variable(target, context)
