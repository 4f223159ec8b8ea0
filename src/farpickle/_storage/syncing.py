"""Gets files and names onto the disk."""

import errno
import os
import stat
import sys

from farpickle._interruptions import ignoring
from farpickle._storage.retrying import retry

_CANNOT_SYNC_FOLDERS = (errno.EBADF, errno.EINVAL, errno.EACCES, errno.EISDIR, errno.ENOTSUP)


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # its fsync stops at the drive's cache
        import fcntl

        with ignoring(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _sync_path(path: str, flags: int) -> None:
    descriptor = retry(lambda: os.open(path, flags), path)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def sync_folder(folder: str) -> None:
    if os.name == "nt":
        return
    try:
        _sync_path(folder, os.O_RDONLY)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC_FOLDERS:
            raise


def sync_tree(top: str) -> None:
    # Windows flushes only what is open for writing.
    flags, access = (os.O_RDWR, os.W_OK) if os.name == "nt" else (os.O_RDONLY, os.R_OK)
    for folder, _, names in os.walk(top):
        for name in names:
            path = os.path.join(folder, name)
            if stat.S_ISREG(os.lstat(path).st_mode) and os.access(path, access):
                _sync_path(path, flags)
        sync_folder(folder)
