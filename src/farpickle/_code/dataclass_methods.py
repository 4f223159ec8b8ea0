"""Dataclasses for another Python: a description travels, and the receiver generates its own methods."""

import dataclasses
import types
import typing
from typing import Any

from farpickle._recipes.parts import Call

_METHODS = {
    "init": ("__init__",),
    "repr": ("__repr__",),
    "eq": ("__eq__",),
    "order": ("__lt__", "__le__", "__gt__", "__ge__"),
    "unsafe_hash": ("__hash__",),
    "frozen": ("__setattr__", "__delattr__"),
}
_METHOD_NAMES = [name for names in _METHODS.values() for name in names]
_FLAGS = ("init", "repr", "hash", "compare", "kw_only")
_VALUES = ("default", "default_factory")
_ANNOTATION_OF_KIND = {
    "_FIELD": object,
    "_FIELD_CLASSVAR": typing.ClassVar,
    "_FIELD_INITVAR": dataclasses.InitVar,
}


def _is_generated(method: object) -> bool:
    if not isinstance(method, types.FunctionType):
        return False
    if method.__globals__.get("__name__") in ("dataclasses", "reprlib") and "__wrapped__" in vars(method):
        return _is_generated(vars(method)["__wrapped__"])
    return method.__code__.co_qualname.startswith("__create_fn__.")


def shape_of(field: Any) -> tuple[str, str, dict[str, Any]]:
    flags = {flag: value for flag in _FLAGS if (value := getattr(field, flag)) is not dataclasses.MISSING}
    return field.name, field._field_type.name, flags


def contents_of(field: Any) -> dict[str, Any]:
    contents = {name: value for name in _VALUES if (value := getattr(field, name)) is not dataclasses.MISSING}
    if field.metadata:
        contents["metadata"] = dict(field.metadata)
    if getattr(field, "doc", None) is not None:
        contents["doc"] = field.doc
    return contents | {"type": field.type}


def make_field(shape: tuple[str, str, dict[str, Any]], contents: dict[str, Any]) -> Any:
    name, kind, flags = shape
    given = {key: contents[key] for key in (*_VALUES, "metadata") if key in contents}
    field = dataclasses.field(**flags, **given)
    field.name, field.type, field._field_type = name, contents.get("type"), vars(dataclasses)[kind]
    if hasattr(field, "doc"):
        field.doc = contents.get("doc")
    return field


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


def _scratch_class(cls: type, fields: list[Any], body: dict[str, Any]) -> Any:
    names = {"__module__": cls.__module__, "__qualname__": cls.__qualname__, "__doc__": "Scratch."}
    annotations = {field.name: _ANNOTATION_OF_KIND[field._field_type.name] for field in fields}
    scratch = type(cls.__name__, (), {**names, **body, "__annotations__": annotations})
    for field in fields:
        setattr(scratch, field.name, field)  # in the body, it would call a default's __set_name__
    return scratch


def _adopt(cls: type, name: str, method: Any, scratch: type) -> None:
    for cell in method.__closure__ or ():
        if cell.cell_contents is scratch:
            cell.cell_contents = cls
    type.__setattr__(cls, name, method)


def apply_outline(cls: type, options: dict[str, Any], shapes: list[Any], methods: list[str]) -> None:
    """All that instances need to be filled, hashed and compared."""
    scratch = _scratch_class(cls, [make_field(shape, {}) for shape in shapes], {})
    wanted = {option: any(name in methods for name in names) for option, names in _METHODS.items()}
    dataclasses.dataclass(scratch, **wanted | {"eq": True})
    for name in methods:
        _adopt(cls, name, vars(scratch)[name], scratch)
    parameters = scratch.__dataclass_params__
    for name in options.keys() & parameters.__slots__:
        setattr(parameters, name, options[name])
    type.__setattr__(cls, "__dataclass_params__", parameters)
    if "__dataclass_fields__" not in vars(cls):
        type.__setattr__(cls, "__dataclass_fields__", scratch.__dataclass_fields__)
    if "__replace__" in vars(scratch) and "__replace__" not in vars(cls):
        type.__setattr__(cls, "__replace__", vars(scratch)["__replace__"])


def apply_details(
    cls: type,
    options: dict[str, Any],
    shapes: list[Any],
    contents: list[dict[str, Any]],
    has_init: bool,
    calls_post_init: bool,
) -> None:
    fields = list(map(make_field, shapes, contents))
    type.__setattr__(cls, "__dataclass_fields__", {field.name: field for field in fields})
    if not has_init:
        return
    body = {"__post_init__": None} if calls_post_init else {}
    scratch = _scratch_class(cls, list(map(make_field, shapes, contents)), body)
    settings = {"frozen": options["frozen"], "slots": options["slots"]}
    initializer = dataclasses.dataclass(scratch, repr=False, eq=False, **settings).__init__
    taken = (field for field in fields if field.init and field._field_type.name != "_FIELD_CLASSVAR")
    initializer.__annotations__ = {field.name: field.type for field in taken} | {"return": None}
    type.__setattr__(cls, "__init__", initializer)
