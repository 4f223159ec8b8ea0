"""A Lightning plugin for checksummed, atomic checkpoints: `Trainer(plugins=[CheckpointIO()])`."""

from __future__ import annotations

import concurrent.futures
import contextlib
import copy
import functools
import importlib
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import Any

from farpickle._api import background, saving
from farpickle._engines import deep_copies
from farpickle._engines.lightning import checkpoints
from farpickle._interruptions import is_interruption
from farpickle._storage import urls
from farpickle._storage.atomic_file import atomic_file

__all__ = ["CheckpointIO"]


def _default_plugins() -> list[Any]:
    """`lightning` and `pytorch_lightning` each accept only subclasses of their own copy."""
    found, failure = [], None
    for package in ("lightning.fabric", "lightning_fabric"):
        try:
            found.append(importlib.import_module(f"{package}.plugins.io.torch_io").TorchCheckpointIO)
        except ImportError as error:
            failure = failure or error
    if not found:
        message = "farpickle.lightning needs Lightning. Run `pip install lightning`."
        raise ModuleNotFoundError(message, name="lightning") from failure
    return found


def _stay_on_cpu(storage: Any, location: str) -> Any:
    return storage


class _CopyableState(dict[Any, Any]):
    """A callback's state that holds a lock or the like. It is copied and saved as a plain dict."""

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[Any, Any]:
        return deep_copies.round_trip(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def _resumable(checkpoint: Any) -> Any:
    """Lightning deep-copies each callback's state as it resumes, and install() may not have been called."""
    states = checkpoint.get("callbacks") if isinstance(checkpoint, dict) else None
    if isinstance(states, dict):
        for key, state in states.items():
            if type(state) is dict:
                try:
                    copy.deepcopy(state)
                except Exception as error:
                    if is_interruption(error):
                        raise
                    states[key] = _CopyableState(state)
    return checkpoint


@contextlib.contextmanager
def _local_file(path: str) -> Iterator[Any]:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with checkpoints.in_place_of_a_link(path) as name, atomic_file(name) as file:
        yield file


@contextlib.contextmanager
def _remote_file(url: object, options: Any) -> Iterator[Any]:
    store, name = urls.locate(url, options)
    urls.make_folder(store, name.rpartition("/")[0])
    with urls.whole_file(store, name) as file:
        yield file


class CheckpointIO(*_default_plugins()):  # type: ignore[misc]
    """Saves checkpoints as farpickle.save does, to a disk or a URL."""

    def __init__(
        self,
        *,
        script_globals: Iterable[str] | bool = (),
        secrets: bool = False,
        compress: bool | str = False,
        wait: bool = True,
    ) -> None:
        """The keywords are those of farpickle.save."""
        super().__init__()
        self._saver = saving.Saver(script_globals=script_globals, secrets=secrets, compress=compress)
        self._wait = wait
        self._pending: list[Future[None]] = []

    def __getstate__(self) -> dict[str, Any]:
        """A spawned rank gets a copy."""
        return vars(self) | {"_pending": []}

    def _collect(self) -> None:
        """Raises the error of a background save that has failed."""
        while self._pending and self._pending[0].done():
            self._pending.pop(0).result()

    def _finish(self) -> None:
        concurrent.futures.wait(self._pending)
        self._collect()

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | os.PathLike[str], storage_options: Any = None
    ) -> None:
        """`storage_options` are fsspec's, for a URL."""
        self._collect()
        if (local := checkpoints.local_path(path)) is None:
            open_file = functools.partial(_remote_file, path, storage_options)
        elif storage_options is not None:
            raise TypeError("farpickle's CheckpointIO takes storage_options only for a URL")
        else:
            open_file = functools.partial(_local_file, local)
        target = saving.Target(open_file, repr(local or path), id(self))
        if (future := self._saver.save(checkpoint, target, self._wait)) is not None:
            self._pending.append(future)

    def remove_checkpoint(self, path: str | os.PathLike[str]) -> None:
        """Lightning removes the old checkpoint right after saving the new one, which must land first."""
        self._collect()
        remove, before = super().remove_checkpoint, list(self._pending)
        if not before:
            remove(path)
            return
        path = checkpoints.local_path(path) or path

        def remove_unless_failed() -> None:
            if all(Future.exception(future) is None for future in before):  # this does not collect it
                remove(path)

        self._pending.append(background.submit(id(self), repr(path), remove_unless_failed))

    def teardown(self) -> None:
        self._finish()

    def load_checkpoint(
        self, path: str | os.PathLike[str], map_location: Any = _stay_on_cpu, weights_only: bool | None = None
    ) -> Any:
        """Load a file of farpickle.save or of torch.save.

        As with torch.load, a file that would run code is refused unless `weights_only` is false.
        """
        self._finish()
        with checkpoints.opened_if_ours(path) as file:
            if file is not None:
                from farpickle._engines.lightning import loading

                return _resumable(loading.load(file, map_location, weights_only))
        options = {} if weights_only is None else {"weights_only": weights_only}
        return super().load_checkpoint(path, map_location, **options)
