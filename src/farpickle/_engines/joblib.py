"""joblib's loky and multiprocessing backends, and scikit-learn's clone."""

from __future__ import annotations

import functools
import pickle
from collections.abc import Callable, Mapping
from multiprocessing import reduction
from types import ModuleType
from typing import Any

from farpickle import _engines
from farpickle._api.picklers import Pickler
from farpickle._engines import cloudpickles, deep_copies, tasks
from farpickle._engines.patches import Patches

_OURS, _DEFAULT = tasks.__name__, "cloudpickle"


def _hook_loky_pickler(module: ModuleType, patches: Patches) -> None:
    """A pickler that the user has chosen stays."""

    def switch(old: str, new: str) -> None:
        if module.get_loky_pickler_name() == old:
            module.set_loky_pickler(new)

    if module.ENV_LOKY_PICKLER in ("", _DEFAULT):
        patches.replace(module, "ENV_LOKY_PICKLER", _OURS)  # what set_loky_pickler() goes back to
        switch(_DEFAULT, _OURS)
        patches.on_undo(lambda: switch(_OURS, _DEFAULT))


class _PicklerName(str):
    """loky sends this with each task. It hooks the worker, which may be older than install()."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (_engines.installed(),)


def _arrive(engines: tuple[str, ...]) -> str:
    if not set(engines).issubset(_engines.installed()):
        _engines.install(*engines)
    return _OURS


def _hook_loky_tasks(module: ModuleType, patches: Patches) -> None:
    ours = _PicklerName(_OURS)

    def pickler_name() -> Any:
        if (name := original()) != _OURS:
            return name
        cloudpickles.follow_modules()
        return ours

    original = patches.replace(module, "get_loky_pickler_name", pickler_name)
    patches.on_undo(cloudpickles.stop_following)


def _hook_array_reducers(module: ModuleType, patches: Patches) -> None:
    """An array that is not memory-mapped is a stream inside the stream."""

    def dumps(array: Any, protocol: int) -> Any:
        return (tasks.dumps if array.dtype.hasobject else original)(array, protocol)

    original = patches.replace(module, "dumps", dumps)


def _unless_it_holds_objects(reducer: Callable[[Any], Any], obj: Any) -> Any:
    """The items of an array have to stay in the outer stream, which knows what the workers have."""
    return obj.__reduce_ex__(pickle.HIGHEST_PROTOCOL) if obj.dtype.hasobject else reducer(obj)


def _pool_pickler(
    writer: Any, reducers: Mapping[type, Any] | None = None, protocol: int = pickle.HIGHEST_PROTOCOL
) -> Any:
    """The workers of this backend have the script, so it goes by reference as with multiprocessing."""
    pickler: Any = reduction.ForkingPickler(writer, protocol)
    pickler.dispatch_table = table = dict(Pickler.dispatch_table)
    for cls, reducer in (reducers or {}).items():
        is_joblibs = getattr(reducer, "__module__", None) == "joblib._memmapping_reducer"
        table[cls] = functools.partial(_unless_it_holds_objects, reducer) if is_joblibs else reducer
    return pickler


def _hook_pool(module: ModuleType, patches: Patches) -> None:
    patches.replace(module, "CustomizablePickler", _pool_pickler)


HOOKS = {
    "joblib._memmapping_reducer": _hook_array_reducers,
    "joblib.externals.loky.backend.reduction": _hook_loky_pickler,
    "joblib.externals.loky.process_executor": _hook_loky_tasks,
    "joblib.pool": _hook_pool,
    "sklearn.base": deep_copies.hook_copy_module,
}
