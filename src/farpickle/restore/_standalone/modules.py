"""A module by value."""

import ctypes
from types import ModuleType
from typing import Any


def module(scope: object, name: str, namespace: dict[str, Any]) -> ModuleType:
    """Its functions may have come first, so the module takes their dict. Only C can assign that."""
    made = ModuleType(name)
    namespace.update(vars(made) | namespace)
    ctypes.pythonapi.PyObject_GenericSetDict(ctypes.py_object(made), ctypes.py_object(namespace), None)
    return made
