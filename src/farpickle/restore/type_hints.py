"""Type variables, NewTypes and type aliases. Streams name these functions, so they cannot change."""

import os
import typing
import weakref
from typing import Any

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
        obj = kind(*arguments, **options)
        if attributes:
            vars(obj).update(attributes)
        obj = _by_identity.setdefault(identity, obj)
        _identities[obj] = identity
    return obj


def alias(name: str, module: str | None, box: list[object]) -> Any:
    """An alias for what fill_alias() will put into `box`. Only the type statement makes one that can wait."""
    if not name.isidentifier():
        raise ValueError(f"{name!r} is not a name for a type alias")
    made: dict[str, Any] = {}
    exec(f"type {name} = {name}_box[0]", {"__name__": module, f"{name}_box": box}, made)
    return made[name]


def fill_alias(obj: object, state: tuple[list[object], object]) -> None:
    box, value = state
    box.append(value)


def generic_alias(name: str, module: str | None, value: object, parameters: tuple[Any, ...]) -> Any:
    # An alias takes its read-only __module__ from the globals of the code that makes it.
    names = {"__name__": module, "typing": typing, "name": name, "value": value, "parameters": parameters}
    return eval("(lambda: typing.TypeAliasType(name, value, type_params=parameters))()", names)
