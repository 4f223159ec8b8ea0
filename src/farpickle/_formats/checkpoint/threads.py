"""Shares jobs that release the GIL among a few threads."""

import collections
import os
import threading
from collections.abc import Callable, Iterable

LOCAL = min(os.cpu_count() or 1, 4)  # more do not make memory or a disk faster


def run_all(
    jobs: Iterable[Callable[[], object]], threads: int = LOCAL, between: Callable[[], object] = tuple
) -> None:
    """The calling thread works too, and calls `between` after each of its jobs. An error ends the rest."""
    pending = collections.deque(jobs)
    errors: list[BaseException] = []

    def work(after: Callable[[], object]) -> None:
        while not errors:
            try:
                job = pending.popleft()
            except IndexError:
                return
            job()
            after()

    def help_out() -> None:
        try:
            work(tuple)
        except BaseException as error:  # noqa: BLE001 - the calling thread raises it
            errors.append(error)

    helpers = []
    try:
        for _ in range(min(threads, len(pending)) - 1):
            helper = threading.Thread(target=help_out, name="farpickle-chunks")
            try:
                helper.start()
            except RuntimeError:  # Python is shutting down, or the system has no thread to spare
                break
            helpers.append(helper)
        work(between)
    finally:
        pending.clear()
        for helper in helpers:
            helper.join()
    try:
        if errors:
            raise errors[0]
    finally:
        errors.clear()  # or the traceback and the list would keep each other, and the buffers
