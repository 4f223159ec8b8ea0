"""What a recipe is given, and how it says no."""

import functools
from collections.abc import Callable
from typing import Any, Protocol


class Context(Protocol):
    """The call to dumps that a recipe works for."""

    root: object
    protocol: int
    by_value: bool
    rebuild: bool
    portable: bool

    def warn(self, text: str) -> None:
        """Says how the current object will differ on arrival. The CopyWarning gets its path."""


Recipe = Callable[[Any, Context], Any]


class Refusal(Exception):
    """The object cannot be sent. Both arguments are whole sentences."""

    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(reason, advice)
        self.reason = reason
        self.advice = advice


def sends_code(recipe: Recipe) -> Recipe:
    """Marks a recipe that `by_value=False` switches off."""

    @functools.wraps(recipe)
    def guarded(obj: Any, context: Context) -> Any:
        return recipe(obj, context) if context.by_value else NotImplemented

    return guarded


def rebuilds(recipe: Recipe) -> Recipe:
    """Marks a recipe that `rebuild=False` switches off."""

    @functools.wraps(recipe)
    def guarded(obj: Any, context: Context) -> Any:
        return recipe(obj, context) if context.rebuild else NotImplemented

    return guarded
