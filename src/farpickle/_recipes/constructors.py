"""Classes whose __new__ wants arguments that pickle does not pass. It writes them, but cannot load them."""

import copyreg
import inspect
from typing import Any

from farpickle._recipes.context import Context, Recipe

_REDUCERS = ("__reduce_ex__", "__reduce__", "__getnewargs__", "__getnewargs_ex__")


def _accepts(cls: Any, count: int) -> bool:
    try:
        inspect.signature(cls.__new__, follow_wrapped=False).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:
        pass  # it has no signature
    return True


def recipe_for(cls: Any) -> Recipe | None:
    """None for a class that says in any way how it is to be made."""
    for name in _REDUCERS:
        if type(getattr(cls, name, object.__reduce__)) is not type(object.__reduce__):
            return None
    return None if _accepts(cls, 1 + hasattr(cls, "__getnewargs__")) else _without_own_new


def _without_own_new(obj: object, context: Context) -> Any:
    if context.protocol < 2 or not context.rebuild:  # the old protocols never call it
        return NotImplemented
    cls, value = type(obj), obj.__reduce_ex__(context.protocol)
    if value[0] is not vars(copyreg)["__newobj__"] or _accepts(cls, len(value[1])):
        return value
    base = next(base for base in cls.__mro__ if inspect.isbuiltin(vars(base).get("__new__")))
    if base is object:
        return vars(copyreg)["_reconstructor"], (cls, object, None), *value[2:]
    return base.__new__, *value[1:]
