"""What is tried for an object whose usual way has failed."""

from typing import Any

from farpickle import _core
from farpickle._interruptions import ignoring
from farpickle._recipes import load, lookup
from farpickle._recipes.context import Context


def _constant_of_its_class(obj: object) -> Any:
    """A member of an enumeration that is written in C, C++ or Rust. Its class binds it, or its equal."""
    cls = type(obj)
    if not (lookup.is_native(cls) and _core.is_importable(cls)):
        return NotImplemented
    members = {name: value for name, value in vars(cls).items() if type(value) is cls}
    for name, value in members.items():
        with ignoring(Exception):
            if (value == obj) is True and hasattr(cls, "__int__") and int(value) == int(obj):  # type: ignore[call-overload]
                return getattr, (cls, name)
    return NotImplemented


def fallback(obj: object, error: BaseException, context: Context) -> Any:
    """A reduce value for an object whose usual way failed with `error`, or NotImplemented."""
    cls = type(obj)
    if hasattr(cls, "_load_from_state_dict") and cls.__name__.startswith("Parametrized"):
        return load("torch_objects", "parametrized_module")(obj, context)
    if hasattr(cls, "fit") and hasattr(cls, "get_params"):
        from farpickle._recipes import estimators

        return estimators.unfitted(obj, error, context)
    if issubclass(cls, type):
        has_name = _core.is_importable(obj)  # then the error was a hook's
        return NotImplemented if has_name else load("builtin_types", "nameless_class")(obj, context)
    # Native types often claim to be in builtins, and for those the entry points were not read.
    if lookup.package_of(cls) in ("builtins", "numpy", "torch") and (row := lookup.plugged_in(cls)):
        return row(obj, context)
    if context.by_value and (value := _constant_of_its_class(obj)) is not NotImplemented:
        return value
    if context.protocol < 2:
        return load("builtin_types", "refused_by_old_protocol")(obj, context)
    return NotImplemented
