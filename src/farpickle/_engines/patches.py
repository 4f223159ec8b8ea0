"""The changes made to one engine, kept so that they can be undone."""

from __future__ import annotations

import warnings

from farpickle._interruptions import is_interruption

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_ABSENT = object()


class Patches:
    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []
        self._hooked: dict[str, object] = {}
        self._given_up = False

    def begin(self, name: str, module: object) -> bool:
        """Whether `module` is still to be hooked. From now on it is not."""
        is_new = not self._given_up and self._hooked.get(name) is not module
        self._hooked[name] = module
        return is_new

    def replace(self, owner: Any, name: str, value: object) -> Any:
        """Sets an attribute that must exist, and returns what it was."""
        original = getattr(owner, name)
        self.add(owner, name, value)
        return original

    def add(self, owner: Any, name: str, value: object) -> None:
        """Sets an attribute, whether or not it exists."""
        before = vars(owner).get(name, _ABSENT)
        setattr(owner, name, value)
        placed = vars(owner).get(name)

        def restore() -> None:
            if vars(owner).get(name) is not placed:
                return  # someone else has replaced it since
            if before is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, before)

        self.on_undo(restore)

    def optional(self, name: str, hook: Callable[[Patches], object]) -> None:
        """Runs a hook that the engine can do without. If it fails, only its own changes are undone."""
        part = Patches()
        self.on_undo(part.undo)
        try:
            hook(part)
        except Exception as error:
            if is_interruption(error):
                raise
            part.undo()
            warnings.warn(
                f"farpickle leaves {name} alone, since it is not as expected "
                f"({type(error).__name__}: {error}). "
                "The rest of the engine is hooked.",
                RuntimeWarning,
                stacklevel=2,
            )

    def on_undo(self, call: Callable[[], object]) -> None:
        self._undo.append(call)

    def undo(self) -> None:
        while self._undo:
            self._undo.pop()()

    def give_up(self) -> bool:
        """Undoes everything, for good. Returns whether this is the first time."""
        is_first, self._given_up = not self._given_up, True
        self.undo()
        return is_first
