"""Makes classes whose metaclass or bases take part in that."""

from __future__ import annotations

import _thread
import abc
import sys

from farpickle._core import is_importable
from farpickle._forks import unlocked_in_children
from farpickle._interruptions import is_interruption

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Stands in the body of a class while it is being made, so that a muted hook can tell it from others.
_ARRIVING = "__farpickle_arriving__"
_muting = unlocked_in_children(_thread.RLock())


def is_enum(metaclass: type) -> bool:
    enum = sys.modules.get("enum")
    return enum is not None and issubclass(metaclass, enum.EnumMeta)


def class_extra(cls: Any, extras: dict[str, Any]) -> None:
    if not extras.keys().isdisjoint(("outline", "details", "typed_dict")):
        from farpickle.restore._definitions import portable_classes

        portable_classes.apply(cls, extras)
    for subclass in extras.get("virtual_subclasses", ()):
        abc.ABCMeta.register(cls, subclass)
    if is_enum(type(cls)):
        from farpickle.restore._definitions import enums

        enums.fill_members(cls, extras)


def _can_run(metaclass: type) -> bool:
    """Those of proto-plus would register the empty class for good, under the real one's name."""
    return is_importable(metaclass) and not str(metaclass.__module__).startswith("proto.")


def create_class(metaclass: type, name: str, bases: tuple[type, ...], seed: dict[Any, Any]) -> type:
    """Make the empty class.

    A library's hooks run, since it may keep a table of classes in each process. Hooks that came by
    value do not: what they did on the sender comes along.
    """
    ancestors = dict.fromkeys(ancestor for base in bases for ancestor in base.__mro__)
    hooked = [base for base in ancestors if base is not object and "__init_subclass__" in vars(base)]
    by_value = [base for base in hooked if not is_importable(base)]
    maker = next(meta for meta in metaclass.__mro__ if issubclass(meta, type) and _can_run(meta))
    try:
        return _make(maker, metaclass, name, bases, seed, by_value)
    except Exception as error:
        if is_interruption(error):
            raise
        # The library wants keywords or a body that only the class statement had.
        if not is_enum(metaclass):
            maker = abc.ABCMeta if issubclass(metaclass, abc.ABCMeta) else type
        return _make(maker, metaclass, name, bases, seed, [base for base in hooked if _is_mutable(base)])


def _is_mutable(cls: type) -> bool:
    immutable_type_flag = 1 << 8
    return not cls.__flags__ & immutable_type_flag


def _make(
    maker: Any, metaclass: type, name: str, bases: tuple[type, ...], seed: dict[Any, Any], muted: list[type]
) -> type:
    body = maker.__prepare__(name, bases)
    for key, value in seed.items():
        if key is not None:
            body[key] = value
    if None in seed:
        from farpickle.restore._definitions import enums

        enums.add_members(body, seed[None])
    cls: type = _new_muted(maker, metaclass, name, bases, body, muted)
    maker.__init__(cls, name, bases, body)
    if None in seed:
        enums.remove_scaffolding(cls)
    return cls


def _new_muted(
    maker: Any, metaclass: type, name: str, bases: tuple[type, ...], body: Any, muted: list[type]
) -> Any:
    if not muted:
        return maker.__new__(metaclass, name, bases, body)
    body[_ARRIVING] = True
    with _muting:
        hooks = {base: vars(base)["__init_subclass__"] for base in muted}
        try:
            for base, hook in hooks.items():
                type.__setattr__(base, "__init_subclass__", _mute(base, hook))
            cls = maker.__new__(metaclass, name, bases, body)
        finally:
            for base, hook in hooks.items():
                type.__setattr__(base, "__init_subclass__", hook)
    if _ARRIVING in vars(cls):
        type.__delattr__(cls, _ARRIVING)
    return cls


def _mute(base: Any, hook: Any) -> Any:
    def skip_arriving_class(cls: Any, /, **keywords: Any) -> None:
        if _ARRIVING in vars(cls):
            super(base, cls).__init_subclass__()
        else:
            hook.__get__(None, cls)(**keywords)

    return classmethod(skip_arriving_class)
