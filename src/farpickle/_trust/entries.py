"""What a library's file is made of: entries that say how a name may be used, and checks of states."""

from collections.abc import Callable
from typing import Any, NamedTuple

from farpickle import _core
from farpickle._load.gates import CALL, HOLD, NEW, NEW_WITH_ARGUMENTS, REVIEWS, TAKES_NAMES

AS_USUAL: Any = _core.Gate  # as_usual() in src/core/gate/gate.h: an answer that no stream can forge
BUILT_ALONE, BUILT_BY_ITS_OWN_RULES = 1, 2  # as in src/core/read/guarded.c


class Misuse(Exception):
    """A name on the list is used in a way that no ordinary file does."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise Misuse(what)


class State(NamedTuple):
    """How an instance takes its state.

    `check(gate, obj, state)` returns AS_USUAL for the usual way, None if it has set the state, or an
    object to take the place of `obj`. With `is_alone`, nothing may hold `obj` yet. `last(obj)` runs once the
    stream has ended, and so can no longer change what the object holds.
    """

    check: Callable[..., Any] | None = None
    is_alone: bool = False
    last: Callable[[Any], object] | None = None


USUAL = State()


class Entry(NamedTuple):
    """`signature` is described in src/core/gate/calls.c.

    `stand_in(gate, *arguments)` gets any other call. It returns the result, or AS_USUAL for the real
    function to be called.
    """

    uses: int
    signature: bytes = b""
    stand_in: Callable[..., Any] | None = None
    state: State | None = None
    is_general: bool = False  # only a dry run shows what a stream does with it


def called(
    signature: str = "",
    stand_in: Callable[..., Any] | None = None,
    *,
    held: bool = False,
    state: State | None = None,
) -> Entry:
    return Entry(
        CALL | TAKES_NAMES * (stand_in is not None) | HOLD * held, signature.encode(), stand_in, state
    )


def reviewed(stand_in: Callable[..., Any], signature: str = "", *, is_general: bool = True) -> Entry:
    """Its stand-in also runs in a dry run, where the result of every call is a Placeholder."""
    return Entry(CALL | REVIEWS | TAKES_NAMES, signature.encode(), stand_in, None, is_general)


def given_a_class(stand_in: Callable[..., Any], *endings: str) -> Entry:
    """For a function whose first argument is a class with such a name. A dry run checks only that."""

    def check(gate: Any, cls: Any, *arguments: Any) -> Any:
        is_known = gate.spelling(cls).endswith(endings) or gate.is_trusted(cls)
        require(is_known or gate.spelling(cls) in gate.reasons, "makes another class than usual")
        return AS_USUAL if gate.is_dry else stand_in(gate, cls, *arguments)

    return reviewed(check, is_general=False)


def instances(state: State = USUAL, *, held: bool = True) -> Entry:
    """For a class whose __new__ only allocates."""
    return Entry(NEW | HOLD * held, state=state)


# What is held may be called later with any arguments. So it must be harmless with all of them.
HELD = Entry(HOLD)
ARGUMENT = Entry(0)  # of a stand-in, and nothing else
PLAIN = instances()
NAMED_TUPLE = Entry(NEW | NEW_WITH_ARGUMENTS | HOLD)

Table = dict[tuple[str, str], Entry]


def table(modules: dict[str, dict[str, Entry]]) -> Table:
    """Keys are lists of words: the modules that a name has had, and names with the same entry."""
    return {
        (module, name): entry
        for homes, entries in modules.items()
        for names, entry in entries.items()
        for module in homes.split()
        for name in names.split()
    }


def is_unknown(value: object) -> bool:
    return type(value) is _core.Placeholder


def is_sizes(value: Any) -> bool:
    return isinstance(value, tuple | list) and all(type(each) is int and each >= 0 for each in value)
