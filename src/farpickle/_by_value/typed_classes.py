"""Protocols and TypedDicts for another Python, whose typing module keeps other records of them."""

import typing
from typing import Any

from farpickle.restore._definitions.typed_classes import WARNS_ON_CHECKS

# In a protocol, any name that the receiver's typing does not know would count as a member.
_PROTOCOL_RECORDS = (
    "__callable_proto_members_only__",
    "__firstlineno__",
    "__non_callable_proto_members__",
    "__protocol_attrs__",
    "__static_attributes__",
    "__type_params__",
    WARNS_ON_CHECKS,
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


def describe_typed_dict(attributes: dict[Any, Any], extras: dict[str, Any]) -> None:
    if attributes.get("__extra_items__") is getattr(typing, "NoExtraItems", None):
        attributes.pop("__extra_items__", None)
    extras["typed_dict"] = ()
