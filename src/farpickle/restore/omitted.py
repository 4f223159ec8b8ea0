"""What the receiver gets in place of an object that was left out."""

from __future__ import annotations

from contextvars import ContextVar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# While a checkpoint loads, a method or attribute of a lost file is lost with it, and no error.
loading_checkpoint = ContextVar("loading_checkpoint", default=False)

_ARITHMETIC = "add sub mul matmul truediv floordiv mod divmod pow and or xor lshift rshift"
_OTHER_USES = (
    "bool len iter next reversed contains getitem setitem delitem setattr delattr enter exit "
    "aenter aexit aiter anext await int float complex index round bytes fspath neg pos abs invert lt le gt ge"
)


class Omitted:
    """Stands for an object that was not sent. Using it raises RuntimeError, with the object's path.

    It can be printed, compared with ==, hashed and sent on.
    """

    __slots__ = ("__weakref__", "_path", "_reason")
    _path: str
    _reason: str

    def __init__(self, path: str, reason: str = "was left out by omit=") -> None:
        object.__setattr__(self, "_path", path)
        object.__setattr__(self, "_reason", reason)

    def __repr__(self) -> str:
        return f"<Omitted {self._path}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Omitted, (self._path, self._reason)

    def __getattr__(self, name: str) -> Any:
        if name in Omitted.__slots__:
            raise AttributeError(name)
        if name.startswith("_"):  # copy, NumPy and notebooks probe for these
            raise AttributeError(_complaint(self))
        if loading_checkpoint.get():
            return self
        _refuse(self)

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        return self if loading_checkpoint.get() else _refuse(self)


class Withheld(Omitted):
    """Stands for a global. The code that reads it was written for the real value, so no use passes."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return Withheld, (self._path, self._reason)

    def __getattr__(self, name: str) -> Any:
        return super().__getattr__(name) if name.startswith("_") else _refuse(self)


def _complaint(omitted: Omitted) -> str:
    return f"{omitted._path} {omitted._reason}, so it cannot be used here. Put a working object in its place."


def _refuse(omitted: Omitted, /, *arguments: object, **keywords: object) -> NoReturn:
    raise RuntimeError(_complaint(omitted))


for _use in f"{_OTHER_USES} {_ARITHMETIC} r{_ARITHMETIC.replace(' ', ' r')}".split():
    setattr(Omitted, f"__{_use}__", _refuse)
for _use in ("array", "call", "eq", "format", "hash", "ne", "str"):
    setattr(Withheld, f"__{_use}__", _refuse)


def withheld(name: str) -> Withheld:
    reason = f"was not stored (save it with script_globals=[{name!r}], or bind it before you load)"
    return Withheld(f"The global {name}", reason)
