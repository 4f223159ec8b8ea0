"""The repeated fields and maps of protobuf messages, which do not tell their message."""

import copy
from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import Message

from farpickle._by_value.calls import Call
from farpickle._interruptions import ignoring
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.parts import once_per_walk
from farpickle.restore import protobuf_fields as restore

# A value, and the type of the first field in this order that gives it back unchanged.
_TELLTALES = (
    ("", Field.TYPE_STRING),
    (b"", Field.TYPE_BYTES),
    (0.1, Field.TYPE_DOUBLE),
    (0.5, Field.TYPE_FLOAT),
    (2**64 - 1, Field.TYPE_UINT64),
    (-(2**63), Field.TYPE_INT64),
    (2**32 - 1, Field.TYPE_UINT32),
    (-(2**31), Field.TYPE_INT32),
    (True, Field.TYPE_BOOL),
)


def _containers_in(message: Any, way: Any) -> Iterator[tuple[Any, tuple[Any, str]]]:
    """A message hands out the same container for as long as that lives."""
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if isinstance(value, Message):
            if message.HasField(field.name):
                yield from _containers_in(value, Call(getattr, way, field.name))
        elif type(value).__name__.endswith("Container"):
            yield value, (way, field.name)
            is_map = hasattr(value, "items")
            if field.message_type is not None:
                for key, item in value.items() if is_map else enumerate(value):
                    if isinstance(item, Message):
                        yield from _containers_in(item, Call(restore.item, way, field.name, key))


def _places(context: Context) -> dict[int, tuple[Any, tuple[Any, str]]]:
    messages = [each for each in context.sent() if issubclass(type(each), Message)]
    return {id(found[0]): found for message in messages for found in _containers_in(message, message)}


def _type_of_items(obj: Any) -> Any:
    spare = copy.deepcopy(obj)
    if hasattr(spare, "add"):
        return type(spare.add())
    for value, kind in _TELLTALES:
        with ignoring(TypeError, ValueError):
            spare.append(value)
            if type(spare[-1]) is type(value) and spare[-1] == value:
                return kind
    raise Refusal("The type of this repeated field cannot be told.", "Send its message, or list(field).")


@rebuilds
def container(obj: Any, context: Context) -> Any:
    if context.is_rehearsal:
        return list, ()
    if place := once_per_walk(context, _places, lambda: _places(context)).get(id(obj)):
        return getattr, place[1]
    if hasattr(obj, "items"):
        raise Refusal("A map field travels only with its message.", "Send the message too, or dict(field).")
    return restore.repeated, (_type_of_items(obj), list(obj))
