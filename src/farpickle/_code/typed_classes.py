"""Protocols and TypedDicts for another Python, whose typing module keeps other records of them."""

import sys
import typing
from typing import Any

_WARNS_ON_CHECKS = "__typing_is_deprecated_inherited_runtime_protocol__"  # from 3.15
# In a protocol, any name that the receiver's typing does not know would count as a member.
_PROTOCOL_RECORDS = (
    "__callable_proto_members_only__",
    "__firstlineno__",
    "__non_callable_proto_members__",
    "__protocol_attrs__",
    "__static_attributes__",
    "__type_params__",
    _WARNS_ON_CHECKS,
)


def describe_protocol(cls: Any, attributes: dict[Any, Any], details: dict[str, Any]) -> None:
    hook = attributes.get("__subclasshook__")
    if getattr(getattr(hook, "__func__", hook), "__module__", None) == "typing":
        del attributes["__subclasshook__"]  # Protocol.__init_subclass__ sets the receiver's own
    if not attributes.get("_is_protocol"):
        return
    members = sorted(vars(cls).get("__protocol_attrs__") or vars(typing)["_get_protocol_attrs"](cls))
    data = [name for name in members if not callable(getattr(cls, name, None))]
    details["protocol"] = (members, data, attributes.get("__type_params__", ()))
    for name in _PROTOCOL_RECORDS:
        attributes.pop(name, None)


def apply_protocol(cls: type, members: list[str], data: list[str], parameters: tuple[Any, ...]) -> None:
    if sys.version_info >= (3, 12):
        type.__setattr__(cls, "__protocol_attrs__", set(members))
        if "__callable_proto_members_only__" in vars(cls):  # before 3.12.2
            type.__setattr__(cls, "__callable_proto_members_only__", not data)
        else:
            type.__setattr__(cls, "__non_callable_proto_members__", set(data))
        if _WARNS_ON_CHECKS in vars(cls):
            type.__setattr__(cls, _WARNS_ON_CHECKS, False)
        if parameters:
            type.__setattr__(cls, "__type_params__", parameters)


def describe_typed_dict(attributes: dict[Any, Any], extras: dict[str, Any]) -> None:
    if attributes.get("__extra_items__") is getattr(typing, "NoExtraItems", None):
        attributes.pop("__extra_items__", None)
    extras["typed_dict"] = ()


def apply_typed_dict(cls: Any) -> None:
    annotations = dict(cls.__annotations__)
    records: dict[str, Any] = {}
    if sys.version_info >= (3, 13):
        records |= {"__readonly_keys__": frozenset(), "__mutable_keys__": frozenset(annotations)}
    if sys.version_info >= (3, 15):
        records |= {"__closed__": None, "__extra_items__": typing.NoExtraItems}
    for name in records.keys() - vars(cls).keys():
        type.__setattr__(cls, name, records[name])
    if sys.version_info >= (3, 14):  # where a subclass reads the keys that it inherits
        type.__setattr__(cls, "__annotate__", lambda _format: dict(annotations))
