"""Takes out of a class what is private to this interpreter."""

from __future__ import annotations

import abc
import sys

from farpickle._by_value.annotations import annotations_of
from farpickle.restore._definitions.classes import is_enum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Attributes of dataclasses, named tuples, protocols and TypedDicts.
_GENERATED_MARKS = ("__dataclass_fields__", "_fields", "_is_protocol", "__required_keys__")


def adjust_class(cls: Any, seed: dict[Any, Any], attributes: dict[Any, Any], portable: bool) -> object:
    """Replace what is private to this interpreter by what any receiver can use.

    Returns the stages of portable_classes.describe(), or None.
    """
    extras: dict[str, Any] = {}
    is_lazy = attributes.pop("__annotate_func__", None) or attributes.get("__annotate__")
    cached = attributes.pop("__annotations_cache__", None)
    if sys.version_info >= (3, 14) and (is_lazy or cached):
        attributes.pop("__annotate__", None)
        attributes["__annotations__"] = annotations_of(cls)
    if attributes.pop("_abc_impl", None) is not None:
        registered = [reference() for reference in abc._get_dump(cls)[0]]  # type: ignore[attr-defined]
        if alive := [subclass for subclass in registered if subclass is not None]:
            extras["virtual_subclasses"] = sorted(alive, key=type.__repr__)
    if is_enum(type(cls)):
        from farpickle._by_value import enums

        enums.take_members(cls, seed, attributes, extras)
    stages = None
    if portable and any(mark in vars(base) for base in cls.__mro__ for mark in _GENERATED_MARKS):
        from farpickle._by_value import portable_classes

        stages = portable_classes.describe(cls, attributes, extras)
    if extras:
        attributes[None] = extras
    return stages
