"""Puts our pickler behind ForkingPickler, which too many modules bind by name to replace it."""

from __future__ import annotations

import functools
import pickle
import sys
import weakref
from types import MethodType

import farpickle
from farpickle import _core
from farpickle._engines import tasks
from farpickle._engines.multiprocessing import receivers
from farpickle._interruptions import is_interruption
from farpickle._recipes import registry
from farpickle._send import SendPolicy
from farpickle.restore._definitions import purposes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from farpickle._engines.patches import Patches


class Written:
    """An item, a call or a function that has been pickled already."""

    def __init__(self, *pieces: bytes | memoryview) -> None:
        self._pieces = pieces

    @property
    def stream(self) -> bytes | memoryview:
        return self._pieces[0] if len(self._pieces) == 1 else b"".join(self._pieces)

    def __reduce__(self) -> tuple[Any, ...]:  # inside another message, or after uninstall()
        import pkgutil

        from farpickle._by_value.calls import Call

        loads = Call(pkgutil.resolve_name, "multiprocessing.reduction:ForkingPickler.loads")
        return loads, (bytes(self.stream),)


class WrittenTask(Written):
    """A pool reads the numbers of its job and its place from it."""

    numbers: tuple[int, int]

    def __getitem__(self, index: Any) -> Any:
        return self.numbers[index]


class _SharedPieces:
    """A file that shares pieces with the task before, so that tasks with one large argument cost little."""

    def __init__(self, last: Written | None) -> None:
        self.pieces: list[Any] = []
        self._last = last._pieces if last is not None else ()

    def write(self, data: bytes) -> None:
        piece, at = bytes(data), len(self.pieces)
        self.pieces.append(self._last[at] if at < len(self._last) and self._last[at] == piece else piece)


class _Pickler(tasks.Pickler):
    send_policy = SendPolicy(
        purposes.TASK, receiver_has=receivers.receiver_has, receiver_keeps=receivers.receiver_keeps
    )

    def dump(self, obj: object, /) -> None:
        if launch := receivers.launch_in_progress():
            # The memo owns what reducers made, such as a tensor whose descriptor the child inherits.
            launch.picklers.append(self)
        receivers.begin_message()
        super().dump(obj)


def _reducers() -> dict[Any, Any]:
    forking = sys.modules["multiprocessing.reduction"].ForkingPickler
    return {**forking._copyreg_dispatch_table, **registry.reducers, **forking._extra_reducers}


def _refuse_handle(obj: object) -> NoReturn:
    raise pickle.PicklingError("a handle can be received only once")


def _pieces_for(workers: receivers.Workers, obj: object, is_sent_once: bool) -> list[bytes] | None:
    """`obj` as the pool would pickle it now, or None if that cannot be done ahead."""
    file = _SharedPieces(workers.last_written())
    pickler: Any = _Pickler(file, pickle.DEFAULT_PROTOCOL)
    pickler.dispatch_table = table = _reducers()
    if not is_sent_once:
        handles = sys.modules["multiprocessing.reduction"].ForkingPickler._extra_reducers
        code = (MethodType, functools.partial, type(list.append), type(int.__add__))
        table.update({cls: _refuse_handle for cls in handles if cls not in code})
    try:
        with receivers.sending_to(workers):
            pickler.dump(obj)
    except Exception as error:
        if is_interruption(error):
            raise
        return None
    return file.pieces


def written_for(workers: receivers.Workers, obj: object, kind: Any, is_sent_once: bool = True) -> Any:
    if (pieces := _pieces_for(workers, obj, is_sent_once)) is None:
        return None
    written = kind(*pieces)
    workers.last_written = weakref.ref(written)
    return written


def _apply_updates(found: Any) -> None:
    from farpickle._engines.multiprocessing import updates

    updates.apply(found)


def hook(reduction: Any, patches: Patches) -> None:
    forking = reduction.ForkingPickler
    own_dumps = vars(forking)["dumps"].__func__
    own_new = forking.__new__
    shared = _Pickler.shared()

    def new(cls: type, *args: Any, **options: Any) -> Any:
        if cls is not forking or not args:
            return own_new(cls)
        file, protocol, *rest = args if len(args) > 1 else (args[0], None)
        made = _Pickler(file, pickle.DEFAULT_PROTOCOL if protocol is None else protocol, *rest, **options)
        made.dispatch_table = _reducers()
        return made

    def dumps(cls: type, obj: object, protocol: int | None = None) -> Any:
        if type(obj) in (Written, WrittenTask):
            return obj.stream  # type: ignore[attr-defined]
        if cls is not forking:
            return own_dumps(cls, obj, protocol)
        shared.dispatch_table = _reducers()
        receivers.begin_message()
        return memoryview(
            _core.dumps_with(shared, obj, pickle.DEFAULT_PROTOCOL if protocol is None else protocol)
        )

    _reducers()  # fails here, and not in a job, if the class is not as expected
    patches.add(forking, "__new__", staticmethod(new))
    patches.replace(forking, "dumps", classmethod(dumps))
    patches.replace(forking, "loads", farpickle.loads)
    patches.add(reduction, "_farpickle_update", _apply_updates)
