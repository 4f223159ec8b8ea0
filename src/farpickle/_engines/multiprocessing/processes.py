"""Notes what each child will have as it starts, and makes a new interpreter install farpickle too."""

from __future__ import annotations

import functools
import os
import sys

import farpickle
from farpickle import _engines
from farpickle._engines.multiprocessing import initializers, pools, receivers
from farpickle.restore._definitions import programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._engines.patches import Patches

_UPDATES = "_farpickle_updates"

# Runs before the child has its parent's sys.path. Without farpickle it still serves plain data.
_INSTALL = """
import sys
sys.path.append(home)
try:
    import farpickle
except ImportError:
    exec(fallback, namespace := {"__name__": "without_farpickle"})
    namespace["guard"]()
else:
    farpickle.install(*engines)
finally:
    sys.path.pop()
"""


@functools.cache
def _fallback_source() -> str:
    import importlib.resources

    try:
        return (importlib.resources.files(__package__) / "missing_package.py").read_text(encoding="utf-8")
    except OSError:
        return "def guard(): pass"  # a frozen program, whose children are copies of it


class _InstallsOnArrival:
    def __reduce__(self) -> tuple[Any, ...]:
        home = os.path.dirname(os.path.dirname(farpickle.__file__))
        return exec, (
            _INSTALL,
            {"home": home, "engines": _engines.installed(), "fallback": _fallback_source()},
        )


def hook_preparation(spawn: Any, patches: Patches) -> None:
    own = spawn.get_preparation_data

    @functools.wraps(own)
    def get_preparation_data(name: str) -> dict[str, Any]:
        data = {**own(name), "farpickle": _InstallsOnArrival()}
        if programs.main_globals().get("__file__") == "<stdin>":
            data.pop("init_main_from_path", None)  # the child would die looking for that file
        return data

    patches.replace(spawn, "get_preparation_data", get_preparation_data)


def _prepare_worker(process: Any) -> None:
    from farpickle._engines.multiprocessing import updates

    tasks, results, initializer, *rest = process._args
    updates.remember_own()
    if initializer is not None:
        initializer = functools.partial(initializers.run_and_publish, initializer)
    if process._target.__module__ == "multiprocessing.pool":
        pools.guard_worker(tasks, results)
    process._args = (tasks, results, initializer, *rest)


def _add_updates(process: Any, child: receivers.Child) -> None:
    """They travel with the Process object, and take effect as it is loaded."""
    from farpickle._engines.multiprocessing import updates

    call = [process, *(getattr(process, name, None) for name in ("_target", "_args", "_kwargs"))]
    if (update := updates.for_call(call, child)) is not None:
        vars(process)[_UPDATES] = update


def hook_start(module: Any, patches: Patches) -> None:
    base = module.BaseProcess
    own_start, own_bootstrap = base.start, base._bootstrap

    @functools.wraps(own_start)
    def start(self: Any) -> None:
        if self._popen is not None or self._closed:
            own_start(self)  # which refuses
            return
        try:
            if not (child := receivers.begin_launch(self)).inherits_memory:
                _add_updates(self, child)
            own_start(self)
        finally:
            vars(self).pop(_UPDATES, None)
            receivers.end_launch(self)

    @functools.wraps(own_bootstrap)
    def bootstrap(self: Any, *args: Any, **options: Any) -> Any:
        if receivers.launch_in_progress() and (updates := sys.modules.get(f"{__package__}.updates")):
            updates.forget()
        receivers.become_child()
        if initializers.is_pool_worker(self):
            _prepare_worker(self)
        return own_bootstrap(self, *args, **options)

    patches.replace(base, "start", start)
    patches.replace(base, "_bootstrap", bootstrap)
