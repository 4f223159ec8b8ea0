"""Gives a protocol or a TypedDict the records that this Python's typing module keeps."""

import sys
import typing
from typing import Any

WARNS_ON_CHECKS = "__typing_is_deprecated_inherited_runtime_protocol__"  # from 3.15


def apply_protocol(cls: type, members: list[str], data: list[str], parameters: tuple[Any, ...]) -> None:
    if sys.version_info >= (3, 12):
        type.__setattr__(cls, "__protocol_attrs__", set(members))
        if "__callable_proto_members_only__" in vars(cls):  # before 3.12.2
            type.__setattr__(cls, "__callable_proto_members_only__", not data)
        else:
            type.__setattr__(cls, "__non_callable_proto_members__", set(data))
        if WARNS_ON_CHECKS in vars(cls):
            type.__setattr__(cls, WARNS_ON_CHECKS, False)
        if parameters:
            type.__setattr__(cls, "__type_params__", parameters)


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
