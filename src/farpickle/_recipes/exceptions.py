"""Exceptions, whatever their __init__ takes, with their cause."""

import builtins
import functools
import threading
import traceback
import types
from typing import Any, cast

from farpickle._interruptions import is_interruption
from farpickle._recipes import full_name
from farpickle._recipes.context import Context, has_shortcut
from farpickle._recipes.parts import added_attributes, once_per_walk
from farpickle.restore import exceptions as restore

_HEAP_TYPE = 1 << 9
_BASE: Any = vars(BaseException)
_Group: Any = getattr(builtins, "BaseExceptionGroup", type("OfPython310", (), {}))
_GROUP: Any = vars(_Group)
_STORED = (types.MemberDescriptorType, types.GetSetDescriptorType)
# Read-only, or in the case of AttributeError.obj, any object at all, which pickle leaves behind too.
_LEFT_OUT = frozenset({"message", "exceptions", "obj", "_metadata"})
_trial = threading.local()


def _native_base(cls: Any) -> Any:
    """The class written in C that gives `cls` its layout."""
    while cls.__flags__ & _HEAP_TYPE and type(vars(cls).get("__new__")) is not types.BuiltinFunctionType:
        cls = cls.__base__
    return cls


@functools.cache
def _native_members(base: type) -> dict[str, Any]:
    """errno, filename, code and their like, which the __init__ of a built-in exception sets."""
    return {
        name: member
        for cls in base.__mro__[:-2]
        for name, member in vars(cls).items()
        if isinstance(member, _STORED) and name not in _LEFT_OUT and not name.startswith("__")
    }


def _native_fields(error: BaseException, base: type) -> dict[str, Any]:
    fields = {}
    for name, member in _native_members(base).items():
        try:
            if (value := member.__get__(error)) is not None:
                fields[name] = value
        except AttributeError:
            continue
    return fields


def _can_travel(error: BaseException, context: Context) -> bool:
    """Tries one link of a chain."""
    _trial.running = True
    try:
        return context.can_send(error)
    finally:
        _trial.running = False


def _as_text(error: BaseException) -> str:
    """Not format_exception, which goes down the whole chain even where it shows none of it."""
    kind = type(error)
    name = kind.__qualname__ if kind.__module__ in ("builtins", "__main__") else full_name(kind)
    try:
        message = str(error)
    except Exception as raised:
        if is_interruption(raised):
            raise
        message = "<exception str() failed>"
    frames = traceback.format_tb(error.__traceback__)
    heading = ["Traceback (most recent call last):\n", *frames] if frames else []
    notes = [f"\n{note}" for note in getattr(error, "__notes__", ())]
    return "".join([*heading, f"{name}: {message}" if message else name, *notes])


def _itself_or_text(error: BaseException, context: Context) -> BaseException:
    if _can_travel(error, context):
        return error
    text = RuntimeError(_as_text(error))
    for name in ("__cause__", "__context__", "__suppress_context__"):
        setattr(text, name, _BASE[name].__get__(error))
    return text


def _chain(error: BaseException, context: Context) -> dict[str, Any]:
    links: dict[str, Any] = {}
    if getattr(_trial, "running", False):
        return links
    cause, suppressed = _BASE["__cause__"].__get__(error), _BASE["__suppress_context__"].__get__(error)
    for name in ("__cause__", "__context__"):
        link = _BASE[name].__get__(error)
        if link is not None and (link is cause or not suppressed):  # `from` hides a context for a reason
            # The link is kept with its answer, so that its id stays its own.
            answers = once_per_walk(context, _chain, dict[int, tuple[BaseException, BaseException]])
            if id(link) not in answers:
                answers[id(link)] = link, _itself_or_text(link, context)
            links[name] = answers[id(link)][1]
    if suppressed != ("__cause__" in links):  # setting a cause sets it too
        links["__suppress_context__"] = suppressed
    return links


def _is_native(method: object) -> bool:
    return type(method) in (
        types.BuiltinFunctionType,
        types.MethodDescriptorType,
        types.WrapperDescriptorType,
    )


def _takes_plain_state(cls: Any, fields: dict[str, Any], attributes: dict[str, Any]) -> bool:
    """Whether BaseException.__setstate__, which calls setattr, would only store these."""
    if not (_is_native(cls.__setattr__) and _is_native(cls.__setstate__)):
        return False
    for name in fields:
        if not isinstance(getattr(cls, name), _STORED):
            return False
    for name in attributes:
        kind = type(getattr(cls, name, None) if isinstance(name, str) else None)
        if kind is not types.MemberDescriptorType and hasattr(kind, "__set__"):
            return False
    return True


def _is_carried_by_call(error: Any, attributes: dict[str, Any] | None) -> bool:
    """Whether pickle's way, calling the class with the args, gives the same args and these attributes."""
    try:
        function, arguments, *state = error.__reduce__()
        copy = function(*arguments)
        if state and attributes is not None:
            copy.__setstate__(state[0])
        has_attributes = attributes is None or added_attributes(copy).keys() == attributes.keys()
        return bool(copy.args == error.args and has_attributes)
    except Exception as raised:
        if is_interruption(raised):
            raise
        return False


@has_shortcut
def exception(error: BaseException, context: Context) -> Any:
    cls: type = type(error)
    if not (context.by_value or context.rebuild) or vars(error).keys() & {"__reduce__", "__reduce_ex__"}:
        return NotImplemented
    base = _native_base(cls)
    arguments = _BASE["args"].__get__(error)
    attributes, links = added_attributes(error), _chain(error, context)
    if base.__module__ != "builtins":  # an extension's class, which only its constructor can fill
        made, fields = (cls, arguments), links
    else:
        fields = _native_fields(error, base)
        if cls is base and not (fields or links or issubclass(cls, (_Group, AttributeError))):
            return NotImplemented
        if not _is_native(cls.__new__) and _is_carried_by_call(error, None):
            made = cast(tuple[Any, Any], error.__reduce__()[:2])  # its own __new__ runs, as with pickle
        elif issubclass(base, _Group):
            message, members = _GROUP["message"].__get__(error), _GROUP["exceptions"].__get__(error)
            made = base.__new__, (cls, message, list(members))
        elif cls is base and cls is not OSError and issubclass(cls, OSError):
            # Protocols 0 to 2 call these classes OSError, which finds them again by errno.
            made = cls, arguments
        else:
            made = base.__new__, (cls,)
        fields = {"args": arguments} | fields | links
    if _takes_plain_state(cls, fields, attributes):
        return *made, attributes | fields
    if not links and _is_carried_by_call(error, attributes):
        return NotImplemented  # so that it loads without farpickle
    return *made, (base, fields, attributes), None, None, restore.fill_exception
