"""Instances of users' subclasses. Streams name these functions, so they cannot change."""

from typing import Any


def initialized_as(cls: type, base: Any, *arguments: object) -> Any:
    """An instance of `cls` set up by its base class alone, since its own constructor may take anything."""
    obj = base.__new__(cls)
    base.__init__(obj, *arguments)
    return obj
