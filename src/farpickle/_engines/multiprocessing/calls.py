"""A pool pickles its tasks later, in a thread. Here that is done at the call, in the caller's thread.

A task that cannot be pickled goes to the pool as it is, whose own attempt reports that as its result.
"""

from __future__ import annotations

import functools
import operator

from farpickle._engines.multiprocessing import pickler, receivers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._engines.patches import Patches


class _SealingQueue:
    """Stands for the queue from which a pool's thread takes its tasks."""

    def __init__(self, queue: Any, workers: receivers.Workers) -> None:
        self._queue, self._workers = queue, workers

    def __getattr__(self, name: str) -> Any:
        return getattr(self._queue, name)

    def put(self, entry: Any) -> None:
        if entry is None or entry[1] is not None:  # imap takes its items only as they are needed
            self._queue.put(entry)
            return
        for task in entry[0]:
            if (written := pickler.written_for(self._workers, task, pickler.WrittenTask)) is not None:
                written.numbers = task[:2]
            self._queue.put(([task if written is None else written], None))


@functools.cache
def _updates() -> Any:
    """Slow to import, and needed only by a pool."""
    from farpickle._engines.multiprocessing import updates

    return updates


def _updating(function: Any, call: object, workers: receivers.Workers) -> Any:
    if (update := _updates().for_call(call, workers)) is None:
        return function
    from farpickle._by_value.calls import Call

    return Call(operator.getitem, (update, function), 1)


def _workers_of(pool: Any) -> receivers.Workers | None:
    pipe = getattr(pool._inqueue, "_writer", None)
    workers = receivers.workers_at(pipe)
    sends_plainly = getattr(pool._quick_put, "__self__", None) is pipe  # joblib's has its own pickler
    if workers is not None and sends_plainly and type(pool._taskqueue) is not _SealingQueue:
        pool._taskqueue = _SealingQueue(pool._taskqueue, workers)
    return workers


def _hook_mapping(pool_class: Any, name: str, patches: Patches) -> None:
    own = getattr(pool_class, name)

    @functools.wraps(own)
    def method(self: Any, func: Any, iterable: Any, *rest: Any, **options: Any) -> Any:
        if (workers := _workers_of(self)) is not None:
            is_lazy = name.startswith("imap") and type(self._taskqueue) is _SealingQueue
            written = pickler.written_for(workers, func, pickler.Written, False) if is_lazy else None
            func = _updating(func if written is None else written, (func, iterable), workers)
        return own(self, func, iterable, *rest, **options)

    patches.replace(pool_class, name, method)


def hook_pool(module: Any, patches: Patches) -> None:
    own = module.Pool.apply_async

    @functools.wraps(own)
    def apply_async(self: Any, func: Any, args: Any = (), kwds: Any = {}, *rest: Any, **options: Any) -> Any:  # noqa: B006
        if (workers := _workers_of(self)) is not None:
            func = _updating(func, (func, args, kwds), workers)
        return own(self, func, args, kwds, *rest, **options)

    patches.replace(module.Pool, "apply_async", apply_async)
    for name in ("map", "starmap", "map_async", "starmap_async", "imap", "imap_unordered"):
        _hook_mapping(module.Pool, name, patches)


def hook_executor(module: Any, patches: Patches) -> None:
    own = module.ProcessPoolExecutor.submit

    @functools.wraps(own)
    def submit(self: Any, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        pipe = getattr(self._call_queue, "_writer", None)
        if pipe is not None and not self._processes:  # they start with the first task
            method = self._mp_context.get_start_method()
            receivers.expect_workers(pipe, method, self._initializer, self._initargs)
        if (workers := receivers.workers_at(pipe)) is None or not callable(function):
            return own(self, function, *arguments, **keywords)
        function = _updating(function, (function, arguments, keywords), workers)
        whole = functools.partial(function, *arguments, **keywords)
        if (written := pickler.written_for(workers, whole, pickler.Written)) is None:
            return own(self, function, *arguments, **keywords)
        return own(self, written)

    patches.replace(module.ProcessPoolExecutor, "submit", submit)
