"""Loads one of our checkpoints with torch.load's `map_location` and `weights_only`."""

import os
from typing import Any

import torch

import farpickle
from farpickle._load.gates import name_of


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "y", "yes", "true")


def _allowed_in_torch() -> tuple[list[Any], dict[str, Any]]:
    """With the other names that the user has given some of them."""
    pairs = [
        each if isinstance(each, tuple) else (each, None) for each in torch.serialization.get_safe_globals()
    ]
    return [obj for obj, _ in pairs], {name: obj for obj, name in pairs if name not in (None, name_of(obj))}


def load(file: Any, map_location: Any = None, weights_only: bool | None = None) -> Any:
    if weights_only is None:
        weights_only = not _is_set("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD")
    if not (weights_only or _is_set("TORCH_FORCE_WEIGHTS_ONLY_LOAD")):
        return farpickle.load(file, map_location=map_location)
    trusted, rename = _allowed_in_torch()
    try:
        return farpickle.safe_load(file, trusted=trusted, rename=rename, map_location=map_location)
    except farpickle.UntrustedError as error:
        if not error.names:
            raise
        raise farpickle.UntrustedError(
            f"Weights only load failed: the checkpoint uses {', '.join(map(ascii, error.names))}. "
            "If you trust the file, pass weights_only=False, which lets it run code. A class can also be "
            "allowed with torch.serialization.add_safe_globals.",
            error.names,
        ) from None
