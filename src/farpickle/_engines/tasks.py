"""What an engine's hook writes with. Its streams say that they are tasks, or the results of tasks."""

from __future__ import annotations

import functools
import io
import sys

from farpickle import _core
from farpickle._api import picklers
from farpickle._send import SendPolicy
from farpickle.restore._definitions import purposes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from pickle import PickleBuffer
    from typing import Any

    from farpickle._contract import Findings

    BufferCallback = Callable[[PickleBuffer], object] | None


class Pickler(picklers.Pickler):
    send_policy = SendPolicy(purposes.TASK)

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        _core.set_policy(self, self.send_policy)

    @classmethod
    def shared(cls, findings: Callable[..., Findings] | None = None) -> Any:
        """One for `_core.dumps_with`, which needs no file."""
        pickler = cls(io.BytesIO())
        if findings is not None:
            _core.set_policy(pickler, SendPolicy(purposes.TASK, findings, courier=cls.send_policy.courier))
        return pickler


dumps = functools.partial(_core.dumps_with, Pickler.shared())


def with_tensors_in_band(callback: BufferCallback) -> BufferCallback:
    """A tensor on an engine's buffer could not be resized, and on a read-only one is copied anyway."""
    if callback is None or "torch" not in sys.modules:
        return callback

    def filtered(buffer: PickleBuffer) -> object:
        with memoryview(buffer) as view:
            is_storage = isinstance(view.obj, _core.RawBuffer)
        return is_storage or callback(buffer)

    return filtered
