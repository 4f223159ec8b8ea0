"""Generates the methods of a named tuple from its description."""

import collections
import keyword
import sys
import typing
from typing import Any


def apply_outline(cls: type, fields: tuple[str, ...], methods: list[str], is_generic: bool) -> None:
    is_name = cls.__name__.isidentifier() and not keyword.iskeyword(cls.__name__)
    make: Any = collections.namedtuple
    scratch = make(cls.__name__ if is_name else "Tuple", fields, rename=True)
    for name in (*methods, "__replace__"):
        if name in vars(scratch) and name not in vars(cls):
            type.__setattr__(cls, name, vars(scratch)[name])
    if is_generic:  # tuple comes first among the bases, and has a __class_getitem__ too
        if sys.version_info >= (3, 12):
            subscript = classmethod(vars(typing)["_generic_class_getitem"])
        else:
            subscript = vars(typing.Generic)["__class_getitem__"]
        type.__setattr__(cls, "__class_getitem__", subscript)


def apply_details(cls: Any, defaults: tuple[Any, ...] | None, annotations: dict[str, Any]) -> None:
    cls.__new__.__defaults__ = defaults
    cls.__new__.__annotations__ = annotations
