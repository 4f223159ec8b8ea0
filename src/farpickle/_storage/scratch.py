"""Temporary files and folders beside a target: making them, and clearing away those of dead writers.

A name is .farpickle-TARGET-HOST-PID-RANDOM.tmp. Its writer holds a lock on it where there are locks.
A name that ends in .old is a folder that was moved aside, and may be the only copy.
"""

import errno
import os
import re
import shutil
import socket
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterator

from farpickle._interruptions import ignoring, is_interruption
from farpickle._processes import is_running

_NAME = re.compile(
    r"\.farpickle-(?P<target>\w{8})-(?P<host>\w{8})-(?P<pid>\d{1,9})-\w{12}\.(?P<kind>tmp|old)"
)
_FOREIGN_AGE_S = 3600  # another machine's locks and processes may be invisible here
_NAMES_PER_SAVE = 200  # listing a larger folder at every save would take quadratic time
_MOST_FOLDERS = 1000
_saves_until_sweep: dict[str, int] = {}


def _tag(text: str) -> str:
    return f"{zlib.crc32(os.fsencode(text)):08x}"


def name_beside(target: str, kind: str = "tmp") -> str:
    """Of a fixed length, so that the longest legal name has one too."""
    folder, name = os.path.split(target)
    tags = f"{_tag(name)}-{_tag(socket.gethostname())}-{os.getpid()}-{os.urandom(6).hex()}"
    return os.path.join(folder, f".farpickle-{tags}.{kind}")


def _try_lock(descriptor: int) -> bool | None:
    """None where the file system has no locks."""
    if sys.platform == "win32":
        return None
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if is_interruption(error):
            raise
        return False if isinstance(error, BlockingIOError) else None
    return True


def claim(target: str, create: Callable[[str], int]) -> tuple[str, int]:
    """A new name, and the locked descriptor that `create` gave for it."""
    while True:
        name = name_beside(target)
        descriptor = create(name)
        # A sweep may have come between the two steps.
        if _try_lock(descriptor) is not False and os.path.lexists(name):
            return name, descriptor
        os.close(descriptor)


def create_folder(name: str) -> int:
    os.mkdir(name)
    try:
        return os.open(os.devnull if os.name == "nt" else name, os.O_RDONLY)
    except FileNotFoundError:  # swept already, which claim() notices
        return os.open(os.devnull, os.O_RDONLY)


def require_whole(name: str, descriptor: int, given: str) -> None:
    """Another host takes a folder that has not changed for long for a dead writer's, and removes it."""
    if not os.path.isdir(name) or (
        os.name != "nt" and not os.path.samestat(os.fstat(descriptor), os.stat(name))
    ):
        raise FileNotFoundError(errno.ENOENT, "The new folder was removed while it was written", given)


def remove(path: str) -> None:
    """As far as it can. What stays is tried again by a later sweep."""
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
        if os.path.lexists(path):
            _make_writable(path)
            shutil.rmtree(path, ignore_errors=True)
        return
    with ignoring(OSError):
        if os.name == "nt":
            os.chmod(path, stat.S_IWRITE)
        os.unlink(path)


def _make_writable(top: str) -> None:
    with ignoring(OSError):
        os.chmod(top, stat.S_IRWXU)
    for folder, folders, files in os.walk(top):
        for name in folders + files if os.name == "nt" else folders:
            with ignoring(OSError):
                if not os.path.islink(path := os.path.join(folder, name)):
                    os.chmod(path, stat.S_IRWXU)


def _leftovers(folder: str) -> Iterator[tuple[str, re.Match[str]]]:
    try:
        names = os.listdir(folder)
    except OSError as error:
        if is_interruption(error):
            raise
        return
    if len(_saves_until_sweep) > _MOST_FOLDERS:
        _saves_until_sweep.clear()
    if not _saves_until_sweep.get(folder):
        _saves_until_sweep[folder] = len(names) // _NAMES_PER_SAVE
    for name in names:
        if parts := _NAME.fullmatch(name):
            yield os.path.join(folder, name), parts


def _last_change(top: str) -> float:
    """Writing in a subfolder leaves the time of the folder as it was."""
    paths = [
        os.path.join(folder, name) for folder, folders, files in os.walk(top) for name in folders + files
    ]
    return max(os.lstat(path).st_mtime for path in (top, *paths))


def _is_abandoned(path: str, parts: re.Match[str], locked: bool | None) -> bool:
    if locked is False:
        return False
    if parts["host"] != _tag(socket.gethostname()):
        return time.time() - _last_change(path) > _FOREIGN_AGE_S * (1 if locked else 24)
    return locked or not is_running(int(parts["pid"]))


def _remove_if_abandoned(path: str, parts: re.Match[str]) -> None:
    if sys.platform == "win32":
        if _is_abandoned(path, parts, None):
            remove(path)
        return
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        if _is_abandoned(path, parts, _try_lock(descriptor)):
            # Under another name first: a writer that lives after all then finds nothing, and not a part.
            os.rename(path, doomed := name_beside(path))
            remove(doomed)
    finally:
        os.close(descriptor)


def is_due(folder: str) -> bool:
    return not _saves_until_sweep.get(folder)


def sweep(folder: str) -> None:
    """Removes what killed writers left, whichever name they were writing."""
    if not is_due(folder):
        _saves_until_sweep[folder] = _saves_until_sweep.get(folder, 1) - 1
        return
    for path, parts in _leftovers(folder):
        if parts["kind"] == "tmp":
            with ignoring(OSError):
                _remove_if_abandoned(path, parts)


def moved_aside(target: str) -> list[str]:
    """Former contents of `target` that a killed writer left, newest first."""
    folder, name = os.path.split(target)
    found = {}
    for path, parts in _leftovers(folder):
        with ignoring(OSError):
            if parts["kind"] == "old" and parts["target"] == _tag(name) and _is_abandoned(path, parts, None):
                found[path] = os.lstat(path).st_ctime_ns
    return sorted(found, key=found.__getitem__, reverse=True)
