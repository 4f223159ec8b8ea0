"""dask.tokenize. What Dask could hash keeps its token; the rest is dumped, and never loaded."""

from __future__ import annotations

import hashlib
import io
import itertools
import pickle
import sys
import weakref
from pickle import PickleBuffer
from types import ModuleType, SimpleNamespace
from typing import Any

from farpickle import _core
from farpickle._engines.patches import Patches
from farpickle._engines.tasks import Pickler
from farpickle._explain.paths import Node
from farpickle._interruptions import is_interruption
from farpickle._recipes.context import Recipe
from farpickle._send.findings import Findings


class _SerialNumbers:
    """Tells apart two locks, whose streams are equal. Unlike an id, a number is never used again."""

    def __init__(self) -> None:
        self._next = itertools.count()
        self._numbers: dict[int, int] = {}
        self._held: dict[int, object] = {}  # those that take no weak reference

    def of(self, obj: object) -> int:
        if id(obj) not in self._numbers:
            self._numbers[id(obj)] = next(self._next)
            try:
                weakref.finalize(obj, self._numbers.pop, id(obj), None).atexit = False
            except TypeError:
                self._release_unused()
                self._held[id(obj)] = obj
        return self._numbers[id(obj)]

    def _release_unused(self) -> None:
        probe = {0: object()}
        only_ours = sys.getrefcount(probe[0])
        for key in list(self._held):
            if sys.getrefcount(self._held[key]) <= only_ours:
                del self._numbers[key], self._held[key]


_serial_numbers = _SerialNumbers()


class _Fingerprinting(Findings):
    """Notes which process-bound objects a walk meets, and gives no warnings: nothing is being sent."""

    def __init__(self, numbers: list[int], *arguments: Any) -> None:
        super().__init__(*arguments)
        self._numbers = numbers
        self.has_other_party = False

    def warn(self, text: str) -> None:
        pass

    def apply(self, node: Node, recipe: Recipe) -> Any:
        obj = node[1]
        if isinstance(obj, io.IOBase) and not obj.closed and not obj.readable():
            # Its recipe would flush it, and the token would change with every line of a log.
            return int, (_serial_numbers.of(obj),)
        return super().apply(node, recipe)

    def finish(self) -> None:
        super().finish()
        for above, obj in self._rebuilt.values():
            while above is not None and id(above[1]) not in self._rebuilt:
                above = above[0]
            if above is None:  # the parts of a rebuilt object may be made anew for each walk
                self._numbers.append(_serial_numbers.of(obj))


def _fingerprint(obj: object) -> str:
    digest = hashlib.sha256()
    numbers: list[int] = []
    pickler = Pickler.shared(lambda *walk: _Fingerprinting(numbers, *walk))

    def add_buffer(buffer: PickleBuffer) -> None:
        digest.update(hashlib.sha256(buffer.raw()).digest())

    digest.update(_core.dumps_with(pickler, obj, 5, add_buffer))
    return f"{digest.hexdigest()} {numbers}"


def _skip_loading(stream: bytes, buffers: Any) -> None:
    """Dask loads a stream only to see that it can. That would overwrite the script's classes with copies."""


def hook(module: ModuleType, patches: Patches) -> None:
    cloudpickle, normalize = module.cloudpickle, module._normalize_pickle
    refusal = getattr(module, "TokenizationError", RuntimeError)

    def dumps(obj: object, protocol: int, buffer_callback: Any) -> Any:
        buffers: list[PickleBuffer] = []
        try:
            stream = cloudpickle.dumps(obj, protocol=protocol, buffer_callback=buffers.append)
        except Exception as error:
            if is_interruption(error):
                raise
            return pickle.dumps(_fingerprint(obj), protocol)
        for buffer in buffers:
            buffer_callback(buffer)
        return stream

    def normalize_or_name_culprits(obj: object) -> Any:
        try:
            return normalize(obj)
        except refusal:
            _fingerprint(obj)  # Dask's error follows ours in the traceback
            raise

    patches.replace(module, "cloudpickle", SimpleNamespace(**{**vars(cloudpickle), "dumps": dumps}))
    patches.replace(module, "pickle", SimpleNamespace(**{**vars(pickle), "loads": _skip_loading}))
    patches.replace(module, "_normalize_pickle", normalize_or_name_culprits)


def hook_base(module: ModuleType, patches: Patches) -> None:
    """Dask hashed objects there from 2024.2 to 2024.8. Before that, it gave them a random token."""
    if {"_normalize_pickle", "cloudpickle"} <= vars(module).keys():
        hook(module, patches)
