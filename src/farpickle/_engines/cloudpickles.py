"""Living beside cloudpickle, or an engine's copy of it.

The engines still use it for classes that it carried before install(), and for their own copies.
"""

from __future__ import annotations

import functools
import sys
import weakref
from types import FunctionType

from farpickle._by_value import modules
from farpickle._recipes import lookup
from farpickle.restore._definitions.programs import is_worker, main_globals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._engines.patches import Patches

STANDARD = "cloudpickle.cloudpickle"


def follow_modules(name: str = STANDARD) -> None:
    """Honours its register_pickle_by_value, which the engines' users are told to call."""
    modules.follow(name, getattr(sys.modules.get(name), "_PICKLE_BY_VALUE_MODULES", None) or set())


def stop_following(name: str = STANDARD) -> None:
    modules.follow(name, set())


def _is_original(cls: type) -> bool:
    kinds = (FunctionType, classmethod, staticmethod, property)
    methods = [value for value in vars(cls).values() if issubclass(type(value), kinds)]
    functions = (getattr(value, "fget", getattr(value, "__func__", value)) for value in methods)
    return not is_worker() and any(getattr(each, "__globals__", None) is main_globals() for each in functions)


class KnownClasses:
    """Those that another process knows by cloudpickle's id. They keep it, or each would arrive twice."""

    def __init__(self) -> None:
        self._classes: weakref.WeakSet[type] = weakref.WeakSet()
        self.references: set[object] = self._classes.data  # type: ignore[attr-defined]  # quick to test
        self._reducers: Any = None

    def _note(self, cls: type) -> None:
        # cloudpickle also tracks the classes that it then failed to send, such as SQLAlchemy's models.
        if not str(cls.__module__).startswith("farpickle.") and lookup.find(type(cls)) is None:
            self._classes.add(cls)

    def reduce(self, obj: object) -> Any:
        if issubclass(type(obj), type) and type(obj).__hash__ is not None and obj in self._classes:
            return self._reducers._dynamic_class_reduce(obj)
        return NotImplemented

    def follow(self, cloudpickle: Any, patches: Patches, reducers: Any = None) -> None:
        """Before cloudpickle 3, its `reducers` have a module of their own."""
        reducers = reducers or cloudpickle

        def look_up_or_track(class_id: str | None, arriving: type) -> type:
            cls: type = own_look_up(class_id, arriving)
            if cls is arriving and class_id is not None:
                self._note(cls)
            return cls

        # It would overwrite a class that comes home with its copy, whose methods have frozen globals.
        @functools.wraps(reducers._class_setstate)
        def set_state(cls: type, state: object) -> object:
            return cls if _is_original(cls) else own_set_state(cls, state)

        self._reducers = reducers
        patches.on_undo(self._classes.clear)
        for cls in list(cloudpickle._DYNAMIC_CLASS_TRACKER_BY_CLASS):
            self._note(cls)
        own_set_state = patches.replace(reducers, "_class_setstate", set_state)
        own_look_up = patches.replace(cloudpickle, "_lookup_class_or_track", look_up_or_track)
