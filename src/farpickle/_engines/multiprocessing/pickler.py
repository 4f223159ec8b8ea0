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

_SMALL = 4096  # bytes; such a task has nothing worth sharing with the next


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


_shared = _Pickler.shared()


def _reducers() -> dict[Any, Any]:
    forking = sys.modules["multiprocessing.reduction"].ForkingPickler
    return {**forking._copyreg_dispatch_table, **registry.reducers, **forking._extra_reducers}


def _refuse_handle(obj: object) -> NoReturn:
    raise pickle.PicklingError("a handle can be received only once")


def _pieces_for(workers: receivers.Workers, obj: object, is_sent_once: bool) -> list[bytes]:
    if is_sent_once and workers.last_was_small:
        _shared.dispatch_table = _reducers()
        return [_core.dumps_with(_shared, obj, pickle.DEFAULT_PROTOCOL)]
    file = _SharedPieces(workers.last_written())
    pickler: Any = _Pickler(file, pickle.DEFAULT_PROTOCOL)
    pickler.dispatch_table = table = _reducers()
    if not is_sent_once:
        handles = sys.modules["multiprocessing.reduction"].ForkingPickler._extra_reducers
        code = (MethodType, functools.partial, type(list.append), type(int.__add__))
        table.update({cls: _refuse_handle for cls in handles if cls not in code})
    pickler.dump(obj)
    return file.pieces


def written_for(workers: receivers.Workers, obj: object, kind: Any, is_sent_once: bool = True) -> Any:
    """`obj` as the pool would pickle it now, or None if that cannot be done ahead."""
    before = receivers.send_to(workers)
    try:
        pieces = _pieces_for(workers, obj, is_sent_once)
    except Exception as error:
        if is_interruption(error):
            raise
        return None
    finally:
        receivers.send_to(before)
    written = kind(*pieces)
    workers.last_written = weakref.ref(written)
    workers.last_was_small = len(pieces) == 1 and len(pieces[0]) < _SMALL
    return written


def _call_item(number: int, call: Written) -> bytes:
    """An executor's message. Nothing here uses the memo, so the call's own opcodes can stand inside it."""
    parts = number.to_bytes(4, "little"), bytes(call.stream)[:-1]
    return b"cconcurrent.futures.process\n_CallItem\n(J%b%b)}tR." % parts


def _apply_updates(found: Any) -> None:
    from farpickle._engines.multiprocessing import updates

    updates.apply(found)


def hook(reduction: Any, patches: Patches) -> None:
    forking = reduction.ForkingPickler
    own_dumps = vars(forking)["dumps"].__func__
    own_new = forking.__new__

    def new(cls: type, *args: Any, **options: Any) -> Any:
        if cls is not forking or not args:
            return own_new(cls)
        file, protocol, *rest = args if len(args) > 1 else (args[0], None)
        made = _Pickler(file, pickle.DEFAULT_PROTOCOL if protocol is None else protocol, *rest, **options)
        made.dispatch_table = _reducers()
        return made

    def dumps(cls: type, obj: Any, protocol: int | None = None) -> Any:
        if type(obj) in (Written, WrittenTask):
            return obj.stream
        if cls is not forking:
            return own_dumps(cls, obj, protocol)
        if (
            type(obj).__name__ == "_CallItem"
            and type(getattr(obj, "fn", None)) is Written
            and obj.work_id < 1 << 31
        ):
            return _call_item(obj.work_id, obj.fn)
        _shared.dispatch_table = _reducers()
        receivers.begin_message()
        return memoryview(
            _core.dumps_with(_shared, obj, pickle.DEFAULT_PROTOCOL if protocol is None else protocol)
        )

    _reducers()  # fails here, and not in a job, if the class is not as expected
    patches.add(forking, "__new__", staticmethod(new))
    patches.replace(forking, "dumps", classmethod(dumps))
    patches.replace(forking, "loads", farpickle.loads)
    patches.add(reduction, "_farpickle_update", _apply_updates)
