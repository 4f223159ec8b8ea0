"""An exception can come out of any line: a signal handler raises it there, for a timeout or a preemption.

It says nothing about the object or the file at hand. So whatever catches broadly lets it through.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType


def _code_of(handler: object) -> object:
    handler = getattr(handler, "func", handler)  # a partial
    return getattr(handler, "__code__", None) or getattr(type(handler).__call__, "__code__", None)


def _was_given_its_caller(frame: FrameType) -> bool:
    """As a handler is, after the signal's number. It may have uninstalled itself since."""
    if str(frame.f_globals.get("__name__")).partition(".")[0] == "farpickle":
        return False  # asking a running frame for its variables would keep them alive
    code, values = frame.f_code, list(map(frame.f_locals.get, frame.f_code.co_varnames))
    del values[code.co_argcount + 1 :]
    if values and type(values[-1]) is tuple:  # *arguments
        values[-1:] = values[-1]
    for at in range(1, len(values)):  # CPython 3.11 leaks a closure that it cannot allocate
        if type(values[at - 1]) is int and values[at] is frame.f_back is not None:
            return True
    return False


def is_interruption(error: BaseException) -> bool:
    if not isinstance(error, Exception) or isinstance(error, MemoryError):
        return True
    step = error.__traceback__
    handlers = filter(callable, map(_signal.getsignal, range(1, _signal.NSIG if step else 0)))
    codes = set(map(id, map(_code_of, handlers)))
    while step:
        if id(step.tb_frame.f_code) in codes or _was_given_its_caller(step.tb_frame):
            return True
        step = step.tb_next
    return False


class ignoring:
    """contextlib.suppress, except for interruptions."""

    def __init__(self, *kinds: type[Exception]) -> None:
        self._kinds = kinds

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        return isinstance(error, self._kinds) and not is_interruption(error)
