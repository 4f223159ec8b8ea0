"""Replaces a file whole, or not at all."""

import contextlib
import errno
import os
import re
import stat
from collections.abc import Callable, Iterator
from typing import BinaryIO

from farpickle._interruptions import ignoring
from farpickle._storage import scratch, syncing
from farpickle._storage.permissions import give_permissions, permissions_of
from farpickle._storage.retrying import retry

AnyPath = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_DESCRIPTORS = re.compile(r"/dev/fd|/proc/\d+(/task/\d+)?/fd")
_MOST_LINKS = 40
# From mounts of object stores, a file that is a mount of its own, and another user's file in /tmp.
_NO_RENAMING = {
    errno.ENOTSUP,
    errno.EOPNOTSUPP,
    errno.ENOSYS,
    errno.EXDEV,
    errno.EBUSY,
    errno.EPERM,
    errno.EINVAL,
}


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


def _is_a_descriptor(path: str) -> bool:
    """Whether it leads through /dev/fd, as /dev/stdout does. Its owner has that very file open."""
    for _ in range(_MOST_LINKS):
        folder = os.path.realpath(os.path.dirname(path))
        if _DESCRIPTORS.fullmatch(folder):
            return True
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return False


def require_writable(given: str, status: os.stat_result | None) -> None:
    """Renaming asks only the folder, and would pass over what its owner has write-protected."""
    if status is None or (
        status.st_mode & stat.S_IWUSR and (os.name == "nt" or status.st_uid == os.geteuid())
    ):
        return
    as_whom = {"effective_ids": True} if os.access in os.supports_effective_ids else {}
    if not os.access(given, os.W_OK, **as_whom) and os.access(given, os.F_OK, **as_whom):
        raise PermissionError(errno.EACCES, "It is write-protected, so it is not replaced", given)


class CannotReplace(OSError):
    """The place takes no temporary file or no renaming, though it may take a plain write."""


@contextlib.contextmanager
def renaming(given: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_RENAMING or (os.name == "nt" and isinstance(error, PermissionError)):
            raise
        text = (
            f"It cannot be replaced atomically, because renaming fails there ({error.strerror}). "
            "Save to a local disk and copy the result, or write the file with dump()"
        )
        kind = _CannotReplaceForbidden if isinstance(error, PermissionError) else CannotReplace
        raise kind(error.errno, text, given) from error


class _CannotReplaceForbidden(CannotReplace, PermissionError):
    pass


@contextlib.contextmanager
def atomic_file(path: AnyPath, *, for_engine: bool = False) -> Iterator[BinaryIO]:
    """An engine's own save does not wait for the disk, and so `for_engine` does not either."""
    given = os.fsdecode(path)
    target, status = resolve(given)
    if not os.path.basename(given) or (status and stat.S_ISDIR(status.st_mode)):
        raise IsADirectoryError(errno.EISDIR, "Expected the name of a file, not of a folder", given)
    if (status and not stat.S_ISREG(status.st_mode)) or _is_a_descriptor(given):  # it must stay what it is
        with blaming(given), open(given, "wb") as device:
            yield device
        return
    require_writable(given, status)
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
            if not for_engine:
                syncing.sync(descriptor)
            if os.name == "nt":  # elsewhere it stays open, and so locked, until it has its name
                file.close()
            with renaming(given):
                retry(lambda: os.replace(name, target), given)
        except BaseException:
            with ignoring(OSError):
                file.close()
            scratch.remove(name)
            raise
        file.close()
        if not for_engine:
            syncing.sync_folder(os.path.dirname(target))


def write_for_engine(path: str, write: Callable[[BinaryIO], object]) -> None:
    """Atomically where that can be done, and else in place as the engine would."""
    with ignoring(CannotReplace, PermissionError):
        with atomic_file(path, for_engine=True) as file:
            write(file)
        return
    with open(path, "wb") as plain:
        write(plain)
