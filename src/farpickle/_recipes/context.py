"""What a recipe is given, and how it says no."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from farpickle._recipes import only_portable, with_shortcut


class Context(Protocol):
    """The call to dumps that a recipe works for."""

    root: object
    protocol: int
    by_value: bool
    rebuild: bool
    portable: bool
    is_stored: bool  # by save(), which stores only what it was given
    stores_secrets: bool
    purpose: int
    is_rehearsal: bool  # the walk that answers `holds`, in which the answer is always no
    has_other_party: bool  # an engine's task, whose sender goes on running beside it
    cache: dict[Any, Any]  # the recipes' own, for the length of one walk

    @property
    def path(self) -> str:
        """The current object's path, without passwords. It is worked out on each use."""

    @property
    def parent(self) -> object:
        """What holds the current object, be it a container or a reducer's state. None for the root."""

    @property
    def owner(self) -> object:
        """The nearest object above that is no container, or None."""

    def ancestors(self) -> Iterator[object]:
        """What lies on the way from the current object up to the root."""

    def holds(self, obj: object) -> bool:
        """Whether `obj` is sent anyway, apart from the recipes that ask this. The first call walks again."""

    def sent(self) -> list[object]:
        """All that it `holds`."""

    def pickle_refuses(self, obj: object) -> bool:
        """Whether some part of `obj` travels only because it is rebuilt. It is walked to find out."""

    def shares(self, obj: object) -> bool:
        """Whether it `holds` it, or the recipe of another object asks this too."""

    def can_send(self, obj: object) -> bool:
        """Whether `obj` would travel as a part of the current object. It is walked to find out."""

    def attributes_would_travel(self, obj: object) -> bool:
        """The same for its attributes, whatever its reducer says."""

    def warn(self, text: str) -> None:
        """Says how the current object will differ on arrival. The CopyWarning gets its path."""

    def reopens(self, what: str, reduce_value: Any, folder: str | None = None) -> Any:
        """Wraps the reduce value of an object that needs `what`, a file or a database, on arrival.

        One that opens its file only on first use gives the `folder` that must exist for that.
        """

    def reads(self, paths: Iterable[str], database: str | None = None) -> None:
        """Says that a fingerprint counts what these files or folders hold.

        `database` is "sqlite", "writable sqlite", or "locked" for another kind that this process has locked.
        """

    def reads_server(self) -> None:
        """Says that the object stands for a database elsewhere. A fingerprint then refuses it."""

    def carries_secret(self, what: str, as_pickle_would: bool = False) -> None:
        """Says that the stream will hold a secret. `what` describes it, and never quotes it.

        In a checkpoint this ends the recipe and stores Omitted, unless pickle would store the secret too.
        """

    def rebuilding(self, obj: object, recipe: "Recipe") -> Any:
        """Runs a recipe for `@rebuilds`."""


Recipe = Callable[[Any, Context], Any]


class Refusal(Exception):
    """The object cannot be sent. Both texts are whole sentences.

    `kind` is what pickle raises for it, where that is no TypeError.
    """

    def __init__(self, reason: str, advice: str, kind: type[Exception] | None = None) -> None:
        super().__init__(reason, advice)
        self.kind = kind
        self.reason = reason
        self.advice = advice


def sends_code(recipe: Recipe) -> Recipe:
    """Marks a recipe that `by_value=False` switches off."""

    @functools.wraps(recipe)
    def guarded(obj: Any, context: Context) -> Any:
        return recipe(obj, context) if context.by_value else NotImplemented

    return guarded


def only_if_portable(recipe: Recipe) -> Recipe:
    """Marks a recipe that the writer does not call without `portable=True`."""
    only_portable.add(recipe)
    return recipe


def has_shortcut(recipe: Recipe) -> Recipe:
    """Marks the recipe whose commonest cases the writer handles itself, in write/exceptions.c."""
    with_shortcut.add(recipe)
    return recipe


def rebuilds(recipe: Recipe) -> Recipe:
    """Marks a recipe that `rebuild=False` switches off, and whose objects Report.rebuilt lists."""

    @functools.wraps(recipe)
    def guarded(obj: Any, context: Context) -> Any:
        return context.rebuilding(obj, recipe)

    return guarded
