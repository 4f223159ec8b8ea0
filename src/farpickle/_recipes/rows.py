"""The four kinds of row. A row says how a type is made again, and a trial copy shows whether that is all."""

from __future__ import annotations

import dataclasses
import functools
import operator
import pkgutil
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

from farpickle._by_value.calls import Call
from farpickle._recipes import trials
from farpickle._recipes.context import Context, Refusal
from farpickle._recipes.lookup import is_native
from farpickle._recipes.open_files import located
from farpickle._recipes.parts import added_attributes, as_default_state, empty_instance, with_attributes
from farpickle._text import has_password
from farpickle.restore import reopening
from farpickle.restore import rows as restore
from farpickle.restore.file_identity import identity_of

Of = Callable[[Any], Any]  # gets the object
Function = str | Callable[..., Any]  # or its name, such as "rasterio.open"
Step = tuple[Any, ...]  # a method's name or a function, and its arguments

_PLAIN = (str, bytes, int, float, type(None))
_ON_THE_WORKER = "Create it on the worker, or leave it out with omit=."


def _nothing(obj: object) -> Any:
    return {}


def _always(obj: object) -> bool:
    return True


class Making(NamedTuple):
    function: Function
    arguments: tuple[Any, ...]
    options: Mapping[str, Any]


@functools.cache
def _named(name: str) -> Call:
    """By its public name, which outlives the private module that it lies in."""
    return Call(pkgutil.resolve_name, name)


def sendable(function: Function, options: Mapping[str, Any] | None = None) -> Any:
    found = _named(function) if isinstance(function, str) else function
    return functools.partial(found, **options) if options else found


@dataclasses.dataclass(eq=False, kw_only=True)
class Row:
    """What the kinds share. docs/rebuilt.md explains each field."""

    name: str | type
    only_if: Of = _always
    refuses: Mapping[str, Of] = dataclasses.field(default_factory=dict)
    advice: str = _ON_THE_WORKER
    secret: bool | Of = False
    is_database: bool | Of = False
    note: str = ""

    def __call__(self, obj: object, context: Context) -> Any:
        return context.rebuilding(obj, self._checked) if self.only_if(obj) else NotImplemented

    def _checked(self, obj: object, context: Context) -> Any:
        for state, is_so in self.refuses.items():
            if is_so(obj):
                raise Refusal(f"It cannot move, because {state}.", self.advice)
        if context.is_stored and (self.secret(obj) if callable(self.secret) else self.secret):
            context.carries_secret("what may be credentials")
        if self.is_database(obj) if callable(self.is_database) else self.is_database:
            context.reads_server()
        return self.reduce(obj, context)

    def reduce(self, obj: object, context: Context) -> Any:
        raise NotImplementedError


@dataclasses.dataclass(eq=False, kw_only=True)
class Remade(Row):
    """A row whose copy is made by a call."""

    then: Callable[[Any], Iterable[Step]] = _nothing
    carries: Collection[str] = ()
    ignores: Collection[str] = ()
    observe: Callable[[Any], Mapping[str, Any]] = _nothing
    trial: bool = True

    def rehearse(self, obj: object, making: Making, path: str | None = None) -> tuple[list[Step], Any]:
        """The steps that complete the copy, and the attributes that a user has added. Refuses the rest."""
        steps = [tuple(step) for step in self.then(obj)]
        steps += [(setattr, name, getattr(obj, name)) for name in self.carries if hasattr(obj, name)]
        accounted = {*self.carries, *self.ignores}
        if not self.trial:
            return steps, as_default_state(obj, trials.added_by_user(obj, accounted))
        make = functools.partial(sendable(making.function), *making.arguments, **making.options)
        with trials.trial_copy(obj, make, steps, closes=path is not None) as copy:
            return steps, as_default_state(obj, trials.compare(obj, copy, accounted, self.observe, path))

    def made_by(self, obj: object, making: Making, context: Context) -> Any:
        steps, added = self.rehearse(obj, making)
        if context.is_stored and not all(isinstance(each, _PLAIN) for each in making.arguments):
            arguments = sendable(making.function, making.options), making.arguments, steps
            return restore.unless_omitted, arguments, added and (added, None), None, None, reopening.set_state
        calls = [
            Call(Call(getattr, obj, what), *given) if isinstance(what, str) else Call(what, obj, *given)
            for what, *given in steps
        ]
        # Loading the calls makes them, so the setter has nothing left to do.
        state, setter = (calls, operator.is_) if calls else (None, None)
        return sendable(making.function, making.options), making.arguments, state, None, None, setter, added


@dataclasses.dataclass(eq=False, kw_only=True)
class Reopen(Remade):
    opener: Function
    path: Of
    options: Of = _nothing
    may_change: bool = False
    also_reads: Of = _nothing

    def reduce(self, obj: object, context: Context) -> Any:
        path, is_file = located(self.path(obj), context)
        if not is_file and (has_password(path) or "?" in path):
            context.carries_secret("an address with what may be a password or a token")
        making = Making(self.opener, (path,), self.options(obj))
        steps, added = self.rehearse(obj, making, path)
        context.reads([path, *self.also_reads(obj)])
        identity = identity_of(path) if is_file and not self.may_change else None
        arguments = sendable(self.opener, making.options), path, identity, steps
        value = (restore.reopened, arguments, added)
        return context.reopens(f"the file {path}" if is_file else path, value)


@dataclasses.dataclass(eq=False, kw_only=True)
class View(Remade):
    parent: Of
    position: Of
    get: Function = operator.getitem

    def reduce(self, obj: object, context: Context) -> Any:
        return self.made_by(obj, Making(self.get, (self.parent(obj), self.position(obj)), {}), context)


@dataclasses.dataclass(eq=False, kw_only=True)
class Export(Remade):
    out: Callable[[Any], Iterable[Any]] = _nothing
    back: Function | None = None
    options: Of = _nothing

    def reduce(self, obj: object, context: Context) -> Any:
        return self.made_by(
            obj, Making(self.back or type(obj), tuple(self.out(obj)), self.options(obj)), context
        )


@dataclasses.dataclass(eq=False, kw_only=True)
class Attributes(Row):
    resets: Callable[[Any], Mapping[str, Any]] = _nothing

    def reduce(self, obj: object, context: Context) -> Any:
        if is_native(type(obj)):
            raise Refusal("It has native state, which its attributes do not hold.", self.advice)
        found = added_attributes(obj)
        found |= {name: value for name, value in self.resets(obj).items() if name in found}
        state = as_default_state(obj, found)
        making = empty_instance(type(obj))
        # Its own __setstate__ expects what its __getstate__ would give, or refuses too.
        return (
            (*making, None, None, None, None, state)
            if hasattr(type(obj), "__setstate__")
            else (*making, state)
        )


def all_attributes(obj: object) -> Any:
    """A reducer for `register`, which sends the attributes and passes over the object's own reducer."""
    return with_attributes(*empty_instance(type(obj)), added_attributes(obj))


def _check_name(cls: object) -> None:
    if not (isinstance(cls, type) or (isinstance(cls, str) and "." in cls and all(cls.split(".")))):
        raise TypeError(f"expected a class, or its name as 'module.Class', not {cls!r}")


def reopen(cls: str | type, opener: Function, path: Of, options: Of = _nothing, **common: Any) -> Row:
    """The copy is `opener(path(obj), **options(obj))`. A file must be the one that the sender had."""
    _check_name(cls)
    return Reopen(name=cls, opener=opener, path=path, options=options, **common)


def view(cls: str | type, parent: Of, position: Of, get: Function = operator.getitem, **common: Any) -> Row:
    """The copy is `get(parent(obj), position(obj))`, on the copy of the parent."""
    _check_name(cls)
    return View(name=cls, parent=parent, position=position, get=get, **common)


def export(
    cls: str | type, out: Of = _nothing, back: Function | None = None, options: Of = _nothing, **common: Any
) -> Row:
    """The copy is `back(*out(obj), **options(obj))`. `back` defaults to the object's class."""
    _check_name(cls)
    return Export(name=cls, out=out, back=back, options=options, **common)


def attributes(cls: str | type, resets: Of = _nothing, **common: Any) -> Row:
    """The copy gets all attributes, whatever its reducer says. `resets(obj)` gives some a new value."""
    _check_name(cls)
    return Attributes(name=cls, resets=resets, **common)
