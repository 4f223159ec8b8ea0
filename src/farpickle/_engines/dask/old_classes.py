"""Classes that cloudpickle carried before install() keep its id, or each would arrive as a second class."""

from __future__ import annotations

import sys
import weakref
from typing import Any

from farpickle import _recipes
from farpickle._engines import originals
from farpickle._engines.patches import Patches

tracked: weakref.WeakSet[type] = weakref.WeakSet()


def _note(cls: type) -> None:
    # cloudpickle also tracks the classes that it then failed to send, such as SQLAlchemy's models.
    if not str(cls.__module__).startswith("farpickle.") and _recipes.find(type(cls)) is None:
        tracked.add(cls)


def reduce(obj: object) -> Any:
    if issubclass(type(obj), type) and type(obj).__hash__ is not None and obj in tracked:
        return sys.modules["cloudpickle.cloudpickle"]._dynamic_class_reduce(obj)
    return NotImplemented


def follow(patches: Patches) -> None:
    cloudpickle = sys.modules["cloudpickle.cloudpickle"]

    def look_up_or_track(class_id: str | None, arriving: type) -> type:
        cls: type = original(class_id, arriving)
        if cls is arriving and class_id is not None:
            _note(cls)
        return cls

    originals.protect(cloudpickle, patches)
    patches.on_undo(tracked.clear)
    for cls in list(cloudpickle._DYNAMIC_CLASS_TRACKER_BY_CLASS):
        _note(cls)
    original = patches.replace(cloudpickle, "_lookup_class_or_track", look_up_or_track)
