"""Opens what a command is given: a file, a pipe, or `-` for standard input."""

import contextlib
import os
import select
import shutil
import stat
import tempfile
from collections.abc import Iterator
from typing import IO

from farpickle._cli import UsageError
from farpickle._storage.reading import open_file

STANDARD_INPUT = "-"
_PATIENCE_S = 3


def is_stream(status: os.stat_result) -> bool:
    return stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode)


def status_of(path: str) -> os.stat_result:
    return os.stat(0 if path == STANDARD_INPUT else path)


def _await_writer(descriptor: int, path: str, copy: IO[bytes]) -> None:
    """A named pipe that nothing writes to would keep the command waiting for ever."""
    if not select.select([descriptor], [], [], _PATIENCE_S)[0]:
        with contextlib.suppress(BlockingIOError):  # a writer has it open, and is slow
            if not copy.write(os.read(descriptor, 1)):
                raise UsageError(f"{path} is a pipe that nothing writes to")
    os.set_blocking(descriptor, True)


@contextlib.contextmanager
def opened(path: str) -> Iterator[IO[bytes]]:
    """A file that can seek. A pipe is copied to a temporary one, since it is read more than once."""
    if path != STANDARD_INPUT and not is_stream(os.stat(path)):
        with open_file(path) as file:
            yield file
        return
    is_input = path in (STANDARD_INPUT, "/dev/stdin")
    descriptor = os.dup(0) if is_input else os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
    with tempfile.TemporaryFile() as copy:
        with open(descriptor, "rb") as pipe:
            if not is_input and os.name != "nt":
                _await_writer(descriptor, path, copy)
            shutil.copyfileobj(pipe, copy)
        yield copy
