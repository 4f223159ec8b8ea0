"""install() and uninstall(): one file and one row per engine.

An engine's file has `HOOKS`, a dict from a module's name to `hook(module, patches)`. The file is
imported, and the hook called, once that module has been imported. If a hook fails, the engine is left alone.
For a module that the file lists in `OPTIONAL`, only that part is.
"""

from __future__ import annotations

import importlib
import sys
import warnings
from _thread import RLock

from farpickle._engines.patches import Patches
from farpickle._engines.watcher import Watcher
from farpickle._forks import unlocked_in_children
from farpickle._interruptions import is_interruption

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

# An engine -> the modules that it hooks.
ENGINES: dict[str, tuple[str, ...]] = {
    "celery": ("kombu.serialization",),
    "dask": (
        "dask.base",
        "dask.multiprocessing",
        "dask.tokenize",
        "dask_ml.model_selection._incremental",
        "dask_ml.model_selection.utils",
        "distributed.protocol.pickle",
        "distributed.protocol.core",
        "distributed.client",
        "sklearn.base",
    ),
    "datasets": ("datasets.fingerprint", "datasets.arrow_dataset"),
    "joblib": (
        "joblib._memmapping_reducer",
        "joblib.externals.loky.backend.reduction",
        "joblib.externals.loky.process_executor",
        "joblib.pool",
        "sklearn.base",
    ),
    "lightning": tuple(
        name
        for fabric, trainer in (
            ("lightning.fabric", "lightning.pytorch"),
            ("lightning_fabric", "pytorch_lightning"),
        )
        for name in (
            f"{fabric}.plugins.io.torch_io",
            f"{fabric}.strategies.launchers.subprocess_script",
            f"{trainer}.core.saving",
            f"{trainer}.strategies.launchers.subprocess_script",
            f"{trainer}.trainer.call",
        )
    ),
    "multiprocessing": (
        *(f"multiprocessing.{name}" for name in ("process", "reduction", "spawn", "queues", "pool")),
        "concurrent.futures.process",
    ),
    "ray": (
        "ray",
        "ray.dag.py_obj_scanner",
        "ray.tune",
        "ray._private.dict",
        "ray.train._internal.storage",
        "ray.train.base_trainer",
        "ray.train.v2._internal.execution.storage",
        "ray.tune.search.ax.ax_search",
        "ray.tune.search.bohb.bohb_search",
        "ray.tune.search.hyperopt.hyperopt_search",
        "ray.tune.search.zoopt.zoopt_search",
    ),
    "spark": ("pyspark.serializers", "pyspark.broadcast", "pyspark.core.broadcast"),
    "torch": (
        "torch.distributed.distributed_c10d",
        "torch.distributed.elastic.multiprocessing.subprocess_handler.subprocess_handler",
    ),
}

# Engines that send their objects through another.
_BUILT_ON = {
    "joblib": ("multiprocessing",),
    "lightning": ("torch", "multiprocessing"),
    "torch": ("multiprocessing",),
}

_installed: dict[str, Patches] = {}
_lock = unlocked_in_children(RLock())  # never held during an import, which another thread may be waiting in


def _hook(engine: str, name: str, module: ModuleType) -> None:
    patches = _installed.get(engine)
    if patches is None or not patches.begin(name, module):
        return
    try:
        file = importlib.import_module(f"{__name__}.{engine}")
        if name in getattr(file, "OPTIONAL", ()):
            patches.optional(name, lambda part: file.HOOKS[name](module, part))
        else:
            file.HOOKS[name](module, patches)
    except Exception as error:
        if is_interruption(error) or isinstance(error, Warning):
            raise
        if patches.give_up():
            warnings.warn(
                f"farpickle leaves {engine} alone, since {name} is not as expected "
                f"({type(error).__name__}: {error}). {engine} keeps its own serializer.",
                RuntimeWarning,
                stacklevel=2,
            )


def _wants(name: str) -> bool:
    return any(name in ENGINES[engine] for engine in list(_installed))


def _on_import(name: str, module: ModuleType) -> None:
    for engine in list(_installed):
        if name in ENGINES[engine]:
            _hook(engine, name, module)


_watcher = Watcher(_wants, _on_import)


def installed() -> tuple[str, ...]:
    """The arguments for the install() of a worker."""
    return tuple(sorted(_installed))


def install(*engines: str) -> None:
    """Make the named engines, or all of them, send objects with farpickle. Their workers follow.

    An engine is hooked now if it has been imported, and otherwise when it is.
    """
    for engine in engines:
        if not isinstance(engine, str):
            raise TypeError(f"expected an engine's name, such as 'ray', not {type(engine).__name__}")
        if engine not in ENGINES:
            raise ValueError(f"unknown engine {engine!r}; the known ones are {', '.join(ENGINES)}")
    chosen = [name for engine in engines or ENGINES for name in (engine, *_BUILT_ON.get(engine, ()))]
    with _lock:
        for engine in chosen:
            _installed.setdefault(engine, Patches())
        if _watcher not in sys.meta_path:
            sys.meta_path.insert(0, _watcher)
    for engine in chosen:
        for name in ENGINES[engine]:
            if (module := sys.modules.get(name)) is not None:
                _hook(engine, name, module)


def uninstall() -> None:
    """Give every engine in this process its own serializer back. Running workers keep farpickle."""
    with _lock:
        undone = list(_installed.values())
        _installed.clear()
        if _watcher in sys.meta_path:
            sys.meta_path.remove(_watcher)
    for patches in reversed(undone):
        patches.undo()
