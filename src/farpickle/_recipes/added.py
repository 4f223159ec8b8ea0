"""The rows of scripts, and those that packages bring through their entry point."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

from farpickle import _core, _recipes
from farpickle._interruptions import is_interruption

if TYPE_CHECKING:
    from farpickle._recipes.context import Context
    from farpickle._recipes.rows import Row

GROUP = "farpickle.recipes"


def _checked(rows: Any) -> list[Row]:
    from farpickle._recipes.rows import Row

    listed = [rows] if isinstance(rows, Row) else list(rows)
    for row in listed:
        if not isinstance(row, Row):
            raise TypeError(f"expected a row of farpickle.recipes, not {type(row).__name__}")
    return listed


def add(*rows: Row) -> None:
    """Use these rows from now on. They come before all others, and a later one before an earlier."""
    _recipes.users_rows[:0] = reversed(_checked(rows))
    _core.forget_plans()


class Unreadable:
    """Stands for the rows of a plug-in that failed to load. Without them a copy might be wrong."""

    def __init__(self, libraries: set[str], reason: str) -> None:
        self.libraries = libraries
        self.reason = reason

    def __call__(self, obj: object, context: Context) -> Any:
        from farpickle._recipes.context import Refusal

        raise Refusal(self.reason, "Mend that package, or uninstall it.")


def read_entry_points() -> tuple[list[Row], list[Unreadable]]:
    from importlib.metadata import entry_points

    rows, failures = [], []
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        try:
            rows += _checked(entry.load())
        except Exception as error:
            if is_interruption(error):
                raise
            reason = f"The rows in {entry.value} could not be read ({type(error).__name__}: {error})."
            failures.append(Unreadable({entry.name, entry.module.partition(".")[0]}, reason))
            warnings.warn(reason, RuntimeWarning, stacklevel=2)
    return rows, failures
