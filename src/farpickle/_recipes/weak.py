"""The weakref module."""

import functools
import gc
import sys
import types
import weakref
from typing import Any

from farpickle._recipes.accounting import unfaithful
from farpickle._recipes.context import Context, rebuilds
from farpickle._recipes.parts import added_attributes, library_folders, remade, with_attributes
from farpickle._recipes.weak_targets import lasting
from farpickle.restore import weak as restore
from farpickle.restore.instances import fill, initialized_as

_INTERNALS = frozenset({"data", "_remove", "_pending_removals", "_iterating", "_dirty_len"})
_METHOD_INTERNALS = frozenset({"_func_ref", "_meth_type", "_alive"})
_DEAD = "(weakref.ref, (set(),))"


def _refuse_loss(obj: object, what: str, context: Context, reduce_value: str) -> None:
    if not context.is_rehearsal:
        reason = f"Nothing else that is sent holds {what}, which would be gone on arrival."
        raise unfaithful(obj, reason, "Send the target too, or keep a strong reference.", reduce_value)


def _target_to_send(obj: object, target: object, context: Context) -> object:
    sent = None if target is None else lasting(target, context)
    if sent is None and target is not None:
        _refuse_loss(obj, f"its target (a {type(target).__qualname__})", context, _DEAD)
    return sent


def _refuse_losses(obj: object, before: int, after: int, context: Context) -> None:
    if after < before:
        _refuse_loss(obj, f"{before - after} of its {before} entries", context, "(type(obj), ())")


def _is_librarys(owner: object) -> bool:
    file = getattr(sys.modules.get(type(owner).__module__), "__file__", None) or ""
    return file.startswith(library_folders())


def _is_dispatch_cache(context: Context) -> bool:
    """singledispatch fills it again."""
    function = next((each for each in context.ancestors() if type(each) is types.FunctionType), None)
    is_of_functools = function is not None and function.__globals__ is vars(functools)
    return is_of_functools and any("dispatch" in name for name in function.__code__.co_freevars)  # type: ignore[union-attr]


@rebuilds
def reference(obj: weakref.ref[Any], context: Context) -> Any:
    target = _target_to_send(obj, weakref.ref.__call__(obj), context)
    callback = None if target is None else obj.__callback__
    return with_attributes(restore.reference, (type(obj), target, callback), added_attributes(obj))


@rebuilds
def method(obj: weakref.WeakMethod[Any], context: Context) -> Any:
    bound = weakref.WeakMethod.__call__(obj)
    target = None if bound is None else _target_to_send(obj, bound.__self__, context)
    function = callback = None
    if bound is not None and target is not None:
        function = bound.__func__
        wrapper = obj.__callback__  # the user's callback is one of its variables
        callback = wrapper.__closure__[wrapper.__code__.co_freevars.index("callback")].cell_contents  # type: ignore[index]
    attributes = added_attributes(obj, _METHOD_INTERNALS)
    return with_attributes(restore.method, (type(obj), target, function, callback), attributes)


def _behind(obj: Any) -> object:
    """A proxy hides its target, but the target's methods know it."""
    for name in ("__dir__", "__sizeof__", "__mro__"):
        try:
            found = getattr(obj, name)
            target = found[0] if name == "__mro__" else found.__self__
        except (ReferenceError, AttributeError):
            continue
        if any(other is obj for other in weakref.getweakrefs(target)):
            return target
    return None


@rebuilds
def proxy(obj: Any, context: Context) -> Any:
    target = _target_to_send(obj, _behind(obj), context)
    if target is None:
        return restore.dead_proxy, (type(obj) is weakref.CallableProxyType,)
    return weakref.proxy, (target, *gc.get_referents(obj))  # its only referent is the callback


class _LateMembers:
    """Adds members as items of a mapping, for which the writer waits until they can be hashed."""

    def __init__(self, weak_set: object, members: list[object]) -> None:
        self.weak_set = weak_set
        self.members = members

    def __reduce__(self) -> Any:
        return restore.SetFiller, (self.weak_set,), None, None, ((member, None) for member in self.members)


def _has_unbuilt_key(members: list[object], context: Context) -> bool:
    """Whether a member that is hashed by its state lies on the way from the root to here."""
    hashed = {id(member) for member in members if type(type(member).__hash__) is types.FunctionType}
    return bool(hashed) and any(id(each) in hashed for each in context.ancestors())


def weak_set(obj: weakref.WeakSet[Any], context: Context) -> Any:
    if not context.rebuild:
        return NotImplemented  # pickle carries it
    members = list(weakref.WeakSet.__iter__(obj))
    kept = [sent for member in members if (sent := lasting(member, context)) is not None]
    if not _is_librarys(context.owner):  # which pickle sends, so it is made to do without them
        _refuse_losses(obj, len(members), len(kept), context)
    state = added_attributes(obj, _INTERNALS)
    if _has_unbuilt_key(kept, context):
        function, arguments = remade(obj, weakref.WeakSet, (), {})
        return function, arguments, state | {"_remove": _LateMembers(obj, kept)}
    if type(obj) is weakref.WeakSet:
        return weakref.WeakSet, (kept,), state or None
    if type(obj).__init__ is weakref.WeakSet.__init__ and not hasattr(obj, "__slots__"):
        return type(obj), (kept,), state or None
    return with_attributes(initialized_as, (type(obj), weakref.WeakSet, kept), state)


def _mapping(obj: Any, base: Any, kept: list[tuple[object, object]]) -> Any:
    attributes = added_attributes(obj, _INTERNALS)
    function, arguments = remade(obj, base, (), {})
    if type(obj).__setitem__ is base.__setitem__:
        # Filled item by item, so that the writer can wait for a key in a cycle.
        return function, arguments, attributes or None, None, iter(kept), fill if attributes else None
    return function, arguments, (base, kept, attributes), None, None, restore.fill_mapping


@rebuilds
def key_dictionary(obj: weakref.WeakKeyDictionary[Any, Any], context: Context) -> Any:
    items = list(weakref.WeakKeyDictionary.items(obj))
    if items and _is_dispatch_cache(context):
        items = []
    if context.is_rehearsal:
        return list, ([value for _, value in items],)  # these it holds strongly
    kept = [(sent, value) for key, value in items if (sent := lasting(key, context)) is not None]
    _refuse_losses(obj, len(items), len(kept), context)
    return _mapping(obj, weakref.WeakKeyDictionary, kept)


@rebuilds
def value_dictionary(obj: weakref.WeakValueDictionary[Any, Any], context: Context) -> Any:
    items = list(weakref.WeakValueDictionary.items(obj))
    kept = [(key, sent) for key, value in items if (sent := lasting(value, context)) is not None]
    _refuse_losses(obj, len(items), len(kept), context)
    if context.is_rehearsal:
        return list, ([key for key, _ in items],)
    return _mapping(obj, weakref.WeakValueDictionary, kept)
