"""Whether the target of a weak reference will be alive on the receiver."""

import enum
import functools
import gc
import logging
import types
from typing import Any

from farpickle import _core
from farpickle._recipes.context import Context
from farpickle._recipes.parts import module_variable, once_per_walk

_ATOMS = frozenset({str, bytes, int, float, bool, type(None)})
_NAMED = (type, types.FunctionType, types.ModuleType)
_NEVER_SENT = (types.FrameType, types.TracebackType, types.CodeType, logging.Logger)


def _used_globals(function: types.FunctionType) -> list[object]:
    names, pending = set[str](), [function.__code__]
    while pending:
        code = pending.pop()
        names.update(code.co_names)
        pending += [constant for constant in code.co_consts if type(constant) is types.CodeType]
    return [function.__globals__[name] for name in names if name in function.__globals__]


def _goes_by_name(obj: Any) -> bool:
    cls = type(obj)
    if issubclass(cls, _NAMED) or cls is functools._lru_cache_wrapper:
        return _core.is_importable(obj)
    if issubclass(cls, enum.Enum):
        return _core.is_importable(cls)
    if cls is types.BuiltinFunctionType:
        return issubclass(type(obj.__self__), types.ModuleType)
    return issubclass(cls, logging.Logger)


class Holdings:
    """Everything that the root holds strongly, short of what travels by name."""

    def __init__(self, root: object) -> None:
        self.objects: dict[int, object] = {}
        self.dispatch_caches: set[int] = set()
        is_special: dict[type, bool] = {}
        pending = [root]
        while pending:
            obj = pending.pop()
            cls = type(obj)
            if id(obj) in self.objects:
                continue
            self.objects[id(obj)] = obj
            if (special := is_special.get(cls)) is None:
                special = is_special[cls] = issubclass(
                    cls, (*_NAMED, *_NEVER_SENT, functools._lru_cache_wrapper)
                )
            parts = self._special_parts(obj) if special else gc.get_referents(obj)
            pending += [part for part in parts if type(part) not in _ATOMS]

    def _special_parts(self, obj: Any) -> list[object]:
        if issubclass(type(obj), _NEVER_SENT) or _goes_by_name(obj):
            return []
        if type(obj) is functools._lru_cache_wrapper:
            return [vars(obj)]  # its cache stays behind
        if type(obj) is not types.FunctionType:
            return [] if vars(obj).get("__name__") == "__main__" else gc.get_referents(obj)
        if obj.__globals__ is vars(functools) and (clear := vars(obj).get("_clear_cache")):
            self.dispatch_caches.add(id(clear.__self__))
        namespaces = (id(obj.__globals__), id(object.__getattribute__(obj, "__builtins__")))
        return [part for part in gc.get_referents(obj) if id(part) not in namespaces] + _used_globals(obj)


def holdings(context: Context) -> Holdings:
    return once_per_walk(context, Holdings, lambda: Holdings(context.root))


def lasting(target: object, context: Context) -> object:
    """What to send for `target` so that it outlives the load, or None."""
    if id(target) in holdings(context).objects or _goes_by_name(target):
        return target
    return module_variable(target, context)
