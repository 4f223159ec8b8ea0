"""Temporary files and folders beside a target: making them, and clearing away those of dead writers.

A name is .farpickle-TARGET-HOST-PID-RANDOM.tmp. Its writer holds a lock on it where there are locks.
A name that ends in .old is a folder that was moved aside, and may be the only copy.
"""

import contextlib
import os
import re
import shutil
import socket
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterator

_NAME = re.compile(
    r"\.farpickle-(?P<target>\w{8})-(?P<host>\w{8})-(?P<pid>\d{1,9})-\w{12}\.(?P<kind>tmp|old)"
)
_FOREIGN_AGE_S = 3600  # another machine's locks and processes may be invisible here
_CROWDED, _CROWDED_PAUSE_S = 5000, 60  # listing such a folder at every save would take quadratic time
_last_crowded = ("", 0.0)


def _tag(text: str) -> str:
    return f"{zlib.crc32(os.fsencode(text)):08x}"


def name_beside(target: str, kind: str = "tmp") -> str:
    """Of a fixed length, so that the longest legal name has one too."""
    folder, name = os.path.split(target)
    tags = f"{_tag(name)}-{_tag(socket.gethostname())}-{os.getpid()}-{os.urandom(6).hex()}"
    return os.path.join(folder, f".farpickle-{tags}.{kind}")


if sys.platform == "win32":
    import _winapi

    def _try_lock(descriptor: int) -> bool | None:
        return None

    def _is_running(pid: int) -> bool:
        try:
            process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
        except OSError as error:
            return isinstance(error, PermissionError)
        try:
            return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT
        finally:
            _winapi.CloseHandle(process)

else:
    import fcntl

    def _try_lock(descriptor: int) -> bool | None:
        """None where the file system has no locks."""
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return False if isinstance(error, BlockingIOError) else None
        return True

    def _is_running(pid: int) -> bool:
        try:
            os.kill(pid, 0)
        except OSError as error:
            return isinstance(error, PermissionError)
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


def remove(path: str) -> None:
    """As far as it can. What stays is tried again by a later sweep."""
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
        if os.path.lexists(path):
            _make_writable(path)
            shutil.rmtree(path, ignore_errors=True)
        return
    with contextlib.suppress(OSError):
        if os.name == "nt":
            os.chmod(path, stat.S_IWRITE)
        os.unlink(path)


def _make_writable(top: str) -> None:
    with contextlib.suppress(OSError):
        os.chmod(top, stat.S_IRWXU)
    for folder, folders, files in os.walk(top):
        for name in folders + files if os.name == "nt" else folders:
            with contextlib.suppress(OSError):
                if not os.path.islink(path := os.path.join(folder, name)):
                    os.chmod(path, stat.S_IRWXU)


def _leftovers(folder: str) -> Iterator[tuple[str, re.Match[str]]]:
    global _last_crowded
    if _last_crowded[0] == folder and time.monotonic() < _last_crowded[1] + _CROWDED_PAUSE_S:
        return
    try:
        names = os.listdir(folder)
    except OSError:
        return
    if len(names) > _CROWDED:
        _last_crowded = folder, time.monotonic()
    for name in names:
        if parts := _NAME.fullmatch(name):
            yield os.path.join(folder, name), parts


def _is_abandoned(path: str, parts: re.Match[str], locked: bool | None) -> bool:
    if locked is False:
        return False
    if parts["host"] != _tag(socket.gethostname()):
        return time.time() - os.lstat(path).st_mtime > _FOREIGN_AGE_S * (1 if locked else 24)
    return locked or not _is_running(int(parts["pid"]))


def _remove_if_abandoned(path: str, parts: re.Match[str]) -> None:
    if sys.platform == "win32":
        if _is_abandoned(path, parts, None):
            remove(path)
        return
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        if _is_abandoned(path, parts, _try_lock(descriptor)):
            remove(path)
    finally:
        os.close(descriptor)


def sweep(folder: str) -> None:
    """Removes what killed writers left, whichever name they were writing."""
    for path, parts in _leftovers(folder):
        if parts["kind"] == "tmp":
            with contextlib.suppress(OSError):
                _remove_if_abandoned(path, parts)


def moved_aside(target: str) -> list[str]:
    """Former contents of `target` that a killed writer left, newest first."""
    folder, name = os.path.split(target)
    found = {}
    for path, parts in _leftovers(folder):
        with contextlib.suppress(OSError):
            if parts["kind"] == "old" and parts["target"] == _tag(name) and _is_abandoned(path, parts, None):
                found[path] = os.lstat(path).st_ctime_ns
    return sorted(found, key=found.__getitem__, reverse=True)
