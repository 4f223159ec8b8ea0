"""The exceptions and warnings that users catch."""

from __future__ import annotations

import functools
import sys
from pickle import PicklingError, UnpicklingError

from farpickle._core import CorruptError as CorruptError
from farpickle._core import PythonVersionError as PythonVersionError
from farpickle._interruptions import is_interruption
from farpickle._notes import add_note

TYPE_CHECKING = False  # importing typing would double the time to import farpickle
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any


class Problem:
    """One object that cannot be sent: where it is, what it is, why, and what to do."""

    __module__ = "farpickle"
    __slots__ = ("_path", "advice", "reason", "type")

    def __init__(self, path: object, type: str, reason: str, advice: str) -> None:
        # Spelled out on demand: many culprits far down would otherwise take quadratic space.
        self._path = path
        self.type = type
        self.reason = reason
        self.advice = advice

    @property
    def path(self) -> str:
        """A Python expression that evaluates to the object."""
        return str(self._path)

    def _strings(self) -> tuple[str, str, str, str]:
        return self.path, self.type, self.reason, self.advice

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, self._strings()

    def __eq__(self, other: object) -> bool:
        return self._strings() == other._strings() if isinstance(other, Problem) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._strings())

    def __repr__(self) -> str:
        return "Problem(path={!r}, type={!r}, reason={!r}, advice={!r})".format(*self._strings())


class UnpicklableError(PicklingError, TypeError):
    """Some objects cannot be sent. `problems` lists them all."""

    __module__ = "farpickle"

    def __init__(self, message: str, problems: Iterable[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = list(problems)


@functools.cache
def _also(kinds: tuple[type[Exception], ...]) -> type[UnpicklableError]:
    def reduce(self: UnpicklableError) -> tuple[Any, ...]:
        return refusal, (kinds, str(self), self.problems), {**vars(self)}

    members = {"__module__": "farpickle", "__reduce__": reduce, "__str__": Exception.__str__}
    return type("UnpicklableError", (UnpicklableError, *kinds), members)


def refusal(kinds: Iterable[type[Exception]], message: str, problems: Iterable[Problem]) -> UnpicklableError:
    """An UnpicklableError that handlers of `kinds`, written for pickle's refusals, catch too."""
    made = UnpicklableError
    for kind in kinds:
        if not issubclass(made, kind):
            bases = (base for base in made.__bases__[1:] if made is not UnpicklableError)
            try:
                made = _also((*(base for base in bases if not issubclass(kind, base)), kind))
            except TypeError:  # two layouts in C. pickle would have stopped at the first.
                continue
    error = made.__new__(made)
    error.args, error.problems = (message,), list(problems)
    return error


class CopyWarning(UserWarning):
    """A part stays behind, or a stored definition runs in place of a lost one."""

    __module__ = "farpickle"


def _is_ours(frame: Any) -> bool:
    """One frame of a load runs on its caller's globals."""
    is_named_so = str(frame.f_globals.get("__name__")).partition(".")[0] == "farpickle"
    return is_named_so or frame.f_code.co_name == "_load_path"


def callers_level() -> int:
    """The stack level, for the caller of this function, of the first frame outside farpickle."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and _is_ours(frame):
        level, frame = level + 1, frame.f_back
    return level


@functools.cache
def _malformed_class(kind: type[Exception]) -> type[Exception]:
    def reduce(self: Exception) -> tuple[Any, ...]:
        return UnpicklingError, (str(self),)

    members = {"__module__": "farpickle", "__reduce__": reduce}
    return type("UnpicklingError", (kind, UnpicklingError), members)


def malformed(error: Exception) -> Exception:
    """`error` as an UnpicklingError that handlers of its own type, written for pickle, still catch."""
    if isinstance(error, UnpicklingError):
        return error
    kind: type = type(error)
    try:
        both = _malformed_class(kind)(*error.args)
    except Exception as raised:  # a final class, or a constructor that does not take its own args
        if is_interruption(raised):
            raise
        both = UnpicklingError(f"{type(error).__name__}: {error}")
    both.__cause__ = error
    return both


def this_python() -> str:
    import socket

    return f"{sys.executable} on {socket.gethostname()}"


def explain_missing(error: BaseException, module: str, name: str | None) -> None:
    """Adds a note on what to do about a global that the receiver lacks."""
    within = "" if name is None else f"{name!r:.200} in "
    wanted = f"The stream refers to {within}the module {module!r:.200}"
    if module in ("__main__", "__mp_main__"):
        advice = "Define it in this script too, or write the stream with farpickle, which sends it along."
    elif isinstance(error, ImportError):
        advice = (
            f"Install the package that has it for {this_python()}. "
            "If the module is your own, write the stream with local_modules=True."
        )
    else:
        advice = (
            "The module here may be another version than the sender's. Install the same one, "
            "or call farpickle.register_pickle_by_value on it before sending."
        )
    add_note(error, f"{wanted}. {advice}")


class _EndedEarly(CorruptError, EOFError):
    """Programs that read pickles in a loop wait for EOFError."""

    def __reduce__(self) -> tuple[Any, ...]:
        return ended_early, self.args


_EndedEarly.__module__, _EndedEarly.__qualname__ = "farpickle", "CorruptError"


def ended_early(message: str) -> CorruptError:
    return _EndedEarly(message)


class UntrustedError(UnpicklingError):
    """A safe load has met names that it does not admit, or a file that asks for too much memory."""

    __module__ = "farpickle"

    def __init__(self, message: str, names: list[str] | None = None) -> None:
        super().__init__(message)
        self.names = names or []
