"""Read-only handles of h5py. Streams name these functions, so they cannot change."""

import hashlib
import os
from typing import Any

from farpickle.restore.file_identity import require_same

_SAMPLE_BYTES = 1 << 16


def _sampled(path: str) -> bytes:
    """How the first release knows a file: by its size and both ends."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        head = file.read(_SAMPLE_BYTES)
        file.seek(max(size - _SAMPLE_BYTES, 0))
        return hashlib.sha256(b"%d:%b%b" % (size, head, file.read())).digest()[:16]


def handle(cls: Any, path: str, expected: Any, options: dict[str, Any], name: str | None) -> Any:
    """The file itself if `name` is None."""
    import h5py

    if isinstance(expected, tuple):
        require_same(path, expected, may_grow=False)
    elif expected is not None and _sampled(path) != expected:
        raise OSError(f"{path} is not the file that the sender had open: its contents differ")
    if name is not None:
        found = h5py.File(path, "r", **options)[name]
        return found if type(found) is cls else cls(found.id)
    file = object.__new__(cls)
    h5py.File.__init__(file, path, "r", **options)
    return file
