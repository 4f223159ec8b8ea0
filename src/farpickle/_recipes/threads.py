"""Threads, and the values that belong to one thread or one context."""

import contextvars
import gc
import threading
from typing import Any

from farpickle._recipes.accounting import unfaithful
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.parties import is_on_engines_thread, require_one_thread
from farpickle._recipes.parts import added_attributes, module_variable, remade, with_attributes
from farpickle.restore import threads as restore
from farpickle.restore._definitions.programs import is_worker

_EMPTY_LOCAL = "(type(obj), ())"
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


def _has_values_in_any_thread(obj: threading.local) -> bool:
    """The collector sees a table with a dict for each thread."""
    tables = [part for part in gc.get_referents(obj) if type(part) is dict]
    return any(type(each) is dict and each for table in tables for each in list(table.values()))


def _has_a_value_in_any_context(variable: object) -> bool:
    return any(type(each).__name__.startswith("hamt") for each in gc.get_referrers(variable))


def _out_of_sight(obj: object, reduce_value: str) -> Refusal:
    reason = "The engine pickles it in a thread of its own, which cannot see the caller's values."
    return unfaithful(obj, reason, "Send the values themselves.", reduce_value)


@rebuilds
def thread_local(obj: threading.local, context: Context) -> Any:
    if is_on_engines_thread(context) and _has_values_in_any_thread(obj):
        raise _out_of_sight(obj, _EMPTY_LOCAL)
    arguments = (type(obj), *_constructor_arguments(obj))
    values = dict(threading.local.__getattribute__(obj, "__dict__"))
    if values:
        require_one_thread(obj, context, _EMPTY_LOCAL)
    slots = added_attributes(obj, values)
    return restore.thread_local, arguments, (values, slots), None, None, restore.fill_thread_local


@rebuilds
def context_variable(variable: contextvars.ContextVar[Any], context: Context) -> Any:
    # A library reads its own variable, and its value there is the receiver's business.
    if imported := module_variable(variable, context):
        return imported.function, imported.arguments
    if is_on_engines_thread(context) and not is_worker() and _has_a_value_in_any_context(variable):
        raise _out_of_sight(variable, "(contextvars.ContextVar, (obj.name,))")
    try:
        default: tuple[Any, ...] = (contextvars.Context().run(variable.get),)
    except LookupError:
        default = ()
    if variable not in contextvars.copy_context():
        return restore.context_variable, (variable.name, *default)
    value = (variable.get(),)
    if context.has_other_party:  # a task may run in another context than the one that loads it
        default = value
    return restore.context_variable, (variable.name, *default), value, None, None, restore.set_variable


@rebuilds
def variable_values(values: contextvars.Context, context: Context) -> Any:
    return contextvars.Context, (), list(values.items()), None, None, restore.fill_context
