"""Exceptions that guard their attributes. Streams name this function, so it cannot change."""

from types import MethodDescriptorType
from typing import Any

from farpickle.restore.instances import fill


def fill_exception(error: BaseException, state: tuple[type, dict[str, Any], dict[str, Any]]) -> None:
    base, fields, attributes = state
    for name, value in fields.items():
        if hasattr(base, name):  # another version of Python may lack it
            getattr(base, name).__set__(error, value)
    if attributes and not isinstance(type(error).__setstate__, MethodDescriptorType):
        error.__setstate__(attributes)
    else:
        fill(error, attributes)
