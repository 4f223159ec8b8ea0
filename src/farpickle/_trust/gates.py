"""The gate of a safe load, for its dry run and for the real one. src/core/read/guarded.c asks it."""

import functools
import importlib
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from farpickle import _core, _trust
from farpickle._errors import UntrustedError
from farpickle._interruptions import ignoring
from farpickle._load import gates, moves
from farpickle._text import printable
from farpickle._trust.entries import AS_USUAL, BUILT_ALONE, BUILT_BY_ITS_OWN_RULES, Entry, Misuse, State
from farpickle._trust.limits import Limit

_MOST_NAMES = 10_000
_LONGEST_NAME = 1000
_UNLISTED = "is not on the list"


def trusted_by_name(trusted: Iterable[Any]) -> dict[str, Any]:
    """Each with its object, or None where only the name was given."""
    found: dict[str, Any] = {}
    for each in [trusted] if isinstance(trusted, str) else trusted:
        if not (isinstance(each, str) or hasattr(each, "__name__")) or type(each) is type(functools):
            raise TypeError(f"trusted takes classes, functions and names such as 'module.Name', not {each!r}")
        found |= {each: found.get(each)} if isinstance(each, str) else {gates.name_of(each): each}
    return found


def refusal(reasons: dict[str, str]) -> UntrustedError:
    names = sorted(reasons)
    lines = [f"  {name}" + f" {reasons[name]}" * (reasons[name] != _UNLISTED) for name in names]
    count = "1 name that is" if len(names) == 1 else f"{len(names):,} names that are"
    lines = [f"The file uses {count} not trusted:", *lines, "Loading runs them. If you trust each, pass"]
    text = "\n".join(printable(line, 2 * _LONGEST_NAME) for line in lines)
    return UntrustedError(f"{text}\n  trusted={names!a}", names)


def _imported(module: str, name: str) -> Any:
    try:
        return functools.reduce(getattr, name.split("."), importlib.import_module(module))
    except (ImportError, AttributeError):
        if (obj := moves.moved(module, name)) is NotImplemented:
            raise
        return obj


class SafeGate(gates.Gate):
    def __init__(
        self, trusted: dict[str, Any], limit: Limit, rename: Any, placeholders: bool, placer: Any = None
    ) -> None:
        super().__init__(rename, placeholders)
        self.is_safe = True
        self.trusted, self.limit, self.placer = trusted, limit, placer
        self.reasons: dict[str, str] = {}  # of a dry run: why each name is refused
        self.withheld: set[str] = set()  # what the dry run has refused, though it is on the list
        self.checks_only = False
        self._last: list[tuple[State, Any]] = []

    def for_a_dry_run(self) -> "SafeGate":
        gate = SafeGate(self.trusted, self.limit, self.rename, False)
        gate.is_dry, gate.left = True, self.limit.for_constructors()
        return gate

    # ---- Names ----

    def admit(self, module: str, name: str) -> Any:
        if len(self.known) > _MOST_NAMES or len(module) + len(name) > _LONGEST_NAME:
            raise UntrustedError(
                f"a safe load takes {_MOST_NAMES:,} names of {_LONGEST_NAME:,} characters", []
            )
        if (module, name) not in self.known:
            self.known[module, name] = self._for_the_stack(module, name)
        return self.known[module, name]

    def _for_the_stack(self, module: str, name: str) -> Any:
        spelling = f"{module}.{name}"
        home, entry = _trust.entry_for(module, name) or ((module, name), None)
        is_trusted = spelling in self.trusted
        if not is_trusted and (entry is None or spelling in self.withheld):
            if self.makes_placeholders:
                return self.placeholder_for(module, name)
            self.refuse(spelling, _UNLISTED)
        entry = entry or Entry(0 if is_trusted else gates.ANY_USE)
        target = None
        try:
            if not self.is_dry:
                given = self.trusted.get(spelling)
                target = _imported(*home) if given is None else given
        except (ImportError, AttributeError):
            if not self.makes_placeholders:
                raise
            return self.placeholder_for(module, name)
        target = self.placer.stand_in(target) if self.placer else target
        uses = entry.uses | gates.ANY_USE * is_trusted
        gated = _core.Name(spelling, target, uses, entry.signature, entry.stand_in)
        if self.is_dry or not uses & gates.HOLD:
            return gated
        self.held[id(target)] = gated
        return target

    def callable_once_made(self, name: str, stand_in: Callable[..., Any]) -> Any:
        """For a stand-in whose result the stream will call. Like any Name, it may not be held."""
        uses = gates.CALL | gates.REVIEWS
        return self.known.setdefault((name, len(self.known)), _core.Name(name, None, uses, b"", stand_in))

    def spelling(self, value: object) -> str:
        """The name by which the stream has got the value, or "" for anything that it has made."""
        gated = self.name_of(value)
        return "" if gated is None else str(gated.spelling)

    def target(self, value: Any) -> Any:
        return value.target if type(value) is _core.Name else value

    def is_trusted(self, value: object) -> bool:
        return self.spelling(value) in self.trusted

    # ---- Refusals. A dry run only notes them. ----

    def refuse(self, name: str, what: str) -> None:
        if not self.is_dry:
            raise refusal({name: what})
        self.reasons.setdefault(name, what)

    def refuse_change(self, obj: object) -> None:
        name = self.spelling(obj) or gates.name_of(obj if isinstance(obj, type) else type(obj))
        self.refuse(
            name, "would be changed, which no trust allows" if self.spelling(obj) else "would be changed"
        )

    def refuse_attribute(self, obj: object, name: str | None) -> None:
        if (owner := gates.name_of(type(obj))) not in self.trusted and not self.is_trusted(type(obj)):
            self.refuse(owner, f"gets the attribute {name!r:.100}, which could mislead a library")

    def refuse_size(self) -> NoReturn:
        raise self.limit.refusal("Building its objects would take")

    def comes_from_trusted_code(self, obj: object) -> bool:
        return type(self.held.get(id(obj))) is tuple

    def call_unnamed(self, function: Any, use: int) -> Any:
        name = gates.name_of(type(function))
        if self.is_dry or not (self.comes_from_trusted_code(function) or name in self.trusted):
            raise refusal({name: "has an instance that is called"})
        return AS_USUAL

    def note_called_result(self, name: str) -> None:
        if name not in self.trusted:
            self.refuse(name, "has a result that is called")

    def recover(self, function: Any, arguments: tuple[Any, ...], error: Exception) -> Any:
        name = self.spelling(function)
        if isinstance(error, UntrustedError):
            return None
        if self.makes_placeholders and (made := super().recover(function, arguments, error)) is not None:
            return made
        if not (isinstance(error, Misuse) or (self.is_dry and isinstance(error, TypeError))):
            return None
        if name in self.trusted:
            return AS_USUAL
        if self.makes_placeholders:
            self.replaced[name] = None
        else:
            self.refuse(name, str(error) if isinstance(error, Misuse) else "gets other arguments than usual")
        return _core.Placeholder(name, arguments * (not self.is_dry))

    # ---- States ----

    def builder_for(self, cls: type) -> tuple[Any, int] | None:
        name, state = gates.name_of(cls), _trust.state_for(cls)
        is_trusted = name in self.trusted or self.is_trusted(cls) or self.comes_from_trusted_code(cls)
        if state is None:
            return (None, BUILT_BY_ITS_OWN_RULES) if is_trusted else None
        if state.check is None and state.last is None:
            return None, 0

        def build(gate: SafeGate, obj: Any, given: Any) -> Any:
            try:
                outcome = AS_USUAL if state.check is None else state.check(gate, obj, given)
            except Misuse as misuse:
                if name not in gate.trusted:
                    gate.refuse(name, str(misuse))
                return None if gate.is_dry else AS_USUAL
            if state.last is not None and name not in gate.trusted:
                gate._last.append((state, obj))
            return outcome

        return build, BUILT_ALONE * state.is_alone

    def finish(self) -> None:
        """The load is not over until settle() has been called."""

    def settle(self) -> None:
        """After the machine has let go of everything. Raises for what only the whole object shows."""
        self.weights.clear()
        if self.is_dry and self.escaped():
            _trust.drop_caches(self.made)
        for gated in self.escaped():
            if not gated.uses & gates.HOLD:
                self.refuse(gated.spelling, "is held, and so could be called later")
        for gated in self.known.values() if self.is_dry else ():
            if type(gated) is _core.Name and gated.used & gates.FORBIDDEN:
                self.refuse(gated.spelling, "is used in another way than usual")
        for state, obj in self._last:
            reason = "has a state that does not fit together"
            with ignoring(AttributeError, IndexError, KeyError, TypeError, ValueError):
                try:
                    (state.last or id)(obj)
                    continue
                except Misuse as misuse:
                    reason = str(misuse)
            self.refuse(gates.name_of(type(obj)), reason)
        super().finish()

    def close(self) -> None:
        """Its parts lead back to it, and would keep the loaded objects alive until a collection."""
        for part in (self.known, self.held, self.foreign, self.weights, self.made, self._last):
            part.clear()
