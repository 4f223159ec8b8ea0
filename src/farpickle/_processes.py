"""Whether another process of this machine still runs."""

import os
import sys

from farpickle._interruptions import is_interruption


def is_running(pid: int) -> bool:
    try:
        if sys.platform == "win32":
            import _winapi

            process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
            try:
                return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT
            finally:
                _winapi.CloseHandle(process)
        os.kill(pid, 0)
    except OSError as error:
        if is_interruption(error):
            raise
        return isinstance(error, PermissionError)
    return True
