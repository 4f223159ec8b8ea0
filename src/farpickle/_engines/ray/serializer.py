"""What takes the place of ray.cloudpickle's dumps, dump and loads."""

from __future__ import annotations

import copyreg
import sys

from farpickle import _core
from farpickle._engines import cloudpickles, tasks
from farpickle._engines.ray.courier import courier
from farpickle._engines.tasks import with_tensors_in_band
from farpickle._recipes import registry
from farpickle._send import SendPolicy
from farpickle.restore._definitions import purposes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from farpickle._engines.patches import Patches

    Table = dict[type, Callable[[Any], Any]]


class Pickler(tasks.Pickler):
    send_policy = SendPolicy(purposes.TASK, courier=courier)


def own_dumps(obj: object) -> bytes:
    """Ray's own. In most versions it lies in cloudpickle_fast."""
    return sys.modules[sys.modules["ray.cloudpickle"].CloudPickler.__module__].dumps(obj)  # type: ignore[no-any-return]


def reducers_of(package: Any) -> Table:
    """Ray's reducers win over farpickle.register's, and those over copyreg's. cloudpickle's are left out."""
    standard, rays = copyreg.dispatch_table.copy(), package.CloudPickler.dispatch.maps[0].copy()
    generic = f"{package.__name__}."
    table: Table = {cls: reducer for cls, reducer in standard.items() if cls not in registry.reducers}
    table |= {
        cls: each
        for cls, each in rays.items()
        if not str(getattr(each, "__module__", "")).startswith(generic)
    }
    return table


class Serializer:
    """Follows Ray's reducers and its by-value modules, both of which can change between two dumps."""

    def __init__(self, package: Any) -> None:
        self._package, self._cloudpickle = package, package.cloudpickle
        self._reducers: Table = package.CloudPickler.dispatch.maps[0]
        self._by_value: set[str] = self._cloudpickle._PICKLE_BY_VALUE_MODULES
        self._tables = (self._reducers, copyreg.dispatch_table, registry.reducers, self._by_value)
        self._old_classes = cloudpickles.KnownClasses()
        self._current: tuple[object, Any] = (None, None)

    def hook(self, patches: Patches) -> None:
        module = self._package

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
        self._old_classes.follow(self._cloudpickle, patches, sys.modules[module.CloudPickler.__module__])
        patches.on_undo(lambda: cloudpickles.stop_following(self._cloudpickle.__name__))

    def _pickler(self) -> Any:
        now = (self._tables, not self._old_classes.references)
        seen, pickler = self._current
        if seen != now:
            seen = (tuple(table.copy() for table in self._tables), now[1])
            cloudpickles.follow_modules(self._cloudpickle.__name__)
            pickler = Pickler.shared()
            pickler.dispatch_table = reducers_of(self._package)
            if self._old_classes.references:
                pickler.reducer_override = self._old_classes.reduce
            self._current = seen, pickler
        return pickler
