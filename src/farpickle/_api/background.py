"""Saves that go on after the call. Those of one lane land in order, and none is lost in silence."""

import concurrent.futures
import contextlib
import importlib
import os
import sys
import threading
import traceback
import weakref
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from farpickle import _core, _exits
from farpickle._interruptions import ignoring

_MOST_COPIES = 2


class Future(concurrent.futures.Future[None]):
    """Asking it for the outcome makes a failure the caller's business."""

    def result(self, timeout: float | None = None) -> None:
        self.exception(timeout)
        return super().result()

    def exception(self, timeout: float | None = None) -> BaseException | None:
        error = super().exception(timeout)
        with _saves.changed:
            _saves.uncollected.pop(id(self), None)
            _decide_status()
        return error


class _Saves:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.copies = 0  # of objects, that are being made or written
        self.lanes: dict[Hashable, list[threading.Thread]] = {}  # the pending saves of each, in order
        self.uncollected: dict[int, str] = {}  # the id of a future -> the report of its failure
        self.has_lost_one = False
        self.watches_exit = False


_saves = _Saves()


def _decide_status() -> None:
    """It stands at 1 while a save is pending, in case Python ends without waiting for it."""
    _core.fail_at_exit(bool(_saves.has_lost_one or _saves.lanes or _saves.uncollected))


def _report(key: int) -> None:
    with _saves.changed:
        if (text := _saves.uncollected.pop(key, None)) is not None:
            _saves.has_lost_one = True
            with ignoring(AttributeError, OSError, ValueError):
                sys.stderr.write(text)
                sys.stderr.flush()


def wait_for(lane: Hashable) -> None:
    with _saves.changed:
        _saves.changed.wait_for(lambda: lane not in _saves.lanes)


def _wait_for_all() -> None:
    with _saves.changed:
        _saves.changed.wait_for(lambda: not _saves.lanes)


def settle() -> None:
    """For the end of the process."""
    _wait_for_all()
    with _saves.changed:
        for key in list(_saves.uncollected):
            _report(key)


def _settle_child() -> None:
    """A child of multiprocessing may end with os._exit(), past every exit function."""
    settle()
    if _saves.has_lost_one:
        with ignoring(AttributeError, OSError, ValueError):
            sys.stdout.flush()
        os._exit(1)


def _watch_exit() -> None:
    if not _saves.watches_exit:
        _saves.watches_exit = True
        # These run last to first. So uploads end before the pools of threads that they may use are closed.
        with ignoring(RuntimeError):
            importlib.import_module("concurrent.futures.thread")
            vars(threading)["_register_atexit"](_wait_for_all)
        processes = sys.modules.get("multiprocessing.process")
        if processes is not None and processes.parent_process() is not None:
            from multiprocessing import util

            util.Finalize(None, _settle_child, exitpriority=-1000)


def _forget_the_parents() -> None:
    global _saves
    _saves = _Saves()
    _core.fail_at_exit(False)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_the_parents)


@contextlib.contextmanager
def room_for_a_copy() -> Iterator[contextlib.ExitStack]:
    """Waits while two are pending. The room is given back when the stack, or its `pop_all()`, closes."""

    def give_back() -> None:
        with _saves.changed:
            _saves.copies -= 1
            _saves.changed.notify_all()

    with contextlib.ExitStack() as stack:
        with _saves.changed:
            _saves.changed.wait_for(lambda: _saves.copies < _MOST_COPIES)
            _saves.copies += 1
            stack.callback(give_back)
        yield stack


def submit(lane: Hashable, what: str, job: Callable[[], object]) -> Future:
    future = Future()
    future.set_running_or_notify_cancel()
    weakref.finalize(future, _report, id(future)).atexit = False  # once it is gone, nobody can ask
    held = [future]

    def run() -> None:
        with _saves.changed:
            _saves.changed.wait_for(lambda: _saves.lanes[lane][0] is thread)
        failure: Any = None
        try:
            job()
        except BaseException as error:  # noqa: BLE001 - the future has it
            details = "".join(traceback.format_exception(error))
            _saves.uncollected[id(held[0])] = f"farpickle: the background save of {what} failed:\n{details}"
            failure = error
        with _saves.changed:
            _saves.lanes[lane].remove(thread)
            if not _saves.lanes[lane]:
                del _saves.lanes[lane]
            _decide_status()
            _saves.changed.notify_all()
        # No frame of the traceback may keep the future, or nothing would notice that it has been dropped.
        held.pop().set_result(None) if failure is None else held.pop().set_exception(failure)

    _watch_exit()
    thread = threading.Thread(target=run, name="farpickle-save", daemon=False)
    with _saves.changed:
        _saves.lanes.setdefault(lane, []).append(thread)
        _decide_status()
        # Once the main thread has ended, Python may not wait for a new one, nor call a new exit function.
        is_started = threading.main_thread().is_alive() and not _exits.has_begun
        try:
            if is_started:
                thread.start()
        except RuntimeError:
            is_started = False
    if not is_started:
        run()
        _report(id(future))
    return future
