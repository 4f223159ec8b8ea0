"""Idle pools and finished futures."""

import sys
from concurrent.futures import Future, ThreadPoolExecutor
from concurrent.futures import thread as thread_module
from typing import Any

from farpickle._recipes.accounting import names_used_by, refuse_losing
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.parts import added_attributes, plain_copy, with_attributes
from farpickle.restore import threads as restore

_BUSY = ("A pool with unfinished work cannot move.", "Wait for its tasks, or create it on the worker.")
_PENDING = ("A future that is not done cannot move.", "Wait for it, and send it or its result.")
_RUNS_A_TASK = thread_module._WorkItem.run.__code__


def _remade(obj: object, base: Any, settings: dict[str, Any], shut_down: bool) -> Any:
    attributes = added_attributes(obj, names_used_by(base))
    return with_attributes(restore.pool, (type(obj), base, settings, shut_down), attributes)


def _runs_a_task(pool: Any) -> bool:
    """The pool's own count of idle threads lags behind the results, so this looks at their stacks."""
    frames = sys._current_frames()
    for worker in list(pool._threads):
        frame = frames.get(worker.ident) if worker.is_alive() else None
        while frame:
            task = frame.f_locals.get("self") if frame.f_code is _RUNS_A_TASK else None
            if task is not None and not task.future.done():
                return True
            frame = frame.f_back
    return False


@rebuilds
def thread_pool(pool: Any, context: Context) -> Any:
    wake_ups = 1 if pool._shutdown else 0
    is_waiting = pool._work_queue.qsize() > wake_ups and any(t.is_alive() for t in list(pool._threads))
    if is_waiting or _runs_a_task(pool):
        raise Refusal(*_BUSY)
    settings = {"max_workers": pool._max_workers, "thread_name_prefix": pool._thread_name_prefix}
    if sys.version_info >= (3, 14):
        worker = pool._create_worker_context()
        if not hasattr(worker, "initializer"):
            raise Refusal("The settings of this pool cannot be read.", "Create it on the worker.")
        settings |= {"initializer": worker.initializer, "initargs": worker.initargs}
    else:
        settings |= {"initializer": pool._initializer, "initargs": pool._initargs}
    return _remade(pool, ThreadPoolExecutor, settings, pool._shutdown)


@rebuilds
def process_pool(pool: Any, context: Context) -> Any:
    from concurrent.futures import ProcessPoolExecutor

    if any(not task.future.done() for task in list(pool._pending_work_items.values())):
        raise Refusal(*_BUSY)
    names = ("max_workers", "mp_context", "initializer", "initargs", "max_tasks_per_child")
    settings = {name: value for name in names if (value := vars(pool).get(f"_{name}")) is not None}
    return _remade(pool, ProcessPoolExecutor, settings, pool._shutdown_thread)


@rebuilds
def multiprocessing_thread_pool(pool: Any, context: Context) -> Any:
    from multiprocessing.pool import ThreadPool

    if any(not getattr(job, "ready", bool)() for job in list(pool._cache.values())):
        raise Refusal(*_BUSY)
    settings = {"processes": pool._processes, "initializer": pool._initializer, "initargs": pool._initargs}
    return _remade(pool, ThreadPool, settings, pool._state != "RUN")


@rebuilds
def future(obj: Future[Any], context: Context) -> Any:
    if not Future.done(obj):
        raise Refusal(*_PENDING)
    return plain_copy(obj, {"_waiters": [], "_done_callbacks": []})


@rebuilds
def asyncio_future(obj: Any, context: Context) -> Any:
    if not obj.done():
        raise Refusal(*_PENDING)
    is_standard = type(obj).__module__ == "_asyncio"  # of a finished task, only the outcome is left
    refuse_losing(
        obj, [*getattr(obj, "__dict__", ()), *["own class"] * (not is_standard)], "(list, ([obj.result()],))"
    )
    if obj.cancelled():
        return restore.asyncio_future, ("cancelled", None)
    if obj._exception is not None:
        return restore.asyncio_future, ("exception", obj._exception)
    return restore.asyncio_future, ("result", obj.result())
