"""Type variables, NewTypes and type aliases. Streams name these functions, so they cannot change."""

import contextlib
import os
import sys
import typing
import weakref
from typing import Any

from farpickle._errors import PythonVersionError

_OPTIONS_SINCE = {"infer_variance": (3, 12), "default": (3, 13)}

_by_identity: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
_identities: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


def identity_of(obj: object) -> str:
    """The token under which every process knows `obj`. Streams hold the token, not this function."""
    identity = _identities.setdefault(obj, os.urandom(16).hex())
    _by_identity[identity] = obj
    return identity


def definition(
    identity: str, kind: type, arguments: tuple[Any, ...], options: dict[str, Any], attributes: dict[str, Any]
) -> Any:
    """A type variable or NewType. They compare by identity, so one that is here already is used again."""
    obj = _by_identity.get(identity)
    if obj is None:
        too_new = [name for name in options if sys.version_info < _OPTIONS_SINCE.get(name, (3, 11))]
        obj = kind(*arguments, **{name: value for name, value in options.items() if name not in too_new})
        attributes = attributes | {f"__{name}__": options[name] for name in too_new}
        for name, value in attributes.items():
            with contextlib.suppress(AttributeError):  # what 3.11 keeps in a dict is read-only later
                setattr(obj, name, value)
        obj = _by_identity.setdefault(identity, obj)
        _identities[obj] = identity
    return obj


def _require_aliases(name: str) -> None:
    if not hasattr(typing, "TypeAliasType"):
        raise PythonVersionError(
            f"The type alias {name!r} was made by a type statement, which needs Python 3.12 or later. "
            "Define it by plain assignment, or load this on a newer Python."
        )


def alias(name: str, module: str | None, box: list[object]) -> Any:
    """An alias for what fill_alias() will put into `box`. Only the type statement makes one that can wait."""
    if not name.isidentifier():
        raise ValueError(f"{name!r} is not a name for a type alias")
    _require_aliases(name)
    made: dict[str, Any] = {}
    exec(f"type {name} = {name}_box[0]", {"__name__": module, f"{name}_box": box}, made)
    return made[name]


def fill_alias(obj: object, state: tuple[list[object], object]) -> None:
    box, value = state
    box.append(value)


def generic_alias(name: str, module: str | None, value: object, parameters: tuple[Any, ...]) -> Any:
    _require_aliases(name)
    # An alias takes its read-only __module__ from the globals of the code that makes it.
    names = {"__name__": module, "typing": typing, "name": name, "value": value, "parameters": parameters}
    return eval("(lambda: typing.TypeAliasType(name, value, type_params=parameters))()", names)
