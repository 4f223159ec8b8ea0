"""Generates the methods of a dataclass from its description."""

import dataclasses
import typing
from typing import Any

METHODS = {
    "init": ("__init__",),
    "repr": ("__repr__",),
    "eq": ("__eq__",),
    "order": ("__lt__", "__le__", "__gt__", "__ge__"),
    "unsafe_hash": ("__hash__",),
    "frozen": ("__setattr__", "__delattr__"),
}
VALUES = ("default", "default_factory")
_ANNOTATION_OF_KIND = {
    "_FIELD": object,
    "_FIELD_CLASSVAR": typing.ClassVar,
    "_FIELD_INITVAR": dataclasses.InitVar,
}


def make_field(shape: tuple[str, str, dict[str, Any]], contents: dict[str, Any]) -> Any:
    name, kind, flags = shape
    given = {key: contents[key] for key in (*VALUES, "metadata") if key in contents}
    field = dataclasses.field(**flags, **given)
    field.name, field.type, field._field_type = name, contents.get("type"), vars(dataclasses)[kind]
    if hasattr(field, "doc"):
        field.doc = contents.get("doc")
    return field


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
    wanted = {option: any(name in methods for name in names) for option, names in METHODS.items()}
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
