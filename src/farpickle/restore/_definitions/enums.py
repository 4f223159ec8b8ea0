"""The receiver's own enum module makes the members, without the user's __init__."""

import enum
import sys
from typing import Any

# A name, a value, the type that holds the member's data, and the arguments that make that data.
Member = tuple[str, Any, Any, tuple[Any, ...]]
FILLED_BY_INIT = (list, dict, set)


def add_members(body: Any, members: list[Member]) -> None:
    waiting = iter(members)

    def make_next(cls: type, *_: Any) -> Any:
        _name, value, native, arguments = next(waiting)
        member = native.__new__(cls, *arguments)
        if native in FILLED_BY_INIT:
            native.__init__(member, *arguments)
        object.__setattr__(member, "_value_", value)
        return member

    body["__new__"] = make_next
    body["__init__"] = lambda *_: None
    for name, value, *_ in members:
        if sys.version_info >= (3, 11):
            body[name] = enum.member(value)
        else:  # the body would take a function for a method
            dict.__setitem__(body, name, value)
            body._member_names.append(name)


def remove_scaffolding(cls: Any) -> None:
    for name in ("__init__", "__new_member__"):
        if name in vars(cls):
            type.__delattr__(cls, name)
    type.__setattr__(cls, "_new_member_", cls._member_type_.__new__)


def fill_members(cls: Any, extras: dict[str, Any]) -> None:
    for name, state in extras.get("member_states", {}).items():
        for key, value in state.items():
            member = cls._member_map_[name]
            if type(getattr(cls._member_type_, key, None)).__name__ == "member_descriptor":
                object.__setattr__(member, key, value)
            else:
                vars(member)[key] = value
    for value, name in extras.get("value_aliases", ()):
        cls._value2member_map_.setdefault(value, cls._member_map_[name])
