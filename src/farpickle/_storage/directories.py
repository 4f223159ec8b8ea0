"""Replaces a folder whole, or not at all."""

import contextlib
import ctypes
import errno
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from farpickle._notes import add_note
from farpickle._storage import scratch, syncing
from farpickle._storage.atomic_file import AnyPath, blaming, renaming, require_writable, resolve
from farpickle._storage.permissions import give_permissions, permissions_of
from farpickle._storage.retrying import retry

_EXCHANGE = 2  # RENAME_EXCHANGE and RENAME_SWAP
_WORKING_FOLDER = -100
_NO_EXCHANGE = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM, errno.ENOENT, errno.EXDEV)


def _exchange(first: str, second: str) -> bool:
    """Swaps two names in one step. False where the system cannot, or the second is missing."""
    library = ctypes.CDLL(None, use_errno=True) if os.name == "posix" else None
    one, other = os.fsencode(first), os.fsencode(second)
    if sys.platform == "linux" and (swap := getattr(library, "renameat2", None)):
        failed = swap(_WORKING_FOLDER, one, _WORKING_FOLDER, other, _EXCHANGE)
    elif swap := getattr(library, "renamex_np", None):
        failed = swap(one, other, _EXCHANGE)
    else:
        return False
    if failed and (number := ctypes.get_errno()) not in _NO_EXCHANGE:
        raise OSError(number, os.strerror(number), second)
    return not failed


def _rename_if_free(source: str, target: str) -> bool:
    def rename() -> bool:
        try:
            os.rename(source, target)
        except OSError as error:
            if error.errno in (errno.EEXIST, errno.ENOTEMPTY) or (os.name == "nt" and os.path.isdir(target)):
                return False
            raise
        return True

    return retry(rename, target)


def _put_in_place(new: str, target: str, aside: list[str]) -> None:
    """Another writer may get in between any two steps, so this goes round until it is the last."""
    try:
        while not (_rename_if_free(new, target) or _exchange(new, target)):
            aside.append(scratch.name_beside(target, "old"))
            try:
                retry(lambda: os.rename(target, aside[-1]), target)
            except FileNotFoundError:
                aside.pop()
    except BaseException as error:
        if aside and os.path.lexists(aside[-1]):
            try:
                _rename_if_free(aside[-1], target)
            except OSError:
                add_note(error, f"The previous folder is whole, at {aside[-1]}.")
        raise


@contextlib.contextmanager
def atomic_directory(path: AnyPath) -> Iterator[Path]:
    """Yield an empty scratch folder that replaces `path` whole on a clean exit, and is removed on an error.

    Several writers at once all succeed, and the last one wins.
    """
    given = os.fsdecode(path)
    target, status = resolve(given)
    if status and not stat.S_ISDIR(status.st_mode):
        raise NotADirectoryError(errno.ENOTDIR, "Expected the name of a folder, not of a file", given)
    require_writable(given, status)
    parent = os.path.dirname(target)
    scratch.sweep(parent)
    aside = scratch.moved_aside(target) if not status or scratch.is_due(parent) else []
    if aside and not status:  # a writer was killed between its two renames
        with contextlib.suppress(FileNotFoundError):
            _rename_if_free(aside[0], target)
    with blaming(given):
        old = permissions_of(target, status)
        name, descriptor = scratch.claim(target, scratch.create_folder)
    try:
        with blaming(given):
            give_permissions(name, old, stat.S_IRWXU)  # no more open than the old one, but writable
        yield Path(name)
        with blaming(given):
            scratch.require_whole(name, descriptor, given)
            give_permissions(name, old)
            syncing.sync_tree(name)
            moved: list[str] = []
            with renaming(given):
                _put_in_place(name, target, moved)
            syncing.sync_folder(parent)
        for replaced in aside + moved:
            scratch.remove(replaced)
    finally:
        scratch.remove(name)  # after an exchange, the old folder
        os.close(descriptor)
