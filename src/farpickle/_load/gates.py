"""The gate of a load with `rename=` or `placeholders=True`. _contract.py says what each member means."""

import warnings
from collections.abc import Mapping
from typing import Any, NoReturn

from farpickle import _core
from farpickle._errors import CopyWarning, UntrustedError, callers_level
from farpickle._text import printable

# Use in src/core/gate/gate.h
CALL, NEW, NEW_WITH_ARGUMENTS, HOLD, TAKES_NAMES, REVIEWS, TRUSTED, FORBIDDEN = (1 << bit for bit in range(8))
ANY_USE = CALL | NEW | NEW_WITH_ARGUMENTS | HOLD | TRUSTED
_MOST_LISTED = 20


def name_of(obj: Any) -> str:
    return f"{getattr(obj, '__module__', None)}.{getattr(obj, '__qualname__', None) or obj.__name__}"


def _checked(rename: Any) -> dict[str, Any]:
    if rename is not None and not isinstance(rename, Mapping):
        raise TypeError(f"rename must be a dict from old names to new ones, not {type(rename).__qualname__}")
    for old, new in (rename or {}).items():
        if not isinstance(old, str) or not (isinstance(new, str) or hasattr(new, "__qualname__")):
            raise TypeError(f"rename maps a name to a name, a class or a function, not {old!r} to {new!r}")
    return dict(rename or {})


class Gate(_core.Gate):
    def __init__(self, rename: Any = None, placeholders: bool = False) -> None:
        self.rename = _checked(rename)
        self.makes_placeholders = placeholders
        self.replaced: dict[str, None] = {}  # by placeholders

    def renamed(self, module: str, name: str) -> tuple[str, str]:
        """The longest entry counts: the name, a class around it, its module, or a package."""
        parts = name.split(".") if self.rename else []
        for count in range(min(len(parts), _MOST_LISTED), 0, -1):
            if (new := self.rename.get(".".join([module, *parts[:count]]))) is not None:
                home, _, last = (
                    new.rpartition(".") if isinstance(new, str) else (new.__module__, 0, new.__qualname__)
                )
                return home or module, ".".join([last, *parts[count:]])
        for old in sorted(self.rename, key=len, reverse=True):
            if f"{module}.".startswith(f"{old}.") and isinstance(self.rename[old], str):
                return self.rename[old] + module[len(old) :], name
        return module, name

    def placeholder_for(self, module: str, name: str) -> Any:
        self.replaced[f"{module}.{name}"] = None
        return _core.Placeholder(f"{module}.{name}")

    def recover(self, function: Any, arguments: tuple[Any, ...], error: Exception) -> Any:
        """A function that was given a placeholder cannot be expected to work."""
        if not any(type(each) is _core.Placeholder for each in arguments):
            return None
        name = function.spelling if type(function) is _core.Name else name_of(function)
        if (
            name in ("copyreg._reconstructor", "copyreg.__newobj__")
            and type(arguments[0]) is _core.Placeholder
        ):
            return _core.Placeholder(arguments[0].name, arguments[2:] * (arguments[2:] != (None,)))
        return _core.Placeholder(name, arguments)

    def finish(self) -> None:
        names, self.replaced = list(self.replaced), {}
        if names:
            listed = ", ".join(names[:_MOST_LISTED]) + " and more" * (len(names) > _MOST_LISTED)
            why = "missing or untrusted" if self.is_safe else "missing"
            text = f"These names are {why}, so a Placeholder stands for each and for what it makes: {listed}."
            warnings.warn(printable(text, len(text)), CopyWarning, stacklevel=callers_level())


class Survey(Gate):
    """For a dry run that judges nothing. It shows how a stream is laid out, and imports and calls nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.is_safe = self.is_dry = True
        self.left = 1 << 40
        self.arrays: list[tuple[int, int]] = []  # where joblib's raw ones start, and their sizes

    def admit(self, module: str, name: str) -> Any:
        return self.known.setdefault((module, name), _core.Name(f"{module}.{name}", None, ANY_USE, b"", None))

    def call_unnamed(self, function: Any, use: int) -> NoReturn:
        raise UntrustedError(f"the stream calls a {type(function).__name__}", [])

    def note_called_result(self, name: str) -> None:
        pass

    def builder_for(self, cls: type) -> None:
        return None

    def refuse_change(self, obj: object) -> None:
        pass

    def refuse_attribute(self, obj: object, name: str | None) -> None:
        pass

    def refuse(self, name: str, what: str) -> NoReturn:
        raise UntrustedError(f"{name} {what}", [name])

    def refuse_size(self) -> NoReturn:
        raise UntrustedError("the stream asks for over a terabyte", [])
