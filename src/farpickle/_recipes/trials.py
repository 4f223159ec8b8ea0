"""Makes a row's copy on the sender, and compares it with the original."""

import contextlib
import functools
import types
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any

from farpickle._interruptions import ignoring, is_interruption
from farpickle._recipes import full_name
from farpickle._recipes.accounting import changes, names_used_by, refusal_for_losing
from farpickle._recipes.context import Refusal
from farpickle._recipes.parts import added_attributes
from farpickle.restore.rows import take_steps

_ADVICE = "Create it on the worker, or leave it out with omit=."


@contextlib.contextmanager
def trial_copy(obj: object, make: Callable[[], Any], steps: Iterable[Any], closes: bool) -> Iterator[Any]:
    copy = obj
    try:
        try:
            copy = make()
            if copy is not obj:  # a view may be kept by its parent, and looking changes nothing
                take_steps(copy, steps)
        except Exception as error:
            if is_interruption(error) or isinstance(error, MemoryError):
                raise
            raise Refusal(
                f"A trial copy could not be made ({type(error).__name__}: {error}).", _ADVICE
            ) from None
        if type(copy) is not type(obj):
            raise Refusal(f"A copy would be a {full_name(type(copy))}.", _ADVICE)
        yield copy
    finally:
        if closes and copy is not obj:
            with ignoring(Exception):
                copy.close()  # type: ignore[attr-defined]


def _is_native_getter(member: object) -> bool:
    """A property that is written in Python may do anything, such as ask a server."""
    if isinstance(member, property):
        return not hasattr(member.fget, "__code__")
    return isinstance(member, types.GetSetDescriptorType | types.MemberDescriptorType)


@functools.lru_cache(maxsize=256)
def _getters(cls: type) -> tuple[str, ...]:
    members = {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}
    return tuple(name for name, member in members.items() if name[0] != "_" and _is_native_getter(member))


def native_fields(obj: object) -> dict[str, Any]:
    """For a row on a plain record that is written in C or C++."""
    return {name: getattr(obj, name) for name in _getters(type(obj)) if name != "thisown"}  # type: ignore[arg-type]


def _read(obj: object, name: str) -> object:
    try:
        return getattr(obj, name)
    except Exception as error:
        if is_interruption(error):
            raise
        return type(error)


def _state(obj: object, accounted: Container[str]) -> dict[str, Any]:
    native = {name: _read(obj, name) for name in _getters(type(obj)) if name not in accounted}  # type: ignore[arg-type]
    return native | added_attributes(obj, accounted)


def _is_users(obj: object, name: str) -> bool:
    """The library's own attributes may mirror native state, so they are never just copied."""
    return not name.startswith("_") and name not in names_used_by(type(obj)) and not hasattr(type(obj), name)


def added_by_user(obj: object, accounted: Container[str]) -> dict[str, Any]:
    """For a row without a trial, which must list each of the library's attributes."""
    found = added_attributes(obj, accounted)
    if lost := [name for name in found if not _is_users(obj, name)]:
        raise refusal_for_losing(lost, _ADVICE)
    return found


def _are_equal(one: object, other: object) -> bool:
    """As their class sees it, which may look into native state."""
    with ignoring(Exception):
        return type(one) is type(other) and (one == other) is True
    return False


def compare(
    obj: object,
    copy: object,
    accounted: Container[str],
    observe: Callable[[Any], Mapping[str, Any]],
    path: str | None,
) -> dict[str, Any]:
    """The attributes that a user has added. Refuses any other difference but the spelling of `path`."""
    if copy is obj and isinstance(obj, type):
        return {}
    if copy is obj:
        return {
            name: value for name, value in added_attributes(obj, accounted).items() if _is_users(obj, name)
        }
    observed, fresh = dict(observe(obj)), dict(observe(copy))
    fresh |= _state(copy, accounted)
    spellings = {name for name, value in fresh.items() if type(value) is str and value == path}
    different = changes(observed | _state(obj, accounted), fresh, spellings)
    added = {name: value for name, value in different.items() if name not in fresh and _is_users(obj, name)}
    if lost := [
        name for name in different.keys() - added if not _are_equal(different[name], fresh.get(name, obj))
    ]:
        raise refusal_for_losing(lost, _ADVICE)
    return added
