"""mmap=True."""

import io
import mmap
import os
from typing import Any

from farpickle._interruptions import ignoring


def mapped(file: Any) -> memoryview | None:
    """All of the file, copy-on-write, or None where it is read. On Windows a mapping blocks the next save."""
    raw = getattr(file, "raw", file)
    if os.name != "nt" and isinstance(raw, io.FileIO):
        with ignoring(OSError):
            return memoryview(mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_COPY))
    return None
