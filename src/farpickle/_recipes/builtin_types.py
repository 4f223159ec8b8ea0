"""Built-in types that pickle refuses, beyond those that the extension writes itself."""

import _collections_abc
import types
from collections import OrderedDict
from typing import Any

from farpickle._by_value.states import has_own_state, state_of
from farpickle._recipes.context import Context, sends_code
from farpickle._recipes.parts import module_variable
from farpickle.restore.instances import initialized_as


@sends_code
def method_wrapper(wrapper: Any, context: Context) -> Any:
    base = classmethod if isinstance(wrapper, classmethod) else staticmethod
    return initialized_as, (type(wrapper), base, wrapper.__func__), state_of(wrapper)


@sends_code
def property_subclass(obj: property, context: Context) -> Any:
    arguments = (type(obj), property, obj.fget, obj.fset, obj.fdel, obj.__doc__)
    return initialized_as, arguments, state_of(obj)


@sends_code
def ordered_keys(view: Any, context: Context) -> Any:
    return OrderedDict.keys, (OrderedDict.fromkeys(view),)


@sends_code
def ordered_values(view: Any, context: Context) -> Any:
    return OrderedDict.values, (OrderedDict(enumerate(view)),)


@sends_code
def ordered_items(view: Any, context: Context) -> Any:
    return OrderedDict.items, (OrderedDict(view),)


@sends_code
def nameless_class(cls: type, context: Context) -> Any:
    """Classes like that of functions claim to be in one module, but only other modules name them."""
    for module in (types, _collections_abc):
        for name, value in vars(module).items():
            if value is cls:
                return getattr, (module, name)
    for make_view in (OrderedDict.keys, OrderedDict.values, OrderedDict.items):
        view: object = make_view(OrderedDict())
        if type(view) is cls:
            return type, (view,)
    found = module_variable(cls, context)
    return found.__reduce__() if found else NotImplemented


@sends_code
def refused_by_old_protocol(obj: object, context: Context) -> Any:
    """Protocols 0 and 1 refuse slots and frozendict, which a dataclass holds. Their opcodes suffice."""
    cls = type(obj)
    if any(getattr(cls, name) is not getattr(object, name) for name in ("__reduce_ex__", "__reduce__")):
        return NotImplemented
    try:
        return NotImplemented if has_own_state(cls) else object.__reduce_ex__(obj, 2)
    except TypeError:
        return NotImplemented
