"""Files behind a URL, through fsspec. One that is written is whole or absent."""

import contextlib
import io
import os
import re
from collections.abc import Iterator
from typing import Any

from farpickle._interruptions import ignoring

_URL = re.compile(r"([a-zA-Z][\w+.-]+::)*[a-zA-Z][\w+.-]+://")
_LOCAL = {"file", "local"}
# They publish an upload only when it is committed. Other stores may ignore `autocommit`.
_COMMITTING = {"s3", "s3a", "gs", "gcs"}
_READ_AHEAD = 1 << 20
_UPLOADED_PART = 16 << 20  # S3 takes 10,000 parts

Options = dict[str, Any] | None


def _protocols(store: Any) -> set[str]:
    return {store.protocol} if isinstance(store.protocol, str) else set(store.protocol)


def locate(path: Any, options: Options) -> tuple[Any, str]:
    """The store and the name in it. The store is None for a local path."""
    name = os.fsdecode(path)
    if not _URL.match(name):
        if options:
            raise ValueError(f"storage_options are for a URL, and {name!r} is a local path")
        return None, name
    try:
        import fsspec.core
    except ImportError:
        advice = "A URL needs fsspec. Run `pip install fsspec`, and its package for the store, such as s3fs."
        raise ModuleNotFoundError(advice, name="fsspec") from None
    store, name = fsspec.core.url_to_fs(name, **options or {})
    return None if _protocols(store) & _LOCAL and "::" not in os.fsdecode(path) else store, name


def opened(store: Any, name: str) -> Any:
    store.invalidate_cache(name)  # another process may have replaced it
    if "memory" in _protocols(store):  # all its readers would share one position
        return io.BytesIO(store.cat_file(name))
    return store.open(name, "rb", block_size=_READ_AHEAD)


@contextlib.contextmanager
def _committed(store: Any, name: str) -> Iterator[Any]:
    file = store.open(name, "wb", block_size=_UPLOADED_PART, autocommit=False)
    try:
        yield file
        file.close()
        file.commit()
    except BaseException:
        with ignoring(Exception):
            file.discard()
        file.closed = True  # or its finalizer would upload the rest
        raise
    finally:
        store.invalidate_cache(name)


@contextlib.contextmanager
def _renamed(store: Any, name: str) -> Iterator[Any]:
    folder, slash, _ = name.rpartition("/")
    scratch = f"{folder}{slash}.farpickle-{os.urandom(8).hex()}.tmp"
    try:
        with store.open(scratch, "wb") as file:
            yield file
        store.mv(scratch, name)
    except BaseException:
        with ignoring(Exception):
            store.rm_file(scratch)
        raise


def whole_file(store: Any, name: str) -> contextlib.AbstractContextManager[Any]:
    return _committed(store, name) if _protocols(store) & _COMMITTING else _renamed(store, name)


def make_folder(store: Any, name: str) -> None:
    if not _protocols(store) & _COMMITTING:  # these have no folders, and would create a bucket
        store.makedirs(name, exist_ok=True)
