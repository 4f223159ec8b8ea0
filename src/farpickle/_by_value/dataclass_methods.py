"""Dataclasses for another Python: a description travels, and the receiver generates its own methods."""

import dataclasses
import sys
import types
from inspect import CO_NESTED
from typing import Any

from farpickle._by_value.calls import Call
from farpickle.restore._definitions.dataclass_methods import METHODS, VALUES

_METHOD_NAMES = [name for names in METHODS.values() for name in names]
_FLAGS = ("init", "repr", "hash", "compare", "kw_only")


def _is_generated(method: object) -> bool:
    if not isinstance(method, types.FunctionType):
        return False
    if method.__globals__.get("__name__") in ("dataclasses", "reprlib") and "__wrapped__" in vars(method):
        return _is_generated(vars(method)["__wrapped__"])
    code = method.__code__
    if sys.version_info >= (3, 11):
        return code.co_qualname.startswith("__create_fn__.")
    # A method that someone wrote inside a function cannot stand on the second line.
    return (code.co_filename, code.co_firstlineno) == ("<string>", 2) and bool(code.co_flags & CO_NESTED)


def shape_of(field: Any) -> tuple[str, str, dict[str, Any]]:
    flags = {flag: value for flag in _FLAGS if (value := getattr(field, flag)) is not dataclasses.MISSING}
    return field.name, field._field_type.name, flags


def contents_of(field: Any) -> dict[str, Any]:
    contents = {name: value for name in VALUES if (value := getattr(field, name)) is not dataclasses.MISSING}
    if field.metadata:
        contents["metadata"] = dict(field.metadata)
    if getattr(field, "doc", None) is not None:
        contents["doc"] = field.doc
    return contents | {"type": field.type}


def refer_to_borrowed(cls: type, attributes: dict[Any, Any]) -> None:
    """After `__hash__ = Base.__hash__`, the receiver takes the method that it generated for Base."""
    for name in _METHOD_NAMES:
        if _is_generated(method := attributes.get(name)):
            for base in cls.__mro__[1:]:
                if vars(base).get(name) is method:
                    attributes[name] = Call(getattr, base, name)


def describe(cls: Any, attributes: dict[Any, Any], outline: dict[str, Any], details: dict[str, Any]) -> None:
    fields, parameters = attributes["__dataclass_fields__"], attributes["__dataclass_params__"]
    is_standard = type(parameters) is vars(dataclasses)["_DataclassParams"] and type(fields) is dict
    if not is_standard or any(type(field) is not dataclasses.Field for field in fields.values()):
        return
    del attributes["__dataclass_fields__"], attributes["__dataclass_params__"]
    if getattr(attributes.get("__replace__"), "__module__", None) == "dataclasses":
        del attributes["__replace__"]
    if type(attributes.get("__doc__")).__module__ == "dataclasses":  # written on first use, from 3.15
        attributes["__doc__"] = cls.__doc__
    options = {name: getattr(parameters, name) for name in parameters.__slots__}
    options.setdefault("slots", "__slots__" in vars(cls))  # 3.11 does not record it
    methods = [name for name in _METHOD_NAMES if _is_generated(attributes.get(name))]
    for name in methods:
        del attributes[name]
    calls_post_init = "__init__" in methods and "__post_init__" in cls.__init__.__code__.co_names
    # Inherited fields too: a base whose method names this class is still empty when this one is made.
    shapes = [shape_of(field) for field in fields.values()]
    outline["dataclass"] = (options, shapes, [name for name in methods if name != "__init__"])
    contents = [contents_of(field) for field in fields.values()]
    details["dataclass"] = (options, shapes, contents, "__init__" in methods, calls_post_init)
