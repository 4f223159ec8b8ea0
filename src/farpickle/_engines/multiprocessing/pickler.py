"""Puts our pickler behind ForkingPickler, which too many modules bind by name to replace it."""

from __future__ import annotations

import functools
import io
import pickle
import sys

import farpickle
from farpickle import _registry
from farpickle._engines.multiprocessing import receivers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from farpickle._engines.patches import Patches

_REFUSALS = (pickle.PicklingError, TypeError, RuntimeError)
_UNDELIVERED = "This item was put on the queue, but could not be sent."


def _comes_from_multiprocessing(error: Exception) -> bool:
    step = error.__traceback__
    while step and step.tb_next:
        step = step.tb_next
    return step is not None and str(step.tb_frame.f_globals.get("__name__")).startswith("multiprocessing.")


def _as_multiprocessing_refuses(error: Exception) -> Exception:
    """Programs catch the errors that multiprocessing raises for its own locks, queues and pools."""
    if not isinstance(error, farpickle.UnpicklableError):
        return error
    if isinstance(cause := error.__cause__, RuntimeError) and _comes_from_multiprocessing(cause):
        cause.add_note(str(error))
        return cause
    from farpickle._recipes import immovable

    for problem in error.problems:
        if problem.reason == immovable.INHERITED_ONLY:
            kind = problem.type.rpartition(".")[2]
            own = RuntimeError(f"{kind} objects should only be shared between processes through inheritance")
        elif problem.reason == immovable.PROCESS_POOL:
            own = NotImplementedError("pool objects cannot be passed between processes or pickled")
        else:
            continue
        own.add_note(str(error))
        return own
    return error


class _Pickler(farpickle.Pickler):
    def dump(self, obj: object, /) -> None:
        if launch := receivers.launch_in_progress():
            # The memo owns what reducers made, such as a tensor whose descriptor the child inherits.
            launch.picklers.append(self)
        try:
            super().dump(obj)
        except farpickle.UnpicklableError as error:
            if (refusal := _as_multiprocessing_refuses(error)) is error:
                raise
            raise refusal from None


def _raise_undelivered(error: Exception) -> NoReturn:
    error.add_note(_UNDELIVERED)
    raise error


class _Undelivered:
    """Takes an item's place on a queue, and raises in the get() that would have waited for ever."""

    def __init__(self, error: Exception) -> None:
        self.error = error

    def __reduce__(self) -> tuple[Any, ...]:
        return _raise_undelivered, (self.error,)


def _would_drop_the_item(caller: Any) -> bool:
    """Whether `caller` is the feeder of a queue that has no error handler of its own."""
    if caller.f_globals.get("__name__") != "multiprocessing.queues":
        return False
    return caller.f_locals.get("onerror") is caller.f_globals["Queue"]._on_queue_feeder_error


def hook(reduction: Any, patches: Patches) -> None:
    forking = reduction.ForkingPickler
    own_dumps = vars(forking)["dumps"].__func__
    own_new = forking.__new__
    shared: Any = farpickle.Pickler(io.BytesIO())
    shared._receiver_has = receivers.receiver_has

    def reducers() -> dict[Any, Any]:
        return {**forking._copyreg_dispatch_table, **_registry.reducers, **forking._extra_reducers}

    def new(cls: type, *args: Any, **options: Any) -> Any:
        if cls is not forking or not args:
            return own_new(cls)
        file, protocol, *rest = args if len(args) > 1 else (args[0], None)
        made: Any = _Pickler(
            file, pickle.DEFAULT_PROTOCOL if protocol is None else protocol, *rest, **options
        )
        made.dispatch_table = reducers()
        made._receiver_has = receivers.receiver_has
        return made

    def dumps(cls: type, obj: object, protocol: int | None = None) -> Any:
        if cls is not forking:
            return own_dumps(cls, obj, protocol)
        shared.dispatch_table = reducers()
        try:
            return memoryview(shared._dumps(obj, pickle.DEFAULT_PROTOCOL if protocol is None else protocol))
        except _REFUSALS as error:
            refusal = _as_multiprocessing_refuses(error)
            if not _would_drop_the_item(sys._getframe(1)):
                if refusal is error:
                    raise
                raise refusal from None
            import traceback

            traceback.print_exception(refusal)
            return memoryview(shared._dumps(_Undelivered(refusal)))

    reducers()  # fails here, and not in a job, if the class is not as expected
    patches.add(forking, "__new__", staticmethod(new))
    patches.replace(forking, "dumps", classmethod(dumps))
    patches.replace(forking, "loads", farpickle.loads)


def hook_queues(queues: Any, patches: Patches) -> None:
    joinable = queues.JoinableQueue

    @functools.wraps(joinable.get)
    def get(self: Any, block: bool = True, timeout: float | None = None) -> Any:
        try:
            return super(joinable, self).get(block, timeout)
        except _REFUSALS as error:
            if _UNDELIVERED in getattr(error, "__notes__", ()):
                self.task_done()  # nobody got the item, so nobody else will, and join() would wait
            raise

    patches.replace(joinable, "get", get)
