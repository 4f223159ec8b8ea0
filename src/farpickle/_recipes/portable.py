"""Objects that pickle carries within one version of Python, but whose insides differ in the next."""

import functools
from typing import Any

from farpickle._recipes.context import Context, only_if_portable
from farpickle._recipes.parts import added_attributes, remade, with_attributes
from farpickle.restore import portable as restore


@only_if_portable
def forward_reference(reference: Any, context: Context) -> Any:
    text = getattr(reference, "__resolved_str__", reference.__forward_arg__)
    return restore.forward_reference, (text, reference.__forward_module__, reference.__forward_is_class__)


@only_if_portable
def dataclass_field(field: Any, context: Context) -> Any:
    from farpickle._by_value import dataclass_methods

    if type(field).__module__ != "dataclasses" or field.name is None:
        return NotImplemented
    return restore.dataclass_field, (dataclass_methods.shape_of(field), dataclass_methods.contents_of(field))


@only_if_portable
def dispatching_method(method: Any, context: Context) -> Any:
    attributes = added_attributes(method, ("_method_cache",))
    return remade(method, functools.singledispatchmethod, (method.func,), attributes)


@only_if_portable
def partial_method(method: Any, context: Context) -> Any:
    if type(method) is not functools.partialmethod:
        return NotImplemented
    make = functools.partial(functools.partialmethod, **method.keywords)
    attributes = added_attributes(method, ("func", "args", "keywords", "_phcount", "_merger"))
    return with_attributes(make, (method.func, *method.args), attributes)


@only_if_portable
def url_parts(parts: Any, context: Context) -> Any:
    """On 3.15 their own __getstate__ fails for those that came from an older Python."""
    if type(parts).__module__ != "urllib.parse" or getattr(parts, "_keep_empty", False):
        return NotImplemented
    return type(parts), tuple(parts)
