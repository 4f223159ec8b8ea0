"""The wrappers of functools."""

import functools
from typing import Any

from farpickle import _core
from farpickle._by_value.calls import Call
from farpickle._recipes.context import Context, sends_code
from farpickle._recipes.parts import added_attributes, remade, with_attributes

# lru_cache sets the first itself, and copies the second from the function.
_CACHE_INTERNALS = ("cache_parameters", "__annotate__")


@sends_code
def lru_cache(wrapper: Any, context: Context) -> Any:
    """It arrives with an empty cache."""
    name = getattr(wrapper, "__qualname__", None)
    if isinstance(name, str) and _core.is_importable(wrapper, name):
        return NotImplemented
    settings = wrapper.cache_parameters()
    decorator = Call(functools.lru_cache, settings["maxsize"], settings["typed"])
    attributes = added_attributes(wrapper, _CACHE_INTERNALS)
    return with_attributes(decorator, (wrapper.__wrapped__,), attributes)


@sends_code
def cached_property(obj: Any, context: Context) -> Any:
    if "func" not in vars(obj):
        return NotImplemented
    name = getattr(obj.func, "__qualname__", None)
    if isinstance(name, str) and hasattr(obj, "__module__") and _core.is_importable(obj, name):
        return name
    return remade(obj, functools.cached_property, (obj.func,), added_attributes(obj, ("lock",)))
