"""What the standard library generates in a class is left out under portable=True, and made on arrival.

A class gets its outline first, which holds only names and flags, so no instance can come before it.
Its details follow the methods that build instances. Stored files hold both, so their forms are frozen.
"""

import typing
from typing import Any

from farpickle._by_value import dataclass_methods, named_tuples, typed_classes


def describe(cls: Any, attributes: dict[Any, Any], extras: dict[str, Any]) -> tuple[object, object]:
    """Takes the generated parts out of `attributes`. Returns the extras for outline and details, or None."""
    outline: dict[str, Any] = {}
    details: dict[str, Any] = {}
    dataclass_methods.refer_to_borrowed(cls, attributes)
    if "__dataclass_fields__" in attributes and "__dataclass_params__" in attributes:
        dataclass_methods.describe(cls, attributes, outline, details)
    if "_fields" in attributes and issubclass(cls, tuple):
        named_tuples.describe(cls, attributes, outline, details)
    if typing.Protocol in cls.__mro__:
        typed_classes.describe_protocol(cls, attributes, details)
    if typing.is_typeddict(cls):
        typed_classes.describe_typed_dict(attributes, extras)
    return {"outline": outline} if outline else None, {"details": details} if details else None
