"""Sends Python objects to other processes, as standard pickle streams.

Use it in place of pickle or cloudpickle. Loading a stream runs code: load only what you trust.
"""

from pickle import HIGHEST_PROTOCOL, PickleBuffer, PickleError, PicklingError, UnpicklingError

from farpickle import _hooks
from farpickle._core import dump, dumps, load, loads
from farpickle._errors import CopyWarning, CorruptError, Problem, PythonVersionError, UnpicklableError
from farpickle._picklers import CloudPickler, Pickler, Unpickler
from farpickle._registry import (
    list_registry_pickle_by_value,
    register,
    register_pickle_by_value,
    unregister,
    unregister_pickle_by_value,
)

__version__ = "0.1.0"

DEFAULT_PROTOCOL = 5

__all__ = [
    "DEFAULT_PROTOCOL",
    "HIGHEST_PROTOCOL",
    "CloudPickler",
    "CopyWarning",
    "CorruptError",
    "PickleBuffer",
    "PickleError",
    "Pickler",
    "PicklingError",
    "Problem",
    "PythonVersionError",
    "UnpicklableError",
    "Unpickler",
    "UnpicklingError",
    "dump",
    "dumps",
    "list_registry_pickle_by_value",
    "load",
    "loads",
    "register",
    "register_pickle_by_value",
    "unregister",
    "unregister_pickle_by_value",
]

_hooks.configure()
