"""Stored modules that run beside the loader's own ones of the same names, and change none of them."""

import builtins
import importlib
import importlib.util
import sys
from types import ModuleType
from typing import Any

from farpickle.restore._definitions.received import Loader, Source, top_of


class PrivateModules:
    """They are not in sys.modules. Their `import` statements come here."""

    def __init__(self, sources: dict[str, Source], names: set[str]) -> None:
        """`names` are the private ones among the sources. Both may grow."""
        self._sources = sources
        self._names = names
        self._made: dict[str, ModuleType] = {}
        self._builtins = {**vars(builtins), "__import__": self._import}

    def get(self, name: str) -> ModuleType:
        parent, _, last = name.rpartition(".")
        if parent and name not in self._made:
            self.get(parent)  # which may import this one
        if name not in self._made:
            module = self._run(self._sources[name]) if name in self._names else self._shared(name)
            if parent:
                setattr(self._made[parent], last, module)
        return self._made[name]

    def _shared(self, name: str) -> ModuleType:
        """A package is seen through a stand-in, which can be given private submodules."""
        module = importlib.import_module(name)
        if hasattr(module, "__path__"):
            package, module = module, ModuleType(name)
            vars(module).update(vars(package), __getattr__=lambda key: getattr(package, key))
        self._made[name] = module
        return module

    def _run(self, source: Source) -> ModuleType:
        loader = Loader(source)
        module = self._made[source.name] = importlib.util.module_from_spec(loader.spec())
        vars(module)["__builtins__"] = self._builtins
        is_listed = sys.modules.setdefault(source.name, module) is module  # dataclasses looks there
        try:
            loader.exec_module(module)
        except BaseException:
            del self._made[source.name]
            raise
        finally:
            if is_listed:
                del sys.modules[source.name]
        return module

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        full = importlib.util.resolve_name("." * level + name, globals["__package__"]) if level else name
        if full not in self._sources:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = self.get(full)
        for each in getattr(module, "__all__", ()) if "*" in (fromlist or ()) else fromlist or ():
            inner, held = f"{full}.{each}", vars(module).get(each, module)
            if inner in self._sources and isinstance(held, ModuleType):
                setattr(module, each, self.get(inner))
        return module if fromlist else self.get(top_of(full))
