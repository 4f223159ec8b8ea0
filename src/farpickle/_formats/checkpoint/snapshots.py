"""What a background save keeps of the moment of its call."""

import collections
from typing import Any

from farpickle import _core
from farpickle._formats.checkpoint.writing import ChunkWriter, Part


class Snapshot:
    """Stands for a ChunkWriter while the object is walked."""

    def __init__(self) -> None:
        self._calls: collections.deque[Part | bytes] = collections.deque()
        self.begin = self._calls.append

    def write(self, data: Any) -> None:
        self._calls.append(data if type(data) is bytes else _core.copy_of(data))

    def replay(self, writer: ChunkWriter) -> None:
        """Frees each copy as soon as it has been written."""
        while self._calls:
            if isinstance(call := self._calls.popleft(), Part):
                writer.begin(call)
            else:
                writer.write(call)

    def clear(self) -> None:
        self._calls.clear()
