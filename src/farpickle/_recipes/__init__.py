"""How objects are sent that their own reducers cannot send: one file per library, one row per type.

A recipe is `recipe(obj, context)`. It returns a reduce value, or NotImplemented to leave the object
to its own reducer, or raises Refusal. Its file is imported when its type is first met.
"""

from __future__ import annotations

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from farpickle._recipes.context import Context

    Recipe = Callable[[Any, Context], Any]

# A class's __module__ and __qualname__ -> the file and function of its recipe. Subclasses are covered.
TABLE: dict[str, tuple[str, str]] = {
    "_io._TextIOBase": ("files", "text_stream"),
    "_io.TextIOWrapper": ("files", "text_stream"),
    "builtins.classmethod": ("builtin_types", "method_wrapper"),
    "builtins.memoryview": ("builtin_types", "memory_view"),
    "builtins.odict_items": ("builtin_types", "ordered_items"),
    "builtins.odict_keys": ("builtin_types", "ordered_keys"),
    "builtins.odict_values": ("builtin_types", "ordered_values"),
    "builtins.property": ("builtin_types", "property_subclass"),
    "builtins.staticmethod": ("builtin_types", "method_wrapper"),
    "dataclasses._FIELD_BASE": ("sentinels", "dataclass_sentinel"),
    "dataclasses._HAS_DEFAULT_FACTORY_CLASS": ("sentinels", "dataclass_sentinel"),
    "dataclasses._KW_ONLY_TYPE": ("sentinels", "dataclass_sentinel"),
    "dataclasses._MISSING_TYPE": ("sentinels", "dataclass_sentinel"),
    "logging.Logger": ("logs", "logger"),
    "threading.Thread": ("threads", "thread"),
    "typing.NewType": ("type_hints", "new_type"),
    "typing.ParamSpec": ("type_hints", "type_variable"),
    "typing.ParamSpecArgs": ("type_hints", "parameter_part"),
    "typing.ParamSpecKwargs": ("type_hints", "parameter_part"),
    "typing.TypeAliasType": ("type_hints", "type_alias"),
    "typing.TypeVar": ("type_hints", "type_variable"),
    "typing.TypeVarTuple": ("type_hints", "type_variable"),
    "_weakrefset.WeakSet": ("weak", "weak_set"),
}

_OWN_REDUCERS = ("__reduce_ex__", "__reduce__", "__getstate__")


def full_name(cls: type) -> str:
    return f"{getattr(cls, '__module__', 'builtins')}.{cls.__qualname__}"


def _load(file: str, function: str) -> Recipe:
    recipe: Recipe = getattr(importlib.import_module(f"{__name__}.{file}"), function)
    return recipe


def find(cls: type) -> Recipe | None:
    """The recipe of the nearest base class that has one, unless a nearer class has its own reducer."""
    for base in cls.__mro__[:-1]:
        if row := TABLE.get(full_name(base)):
            return _load(*row)
        if not vars(base).keys().isdisjoint(_OWN_REDUCERS):
            break
    return None


def fallback(obj: object, error: BaseException, context: Context) -> Any:
    """A reduce value for an object whose usual way failed with `error`, or NotImplemented."""
    if issubclass(type(obj), type):
        return _load("builtin_types", "nameless_class")(obj, context)
    return NotImplemented
