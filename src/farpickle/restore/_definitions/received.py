"""Modules that came as source, and are real modules here."""

import hashlib
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Iterable, Sequence
from types import CodeType, ModuleType
from typing import NamedTuple

MODULE, PACKAGE, NAMESPACE, STUCK = "module", "package", "namespace", "stuck"


class Source(NamedTuple):
    """Streams hold these as plain tuples, so the fields are frozen."""

    name: str
    kind: str
    digest: str  # of the sender's text, with its comments
    text: str  # for a module that is STUCK, why it could not travel
    imports: tuple[str, ...]  # local modules, with its own package

    @property
    def is_package(self) -> bool:
        return self.kind in (PACKAGE, NAMESPACE)


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def top_of(name: str) -> str:
    return name.partition(".")[0]


class Loader:
    def __init__(self, source: Source) -> None:
        self.source = source
        # No such file exists, so tracebacks and `inspect` ask get_source().
        parts = (*source.name.split("."), *["__init__"] * source.is_package)
        self._file = os.path.join(os.sep, f"sent-{source.digest}", *parts) + ".py"

    def spec(self) -> importlib.machinery.ModuleSpec:
        spec = importlib.machinery.ModuleSpec(
            self.source.name,
            self,  # type: ignore[arg-type]
            origin=self._file,
            is_package=self.source.is_package,
        )
        spec.has_location = True
        return spec

    def create_module(self, spec: object) -> None:
        if self.source.kind == STUCK:
            raise ModuleNotFoundError(self.source.text, name=self.source.name)

    def exec_module(self, module: ModuleType) -> None:
        exec(self.get_code(self.source.name), vars(module))

    def get_code(self, name: str) -> CodeType:
        return compile(self.source.text, self._file, "exec", dont_inherit=True)

    def get_source(self, name: str) -> str:
        return self.source.text


sources: dict[str, Source] = {}


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: object = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        return Loader(sources[name]).spec() if name in sources else None


def spec_of(name: str) -> importlib.machinery.ModuleSpec | None:
    """What an import of this name has found or would find. Unlike importlib's, it imports nothing."""
    if (module := sys.modules.get(name)) is not None:
        is_plain = issubclass(type(module), ModuleType)  # getattr would load a lazy module
        spec = object.__getattribute__(module, "__dict__").get("__spec__") if is_plain else None
        return spec if spec is not None and spec.name == name else None
    path: Sequence[str] | None = None
    if parent := name.rpartition(".")[0]:
        if (above := spec_of(parent)) is None or above.submodule_search_locations is None:
            return None
        path = list(above.submodule_search_locations)
    for finder in list(sys.meta_path):
        if path is not None and finder is importlib.machinery.PathFinder and parent not in sys.modules:
            found = _below(name, path)
        else:
            found = finder.find_spec(name, path) if hasattr(finder, "find_spec") else None
        if found is not None:
            return found
    return None


def _below(name: str, folders: Sequence[str]) -> importlib.machinery.ModuleSpec | None:
    """PathFinder makes a namespace package only once its parent has been imported."""
    try:
        return importlib.machinery.PathFinder.find_spec(name, folders)
    except (KeyError, ModuleNotFoundError):  # the second from Python 3.15 on
        spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
        inner = (os.path.join(folder, name.rpartition(".")[2]) for folder in folders)
        spec.submodule_search_locations = list(filter(os.path.isdir, inner))
        return spec


def is_namespace(spec: importlib.machinery.ModuleSpec) -> bool:
    """Any folder makes one, so it says little about what is installed."""
    return spec.submodule_search_locations is not None and spec.origin in (None, "namespace")


def is_own(name: str) -> bool:
    """Whether this process has the module without having received it."""
    if name in sources:
        return False
    spec = spec_of(name)
    return sys.modules.get(name) is not None if spec is None else not is_namespace(spec)


def accept(arriving: Iterable[Source]) -> None:
    """Makes them importable. This process's own folders stay a part of a namespace package."""
    for source in arriving:
        if source.kind != NAMESPACE or spec_of(source.name) is None:
            sources[source.name] = source
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def unload() -> None:
    """The next import of each runs it again. Objects that exist keep the code that they have."""
    for name in list(sources):
        parent, _, last = name.rpartition(".")
        module = sys.modules.pop(name, None)
        if module is not None and getattr(sys.modules.get(parent), "__dict__", {}).get(last) is module:
            delattr(sys.modules[parent], last)
