"""A Queue pickles in a thread, which drops the item when that fails. Here put() pickles, and so raises."""

from __future__ import annotations

import functools
import sys

from farpickle._engines.multiprocessing.pickler import Written
from farpickle._interruptions import is_interruption

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._engines.patches import Patches


def hook(queues: Any, patches: Patches) -> None:
    base = queues.Queue

    @functools.lru_cache(maxsize=16)
    def has_own_feeder(cls: Any) -> bool:
        """Such as an executor's, which gives the error to the task's future."""
        names = ("_start_thread", "_feed", "_on_queue_feeder_error")
        return any(getattr(cls, name) is not getattr(base, name) for name in names)

    def replace_put(cls: Any) -> None:
        own = cls.put

        @functools.wraps(own)
        def put(self: Any, obj: object, block: bool = True, timeout: float | None = None) -> None:
            if not (self._closed or has_own_feeder(self.__class__) or obj is queues._sentinel):
                try:
                    obj = Written(queues._ForkingPickler.dumps(obj))
                except Exception as error:
                    if is_interruption(error):
                        raise
                    if sys._getframe(1).f_globals.get("__name__") != "torch.utils.data._utils.worker":
                        raise
                    obj = obj[0], _RaisesInTheLoader(error)  # type: ignore[index]
            own(self, obj, block, timeout)

        patches.replace(cls, "put", put)

    replace_put(base)
    replace_put(queues.JoinableQueue)


def _raise(error: Exception) -> None:
    raise error


class _RaisesInTheLoader:
    """A DataLoader's worker would die of the error, and its loader say no more than that."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    def __reduce__(self) -> tuple[Any, ...]:
        return _raise, (self._error,)
