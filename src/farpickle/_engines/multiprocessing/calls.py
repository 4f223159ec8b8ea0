"""A pool pickles its tasks later, in a thread. What they need of the script is taken at the call."""

from __future__ import annotations

import functools
import operator
import pickle
from types import FunctionType

from farpickle._code.programs import SCRIPT_NAMES
from farpickle._engines.multiprocessing import pickler, receivers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._engines.patches import Patches


class _Loaded:
    """Takes the place of a function in a task, and arrives as `make(*arguments)`."""

    def __init__(self, make: Any, *arguments: object) -> None:
        self._value = make, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._value

    def __call__(self) -> None:
        """functools.partial takes only what is callable."""


def _sealed(obj: Any, workers: receivers.Workers, is_sent_once: bool) -> Any:
    """A function that goes by value, with its globals as they are now. Anything else stays as it is."""
    from farpickle._engines.multiprocessing import updates

    if type(obj) is functools.partial and not vars(obj):
        parts: Any = [_sealed(part, workers, is_sent_once) for part in (obj.func, *obj.args)]
        is_same = all(map(operator.is_, parts, (obj.func, *obj.args)))
        return obj if is_same else functools.partial(*parts, **obj.keywords)
    if (
        type(obj) is not FunctionType
        or obj.__module__ not in SCRIPT_NAMES
        or updates.goes_by_name(obj, workers)
    ):
        return obj
    stream = pickler.stream_for(workers, obj, is_sent_once)
    if stream is None:  # the pool's own attempt reports what is wrong, as the task's result
        return obj
    if stream != workers.last_sealed:  # many waiting calls share one copy
        workers.last_sealed = stream
    return _Loaded(pickle.loads, workers.last_sealed)


def _updating(function: Any, call: object, workers: receivers.Workers) -> Any:
    from farpickle._engines.multiprocessing import updates

    update = updates.for_call(call, workers)
    return function if update is None else _Loaded(operator.getitem, (update, function), 1)


def _one_call(workers: receivers.Workers | None, function: Any, arguments: Any, keywords: Any) -> Any:
    if workers is None or type(arguments) not in (tuple, list):
        return function, arguments
    sealed, *sealed_arguments = (_sealed(part, workers, True) for part in (function, *arguments))
    return _updating(sealed, (function, arguments, keywords), workers), tuple(sealed_arguments)


def _workers_of(pool: Any) -> receivers.Workers | None:
    return receivers.workers_at(getattr(pool._inqueue, "_writer", None))


def _hook_mapping(pool_class: Any, name: str, waits: bool, patches: Patches) -> None:
    own = getattr(pool_class, name)

    @functools.wraps(own)
    def method(self: Any, func: Any, iterable: Any, *rest: Any, **options: Any) -> Any:
        if (workers := _workers_of(self)) is not None:
            func = _updating(func if waits else _sealed(func, workers, False), (func, iterable), workers)
        return own(self, func, iterable, *rest, **options)

    patches.replace(pool_class, name, method)


def hook_pool(module: Any, patches: Patches) -> None:
    own = module.Pool.apply_async

    @functools.wraps(own)
    def apply_async(self: Any, func: Any, args: Any = (), kwds: Any = {}, *rest: Any, **options: Any) -> Any:  # noqa: B006
        return own(self, *_one_call(_workers_of(self), func, args, kwds), kwds, *rest, **options)

    patches.replace(module.Pool, "apply_async", apply_async)
    for name in ("map", "starmap", "map_async", "starmap_async", "imap", "imap_unordered"):
        _hook_mapping(module.Pool, name, name in ("map", "starmap"), patches)


def hook_executor(module: Any, patches: Patches) -> None:
    own = module.ProcessPoolExecutor.submit

    @functools.wraps(own)
    def submit(self: Any, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        pipe = getattr(self._call_queue, "_writer", None)
        if pipe is not None and not self._processes:  # they start with the first task
            receivers.expect_workers(
                pipe, self._mp_context.get_start_method(), self._initializer, self._initargs
            )
        function, arguments = _one_call(receivers.workers_at(pipe), function, arguments, keywords)
        return own(self, function, *arguments, **keywords)

    patches.replace(module.ProcessPoolExecutor, "submit", submit)
