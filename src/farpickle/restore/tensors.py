"""Torch storages whose bytes travelled out of band."""

from __future__ import annotations

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def storage(buffer: Any) -> Any:
    """A storage on the memory of `buffer`, or on a copy if that is read-only: torch would write into it."""
    torch = importlib.import_module("torch")
    view = memoryview(buffer).cast("B")
    if not view.nbytes:
        return torch.UntypedStorage()
    if view.readonly:
        return torch.UntypedStorage.from_buffer(view, "native", -1, 0, torch.uint8)
    return torch.frombuffer(view, dtype=torch.uint8).untyped_storage()
