"""A folder of files, on a disk or behind a URL."""

import contextlib
import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from farpickle._storage import syncing, urls
from farpickle._storage.atomic_file import atomic_file
from farpickle._storage.reading import open_file
from farpickle._storage.retrying import retry


class Folder:
    """It is made by the first file that is written."""

    def __init__(self, path: str) -> None:
        self._path = os.path.abspath(path)
        self.identity: Hashable = os.path.realpath(path)

    def address(self, name: str) -> Any:
        return Path(self._path, name)

    def names(self) -> list[str]:
        try:
            return os.listdir(self._path)
        except FileNotFoundError:
            return []

    def read(self, name: str) -> Any:
        return open_file(self.address(name))

    def write(self, name: str) -> contextlib.AbstractContextManager[Any]:
        if not os.path.isdir(self._path):
            os.makedirs(self._path, exist_ok=True)
            syncing.sync_folder(os.path.dirname(self._path))
        return atomic_file(self.address(name))

    def remove(self, name: str) -> None:
        path = os.path.join(self._path, name)
        retry(lambda: os.unlink(path), path)


class _RemoteFolder(Folder):
    def __init__(self, url: str, store: Any, path: str) -> None:
        self._url, self._store, self._path = url.rstrip("/"), store, path.rstrip("/")
        self.identity = repr(store.protocol), self._path

    def address(self, name: str) -> Any:
        return f"{self._url}/{name}"

    def names(self) -> list[str]:
        self._store.invalidate_cache(self._path)
        try:
            return [path.rpartition("/")[2] for path in self._store.ls(self._path, detail=False)]
        except FileNotFoundError:
            return []

    def read(self, name: str) -> Any:
        return urls.opened(self._store, f"{self._path}/{name}")

    def write(self, name: str) -> contextlib.AbstractContextManager[Any]:
        urls.make_folder(self._store, self._path)
        return urls.whole_file(self._store, f"{self._path}/{name}")

    def remove(self, name: str) -> None:
        self._store.rm_file(f"{self._path}/{name}")


def folder_at(path: Any, options: urls.Options) -> Folder:
    store, name = urls.locate(path, options)
    return Folder(name) if store is None else _RemoteFolder(os.fsdecode(path), store, name)
