"""Hugging Face's datasets: the cache key of a transform, and how `num_proc` sends it."""

from __future__ import annotations

import functools
import importlib
import pickle
import sys
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import farpickle
from farpickle import _core
from farpickle._engines import tasks
from farpickle._engines.patches import Patches
from farpickle._interruptions import is_interruption
from farpickle._send import SendPolicy
from farpickle.restore._definitions import programs, purposes


def _key(fingerprint: str, transform: object, transform_args: dict[str, Any]) -> str:
    call = {"dataset": fingerprint, "transform": transform, **dict(sorted(transform_args.items()))}
    try:
        return farpickle.fingerprint(call)
    except Exception as error:
        if is_interruption(error):
            raise
        library = importlib.import_module("datasets.fingerprint")
        if library.is_caching_enabled():
            warnings.warn(f"This result will not be found in the cache again: {error}", RuntimeWarning, 3)
        return str(library.generate_random_fingerprint())


def _hook_keys(module: ModuleType, patches: Patches) -> None:
    original = patches.replace(module, "update_fingerprint", _key)

    def undo_later_imports() -> None:
        if vars(later := sys.modules.get("datasets.arrow_dataset", module)).get("update_fingerprint") is _key:
            vars(later)["update_fingerprint"] = original

    patches.on_undo(undo_later_imports)


@functools.cache
def _pickler(is_forked: bool) -> Any:
    """A pool that has just been forked has the script as it is, with globals that could not travel."""
    pickler = tasks.Pickler.shared()
    if is_forked:
        policy = SendPolicy(
            purposes.TASK,
            receiver_has=lambda module, name: module in programs.SCRIPT_NAMES,
            receiver_keeps=lambda namespace, name: namespace is programs.main_globals() and name in namespace,
        )
        _core.set_policy(pickler, policy)
    return pickler


def _run(stream: bytes) -> Iterator[Any]:
    """It loads within the task, since a pool loses a task that it cannot load."""
    function, arguments = farpickle.loads(stream)
    yield from function(**arguments)


def _hook_map(module: ModuleType, patches: Patches) -> None:
    def iflatmap_unordered(pool: Any, func: Any, *, kwargs_iterable: Any) -> Any:
        pickler, calls = _pickler(pool._ctx.get_start_method() == "fork"), list(kwargs_iterable)
        try:
            streams = [{"stream": _core.dumps_with(pickler, (func, each))} for each in calls]
        except pickle.PicklingError as refusal:
            try:  # dill sends a few things that we refuse, and such a script goes on working
                importlib.import_module("dill").dumps(calls[:1])
            except (pickle.PicklingError, TypeError, ValueError, RuntimeError):
                raise refusal from None
            return original(pool, func, kwargs_iterable=calls)
        return original(pool, _run, kwargs_iterable=streams)

    original = patches.replace(module, "iflatmap_unordered", iflatmap_unordered)
    patches.replace(module, "update_fingerprint", _key)


HOOKS = {"datasets.arrow_dataset": _hook_map, "datasets.fingerprint": _hook_keys}
