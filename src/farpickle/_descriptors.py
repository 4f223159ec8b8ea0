"""Opens a file that another process has open."""

import os
import sys

from farpickle._interruptions import ignoring

_SHARE_READ_WRITE_DELETE = 7


def open_descriptor(path: str | bytes, flags: int) -> int:
    """Windows opens a file that is deleted on closing only for those who agree to its deletion."""
    try:
        return os.open(path, flags, 0o666)
    except PermissionError:
        if sys.platform == "win32":
            import _winapi
            import msvcrt

            access = 0 if flags & os.O_WRONLY else _winapi.GENERIC_READ
            access |= _winapi.GENERIC_WRITE if flags & (os.O_WRONLY | os.O_RDWR) else 0
            with ignoring(OSError):  # the first error has the path
                handle = _winapi.CreateFile(
                    os.fsdecode(path), access, _SHARE_READ_WRITE_DELETE, 0, _winapi.OPEN_EXISTING, 0, 0
                )
                return msvcrt.open_osfhandle(handle, flags & (os.O_APPEND | os.O_NOINHERIT))
        raise
