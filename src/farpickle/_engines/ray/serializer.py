"""What takes the place of ray.cloudpickle's dumps, dump and loads."""

from __future__ import annotations

import copyreg

from farpickle import _core
from farpickle._engines import cloudpickles
from farpickle._engines.tasks import Pickler, with_tensors_in_band
from farpickle._recipes import registry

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
    table: Table = {cls: reducer for cls, reducer in standard.items() if cls not in registry.reducers}
    table |= {cls: reducer for cls, reducer in rays.items() if getattr(reducer, "__module__", "") != generic}
    return table


class Serializer:
    """Follows Ray's reducers and its by-value modules, both of which can change between two dumps."""

    def __init__(self, cloudpickle: Any) -> None:
        self._cloudpickle = cloudpickle
        self._reducers: Table = cloudpickle.Pickler.dispatch.maps[0]
        self._by_value: set[str] = cloudpickle._PICKLE_BY_VALUE_MODULES
        self._tables = (self._reducers, copyreg.dispatch_table, registry.reducers, self._by_value)
        self._old_classes = cloudpickles.KnownClasses()
        self._current: tuple[object, Any] = (None, None)

    def hook(self, module: Any, patches: Patches) -> None:
        def dumps(obj: object, protocol: int | None = None, buffer_callback: Any = None) -> bytes:
            return _core.dumps_with(self._pickler(), obj, protocol, with_tensors_in_band(buffer_callback))

        def dump(obj: object, file: Any, protocol: int | None = None, buffer_callback: Any = None) -> None:
            pickler = Pickler(file, protocol, buffer_callback=with_tensors_in_band(buffer_callback))
            vars(pickler).update(vars(self._pickler()))
            pickler.dump(obj)

        for function in (dumps, dump):
            # Under Ray's name, code that mentions one can still be sent.
            function.__module__, function.__qualname__ = module.__name__, function.__name__
            patches.replace(module, function.__name__, function)
        patches.replace(module, "loads", _core.loads)
        self._old_classes.follow(self._cloudpickle, patches)
        patches.on_undo(lambda: cloudpickles.stop_following(self._cloudpickle.__name__))

    def _pickler(self) -> Any:
        now = (self._tables, not self._old_classes.references)
        seen, pickler = self._current
        if seen != now:
            seen = (tuple(table.copy() for table in self._tables), now[1])
            cloudpickles.follow_modules(self._cloudpickle.__name__)
            pickler = Pickler.shared()
            pickler.dispatch_table = reducers_of(self._cloudpickle)
            if self._old_classes.references:
                pickler.reducer_override = self._old_classes.reduce
            self._current = seen, pickler
        return pickler
