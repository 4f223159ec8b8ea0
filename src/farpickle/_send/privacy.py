"""A checkpoint stores what it was given: not a script's data, nor a credential that pickle would not."""

import enum
import logging
import numbers
import os
import sys
import types
from collections.abc import Iterable
from typing import Any

from farpickle import _core
from farpickle._explain.paths import Node
from farpickle._recipes import process, sentinels
from farpickle._recipes.context import Recipe
from farpickle._recipes.lookup import find
from farpickle._send.findings import Findings
from farpickle._text import printable
from farpickle.restore import reopening
from farpickle.restore.omitted import Omitted, Withheld, withheld

_CODE = (type, types.FunctionType, types.ModuleType, types.GenericAlias, types.UnionType, enum.Enum)
_NAMES_ALONE = (numbers.Number, types.NoneType, types.EllipsisType, logging.Logger)
_METHODS = (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)
_DESCRIPTORS = (types.MethodDescriptorType, types.WrapperDescriptorType)
_MOST_NAMES = 20


def chosen_globals(script_globals: Iterable[str] | bool) -> frozenset[str] | None:
    """The names that `script_globals=` lets in, or None for all."""
    if isinstance(script_globals, bool):
        return None if script_globals else frozenset()
    is_collection = isinstance(script_globals, Iterable) and not isinstance(script_globals, str)
    names = list(script_globals) if is_collection else [script_globals]
    if not all(isinstance(name, str) for name in names):
        raise TypeError("script_globals takes the names of globals, such as ['LABELS'], or True for all")
    return frozenset(map(str, names))


def _holds_no_data(value: Any) -> bool:
    """Whether it is code or a number, or goes by name."""
    kind = type(value)
    if issubclass(kind, (*_CODE, *_NAMES_ALONE, *_DESCRIPTORS)) or kind.__module__ in (
        "typing",
        "__future__",
    ):
        return True
    if issubclass(kind, _METHODS):
        owner = value.__self__
        return _holds_no_data(owner) or process.reduce_method(value) is not NotImplemented
    if any(value is each for each in (os.environ, sys.stdout, sys.stderr)):
        return True
    if kind.__module__ in ("numpy", "torch") and kind.__name__ in ("bool", "bool_", "dtype", "device"):
        return True
    if sentinels.is_marker(value) or find(kind) is process.shell:
        return True
    if not callable(value):
        return False
    attributes = getattr(value, "__dict__", {})
    if "__wrapped__" in attributes:
        return _holds_no_data(attributes["__wrapped__"])
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    return isinstance(name, str) and _core.is_importable(value, name)


class _Secret(Exception):
    """Ends a recipe that was about to carry a credential."""


class Stored(Findings):
    def __init__(self, names: frozenset[str] | None, secrets: bool, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._names = names
        self.stores_secrets = secrets
        self._withheld: dict[str, None] = {}

    def reopens(self, what: str, reduce_value: Any, folder: str | None = None) -> Any:
        """A checkpoint outlives the files and databases that its object had open."""
        self.warn(f"It needs {what}, which is not in the checkpoint. Without that it will load as Omitted.")
        make, arguments, state, items, pairs, set_state = (*reduce_value, None, None, None, None)[:6]
        attempt = reopening.attempt, (self.path, what, make, arguments, folder)
        if state is None:
            return *attempt, None, items, pairs
        return *attempt, (state, set_state), items, pairs, reopening.set_state

    # ---- Credentials ----

    def carries_secret(self, what: str, as_pickle_would: bool = False) -> None:
        if self.stores_secrets:
            return
        if not as_pickle_would:
            raise _Secret(what)
        self.warn(f"The checkpoint will hold {what}, for anyone who can read it. Pass omit= to leave it out.")

    def apply(self, node: Node, recipe: Recipe) -> Any:
        def unless_secret(obj: object, context: Any) -> Any:
            try:
                return recipe(obj, context)
            except _Secret as secret:
                self.warn(f"It holds {secret}, so it is stored as Omitted. Pass secrets=True to store it.")
                return Omitted, (self.path, f"holds {secret}, and was saved without secrets=True")

        return super().apply(node, unless_secret)

    # ---- A script's globals ----

    def _stores(self, name: str, value: object) -> bool:
        is_chosen = self._names is None or name in self._names
        return is_chosen or name in ("__file__", "__package__", "__path__") or _holds_no_data(value)

    def stores_global(self, node: Node, entry: tuple[object, object, str, object]) -> bool:
        return type(entry[3]) is not Withheld and self._stores(*entry[2:])

    def withhold(self, node: Node, entry: tuple[object, object, str, object]) -> None:
        self._withheld[entry[2]] = None

    def module_contents(self, node: Node, contents: dict[str, Any]) -> dict[str, Any]:
        for name, value in contents.items():
            if not (name.startswith("__") or self._stores(name, value)):
                contents[name], self._withheld[name] = withheld(name), None
        return super().module_contents(node, contents)

    def remarks(self) -> list[str]:
        return [*self._about_globals(), *self._about_modules()]

    def _about_modules(self) -> list[str]:
        if not (names := self.needed_modules):
            return []
        listed = ", ".join(names[:_MOST_NAMES]) + " and more" * (len(names) > _MOST_NAMES)
        text = (
            f"The file needs local modules that it does not hold: {listed}. To load it where they are "
            "missing, pass local_modules=True."
        )
        return [printable(text, len(text))]

    def _about_globals(self) -> list[str]:
        if not self._withheld:
            return []
        names = sorted(self._withheld)
        listed = ", ".join(names[:_MOST_NAMES]) + " and more" * (len(names) > _MOST_NAMES)
        keyword = "True" if len(names) > _MOST_NAMES else repr(names)
        text = (
            f"The stored code reads globals that are not stored: {listed}. This script loads the file "
            "as it is. Another program needs its own globals of those names, unless you pass "
            f"script_globals={keyword}."
        )
        return [printable(text, len(text))]
