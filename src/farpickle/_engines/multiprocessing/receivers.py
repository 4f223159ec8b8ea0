"""Which of this script's names the process at the other end already has, and so need not be sent."""

from __future__ import annotations

import functools
import operator
import sys
import threading
import weakref
from types import MethodType

from farpickle._engines import script
from farpickle._engines.multiprocessing import initializers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ABSENT = object()
_MOST_ITEMS_COMPARED = 1000


def _contents(value: Any) -> list[object] | int | None:
    """Enough of a plain container to notice that it was changed in place."""
    if type(value) not in (list, dict, set):
        return None
    if len(value) > _MOST_ITEMS_COMPARED:
        return len(value)
    return [*value, *value.values()] if type(value) is dict else list(value)


class _Remembered:
    """A global's value, held weakly where possible so that `del` still closes it."""

    __slots__ = ("contents", "value")

    def __init__(self, value: object) -> None:
        self.contents = _contents(value)
        self.value: Any = weakref.ref(value) if type(value).__weakrefoffset__ else lambda: value

    def is_still(self, value: object) -> bool:
        if self.value() is not value or (value is None and isinstance(self.value, weakref.ref)):
            return False
        then, now = self.contents, _contents(value)
        if isinstance(then, list) and isinstance(now, list):
            return len(then) == len(now) and all(map(operator.is_, then, now))
        return then == now


class Forked:
    """A process that has what this one had at the fork."""

    def __init__(self) -> None:
        self._globals = {name: _Remembered(value) for name, value in script.namespace().copy().items()}
        self._modules = sys.modules.copy()

    def has(self, module: str, name: str) -> bool:
        if module != "__main__":
            return self._modules.get(module) is sys.modules.get(module)
        then = self._globals.get(name)
        return then is not None and then.is_still(script.namespace().get(name, _ABSENT))


class Spawned:
    """A process that has what importing the script gives."""

    def has(self, module: str, name: str) -> bool:
        return script.import_gives(name) if module == "__main__" else script.import_loads(module)


class Unknown:
    """A process that was forked before install(), to which names go as they did then."""

    def has(self, module: str, name: str) -> bool:
        return module != "__main__" or script.is_definition(script.namespace().get(name))


class Workers:
    """The processes of one pool: the oldest and the newest stand for all."""

    def __init__(self, first: Forked | Spawned, initializer: object, arguments: object) -> None:
        self.first = self.last = first
        self._assigned, used = initializers.globals_of(initializer, arguments)
        main = script.namespace()
        self._filled = {name: _Remembered(main[name]) for name in used if initializers.can_fill(main, name)}

    def has(self, module: str, name: str) -> bool:
        if module == "__main__" and (self._assigned or self._filled):
            value, filled = script.namespace().get(name, _ABSENT), self._filled.get(name)
            if name in self._assigned and not script.is_definition(value):
                return True
            if filled is not None and filled.value() is value:
                return True
        return self.first.has(module, name) and (self.last is self.first or self.last.has(module, name))


class Launch:
    """One call of Process.start()."""

    def __init__(self, child: Forked | Spawned) -> None:
        self.child = child
        self.picklers: list[object] = []


class _ThisThread(threading.local):
    launch: Launch | None = None
    workers: Workers | None = None
    has_looked_for_workers = False


_SPAWNED, _UNKNOWN = Spawned(), Unknown()
_thread = _ThisThread()
_children: weakref.WeakKeyDictionary[Any, Forked | Spawned] = weakref.WeakKeyDictionary()
_servants: weakref.WeakSet[Any] = weakref.WeakSet()  # pool workers and managers
_pools: weakref.WeakKeyDictionary[Any, Workers] = weakref.WeakKeyDictionary()  # by the pipe for tasks
_starting: set[Any] = set()
_parent: list[Forked | Spawned] = []


def launch_in_progress() -> Launch | None:
    return _thread.launch


def _forks(process: Any) -> bool:
    method = getattr(process, "_start_method", None)
    return bool((method or sys.modules["multiprocessing"].get_start_method()) == "fork")


def _living_children() -> list[Any]:
    return [*_starting, *sys.modules["multiprocessing.process"]._children]


def begin_launch(process: Any) -> None:
    child = _children[process] = Forked() if _forks(process) else _SPAWNED
    _starting.add(process)
    if initializers.is_pool_worker(process):
        _servants.add(process)
        tasks, _, initializer, arguments = process._args[:4]
        if (pipe := getattr(tasks, "_writer", None)) is not None:
            if pipe not in _pools:
                _pools[pipe] = Workers(child, initializer, arguments)
            _pools[pipe].last = child
    elif getattr(getattr(process, "_target", None), "__module__", None) == "multiprocessing.managers":
        _servants.add(process)
    _thread.launch = Launch(child)
    _possible_readers.cache_clear()


def end_launch(process: Any) -> None:
    _thread.launch = None
    _starting.discard(process)
    _possible_readers.cache_clear()
    living = set(_living_children())
    for known in [ref() for ref in _children.keyrefs()]:
        if known is not None and known not in living:
            _children.pop(known, None)


def become_child() -> None:
    """A forked child starts inside its parent's launch, and in the thread that made it."""
    _parent[:] = [_thread.launch.child if _thread.launch else _SPAWNED]
    vars(_thread).clear()
    for table in (_children, _servants, _pools, _starting):
        table.clear()
    _possible_readers.cache_clear()


def _workers_fed_by_this_thread() -> Workers | None:
    """A pool has a thread for sending tasks, which is given a method of their pipe."""
    if not _thread.has_looked_for_workers:
        _thread.has_looked_for_workers = True
        for argument in getattr(threading.current_thread(), "_args", ()):
            if type(argument) is MethodType:
                for pipe in _pools.keyrefs():
                    if pipe() is argument.__self__:
                        _thread.workers = _pools[argument.__self__]
    return _thread.workers


def _is_calling_a_manager() -> bool:
    caller: Any = sys._getframe()
    while caller and str(caller.f_globals.get("__name__")).startswith(("farpickle", "multiprocessing.conn")):
        caller = caller.f_back
    return caller is not None and caller.f_globals.get("__name__") == "multiprocessing.managers"


@functools.lru_cache(maxsize=2)
def _possible_readers(living: int, with_servants: bool) -> list[Forked | Spawned | Unknown]:
    """Any relative may read a queue or a pipe. With none yet, the worst case is a spawned one.

    The answer holds until a process starts, or the number of `living` children drops.
    """
    children = _living_children()
    if not with_servants:
        children = [child for child in children if child not in _servants] or children
    readers = [_children.get(child) or (_UNKNOWN if _forks(child) else _SPAWNED) for child in children]
    return list(dict.fromkeys([*readers, *_parent])) or [_SPAWNED]


def receiver_has(module: str, qualname: str) -> bool:
    if module != "__main__" and script.is_registered_by_value(module):
        return False
    name = qualname.partition(".")[0]
    if workers := _thread.workers or _workers_fed_by_this_thread():
        return workers.has(module, name)
    if launch := _thread.launch:
        return launch.child.has(module, name)
    living = len(sys.modules["multiprocessing.process"]._children)
    to_a_manager = "multiprocessing.managers" in sys.modules and _is_calling_a_manager()
    for reader in _possible_readers(living, to_a_manager):  # noqa: SIM110 - all() is slower, per message
        if not reader.has(module, name):
            return False
    return True
