"""Describes the members of an enum."""

import enum
from typing import Any

from farpickle._by_value.states import plain_state
from farpickle.restore._definitions.enums import FILLED_BY_INIT

# What the enum module works out by itself, differently in each version.
_CLASS_INTERNALS = (
    "__new__",
    "_all_bits_",
    "_flag_mask_",
    "_hashable_values_",
    "_inverted_",
    "_iter_member_",
    "_member_map_",
    "_member_names_",
    "_member_type_",
    "_new_member_",
    "_singles_mask_",
    "_unhashable_values_",
    "_unhashable_values_map_",
    "_use_args_",
    "_value2member_map_",
    "_value_repr_",
)
_MEMBER_INTERNALS = ("__objclass__", "_inverted_", "_name_", "_sort_order_", "_value_")


def _data_of(member: Any) -> tuple[Any, tuple[Any, ...]]:
    native: Any = next(base for base in type(member).__mro__ if _has_native_new(base))
    if native is object:
        return native, ()
    if native in FILLED_BY_INIT:
        return native, (native(member),)
    if hasattr(native, "__getnewargs__"):
        return native, native.__getnewargs__(member)
    if native.__reduce__ is not object.__reduce__:
        return native, native.__reduce__(member)[1]
    return native, (member._value_,)


def _has_native_new(cls: type) -> bool:
    return getattr(vars(cls).get("__new__"), "__self__", None) is cls


def _state_of(member: Any) -> dict[str, Any]:
    state: Any = plain_state(member)
    attributes, slots = state if isinstance(state, tuple) else (state or {}, {})
    return {key: value for key, value in {**attributes, **slots}.items() if key not in _MEMBER_INTERNALS}


def take_members(cls: Any, seed: dict[Any, Any], attributes: dict[Any, Any], extras: dict[str, Any]) -> None:
    members = cls._member_map_
    for name in (*_CLASS_INTERNALS, *members):
        attributes.pop(name, None)
    if getattr(attributes.get("_generate_next_value_"), "__module__", None) == "enum":
        del attributes["_generate_next_value_"]
    if attributes.get("_boundary_") is getattr(cls.__bases__[-1], "_boundary_", None):
        attributes.pop("_boundary_", None)  # the receiver inherits it too, and Python 3.10 has none
    if not members:
        return
    seed[None] = [(name, member._value_, *_data_of(member)) for name, member in members.items()]
    if states := {name: state for name, member in members.items() if (state := _state_of(member))}:
        extras["member_states"] = states
    aliases = [
        (value, member._name_)
        for value, member in cls._value2member_map_.items()
        if value is not member._value_ and member._name_ in members and not issubclass(cls, enum.Flag)
    ]
    if aliases:
        extras["value_aliases"] = aliases
