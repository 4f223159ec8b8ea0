"""The globals of loaded code where the stream and the loader each have a part, and what is said of that."""

import sys
import warnings
from pickle import UnpicklingError
from typing import Any, NoReturn

from farpickle._errors import CopyWarning, callers_level
from farpickle._send.digests import digest_of
from farpickle.restore._definitions import programs
from farpickle.restore.omitted import withheld

_CHOOSE = "Pass code='saved' to run the stored code, or code='current' to run this program's."
_MOST_NAMES = 10


class Overlay(dict[str, Any]):
    """The loader's live globals, and behind them the stored ones that it has lost."""

    def __init__(self, live: dict[str, Any]) -> None:
        super().__init__(
            {name: live[name] for name in ("__name__", "__file__", "__package__") if name in live}
        )
        self["__farpickle__"] = {None: programs.origin_of(live)}
        self._live = live
        self._lost: dict[str, Any] = {}

    def __missing__(self, name: str) -> Any:
        return self._live[name] if name in self._live else self._lost[name]

    def keep_if_lost(self, name: str, value: object) -> bool:
        from farpickle._load.program_code import is_lost

        if lost := is_lost(self._live, name):
            self._lost[name] = value
        return lost


def own_global(stored: dict[str, Any], name: str) -> Any:
    """The loader's global for code that runs on `stored`, or NotImplemented."""
    if stored.get("__name__") in programs.SCRIPT_NAMES:
        return programs.live_globals().get(name, NotImplemented)
    return getattr(sys.modules.get(stored.get("__name__", "")), "__dict__", {}).get(name, NotImplemented)


def withheld_global(stored: dict[str, Any], name: str) -> Any:
    value = stored[name] if name in stored else own_global(stored, name)
    return withheld(name) if value is NotImplemented else value


def warn_of_loss(names: list[str]) -> None:
    outermost = [name for name in dict.fromkeys(names) if name.rpartition(".")[0] not in names]
    if outermost:
        listed = ", ".join(map(repr, outermost[:_MOST_NAMES])) + " and more" * (len(outermost) > _MOST_NAMES)
        warnings.warn(
            f"This program no longer defines {listed}, so what was stored under that name is used, "
            "beside today's code. To use today's alone, bind the old name to the new definition.",
            CopyWarning,
            stacklevel=callers_level(),
        )


def refuse_namesake(origin: "programs.Origin", name: str) -> NoReturn:
    maker = "a notebook or shell" if origin[0] == "session" else repr(origin[1])
    raise UnpicklingError(
        f"{name!r} was stored by {maker}, and this program has a different definition of that name. {_CHOOSE}"
    )


def _is_same_value(first: object, second: object) -> bool:
    return first is second or ((digest := digest_of(first)) is not None and digest == digest_of(second))


def check_unmixed(stored: dict[str, Any], consumed: dict[str, dict[str, Any]]) -> None:
    """Raises if stored code and the loader's own would run side by side on two values of one global."""
    for name in stored.keys() & consumed.keys():
        namespace = consumed.pop(name)
        if name in namespace and not _is_same_value(stored[name], namespace[name]):
            raise UnpicklingError(
                f"this program has some of the stored definitions and lacks others, and its global {name!r} "
                f"is not the stored one, so the two would be mixed. {_CHOOSE}"
            )
