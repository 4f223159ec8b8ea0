"""A Lightning plugin for checksummed, atomic checkpoints: `Trainer(plugins=[CheckpointIO()])`."""

from __future__ import annotations

import copy
import importlib
import os
from collections.abc import Iterable
from typing import Any

import farpickle
from farpickle._engines import deep_copies
from farpickle._engines.lightning import checkpoints
from farpickle._interruptions import is_interruption
from farpickle._send.privacy import chosen_globals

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


class CheckpointIO(*_default_plugins()):  # type: ignore[misc]
    """Saves local checkpoints with farpickle.save. Remote paths, and removing, are left to Lightning."""

    def __init__(self, *, script_globals: Iterable[str] | bool = (), secrets: bool = False) -> None:
        """Both keywords are those of farpickle.save."""
        super().__init__()
        names = chosen_globals(script_globals)
        self._options: dict[str, Any] = {
            "script_globals": True if names is None else names,
            "secrets": secrets,
        }

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | os.PathLike[str], storage_options: Any = None
    ) -> None:
        if storage_options is not None:
            raise TypeError("farpickle's CheckpointIO takes no storage_options")
        if (local := checkpoints.local_path(path)) is None:
            super().save_checkpoint(checkpoint, path)
            return
        os.makedirs(os.path.dirname(local), exist_ok=True)
        with checkpoints.in_place_of_a_link(local) as name:
            farpickle.save(checkpoint, name, **self._options)

    def load_checkpoint(
        self, path: str | os.PathLike[str], map_location: Any = _stay_on_cpu, weights_only: bool | None = None
    ) -> Any:
        """Load a file of farpickle.save or of torch.save.

        As with torch.load, a file that would run code is refused unless `weights_only` is false.
        """
        with checkpoints.opened_if_ours(path) as file:
            if file is not None:
                from farpickle._engines.lightning import loading

                return _resumable(loading.load(file, map_location, weights_only))
        options = {} if weights_only is None else {"weights_only": weights_only}
        return super().load_checkpoint(path, map_location, **options)
