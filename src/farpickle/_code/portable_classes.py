"""What the standard library generates in a class is left out under portable=True, and made on arrival.

A class gets its outline first, which holds only names and flags, so no instance can come before it.
Its details follow the methods that build instances. Stored files hold both, so their forms are frozen.
"""

import typing
from typing import Any

from farpickle._code import dataclass_methods, named_tuples, typed_classes

_STEPS: dict[str, dict[str, Any]] = {
    "outline": {"dataclass": dataclass_methods.apply_outline, "named_tuple": named_tuples.apply_outline},
    "details": {
        "dataclass": dataclass_methods.apply_details,
        "named_tuple": named_tuples.apply_details,
        "protocol": typed_classes.apply_protocol,
    },
}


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


def apply(cls: type, extras: dict[str, Any]) -> None:
    for stage, steps in _STEPS.items():
        for kind, description in extras.get(stage, {}).items():
            steps[kind](cls, *description)
    if "typed_dict" in extras:
        typed_classes.apply_typed_dict(cls)
