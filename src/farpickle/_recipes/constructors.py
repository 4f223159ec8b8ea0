"""Classes whose __new__ wants arguments that pickle does not pass. It writes them, but cannot load them."""

import copyreg
import inspect
from types import FunctionType
from typing import Any

from farpickle._recipes.context import Context, Recipe

_REDUCERS = ("__reduce_ex__", "__reduce__", "__getnewargs__", "__getnewargs_ex__")


def recipe_for(cls: Any) -> Recipe | None:
    for name in _REDUCERS:
        if isinstance(getattr(cls, name, None), FunctionType):
            return None
    given = [None] * (1 + hasattr(cls, "__getnewargs__"))
    try:
        inspect.signature(cls.__new__).bind(*given)
    except TypeError:
        return _without_own_new
    except ValueError:
        pass  # it has no signature
    return None


def _without_own_new(obj: object, context: Context) -> Any:
    if context.protocol < 2 or not context.rebuild:  # the old protocols never call it
        return NotImplemented
    value = obj.__reduce_ex__(context.protocol)
    if value[0] is not vars(copyreg)["__newobj__"]:
        return value
    cls = type(obj)
    base = next(base for base in cls.__mro__ if inspect.isbuiltin(vars(base).get("__new__")))
    if base is object:
        return vars(copyreg)["_reconstructor"], (cls, object, None), *value[2:]
    return base.__new__, *value[1:]
