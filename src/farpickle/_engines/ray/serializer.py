"""What takes the place of ray.cloudpickle's dumps, dump and loads."""

from __future__ import annotations

import copyreg
import io
import weakref

from farpickle import _core, _registry
from farpickle._engines import originals
from farpickle._engines.tasks import Pickler, with_tensors_in_band

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from farpickle._engines.patches import Patches

    Table = dict[type, Callable[[Any], Any]]


def reducers_of(cloudpickle: Any) -> Table:
    """Ray's reducers win over farpickle.register's, and those over copyreg's. cloudpickle's are left out."""
    standard, rays = copyreg.dispatch_table.copy(), cloudpickle.Pickler.dispatch.maps[0].copy()
    generic = cloudpickle.__name__
    table: Table = {cls: reducer for cls, reducer in standard.items() if cls not in _registry.reducers}
    table |= {cls: reducer for cls, reducer in rays.items() if getattr(reducer, "__module__", "") != generic}
    return table


class Serializer:
    """Follows Ray's reducers and its by-value modules, both of which can change between two dumps."""

    def __init__(self, cloudpickle: Any) -> None:
        self._cloudpickle = cloudpickle
        self._reducers: Table = cloudpickle.Pickler.dispatch.maps[0]
        self._by_value: set[str] = cloudpickle._PICKLE_BY_VALUE_MODULES
        self._tables = (self._reducers, copyreg.dispatch_table, _registry.reducers, self._by_value)
        self._lent_modules: set[str] = set()
        # Classes that another process knows by cloudpickle's id, which they must keep to stay one class.
        self._tracked_by_ray = weakref.WeakSet(cloudpickle._DYNAMIC_CLASS_TRACKER_BY_CLASS)
        # The plain set inside it, which is quick to test.
        self._tracked_references = self._tracked_by_ray.data  # type: ignore[attr-defined]
        self._reduce_class = cloudpickle._dynamic_class_reduce
        self._current: tuple[object, Any] = (None, None)

    def hook(self, module: Any, patches: Patches) -> None:
        def dumps(obj: object, protocol: int | None = None, buffer_callback: Any = None) -> bytes:
            return self._pickler()._dumps(obj, protocol, with_tensors_in_band(buffer_callback))  # type: ignore[no-any-return]

        def dump(obj: object, file: Any, protocol: int | None = None, buffer_callback: Any = None) -> None:
            pickler = Pickler(file, protocol, buffer_callback=with_tensors_in_band(buffer_callback))
            vars(pickler).update(vars(self._pickler()))
            pickler.dump(obj)

        def track(class_id: str | None, arriving: type) -> type:
            cls: type = look_up_or_track(class_id, arriving)
            if cls is arriving and class_id is not None:
                self._tracked_by_ray.add(cls)
            return cls

        for function in (dumps, dump):
            # Under Ray's name, code that mentions one can still be sent.
            function.__module__, function.__qualname__ = module.__name__, function.__name__
            patches.replace(module, function.__name__, function)
        patches.replace(module, "loads", _core.loads)
        look_up_or_track = self._cloudpickle._lookup_class_or_track
        patches.replace(self._cloudpickle, "_lookup_class_or_track", track)
        originals.protect(self._cloudpickle, patches)
        patches.on_undo(lambda: self._lend_modules(set()))

    def _pickler(self) -> Any:
        now = (self._tables, not self._tracked_references)
        seen, pickler = self._current
        if seen != now:
            seen = (tuple(table.copy() for table in self._tables), now[1])
            self._lend_modules(self._by_value.copy())
            pickler = Pickler(io.BytesIO())
            pickler.dispatch_table = reducers_of(self._cloudpickle)
            if self._tracked_by_ray:
                pickler.reducer_override = self._reduce_if_tracked_by_ray  # type: ignore[method-assign]
            self._current = seen, pickler
        return pickler

    def _reduce_if_tracked_by_ray(self, obj: object) -> Any:
        if issubclass(type(obj), type) and type(obj).__hash__ is not None and obj in self._tracked_by_ray:
            return self._reduce_class(obj)
        return NotImplemented

    def _lend_modules(self, names: set[str]) -> None:
        """Puts Ray's by-value modules on farpickle's list, and takes off only what it put there."""
        ours = _registry.by_value_modules
        dropped, added = self._lent_modules - names, names - ours
        if dropped or added:
            self._lent_modules = (self._lent_modules - dropped) | added
            ours.difference_update(dropped)
            ours.update(added)
            _core.forget_plans()
