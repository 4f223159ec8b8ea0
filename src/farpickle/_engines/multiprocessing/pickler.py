"""Puts our pickler behind ForkingPickler, which too many modules bind by name to replace it."""

from __future__ import annotations

import functools
import io
import pickle
import sys
from types import MethodType

import farpickle
from farpickle import _registry
from farpickle._engines import tasks
from farpickle._engines.multiprocessing import receivers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from farpickle._engines.patches import Patches


class Written:
    """A queue's item that has been pickled already."""

    def __init__(self, stream: memoryview) -> None:
        self.stream = stream

    def __reduce__(self) -> tuple[Any, ...]:  # for a queue that still has it after uninstall()
        return pickle.loads, (bytes(self.stream),)


class _Pickler(tasks.Pickler):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._receiver_has, self._receiver_keeps = receivers.receiver_has, receivers.receiver_keeps

    def dump(self, obj: object, /) -> None:
        if launch := receivers.launch_in_progress():
            # The memo owns what reducers made, such as a tensor whose descriptor the child inherits.
            launch.picklers.append(self)
        receivers.begin_message()
        super().dump(obj)


def _reducers() -> dict[Any, Any]:
    forking = sys.modules["multiprocessing.reduction"].ForkingPickler
    return {**forking._copyreg_dispatch_table, **_registry.reducers, **forking._extra_reducers}


def _refuse_handle(obj: object) -> NoReturn:
    raise pickle.PicklingError("a handle can be received only once")


def stream_for(workers: receivers.Workers, obj: object, is_sent_once: bool) -> bytes | None:
    """`obj` as the pool would pickle it now, or None if that cannot be done ahead."""
    pickler: Any = _Pickler(io.BytesIO())
    pickler.dispatch_table = table = _reducers()
    if not is_sent_once:
        handles = sys.modules["multiprocessing.reduction"].ForkingPickler._extra_reducers
        code = (MethodType, functools.partial, type(list.append), type(int.__add__))
        table.update({cls: _refuse_handle for cls in handles if cls not in code})
    try:
        with receivers.sending_to(workers):
            stream: bytes = pickler._dumps(obj, pickle.DEFAULT_PROTOCOL)
    except Exception:
        return None
    return stream


def _apply_updates(found: Any) -> None:
    from farpickle._engines.multiprocessing import updates

    updates.apply(found)


def hook(reduction: Any, patches: Patches) -> None:
    forking = reduction.ForkingPickler
    own_dumps = vars(forking)["dumps"].__func__
    own_new = forking.__new__
    shared: Any = _Pickler(io.BytesIO())

    def new(cls: type, *args: Any, **options: Any) -> Any:
        if cls is not forking or not args:
            return own_new(cls)
        file, protocol, *rest = args if len(args) > 1 else (args[0], None)
        made = _Pickler(file, pickle.DEFAULT_PROTOCOL if protocol is None else protocol, *rest, **options)
        made.dispatch_table = _reducers()
        return made

    def dumps(cls: type, obj: object, protocol: int | None = None) -> Any:
        if type(obj) is Written:
            return obj.stream
        if cls is not forking:
            return own_dumps(cls, obj, protocol)
        shared.dispatch_table = _reducers()
        receivers.begin_message()
        return memoryview(shared._dumps(obj, pickle.DEFAULT_PROTOCOL if protocol is None else protocol))

    _reducers()  # fails here, and not in a job, if the class is not as expected
    patches.add(forking, "__new__", staticmethod(new))
    patches.replace(forking, "dumps", classmethod(dumps))
    patches.replace(forking, "loads", farpickle.loads)
    patches.add(reduction, "_farpickle_update", _apply_updates)
