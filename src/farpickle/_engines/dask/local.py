"""The scheduler that runs a graph on a local pool of processes."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from farpickle import _engines
from farpickle._engines import cloudpickles, tasks
from farpickle._engines.patches import Patches


class _Dumps:
    """Dask sends its `dumps` along with each batch of tasks, so this hooks the workers of any pool."""

    def __call__(self, obj: object) -> bytes:
        cloudpickles.follow_modules()
        stream: bytes = tasks.dumps(obj)
        return stream

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (_engines.installed(),)


def _arrive(engines: tuple[str, ...]) -> _Dumps:
    if not set(engines).issubset(_engines.installed()):
        _engines.install(*engines)
    return _Dumps()


def hook(module: ModuleType, patches: Patches) -> None:
    patches.replace(module, "_dumps", _Dumps())
    patches.on_undo(cloudpickles.stop_following)
