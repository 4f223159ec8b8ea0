"""Modules that travel as source. Streams name these functions, so they cannot change."""

import functools
import importlib
from pickle import UnpicklingError
from typing import Any

from farpickle.restore._definitions import received
from farpickle.restore._definitions.private_modules import PrivateModules
from farpickle.restore._definitions.received import Source

_BY_DEFAULT, _CURRENT, _SAVED = range(3)  # CodeChoice in src/core/restore/scope.h


def _differs_from_own(source: Source) -> bool:
    spec: Any = received.spec_of(source.name)
    text = getattr(getattr(spec, "loader", None), "get_source", lambda _: None)(source.name)
    if source.kind == received.NAMESPACE:
        return bool(text and text.strip()) or spec is None or spec.submodule_search_locations is None
    return text is None or received.digest_of(text) != source.digest


class Delivery:
    """The modules of one stream, and whose copy of each runs."""

    def __init__(self, scope: Any) -> None:
        self._choice = scope.code
        self._sources: dict[str, Source] = {}
        self._private: set[str] = set()
        self._modules = PrivateModules(self._sources, self._private)

    def _take(self, fields: tuple[tuple[Any, ...], ...]) -> None:
        batch = [Source(*each[: len(Source._fields)]) for each in fields]
        own = {source.name for source in batch if received.is_own(source.name)}
        differing = [source.name for source in batch if source.name in own and _differs_from_own(source)]
        if differing and self._choice == _BY_DEFAULT:
            raise UnpicklingError(
                f"this program's copy of {', '.join(map(repr, differing))} differs from the module in the "
                'stream. Pass code="current" to run this program\'s, or code="saved" to run the stored one.'
            )
        self._sources.update((source.name, source) for source in batch)
        self._private.update(differing if self._choice == _SAVED else ())
        # What an earlier stream has brought is not the program's own, so it decides nothing.
        self._private.update(s.name for s in batch if received.sources.get(s.name, s).digest != s.digest)
        rest = [source for source in batch if source.name not in own or self._choice != _CURRENT]
        while more := {s.name for s in rest if self._private.intersection(s.imports)} - self._private:
            self._private.update(more)
        for source in batch:
            if source.name in self._private and "import_module" in source.text:
                raise self._mixture(source.name, "it calls import_module")
        received.accept(s for s in batch if s.name not in own and s.name not in self._private)

    def _mixture(self, name: str, because: str) -> UnpicklingError:
        return UnpicklingError(
            f"the stored module {name!r} cannot run beside the copy that this program has, because "
            f"{because}, which would find that copy. Load the stream where the module is missing."
        )

    def _module(self, name: str) -> Any:
        return self._modules.get(name) if name in self._private else importlib.import_module(name)


def find(delivery: Delivery, sources: tuple[Any, ...], module: str, name: str | None) -> Any:
    """The module, or what it has under the name. `sources` are those that the stream has not had yet."""
    delivery._take(sources)
    return functools.reduce(getattr, name.split(".") if name else (), delivery._module(module))


def expect(delivery: Delivery, sources: tuple[Any, ...], modules: tuple[str, ...]) -> None:
    """For the modules that a function by value imports when it runs."""
    delivery._take(sources)
    for name in delivery._private.intersection(modules):
        raise delivery._mixture(name, "a stored function imports it when it runs")
