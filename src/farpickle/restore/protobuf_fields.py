"""Parts of protobuf messages. Streams name these functions, so they cannot change."""

import functools
from typing import Any


def item(message: Any, field: str, key: Any) -> Any:
    return getattr(message, field)[key]


@functools.cache
def _holder_of(kind: Any) -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    inner = getattr(kind, "DESCRIPTOR", None)
    package = f"farpickle.of.{inner.full_name if inner else f'type{kind}'}"
    file = descriptor_pb2.FileDescriptorProto(name=f"{package}.proto", package=package, syntax="proto3")
    field = file.message_type.add(name="Holder").field.add(name="items", number=1, label="LABEL_REPEATED")
    if inner:
        file.dependency.append(inner.file.name)
        field.type, field.type_name = field.TYPE_MESSAGE, f".{inner.full_name}"
    else:
        field.type = kind
    pool = inner.file.pool if inner else descriptor_pool.Default()
    added = pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(added.message_types_by_name["Holder"])


def repeated(kind: Any, items: list[Any]) -> Any:
    """A repeated field of a new message. `kind` is a class of messages, or the number of a scalar type."""
    return _holder_of(kind)(items=items).items


def file(pool: Any, serialized: bytes, dependencies: list[Any]) -> Any:
    """Loading `dependencies` has added them to the pool."""
    return pool.AddSerializedFile(serialized)


def descriptor(file: Any, finder: str, name: str) -> Any:
    return getattr(file.pool, finder)(name)


def registered(marshal: Any, inner: Any, wrapper: Any, enums: list[Any]) -> Any:
    """What proto-plus does for a new class, so that a field of that type is read as one."""
    from proto.marshal.rules.enums import EnumRule
    from proto.marshal.rules.message import MessageRule

    marshal.register(inner, MessageRule(inner, wrapper))
    for enum in enums:
        marshal.register(enum, EnumRule(enum))
    return inner
