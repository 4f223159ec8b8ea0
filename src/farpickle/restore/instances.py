"""Instances of users' subclasses. Streams name these functions, so they cannot change."""

from types import MemberDescriptorType
from typing import Any

from farpickle.restore._definitions.programs import live_globals


def initialized_as(cls: type, base: Any, *arguments: object) -> Any:
    """An instance of `cls` set up by its base class alone, since its own constructor may take anything."""
    # From Python 3.15 these two take their function in __new__.
    obj = base.__new__(cls, *arguments) if base in (classmethod, staticmethod) else base.__new__(cls)
    base.__init__(obj, *arguments)
    return obj


def fill(obj: object, attributes: dict[str, Any]) -> None:
    """Stores attributes in their slots or the instance's dict, past any __setattr__ or property."""
    for name, value in attributes.items():
        members = (vars(base).get(name) for base in type(obj).__mro__)
        slot = next((member for member in members if type(member) is MemberDescriptorType), None)
        if slot is None:
            object.__getattribute__(obj, "__dict__")[name] = value
        else:
            slot.__set__(obj, value)


def marker_of_script(definition: Any, name: str, new: object = None) -> object:
    """The loader's own marker of this name if `definition`, whose code compares with it, is its own too."""
    live = live_globals()
    if isinstance(definition, type):
        is_own = live.get(definition.__qualname__.partition(".")[0]) is definition
    else:
        is_own = getattr(definition, "__globals__", None) is live
    new = object() if new is None else new
    return live[name] if is_own and type(live.get(name)) is type(new) else new


def constructed_as(cls: type, base: Any, *arguments: object) -> Any:
    """Like initialized_as, for a base class that takes its arguments in both __new__ and __init__."""
    obj = base.__new__(cls, *arguments)
    base.__init__(obj, *arguments)
    return obj
