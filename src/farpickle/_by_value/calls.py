"""A call that the receiver makes."""

from collections.abc import Callable
from typing import Any


class Call:
    """Arrives as the result of the call."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self.function = function
        self.arguments = arguments

    def __reduce__(self) -> Any:
        return self.function, self.arguments

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        """So that it can be the function of another call."""
        made: Any = self.function(*self.arguments)
        return made(*arguments, **keywords)
