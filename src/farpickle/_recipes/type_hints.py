"""Objects of the typing module that pickle sends by name, where the receiver has no such name."""

import typing
from typing import Any

from farpickle import _core
from farpickle._recipes.context import Context, Refusal, sends_code
from farpickle.restore import type_hints as restore


@sends_code
def type_variable(variable: Any, context: Context) -> Any:
    if _core.is_importable(variable, variable.__name__):
        return NotImplemented
    options = {
        option: value
        for option in ("bound", "covariant", "contravariant", "infer_variance")
        if (value := getattr(variable, f"__{option}__", None)) not in (None, False)
    }
    if hasattr(typing, "NoDefault") and variable.has_default():
        options["default"] = variable.__default__
    arguments = (variable.__name__, *getattr(variable, "__constraints__", ()))
    identity = restore.identity_of(variable)
    attributes = getattr(variable, "__dict__", {})  # with __module__, and what typing_extensions adds
    added = {name: value for name, value in attributes.items() if not callable(value)}
    return restore.definition, (identity, type(variable), arguments, options, added)


@sends_code
def parameter_part(part: Any, context: Context) -> Any:
    return type(part), (part.__origin__,)


@sends_code
def new_type(obj: Any, context: Context) -> Any:
    if _core.is_importable(obj, obj.__qualname__):
        return NotImplemented
    arguments = (obj.__qualname__, obj.__supertype__)
    return restore.definition, (restore.identity_of(obj), type(obj), arguments, {}, vars(obj))


def _mentions_itself(alias: Any) -> bool:
    pending, seen = [alias.__value__], {}
    while pending:
        hint = pending.pop()
        if hint is alias:
            return True
        if id(hint) not in seen:
            seen[id(hint)] = hint
            if type(hint) is type(alias):
                pending += [hint.__value__] if hint.__type_params__ else []
            else:
                pending += (
                    hint if isinstance(hint, list) else (typing.get_origin(hint), *typing.get_args(hint))
                )
    return False


@sends_code
def type_alias(alias: Any, context: Context) -> Any:
    if _core.is_importable(alias, alias.__name__):
        return NotImplemented
    if not alias.__type_params__:
        box: list[object] = []
        state = (box, alias.__value__)
        return restore.alias, (alias.__name__, alias.__module__, box), state, None, None, restore.fill_alias
    if _mentions_itself(alias):
        raise Refusal(
            "A generic type alias that refers to itself cannot be sent by value.",
            "Define it in a module that the receiver can import.",
        )
    return restore.generic_alias, (alias.__name__, alias.__module__, alias.__value__, alias.__type_params__)
