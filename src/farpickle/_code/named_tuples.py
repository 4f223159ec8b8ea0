"""Named tuples for another Python, whose own collections module makes their methods."""

import collections
import keyword
import sys
import typing
from typing import Any

from farpickle._code.annotations import annotations_of

_METHODS = ("__new__", "_make", "_replace", "__replace__", "__repr__", "_asdict", "__getnewargs__")


def _home_of(method: object) -> str:
    """The module whose code `method` is."""
    return str(getattr(getattr(method, "__func__", method), "__globals__", {}).get("__name__"))


def describe(cls: Any, attributes: dict[Any, Any], outline: dict[str, Any], details: dict[str, Any]) -> None:
    homes = {name: _home_of(attributes.get(name)) for name in _METHODS}
    methods = [
        name for name, home in homes.items() if home == "collections" or home.startswith("namedtuple_")
    ]
    if not methods:
        return
    for name in methods:
        del attributes[name]
    if is_generic := _home_of(attributes.get("__class_getitem__")) == "typing":
        del attributes["__class_getitem__"]
    outline["named_tuple"] = (cls._fields, methods, is_generic)
    if "__new__" in methods:
        details["named_tuple"] = (cls.__new__.__defaults__, annotations_of(cls.__new__))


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
