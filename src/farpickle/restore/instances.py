"""Instances of users' subclasses. Streams name these functions, so they cannot change."""

from typing import Any


def initialized_as(cls: type, base: Any, *arguments: object) -> Any:
    """An instance of `cls` set up by its base class alone, since its own constructor may take anything."""
    # From Python 3.15 these two take their function in __new__.
    obj = base.__new__(cls, *arguments) if base in (classmethod, staticmethod) else base.__new__(cls)
    base.__init__(obj, *arguments)
    return obj
