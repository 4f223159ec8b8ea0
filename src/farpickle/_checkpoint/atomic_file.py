"""Replaces a file whole, or not at all."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

from farpickle._checkpoint import scratch, syncing
from farpickle._checkpoint.permissions import give_permissions, permissions_of
from farpickle._checkpoint.retrying import retry

AnyPath = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


def resolve(given: str) -> tuple[str, os.stat_result | None]:
    """The absolute path behind any symlinks, and what is there now."""
    if not given:
        raise FileNotFoundError(errno.ENOENT, "The path is empty", given)
    try:
        status = retry(lambda: os.stat(given), given)
    except FileNotFoundError:
        status = None
    folder, name = os.path.split(given)
    if os.name == "nt" and name not in ("", ".", "..") and not os.path.islink(given):
        # There realpath() opens the file, and gives a stale name while it is being replaced.
        return os.path.join(os.path.realpath(folder), name), status
    return os.path.realpath(given), status


@contextlib.contextmanager
def blaming(given: str) -> Iterator[None]:
    """Makes an error name the user's path in place of a temporary one, or of none."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or ".farpickle-" in str(error.filename)):
            error.filename = given
            del error.filename2
        raise


@contextlib.contextmanager
def atomic_file(path: AnyPath) -> Iterator[BinaryIO]:
    given = os.fsdecode(path)
    target, status = resolve(given)
    if not os.path.basename(given) or (status and stat.S_ISDIR(status.st_mode)):
        raise IsADirectoryError(errno.EISDIR, "Expected the name of a file, not of a folder", given)
    if status and not stat.S_ISREG(status.st_mode):  # a device or a pipe must stay what it is
        with blaming(given), open(given, "wb") as device:
            yield device
        return
    scratch.sweep(os.path.dirname(target))
    with blaming(given):
        name, descriptor = scratch.claim(
            target, lambda name: os.open(name, _CREATE, 0o600 if status else 0o666)
        )
        file = open(descriptor, "wb")  # noqa: SIM115
        try:
            give_permissions(name, permissions_of(target, status))
            yield file
            file.flush()
            syncing.sync(descriptor)
            if os.name == "nt":  # elsewhere it stays open, and so locked, until it has its name
                file.close()
            retry(lambda: os.replace(name, target), given)
        except BaseException:
            with contextlib.suppress(OSError):
                file.close()
            scratch.remove(name)
            raise
        file.close()
        syncing.sync_folder(os.path.dirname(target))
