"""cloudpickle overwrites a class that comes home with its copy, whose methods have frozen globals.

The engines still use it for classes that it carried before install(), and for their own copies.
"""

from __future__ import annotations

import functools
from types import FunctionType

from farpickle._code.programs import is_worker, main_globals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._engines.patches import Patches


def _is_original(cls: type) -> bool:
    functions = (getattr(value, "fget", getattr(value, "__func__", value)) for value in _methods(cls))
    return not is_worker() and any(getattr(each, "__globals__", None) is main_globals() for each in functions)


def _methods(cls: type) -> list[object]:
    kinds = (FunctionType, classmethod, staticmethod, property)
    return [value for value in vars(cls).values() if issubclass(type(value), kinds)]


def protect(cloudpickle: Any, patches: Patches) -> None:
    @functools.wraps(cloudpickle._class_setstate)
    def set_state(cls: type, state: object) -> object:
        return cls if _is_original(cls) else own(cls, state)

    own = patches.replace(cloudpickle, "_class_setstate", set_state)
