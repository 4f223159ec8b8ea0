"""Tells when a module has been imported, so that install() need not import any."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    OnImport = Callable[[str, ModuleType], None]


class _Loader:
    """Stands in for a loader until the module runs, which then sees only its own."""

    def __init__(self, spec: ModuleSpec, on_import: OnImport) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._on_import = on_import

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: ModuleType) -> None:
        if self._spec.loader is self:  # type: ignore[comparison-overlap]
            self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._on_import(self._spec.name, module)


class Watcher:
    """For sys.meta_path. It finds nothing that the other finders do not."""

    def __init__(self, wants: Callable[[str], bool], on_import: OnImport) -> None:
        self._wants = wants
        self._on_import = on_import
        self._asking: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self._wants(name) or name in self._asking:
            return None
        self._asking.add(name)  # another watcher may ask every finder in turn, too
        try:
            for finder in list(sys.meta_path):
                spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                if spec is not None:
                    if hasattr(spec.loader, "exec_module"):
                        spec.loader = _Loader(spec, self._on_import)  # type: ignore[assignment]
                    return spec
            return None
        finally:
            self._asking.discard(name)
