"""The contents of the file or database that an object stands for."""

import contextlib
import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from farpickle._recipes.context import Refusal
from farpickle.restore.file_identity import SETTLED_NS, contents_digest

_HASH_A_FILE = """
import hashlib, sys
digest = hashlib.sha256()
with open(sys.argv[1], "rb") as file:
    while chunk := file.read(1 << 20):
        digest.update(chunk)
print(digest.hexdigest())
"""


def _of_file(path: str) -> bytes:
    return contents_digest(path, os.path.getsize(path))


def _of_sqlite(path: str, mode: str) -> bytes:
    """A backup holds what has been committed, also to a write-ahead log, and none of the file's counters."""
    import sqlite3

    with tempfile.TemporaryDirectory() as folder:
        source = sqlite3.connect(f"{Path(path).as_uri()}?mode={mode}", uri=True)
        with contextlib.closing(source), contextlib.closing(sqlite3.connect(f"{folder}/copy")) as copy:
            source.execute(
                "PRAGMA schema_version"
            )  # raises for a lock, for which a backup would wait for ever
            copy.execute("PRAGMA synchronous = OFF")
            source.backup(copy)
        return _of_file(f"{folder}/copy")


def _of_locked_file(path: str) -> bytes:
    """Closing any descriptor of a file drops the locks that this process has on it."""
    return subprocess.run(
        [sys.executable, "-ISc", _HASH_A_FILE, path], capture_output=True, check=True
    ).stdout


@functools.lru_cache(maxsize=64)
def _of_database(path: str, database: str, *stamps: object) -> bytes:
    if database != "locked":
        # SQLite may keep our descriptor open, and the public module tells a connection's mode by those.
        return _of_sqlite(path, "ro" if database == "sqlite" else "rw")
    return b"".join(_of_locked_file(each) for each in (path, f"{path}.wal") if os.path.exists(each))


def digest_of(path: str, database: str | None) -> object:
    if os.path.isdir(path):
        files = sorted(each for each in Path(path).rglob("*") if each.is_file())
        return tuple((each.relative_to(path).as_posix(), _of_file(str(each))) for each in files)
    if not os.path.isfile(path):
        raise Refusal("It stands for data that is not in a file here.", "Leave it out with omit=.")
    if database is None:
        return _of_file(path)
    found = [os.stat(each) for each in (path, f"{path}-wal", f"{path}.wal") if os.path.exists(each)]
    stamps = [(each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in found]
    is_settled = time.time_ns() - max(max(stamp[2:]) for stamp in stamps) > SETTLED_NS
    return (_of_database if is_settled else _of_database.__wrapped__)(path, database, *stamps)
