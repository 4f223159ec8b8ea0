"""What replaces a file or a folder lets in the same people."""

import errno
import os
import stat
import sys
from typing import NamedTuple

from farpickle._interruptions import ignoring

_ACCESS_LISTS = ("system.posix_acl_access", "system.posix_acl_default", "system.nfs4_acl")
_NONE = (errno.ENODATA, errno.ENOTSUP, errno.ENOENT) if sys.platform == "linux" else ()


class Permissions(NamedTuple):
    status: os.stat_result
    access_lists: dict[str, bytes]


def _access_lists(path: str) -> dict[str, bytes]:
    found = {}
    if sys.platform == "linux":
        for name in _ACCESS_LISTS:
            try:
                found[name] = os.getxattr(path, name)
            except OSError as error:
                if error.errno not in _NONE:
                    raise
    return found


def permissions_of(path: str, status: os.stat_result | None) -> Permissions | None:
    return None if status is None else Permissions(status, _access_lists(path))


def give_permissions(path: str, old: Permissions | None, extra_mode: int = 0) -> None:
    """The owner and the mode are set as far as that is allowed. An access list that cannot be is an error:
    the mode alone would give the group what the list gave to one user."""
    if old is None or sys.platform == "win32":
        return
    for owner in (old.status.st_uid, -1):
        with ignoring(OSError):
            os.chown(path, owner, old.status.st_gid)
            break
    if sys.platform == "linux":
        for name in _access_lists(path).keys() - old.access_lists.keys():  # inherited from the folder
            os.removexattr(path, name)
        for name, entries in old.access_lists.items():
            os.setxattr(path, name, entries)
    with ignoring(OSError):
        os.chmod(path, stat.S_IMODE(old.status.st_mode) | extra_mode)
