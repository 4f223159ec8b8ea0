"""Whether a file is still the one that the sender was reading. Streams hold these tuples."""

import functools
import os
import time

import xxhash

from farpickle._descriptors import open_descriptor

# Its size, a digest of that many bytes or None, and the time of its last change.
Identity = tuple[int, bytes | None, int]

LARGEST_HASHED = 1 << 30
_CHUNK = 1 << 20
_TICK_NS = 20_000_000  # a file's clock is coarse, so a change within one tick does not show
SETTLED_NS = 3_000_000_000


def _digest(path: str | bytes, size: int, *stamp: int) -> bytes:
    digest = xxhash.xxh3_128()
    with open(path, "rb", opener=open_descriptor) as file:
        while size and (chunk := file.read(min(size, _CHUNK))):
            digest.update(chunk)
            size -= len(chunk)
    return digest.digest()


_remembered_digest = functools.lru_cache(maxsize=256)(_digest)


def contents_digest(path: str | bytes, size: int) -> bytes:
    status = os.stat(path)
    if time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) < SETTLED_NS:
        return _digest(path, size)
    stamp = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return _remembered_digest(path, size, *stamp)


def identity_of(path: str | bytes) -> Identity:
    status = os.stat(path)
    if status.st_size <= LARGEST_HASHED:
        return status.st_size, contents_digest(path, status.st_size), 0
    if abs(time.time_ns() - status.st_mtime_ns) < _TICK_NS:
        time.sleep(_TICK_NS / 1e9)
    return status.st_size, None, status.st_mtime_ns


def require_same(path: str | bytes, identity: Identity, may_grow: bool = True) -> None:
    size, digest, changed = identity
    status = os.stat(path)
    if digest is None and (status.st_size, status.st_mtime_ns) != (size, changed):
        difference = "its size or time of change differs. A copy of a file over 1 GiB must keep that time"
    elif digest is not None and (
        (status.st_size != size and not may_grow) or contents_digest(path, size) != digest
    ):
        difference = "its contents differ"
    else:
        return
    raise OSError(f"{path!r} is not the file that the sender was reading: {difference}")
