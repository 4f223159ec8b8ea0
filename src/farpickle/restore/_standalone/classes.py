"""Classes by value. One class stands for each id and revision."""

import gc
from types import WrapperDescriptorType
from typing import Any

from farpickle.restore._definitions import purposes
from farpickle.restore._definitions.classes import class_extra, create_class
from farpickle.restore._standalone.core import class_with_id, track_class

_REVISION = slice(16, 24)  # of a place's digests
_STORED_BY_TYPE = ("__annotations__", "__abstractmethods__", "__doc__")


def skeleton(metaclass: type, name: str, bases: Any, seed: Any, class_id: str, place: Any) -> type:
    scope, revision = place[0], (place[3] or b"")[_REVISION]
    key = f"{class_id.partition(':')[0]}={revision.hex()}" if any(revision) else None
    known = class_with_id(key) if key else None
    cls = create_class(metaclass, name, bases, seed) if known is None else known
    # A message's data equals what the class has, but only it is shared with the message's objects.
    if known is None or scope.purpose == purposes.MESSAGE:
        scope.filling[id(cls)] = key
    return cls


def _set(cls: type, name: Any, value: object) -> None:
    """A metaclass's __setattr__ in Python has already seen these values, on the sender."""
    metaclasses = type.mro(type(cls))
    native: Any = next(m for m in metaclasses if type(vars(m).get("__setattr__")) is WrapperDescriptorType)
    descriptor = next((vars(each)[name] for each in metaclasses if name in vars(each)), None)
    if name in _STORED_BY_TYPE:
        vars(type)[name].__set__(cls, value)
        return
    body = gc.get_referents(vars(type)["__dict__"].__get__(cls))[0]
    body.pop(name, None)  # so that the attributes end up in the sender's order
    if type(name) is str and not hasattr(descriptor, "__set__"):
        native.__setattr__(cls, name, value)
    else:  # a class body may define __name__ or __dict__, which no assignment can
        body[name] = value
        vars(type)["__doc__"].__set__(cls, body.get("__doc__"))  # empties the caches of the class


def fill_class(cls: type, scope: Any, *items: Any) -> None:
    for label, value in zip(items[::2], items[1::2], strict=True) if id(cls) in scope.filling else ():
        if label is None:
            class_extra(cls, value)
        else:
            _set(cls, label, value)


def finish_class(cls: type, scope: Any, *items: Any) -> None:
    fill_class(cls, scope, *items)
    if key := scope.filling.get(id(cls)):
        track_class(cls, key)
