"""Proxies that pass for their target: wrapt's, with the functions that its decorators make, and others."""

import gc
import sys
from typing import Any

from farpickle import _core
from farpickle._recipes.context import Context, sends_code
from farpickle._recipes.parts import added_attributes, empty_instance, with_attributes
from farpickle.restore.instances import initialized_as


def _own_attributes(obj: Any) -> dict[str, Any]:
    """Its __dict__ is that of the wrapped object."""
    wrapped = obj.__wrapped__
    dicts = [part for part in gc.get_referents(obj) if type(part) is dict and part is not wrapped]
    return {name: value for own in dicts[:1] for name, value in own.items() if name.startswith("_self_")}


@sends_code
def proxy(obj: Any, context: Context) -> Any:
    wrapt, cls = sys.modules.get("wrapt"), type(obj)
    base = getattr(wrapt, "BaseObjectProxy", None) or getattr(wrapt, "ObjectProxy", None)
    if wrapt is None or base is None or not issubclass(cls, base):
        return NotImplemented
    if issubclass(cls, wrapt.BoundFunctionWrapper):
        owner = getattr(obj, "_self_owner", None) or type(obj._self_instance)
        return type(obj._self_parent).__get__, (obj._self_parent, obj._self_instance, owner)
    arguments: tuple[Any, ...] = (obj.__wrapped__,)
    if issubclass(cls, wrapt.FunctionWrapper):
        name = getattr(obj, "__qualname__", None)
        if isinstance(name, str) and _core.is_importable(obj, name):
            return name
        base, arguments = wrapt.FunctionWrapper, (*arguments, obj._self_wrapper, obj._self_enabled)
    elif not cls.__module__.startswith(("wrapt", "_wrappers")) or cls.__name__.endswith("ObjectProxy"):
        if issubclass(cls, (getattr(wrapt, "LazyObjectProxy", ()), wrapt.PartialCallableObjectProxy)):
            return NotImplemented
    else:
        return NotImplemented  # it keeps more, in native fields
    own = _own_attributes(obj)
    return initialized_as, (cls, base, *arguments), None, None, None, None, (None, own) if own else None


@sends_code
def transparent(obj: object, context: Context) -> Any:
    """pickle would read its target's attributes, and set them through a proxy that has no target yet."""
    return with_attributes(*empty_instance(type(obj)), added_attributes(obj))
