"""Sends Python objects to other processes, as standard pickle streams.

Use it in place of pickle or cloudpickle. Loading a stream runs code: load only what you trust.
"""

import pickle as _pickle
import sys as _sys
from pickle import HIGHEST_PROTOCOL, PickleBuffer, PickleError, PicklingError, UnpicklingError

from farpickle import _exits, _forks
from farpickle._api.picklers import CloudPickler, Pickler, Unpickler
from farpickle._by_value.modules import (
    list_registry_pickle_by_value,
    register_pickle_by_value,
    unregister_pickle_by_value,
)
from farpickle._core import Placeholder, dump, dumps, load, loads
from farpickle._errors import (
    CopyWarning,
    CorruptError,
    Problem,
    PythonVersionError,
    UnpicklableError,
    UntrustedError,
)
from farpickle._recipes.registry import register, unregister
from farpickle._version import __version__ as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from farpickle import recipes as recipes
    from farpickle._api.checkpoints import Checkpoints
    from farpickle._api.explaining import explain
    from farpickle._api.safe_loading import safe_load, safe_loads, untrusted
    from farpickle._api.saving import save
    from farpickle._api.sessions import load_session, save_session
    from farpickle._engines import install, uninstall
    from farpickle._explain.report import Report
    from farpickle._fingerprint import fingerprint
    from farpickle._storage.directories import atomic_directory
    from farpickle.restore.omitted import Omitted

DEFAULT_PROTOCOL = 5

__all__ = [
    "DEFAULT_PROTOCOL",
    "HIGHEST_PROTOCOL",
    "Checkpoints",
    "CloudPickler",
    "CopyWarning",
    "CorruptError",
    "Omitted",
    "PickleBuffer",
    "PickleError",
    "Pickler",
    "PicklingError",
    "Placeholder",
    "Problem",
    "PythonVersionError",
    "Report",
    "UnpicklableError",
    "Unpickler",
    "UnpicklingError",
    "UntrustedError",
    "atomic_directory",
    "dump",
    "dumps",
    "explain",
    "fingerprint",
    "install",
    "list_registry_pickle_by_value",
    "load",
    "load_session",
    "loads",
    "register",
    "register_pickle_by_value",
    "safe_load",
    "safe_loads",
    "save",
    "save_session",
    "uninstall",
    "unregister",
    "unregister_pickle_by_value",
    "untrusted",
]

# pickle's opcodes, for `from farpickle import *`.
__all__ += [name for name in _pickle.__all__ if name not in __all__]

# Imported on first use, so that importing farpickle stays quick.
_LAZY = {
    "Checkpoints": "farpickle._api.checkpoints",
    "Omitted": "farpickle.restore.omitted",
    "Report": "farpickle._explain.report",
    "atomic_directory": "farpickle._storage.directories",
    "save": "farpickle._api.saving",
    **dict.fromkeys(("safe_load", "safe_loads", "untrusted"), "farpickle._api.safe_loading"),
    **dict.fromkeys(("load_session", "save_session"), "farpickle._api.sessions"),
    "explain": "farpickle._api.explaining",
    "fingerprint": "farpickle._fingerprint",
    "install": "farpickle._engines",
    "uninstall": "farpickle._engines",
}

if not TYPE_CHECKING:  # a type checker would take any misspelled name for one of these

    def __getattr__(name: str) -> object:
        if name == "recipes":
            return __import__(f"{__name__}.{name}", fromlist=[name])
        if name not in _LAZY:  # programs also use pickle's opcodes, helpers and Python classes
            if name.startswith("__") or name not in vars(_pickle):
                raise AttributeError(f"module 'farpickle' has no attribute {name!r}")
            return getattr(_pickle, name)
        value = globals()[name] = getattr(__import__(_LAZY[name], fromlist=[name]), name)
        if not isinstance(value, type):
            value.__module__ = __name__
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Code by value may mention a public function. Its stream then names it here, wherever its file lies.
for _name in __all__:
    if type(_function := globals().get(_name)) in (type(dumps), type(register)):
        _function.__module__ = __name__

# Streams of release 0.1 name these files instead.
for _name in (
    "_registry",
    "_explain.survey",
    "_checkpoint",
    "_checkpoint.directories",
    "_checkpoint.loading",
    "_checkpoint.saving",
):
    _sys.modules[f"{__name__}.{_name}"] = _sys.modules[__name__]

_forks.guard()
_exits.watch()
