"""Sends Python objects to other processes, as standard pickle streams.

Use it in place of pickle or cloudpickle. Loading a stream runs code: load only what you trust.
"""

import pickle as _pickle
from pickle import HIGHEST_PROTOCOL, PickleBuffer, PickleError, PicklingError, UnpicklingError

from farpickle import _forks, _hooks
from farpickle._checkpoint.loading import load
from farpickle._core import dump, dumps, loads
from farpickle._errors import CopyWarning, CorruptError, Problem, PythonVersionError, UnpicklableError
from farpickle._picklers import CloudPickler, Pickler, Unpickler
from farpickle._registry import (
    list_registry_pickle_by_value,
    register,
    register_pickle_by_value,
    unregister,
    unregister_pickle_by_value,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from farpickle._checkpoint.directories import atomic_directory
    from farpickle._checkpoint.saving import save
    from farpickle._engines import install, uninstall
    from farpickle._explain.report import Report
    from farpickle._explain.survey import explain
    from farpickle.restore.omitted import Omitted

__version__ = "0.1.0"

DEFAULT_PROTOCOL = 5

__all__ = [
    "DEFAULT_PROTOCOL",
    "HIGHEST_PROTOCOL",
    "CloudPickler",
    "CopyWarning",
    "CorruptError",
    "Omitted",
    "PickleBuffer",
    "PickleError",
    "Pickler",
    "PicklingError",
    "Problem",
    "PythonVersionError",
    "Report",
    "UnpicklableError",
    "Unpickler",
    "UnpicklingError",
    "atomic_directory",
    "dump",
    "dumps",
    "explain",
    "install",
    "list_registry_pickle_by_value",
    "load",
    "loads",
    "register",
    "register_pickle_by_value",
    "save",
    "uninstall",
    "unregister",
    "unregister_pickle_by_value",
]

# pickle's opcodes, for `from farpickle import *`.
__all__ += [name for name in _pickle.__all__ if name not in __all__]

# Imported on first use, so that importing farpickle stays quick.
_LAZY = {
    "Omitted": "farpickle.restore.omitted",
    "Report": "farpickle._explain.report",
    "atomic_directory": "farpickle._checkpoint.directories",
    "save": "farpickle._checkpoint.saving",
    "explain": "farpickle._explain.survey",
    "install": "farpickle._engines",
    "uninstall": "farpickle._engines",
}

if not TYPE_CHECKING:  # a type checker would take any misspelled name for one of these

    def __getattr__(name: str) -> object:
        if name not in _LAZY:  # programs also use pickle's opcodes, helpers and Python classes
            if name.startswith("__") or name not in vars(_pickle):
                raise AttributeError(f"module 'farpickle' has no attribute {name!r}")
            return getattr(_pickle, name)
        value = globals()[name] = getattr(__import__(_LAZY[name], fromlist=[name]), name)
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


_hooks.configure()
_forks.guard()
