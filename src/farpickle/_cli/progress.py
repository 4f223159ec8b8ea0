"""Output for commands that read large files: a bar on a terminal, and lines that survive a closed pipe."""

import contextlib
import importlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from farpickle._cli import UsageError
from farpickle._formats import meters
from farpickle._interruptions import ignoring

_DELAY_S = 0.5
_SCRIPTS_DELAY_S = 2
_LARGE = 1 << 25  # bytes; from here on the bar shows at once


def say(text: str) -> None:
    """Goes on quietly when the reader has left, so that the exit status still tells the result."""
    if sys.stdout is None:
        return
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except OSError as error:
        with open(os.devnull, "wb") as nowhere:  # or Python would fail again when it flushes at exit
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError) and os.name != "nt":  # which has other errors for it
            raise UsageError(f"cannot write the output: {error.strerror}") from None


class Bar:
    """Counts the bytes of several files. It shows only if standard error is a terminal."""

    def __init__(self, total: int | None, label: str | None = None) -> None:
        """With a `label` it is for a save or load of a script, and shows only once that takes long."""
        self._done = 0
        self._bar: Any = None
        if sys.stderr is not None and sys.stderr.isatty():
            columns, rows = 0, 0  # a terminal may not know its size, and tqdm would then draw nothing
            with ignoring(OSError, ValueError):
                columns, rows = os.get_terminal_size(sys.stderr.fileno())
            self._bar = importlib.import_module("tqdm").tqdm(
                total=total,
                unit="B",
                unit_scale=True,
                leave=False,
                miniters=0,
                desc=label,
                delay=_SCRIPTS_DELAY_S if label else 0 if (total or 0) >= _LARGE else _DELAY_S,
                ncols=(columns or 80) - 1,
                nrows=max(rows, 2),
            )

    def reach(self, position: int) -> None:
        """`position` is in the current file. A second pass over it moves the bar back."""
        if self._bar is not None:
            self._bar.update(min(self._done + position, self._bar.total or sys.maxsize) - self._bar.n)

    def finish_file(self, size: int, line: str) -> None:
        self._done += size
        if self._bar is not None:
            self._bar.clear()
        say(line)
        self.reach(0)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextlib.contextmanager
def bar(total: int) -> Iterator[Bar]:
    with contextlib.closing(Bar(total)) as shown:
        yield shown


@contextlib.contextmanager
def _meter(action: str, total: int | None) -> Iterator[Callable[[int], object]]:
    with contextlib.closing(Bar(total, action)) as shown:
        yield shown.reach


def show_for_checkpoints() -> None:
    meters.shown.append(_meter)
