"""Descriptors and classes of protobuf and proto-plus. _recipes/protobuf_fields.py has the repeated fields."""

import sys
from typing import Any

from farpickle._by_value.calls import Call
from farpickle._recipes.rows import attributes, export
from farpickle.restore import protobuf_fields as restore

_NATIVE = "google._upb._message"


def _is_default(pool: Any) -> bool:
    return pool is sys.modules["google.protobuf.descriptor_pool"].Default()


def _in_its_pool(kind: str, finder: str) -> Any:
    """Loading the file adds it to the pool."""
    return export(
        f"{_NATIVE}.{kind}",
        lambda found: [
            found.containing_type.file if kind == "FieldDescriptor" else found.file,
            finder,
            found.full_name,
        ],
        restore.descriptor,
        note="the receiver's own, or else added to its pool",
    )


def _registering(info: Any) -> dict[str, Any]:
    enums = [field.enum for field in info.fields.values() if hasattr(field.enum, "_meta")]
    return {"_pb": info._pb and Call(restore.registered, info.marshal, info._pb, info.parent, enums)}


ROWS = [
    export(f"{_NATIVE}.DescriptorPool", back="google.protobuf.descriptor_pool:Default", only_if=_is_default),
    export(
        f"{_NATIVE}.DescriptorPool",
        trial=False,
        note="a pool of your own arrives with the files that are sent",
    ),
    export(
        f"{_NATIVE}.FileDescriptor",
        lambda file: [file.pool, file.serialized_pb, list(file.dependencies)],
        restore.file,
    ),
    _in_its_pool("Descriptor", "FindMessageTypeByName"),
    _in_its_pool("EnumDescriptor", "FindEnumTypeByName"),
    _in_its_pool("FieldDescriptor", "FindFieldByName"),
    export(
        f"{_NATIVE}.MessageMeta",
        lambda cls: [cls.DESCRIPTOR],
        "google.protobuf.message_factory:GetMessageClass",
        note="a class of messages that cannot be imported is made from its descriptor",
    ),
    export("proto.Marshal", options=lambda marshal: {"name": marshal._name}, note="the receiver's own"),
    attributes("proto.message._MessageInfo", _registering, note="so a script's class of messages travels"),
]
