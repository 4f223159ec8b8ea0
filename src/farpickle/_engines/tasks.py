"""What an engine's hook writes with. Its streams say that they are tasks, or the results of tasks."""

from __future__ import annotations

import io
import sys

from farpickle import _core, _picklers
from farpickle._code import purposes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from pickle import PickleBuffer
    from typing import Any

    BufferCallback = Callable[[PickleBuffer], object] | None


class Pickler(_picklers.Pickler):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._purpose = purposes.TASK


dumps: Any = Pickler(io.BytesIO())._dumps  # type: ignore[attr-defined]


def with_tensors_in_band(callback: BufferCallback) -> BufferCallback:
    """A tensor on an engine's buffer could not be resized, and on a read-only one is copied anyway."""
    if callback is None or "torch" not in sys.modules:
        return callback

    def filtered(buffer: PickleBuffer) -> object:
        with memoryview(buffer) as view:
            is_storage = type(view.obj).__module__ == _core.__name__
        return is_storage or callback(buffer)

    return filtered
