"""What counts of a function, a class or a module. A library's counts by its name and version."""

import dataclasses
import functools
import importlib
import sys
import types
from typing import Any

from farpickle import _core
from farpickle._by_value.annotations import annotations_of
from farpickle._by_value.classes import adjust_class
from farpickle._fingerprint import reach, versions
from farpickle._recipes.context import Context, Refusal
from farpickle._recipes.parts import added_attributes, module_variable
from farpickle.restore._definitions.programs import SCRIPT_NAMES
from farpickle.restore._definitions.snippets import tree

# Caches, places in the source, and what pydantic derives from the rest with the class's address in it.
_NOT_COUNTED = frozenset(
    "__classdictcell__ __dict__ __firstlineno__ __module__ __pydantic_core_schema__ "  # noqa: SIM905
    "__pydantic_parent_namespace__ __pydantic_serializer__ __pydantic_setattr_handlers__ "
    "__pydantic_validator__ __signature__ __slotnames__ __slots__ __weakref__ _abc_impl".split()
)
_IMMUTABLE_TYPE, _HEAP_TYPE = 1 << 8, 1 << 9


def _module_name(name: object) -> object:
    return "__main__" if name in SCRIPT_NAMES else name


@functools.lru_cache(maxsize=4096)
def _of_code(code: types.CodeType) -> tuple[Any, ...]:
    """The digest leaves out the names and docstrings of inner functions, which a program can read."""
    texts = [(part.co_name, part.co_consts[:1]) for part in tree(code)]
    return _core.describe(code)[1], *((name, *filter(str.__instancecheck__, first)) for name, first in texts)


def _captured(cell: types.CellType) -> tuple[Any, ...]:
    try:
        return (cell.cell_contents,)
    except ValueError:
        return ()


def _lies_in_library(code: types.CodeType, home: Any) -> bool:
    """Not by its globals, which a function that has travelled has a copy of."""
    if not versions.is_installed(home):
        return False
    file, stem = code.co_filename.replace("\\", "/"), home.replace(".", "/")
    is_there = file == f"<frozen {home}>" or file.endswith((f"/{stem}.py", f"/{stem}/__init__.py"))
    return is_there and bool(sys.modules.get(home) or importlib.import_module(home))


def _of_function(function: types.FunctionType) -> tuple[Any, ...]:
    home = function.__globals__.get("__name__")
    if home == "functools" and "registry" in vars(function):  # singledispatch, without its cache
        return "dispatch", dict(function.registry)  # type: ignore[attr-defined]
    is_librarys = _lies_in_library(function.__code__, home)
    return (
        "function",
        (_module_name(function.__module__), function.__name__, function.__qualname__, function.__doc__),
        _of_code(function.__code__),
        (function.__defaults__, function.__kwdefaults__, annotations_of(function)),
        dict(vars(function)),
        *map(_captured, function.__closure__ or ()),
        (home, versions.version_of(str(home))) if is_librarys else reach.globals_of(function),
        () if is_librarys else reach.late_imports_of(function),
    )


def _counts(cls: type, name: object, value: object) -> bool:
    if name == "__hash__":  # attrs puts the hash of a string into it
        return not getattr(getattr(value, "__code__", None), "co_filename", "").startswith("<attrs")
    if name == "__doc__" and dataclasses.is_dataclass(cls):  # a signature, which may show addresses
        return not str(value).startswith(f"{cls.__name__}(")
    return name not in _NOT_COUNTED and not (name == "__annotations__" and not value)


def _is_native(cls: type) -> bool:
    is_python = cls.__flags__ & _HEAP_TYPE and not cls.__flags__ & _IMMUTABLE_TYPE
    kinds = (types.MethodDescriptorType, types.WrapperDescriptorType)
    return not is_python or any(
        type(each) in kinds and each.__objclass__ is cls for each in vars(cls).values()
    )


def _of_class(cls: type, context: Context) -> tuple[Any, ...]:
    if _is_native(cls) or (
        type(cls).__module__.startswith("pybind11") and versions.is_installed(cls.__module__)
    ):
        found = (
            module_variable(cls, context)
            if not _core.is_importable(cls) and cls.__module__ != "builtins"
            else None
        )
        home = found.arguments[0].__name__ if found else str(cls.__module__)  # type: ignore[attr-defined]
        return (
            "native",
            cls.__qualname__,
            versions.version_of(home) if versions.is_installed(home) else versions.file_of(home),
        )
    seed: dict[Any, Any] = {}
    attributes = {
        name: "slot" if type(value) is types.MemberDescriptorType else value
        for name, value in vars(cls).items()
        if _counts(cls, name, value)
    }
    adjust_class(cls, seed, attributes, False)
    in_order = {
        name: attributes[name] for name in sorted(attributes, key=str) if _counts(cls, name, attributes[name])
    }
    return "class", _module_name(cls.__module__), cls.__qualname__, type(cls), cls.__bases__, seed, in_order


def _of_module(module: types.ModuleType) -> tuple[Any, ...]:
    name = getattr(module, "__name__", None)
    if versions.is_installed(name):
        return "module", name, versions.version_of(str(name))
    if name in SCRIPT_NAMES and "_ih" in vars(module):
        raise Refusal(
            "It is the whole notebook.", "Name the variables that count, or leave it out with omit=."
        )
    is_compiled = not str(getattr(module, "__file__", ".py")).endswith((".py", "None"))
    return (
        "module",
        _module_name(name),
        versions.file_of(str(name)) if is_compiled else reach.variables_of(vars(module)),
    )


def describe(obj: Any, context: Context) -> tuple[Any, ...]:
    if type(obj) is types.CodeType:
        return "code", _of_code(obj)
    if isinstance(obj, types.ModuleType):
        return _of_module(obj)
    module = getattr(obj, "__module__", None)
    if versions.is_installed(module) and _has_its_name(obj, str(module)):
        return "name", module, obj.__qualname__, versions.version_of(str(module))
    return _of_class(obj, context) if isinstance(obj, type) else _of_function(obj)


def _has_its_name(obj: Any, module: str) -> bool:
    """Not `is_importable` alone, which register_pickle_by_value would change."""
    found: object = sys.modules.get(module)
    for part in obj.__qualname__.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found is obj or _core.is_importable(obj)


def of_name(obj: object, module: str, name: str) -> tuple[Any, ...]:
    """For what its reducer only names, such as a built-in function, or a cached one in the user's module."""
    if versions.is_installed(module):
        return "name", module, name, versions.version_of(module)
    attributes = added_attributes(obj, ("cache_parameters",))
    is_compiled = not str(getattr(sys.modules.get(module), "__file__", ".py")).endswith(".py")
    wrapped = getattr(obj, "__wrapped__", None)
    return (
        "own",
        _module_name(module),
        name,
        type(obj),
        attributes,
        wrapped,
        is_compiled and versions.file_of(module),
    )
