"""What the other files of `restore` take from farpickle._core."""

import pickle
import sys
import types
import weakref
from typing import Any

_classes: "weakref.WeakValueDictionary[str, type]" = weakref.WeakValueDictionary()


class CorruptError(pickle.UnpicklingError):
    pass


class PythonVersionError(pickle.UnpicklingError):
    pass


def is_importable(cls: type) -> bool:
    found: object = None if cls.__module__ == "__main__" else sys.modules.get(cls.__module__)
    for part in cls.__qualname__.split("."):
        found = getattr(found, part, None)
    return found is cls


def class_with_id(class_id: str) -> type | None:
    return _classes.get(class_id)


def track_class(cls: type, class_id: str) -> None:
    _classes[class_id] = cls


def own_class(place: object) -> None:
    """The stored class always runs."""


def build(obj: object, state: object) -> None:
    machine: Any = pickle._Unpickler
    machine.load_build(types.SimpleNamespace(stack=[obj, state]))
