"""Which of this script's names the process at the other end already has, and so need not be sent."""

from __future__ import annotations

import functools
import sys
import threading
import weakref
from types import FunctionType, MethodType, ModuleType

from farpickle._by_value.modules import is_registered_by_value
from farpickle._engines import script
from farpickle._engines.multiprocessing import initializers
from farpickle.restore._definitions import programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from farpickle._engines.multiprocessing.updates import Key

_ABSENT = object()


class _Remembered:
    """A global's value, held weakly where possible so that `del` still closes it."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value: Any = weakref.ref(value) if type(value).__weakrefoffset__ else lambda: value

    def is_still(self, value: object) -> bool:
        return self.value() is value and not (value is None and isinstance(self.value, weakref.ref))


class Child:
    """A process that was forked before install(), to which names go as they did then."""

    inherits_memory = True

    def __init__(self) -> None:
        self.updated: set[Key] = set()  # what it has been sent another object for
        self.unfit: dict[Key, int] = {}  # the ids of values that could not be sent as an update

    def binds(self, name: str) -> bool:
        """Whether its global of this name began as the same object as ours, or was made alike."""
        return script.is_definition(programs.main_globals().get(name))

    def has_module(self, module: str) -> bool:
        return True

    def has_object(self, key: Key, value: object) -> bool | None:
        """As `binds`, also for a class's attribute. None where that cannot be known."""
        return None if key[0] else self.binds(key[1])

    def assigns(self, name: str) -> bool:
        """Whether its initializer assigns the global."""
        return False

    def owns(self, name: str) -> bool:
        """Whether its own value of the global counts, and ours does not."""
        return False

    def has(self, module: str, qualname: str) -> bool:
        if module in programs.SCRIPT_NAMES:
            return self.binds(qualname.partition(".")[0])
        return not is_registered_by_value(module) and self.has_module(module)


class Forked(Child):
    """A process that has what this one had at the fork."""

    def __init__(self) -> None:
        super().__init__()
        self._modules = sys.modules.copy()
        self._objects: dict[Key, _Remembered] = {}
        for name, value in programs.live_globals().copy().items():
            self._objects[None, name] = _Remembered(value)
            if issubclass(type(value), type) and value.__module__ in programs.SCRIPT_NAMES:
                attributes = vars(value).copy().items()
                self._objects |= {(value.__qualname__, key): _Remembered(each) for key, each in attributes}

    def binds(self, name: str) -> bool:
        return self.has_object((None, name), programs.live_globals().get(name, _ABSENT))

    def has_module(self, module: str) -> bool:
        return self._modules.get(module) is sys.modules.get(module)

    def has_object(self, key: Key, value: object) -> bool:
        then = self._objects.get(key)
        return then is not None and then.is_still(value)


class Spawned(Child):
    """A process that has what importing the script gives."""

    inherits_memory = False

    def binds(self, name: str) -> bool:
        return script.import_gives(name)

    def has_module(self, module: str) -> bool:
        return script.import_loads(module)


class Workers(Child):
    """The processes of one pool: the oldest and the newest stand for all."""

    def __init__(self, first: Child, initializer: object, arguments: object) -> None:
        super().__init__()
        self.first = self.last = first
        self.inherits_memory = first.inherits_memory
        self.last_written: Callable[[], Any] = lambda: None  # a weak reference to the latest task
        self.last_was_small = False
        self._imported: dict[str, bool] = {}  # whether importing the script binds a name
        self._assigned, used = initializers.globals_of(initializer, arguments)
        live = programs.live_globals()
        self._filled = {name: _contents(live[name]) for name in used if initializers.can_fill(live, name)}

    def binds(self, name: str) -> bool:
        if self.inherits_memory:
            return self.first.binds(name) and self.last.binds(name)
        if name not in self._imported:
            self._imported[name] = self.first.binds(name)
        return self._imported[name]

    def has_module(self, module: str) -> bool:
        return self.first.has_module(module) and self.last.has_module(module)

    def has_object(self, key: Key, value: object) -> bool | None:
        return self.first.has_object(key, value) and self.last.has_object(key, value)

    def assigns(self, name: str) -> bool:
        return name in self._assigned and not script.is_definition(programs.live_globals().get(name))

    def owns(self, name: str) -> bool:
        """What the initializer assigns, or may have filled, unless the parent has changed that since."""
        if name in self._filled and name not in self._assigned:
            return self._filled[name] == _contents(programs.live_globals().get(name))
        return self.assigns(name)


def _contents(value: object) -> bytes | None:
    from farpickle._send.digests import digest_of

    return digest_of(value, receiver_has=lambda *_: True, rebuild=False)


class Launch:
    """One call of Process.start()."""

    def __init__(self, child: Child) -> None:
        self.child = child
        self.picklers: list[object] = []


class _ThisThread(threading.local):
    launch: Launch | None = None
    workers: Workers | None = None
    has_looked_for_workers = False
    helpers: set[str] | None = None  # the functions that by-value code of this message uses


_SPAWNED, _UNKNOWN = Spawned(), Child()
_thread = _ThisThread()
_children: weakref.WeakKeyDictionary[Any, Child] = weakref.WeakKeyDictionary()
_servants: weakref.WeakSet[Any] = weakref.WeakSet()  # pool workers and managers
_pools: weakref.WeakKeyDictionary[Any, Workers] = weakref.WeakKeyDictionary()  # by the pipe for tasks
_starting: set[Any] = set()
_parent: list[Child] = []
_leaving: dict[tuple[str, bool], tuple[int, bool]] = {}  # a global -> its id, and whether it can leave


def launch_in_progress() -> Launch | None:
    return _thread.launch


def _forks(process: Any) -> bool:
    method = getattr(process, "_start_method", None)
    return bool((method or sys.modules["multiprocessing"].get_start_method()) == "fork")


def _living_children() -> list[Any]:
    return [*_starting, *sys.modules["multiprocessing.process"]._children]


def workers_at(pipe: object) -> Workers | None:
    return None if pipe is None else _pools.get(pipe)


def expect_workers(pipe: object, method: str, initializer: object, arguments: object) -> None:
    _pools[pipe] = Workers(Forked() if method == "fork" else _SPAWNED, initializer, arguments)


def begin_launch(process: Any) -> Child:
    child = _children[process] = Forked() if _forks(process) else Spawned()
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
    return child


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
def _possible_readers(living: int, with_servants: bool) -> list[Child]:
    """Any relative may read a queue or a pipe. With none yet, the worst case is a spawned one.

    The answer holds until a process starts, or the number of `living` children drops.
    """
    children = _living_children()
    if not with_servants:
        children = [child for child in children if child not in _servants] or children
    readers = [_children.get(child, _UNKNOWN) if _forks(child) else _SPAWNED for child in children]
    return list(dict.fromkeys([*readers, *_parent])) or [_SPAWNED]


def _readers() -> list[Child]:
    if workers := _thread.workers or _workers_fed_by_this_thread():
        return [workers]
    if launch := _thread.launch:
        return [launch.child]
    living = len(sys.modules["multiprocessing.process"]._children)
    return _possible_readers(living, "multiprocessing.managers" in sys.modules and _is_calling_a_manager())


def begin_message() -> None:
    _thread.helpers = None


def send_to(workers: Workers | None) -> Workers | None:
    """Begins a message to these workers. Returns those of the message before, to be put back."""
    before, _thread.workers, _thread.helpers = _thread.workers, workers, None
    return before


def receiver_has(module: str, qualname: str) -> bool:
    if _thread.helpers and qualname in _thread.helpers and module in programs.SCRIPT_NAMES:
        return False
    for reader in _readers():  # noqa: SIM110 - all() is slower, per message
        if not reader.has(module, qualname):
            return False
    return True


def _can_leave(name: str, value: object, may_be_inherited: bool) -> bool:
    from farpickle._engines.multiprocessing import snapshots

    if type(value) in snapshots.ATOMS:
        return True
    if _leaving.get((name, may_be_inherited), (None,))[0] != id(value):
        _leaving[name, may_be_inherited] = (
            id(value),
            snapshots.can_leave(value, receiver_has, may_be_inherited),
        )
    return _leaving[name, may_be_inherited][1]


def receiver_keeps(namespace: dict[str, Any], name: str) -> bool:
    """Whether code that goes by value takes this global from the receiver. Otherwise it brings ours."""
    if namespace is not programs.live_globals():
        return False
    readers, value = _readers(), namespace.get(name, _ABSENT)
    if value is _ABSENT or all(reader.owns(name) for reader in readers):
        return True
    if type(value) is FunctionType:  # by name it would read the receiver's globals
        _thread.helpers = {value.__qualname__, *(_thread.helpers or ())}
        return False
    if not all(reader.binds(name) for reader in readers):
        return False
    if script.is_definition(value) or type(value) is ModuleType:
        return True
    return not _can_leave(name, value, all(reader.inherits_memory for reader in readers))
