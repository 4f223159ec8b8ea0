"""Opens a file that a writer may be replacing."""

import errno
import os
from typing import Any, BinaryIO

from farpickle._storage.retrying import retry


def open_file(path: Any) -> BinaryIO:
    name = os.fsdecode(path)
    if os.path.isdir(name):  # Windows would call it a sharing violation
        raise IsADirectoryError(errno.EISDIR, "Expected the name of a file, not of a folder", name)
    return retry(lambda: open(name, "rb"), name)
