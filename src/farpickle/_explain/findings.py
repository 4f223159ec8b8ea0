"""What one walk finds: the writer calls in here for recipes and failures, and once at the end."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from farpickle import _recipes
from farpickle._errors import CopyWarning, UnpicklableError
from farpickle._explain import advice, messages
from farpickle._explain.owners import Owners
from farpickle._explain.paths import Node, PathFinder
from farpickle._recipes.context import Refusal

if TYPE_CHECKING:
    from farpickle._recipes.context import Recipe

Note = tuple[Node, str, str]  # with the reason and the advice


def _callers_level() -> int:
    """The stack level, for the caller of this function, of the first frame outside farpickle."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] == "farpickle":
        level, frame = level + 1, frame.f_back
    return level


class Findings:
    """Also the context that recipes are given. Paths are worked out only in finish()."""

    def __init__(self, root: object, protocol: int, by_value: bool, rebuild: bool, portable: bool) -> None:
        self.root = root
        self.protocol = protocol
        self.by_value = by_value
        self.rebuild = rebuild
        self.portable = portable
        self.cache: dict[Any, Any] = {}
        self._node: Node = (None, root)
        self._finder = PathFinder(root, protocol)
        self._owners = Owners()
        self._rebuilt: dict[int, Node] = {}
        self._held_back: dict[int, tuple[Node, Recipe]] = {}
        self._culprits: dict[int, Note] = {}
        self._differences: list[Note] = []
        self._first_error: BaseException | None = None
        self._kept_error: BaseException | None = None

    @property
    def path(self) -> str:
        return messages.printable(str(self._finder.place_of(self._node).path))

    @property
    def parent(self) -> object:
        return self._node[0][1] if self._node[0] else None

    @property
    def owner(self) -> object:
        return self._owners.of(self._node)

    def reopens(self, what: str, reduce_value: Any) -> Any:
        return reduce_value

    def carries_secret(self, what: str) -> None:
        """Only a stream that is stored has to care."""

    def rebuilding(self, obj: object, recipe: Recipe) -> Any:
        if not self.rebuild:
            self._held_back[id(obj)] = self._node, recipe
            return NotImplemented
        value = recipe(obj, self)
        if value is not NotImplemented:
            self._rebuilt[id(obj)] = self._node
        return value

    def warn(self, text: str) -> None:
        self._differences.append((self._node, text, ""))

    def apply(self, node: Node, recipe: Recipe) -> Any:
        """A reduce value, NotImplemented for the object's own reducer, or None for a culprit."""
        self._node = node
        try:
            value = recipe(node[1], self)
            if value is None:
                raise Refusal("Its reducer returned None.", "Return a string or a tuple, as __reduce__ does.")
        except Refusal as refusal:
            self._refuse(node, refusal.reason, refusal.advice)
            return None
        return value

    def failed(self, node: Node, error: BaseException) -> Any:
        """A reduce value to try instead, or None for a culprit. Raises what is no fault of the object."""
        if not isinstance(error, Exception) or isinstance(error, MemoryError | RecursionError):
            raise error
        value = self.apply(node, lambda obj, context: _recipes.fallback(obj, error, context))
        if value is not NotImplemented:
            return value
        if self._first_error is None:
            self._first_error = error
        if self._kept_error is None and self._keeps_its_type(error):
            self._kept_error = error
        self._refuse(node, *advice.reason_and_advice(node[1], error))
        return None

    def too_deep(self, last_objects: Sequence[object], depth: int) -> str:
        return messages.too_deep(last_objects, depth)

    def finish(self) -> None:
        """Raises for the culprits. Without any, warns about what will differ."""
        if self._culprits:
            try:
                raise self._error()
            finally:  # the traceback holds this object, which would hold the exception in a cycle
                self._first_error = self._kept_error = None
        if self._differences:
            found = self._located(self._differences)
            text = f"{messages.objects(len(found))} will differ on arrival\n{messages.listing(found)}"
            warnings.warn(text, CopyWarning, stacklevel=_callers_level())

    def _refuse(self, node: Node, reason: str, what_to_do: str) -> None:
        self._culprits.setdefault(id(node[1]), (node, reason, what_to_do))

    def _keeps_its_type(self, error: BaseException) -> bool:
        owners = advice.owners_of(error)
        if "user" in owners:
            return True
        is_strict = not (self.by_value or self.rebuild)
        return not advice.is_objection(error) and (is_strict or "library" in owners)

    def _located(self, notes: list[Note]) -> list[messages.Finding]:
        finder = self._finder
        return [
            messages.Finding(finder.place_of(node), messages.type_name(node[1]), reason, what_to_do)
            for node, reason, what_to_do in notes
        ]

    def _error(self) -> BaseException:
        found = self._located(list(self._culprits.values()))
        text = f"{messages.objects(len(found))} cannot be sent\n{messages.listing(found)}"
        if self._kept_error is not None:
            self._kept_error.add_note(text)
            return self._kept_error
        error = UnpicklableError(text, [finding.as_problem() for finding in found])
        if self._first_error is not None and self._first_error.__traceback__:
            error.__cause__ = self._first_error
        return error
