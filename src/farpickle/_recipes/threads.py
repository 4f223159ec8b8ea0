"""Threads, and the values that belong to one thread or one context."""

import contextvars
import gc
import threading
from typing import Any

from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.parts import added_attributes, module_variable, remade, with_attributes
from farpickle.restore import threads as restore

_SETTINGS = frozenset({"_target", "_args", "_kwargs", "_name", "_daemonic"})
_THREAD_INTERNALS = frozenset(vars(threading.Thread(name="sample"))) - _SETTINGS


def thread(obj: threading.Thread, context: Context) -> Any:
    if not vars(obj).get("_initialized"):
        return NotImplemented
    if threading.Thread.is_alive(obj):
        raise Refusal(
            "A running thread cannot move.", "Start it on the worker, or pass omit=[threading.Thread]."
        )
    return _resting_thread(obj, context)


@rebuilds
def _resting_thread(obj: threading.Thread, context: Context) -> Any:
    attributes = added_attributes(obj, _THREAD_INTERNALS)
    if obj.ident is None:
        return remade(obj, threading.Thread, (), attributes)
    return with_attributes(restore.finished_thread, (type(obj),), attributes | {"_ident": obj.ident})


def _constructor_arguments(obj: threading.local) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """What __init__ gets in each new thread. Only the collector sees it, before a table of threads."""
    parts = gc.get_referents(obj)
    last = max(index for index, part in enumerate(parts) if type(part) is tuple)
    dicts = [part for part in parts[last:] if type(part) is dict]
    return parts[last], dicts[0] if len(dicts) > 1 else {}


@rebuilds
def thread_local(obj: threading.local, context: Context) -> Any:
    arguments = (type(obj), *_constructor_arguments(obj))
    values = dict(threading.local.__getattribute__(obj, "__dict__"))
    slots = added_attributes(obj, values)
    return restore.thread_local, arguments, (values, slots), None, None, restore.fill_thread_local


def _value_of(variable: contextvars.ContextVar[Any], values: contextvars.Context) -> tuple[Any, ...]:
    return (values[variable],) if variable in values else ()


@rebuilds
def context_variable(variable: contextvars.ContextVar[Any], context: Context) -> Any:
    try:
        default: tuple[Any, ...] = (contextvars.Context().run(variable.get),)
    except LookupError:
        default = ()
    # A library reads its own variable, so a copy of that would do nothing.
    imported = module_variable(variable, context)
    made = (
        (imported.function, imported.arguments)
        if imported
        else (restore.context_variable, (variable.name, *default))
    )
    value = _value_of(variable, contextvars.copy_context())
    return (*made, value, None, None, restore.set_variable) if value else made


@rebuilds
def variable_values(values: contextvars.Context, context: Context) -> Any:
    return contextvars.Context, (), list(values.items()), None, None, restore.fill_context
