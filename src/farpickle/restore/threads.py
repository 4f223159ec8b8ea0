"""Threads, pools and what belongs to them. Streams name these functions, so they cannot change."""

import contextvars
import queue
import threading
from typing import Any

from farpickle.restore.instances import fill


def finished_thread(cls: type) -> Any:
    done = threading.Thread(name="finished")
    done.start()
    done.join()
    thread: Any = object.__new__(cls)
    vars(thread).update(vars(done))
    return thread


def thread_local(cls: type[threading.local], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """__init__ runs in every other thread. This one gets the sender's values."""
    return threading.local.__new__(cls, *arguments, **keywords)


def fill_thread_local(obj: threading.local, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    values, slots = state
    threading.local.__getattribute__(obj, "__dict__").update(values)
    fill(obj, slots)


def context_variable(name: str, *default: object) -> Any:
    return contextvars.ContextVar(name, default=default[0]) if default else contextvars.ContextVar(name)


def set_variable(variable: contextvars.ContextVar[Any], value: tuple[object]) -> None:
    variable.set(value[0])


def fill_context(context: contextvars.Context, items: list[tuple[Any, object]]) -> None:
    for variable, value in items:
        context.run(variable.set, value)


def simple_queue(cls: type[queue.SimpleQueue[Any]]) -> Any:
    return queue.SimpleQueue.__new__(cls)


def fill_simple_queue(obj: queue.SimpleQueue[Any], state: tuple[list[object], dict[str, Any]]) -> None:
    items, attributes = state
    fill(obj, attributes)
    for item in items:
        queue.SimpleQueue.put(obj, item)


def pool(cls: type, base: Any, settings: dict[str, Any], shut_down: bool) -> Any:
    obj: Any = object.__new__(cls)
    base.__init__(obj, **settings)
    if shut_down:
        (base.shutdown if hasattr(base, "shutdown") else base.close)(obj)
    return obj


def asyncio_future(outcome: str, value: Any) -> Any:
    """A future that is done. Outside a running loop it gets a closed one, which `await` never asks."""
    import asyncio

    try:
        future = asyncio.get_running_loop().create_future()
    except RuntimeError:
        loop = asyncio.new_event_loop()
        future = loop.create_future()
        loop.close()
    if outcome == "cancelled":
        future.cancel()
    elif outcome == "exception":
        future.set_exception(value)
        future.exception()  # else it is logged as never retrieved
    else:
        future.set_result(value)
    return future
