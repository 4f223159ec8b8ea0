"""Locks, events, conditions, semaphores, barriers and queues, of threads and of asyncio."""

import _thread
import copy
import gc
import queue
import sys
import threading
from collections import deque
from typing import Any

from farpickle._recipes.context import Context, rebuilds
from farpickle._recipes.parties import refuse_signalling
from farpickle._recipes.parts import added_attributes, plain_copy, remade
from farpickle.restore import threads as restore

_CONDITION_INTERNALS = frozenset(vars(threading.Condition()))
_BROKEN = -2  # the state of a threading.Barrier


def _refuse_signalling(obj: object, context: Context, kind: str) -> None:
    is_plain_lock = type(obj) is _thread.LockType
    refuse_signalling(obj, context, kind, "(threading.Lock, ())" if is_plain_lock else "(type(obj), ())")


@rebuilds
def lock(obj: object, context: Context) -> Any:
    _refuse_signalling(obj, context, "Lock")
    if type(obj) is _thread.LockType:
        return _thread.allocate_lock, ()
    return remade(obj, _thread.LockType, (), added_attributes(obj))


@rebuilds
def reentrant_lock(obj: object, context: Context) -> Any:
    _refuse_signalling(obj, context, "Lock")
    if isinstance(obj, _thread.RLock):
        return remade(obj, _thread.RLock, (), added_attributes(obj))
    return plain_copy(obj, {"_owner": None, "_count": 0})


@rebuilds
def condition(obj: Any, context: Context) -> Any:
    _refuse_signalling(obj, context, "Event")
    return remade(obj, threading.Condition, (obj._lock,), added_attributes(obj, _CONDITION_INTERNALS))


@rebuilds
def event(obj: object, context: Context) -> Any:
    _refuse_signalling(obj, context, "Event")
    return plain_copy(obj, {})


@rebuilds
def semaphore(obj: object, context: Context) -> Any:
    _refuse_signalling(obj, context, "Semaphore")
    return plain_copy(obj, {})


@rebuilds
def barrier(obj: Any, context: Context) -> Any:
    _refuse_signalling(obj, context, "Event")
    return plain_copy(obj, {"_count": 0, "_state": _BROKEN if obj._state == _BROKEN else 0})


@rebuilds
def thread_queue(obj: Any, context: Context) -> Any:
    _refuse_signalling(obj, context, "Queue")
    changes = {"is_shutdown": vars(obj).get("is_shutdown", False)}  # Python 3.13 needs it
    # Other threads go on using the queue. Its mutex cannot be taken: the caller may hold it.
    if type(items := vars(obj).get("queue")) in (deque, list, set):
        changes["queue"] = copy.copy(items)
    return plain_copy(obj, changes)


@rebuilds
def simple_queue(obj: queue.SimpleQueue[Any], context: Context) -> Any:

    _refuse_signalling(obj, context, "Queue")
    attributes = added_attributes(obj)
    # It cannot be read without taking from it, except by the collector, which lists the items last.
    parts = gc.get_referents(obj)
    items = _waiting_items(parts, queue.SimpleQueue.qsize(obj), type(obj))
    return restore.simple_queue, (type(obj),), (items, attributes), None, None, restore.fill_simple_queue


def _waiting_items(parts: list[Any], count: int, cls: type) -> list[Any]:
    if parts and parts[-1] is cls:
        parts.pop()
    if sys.version_info < (3, 13):
        parts = list(parts[-1])  # one list, whose front has been taken
    return parts[len(parts) - count :]


def _asyncio_copy(obj: Any, context: Context, kind: str) -> Any:
    """Without the event loop and the tasks that wait in it."""
    found = vars(obj)
    changes: dict[str, Any] = {
        name: deque() for name in ("_waiters", "_getters", "_putters") if found.get(name)
    }
    _refuse_signalling(obj, context, kind if kind in ("Lock", "Queue") else "Event")
    if kind == "Lock":
        changes["_locked"] = False
    if kind == "Queue":
        changes["_is_shutdown"] = found.get("_is_shutdown", False)
    if kind == "Barrier":
        states = type(obj._state)
        changes |= {"_count": 0, "_state": states.BROKEN if obj.broken else states.FILLING}
    return plain_copy(obj, changes, without=("_loop",))


_ASYNCIO_KINDS = ("Lock", "Event", "Condition", "Semaphore", "Barrier", "Queue")


@rebuilds
def _asyncio_rebuilt(obj: Any, context: Context) -> Any:
    names = {base.__name__ for base in type(obj).__mro__ if base.__module__.startswith("asyncio.")}
    return _asyncio_copy(obj, context, next(kind for kind in _ASYNCIO_KINDS if kind in names))


def asyncio_primitive(obj: Any, context: Context) -> Any:
    if not context.rebuild and vars(obj).get("_loop") is None:
        return NotImplemented  # pickle carries one that no loop has used
    return _asyncio_rebuilt(obj, context)
