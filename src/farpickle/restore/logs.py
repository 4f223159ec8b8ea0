"""Log handlers. Streams name these functions, so they cannot change."""

import logging
import os
import socket
from typing import Any

from farpickle._interruptions import ignoring
from farpickle._processes import is_running


def sender() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


def _has_original_here(copy: Any) -> bool:
    handlers = [reference() for reference in list(vars(logging)["_handlerList"])]
    return any(
        getattr(each, "baseFilename", None) == copy.baseFilename
        and hasattr(each, "doRollover")
        and not ("shouldRollover" in vars(each) or each._closed)
        for each in handlers
    )


def should_roll_over(
    copy: Any, made_by: tuple[str, int], was_stored: bool, record: logging.LogRecord
) -> bool:
    """Two handlers that rotate one file delete each other's records. So a copy follows the file, and
    rotates it only once the original is gone."""
    is_current = False
    with ignoring(FileNotFoundError):
        is_current = copy.stream and os.path.samestat(
            os.fstat(copy.stream.fileno()), os.stat(copy.baseFilename)
        )
    if copy.stream and not is_current:
        copy.stream.close()
        copy.stream = None
    if not type(copy).shouldRollover(copy, record) or _has_original_here(copy):
        return False
    host, process = made_by
    return was_stored if host != socket.gethostname() else process == os.getpid() or not is_running(process)
