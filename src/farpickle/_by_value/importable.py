"""Whether another process would find a module by its name."""

import os
import sys
from types import ModuleType

from farpickle._interruptions import is_interruption


def module_is_importable(module: object) -> bool:
    """False for the script, a module outside sys.modules, and a file that no import would find."""
    name = getattr(module, "__name__", None)
    if not isinstance(module, ModuleType) or not isinstance(name, str):
        return True  # a stand-in, which the real module put into sys.modules when it was imported
    if name in ("__main__", "__mp_main__"):
        return False
    spec = getattr(module, "__spec__", None)
    listed = next((key for key in (name, getattr(spec, "name", "")) if sys.modules.get(key) is module), None)
    if listed is None:
        return any(other is module for other in list(sys.modules.values()))
    # A package may load its submodules in any way that it likes.
    top = listed.partition(".")[0]
    file = _source_file(sys.modules.get(top, module))
    return file is None or _import_finds(top, file)


def _source_file(module: object) -> str | None:
    spec = getattr(module, "__spec__", None)
    origin = getattr(spec, "origin", None)
    is_source = getattr(spec, "has_location", False) and isinstance(origin, str) and origin.endswith(".py")
    return origin if is_source else None


def _import_finds(name: str, file: str) -> bool:
    for finder in list(sys.meta_path):
        try:
            spec = finder.find_spec(name, None)
        except Exception as error:
            if is_interruption(error):
                raise
            continue
        if spec is not None:
            return not spec.has_location or _is_same_file(spec.origin or file, file)
    return False


def _is_same_file(first: str, second: str) -> bool:
    return first == second or os.path.realpath(first) == os.path.realpath(second)


def module_of(obj: object, name: str) -> str | None:
    """The name of the module that `obj` claims, or else of one that holds it as `name`."""
    claimed = getattr(obj, "__module__", None)
    if claimed is not None:
        return claimed if isinstance(claimed, str) else None
    for module_name, module in sys.modules.copy().items():
        if module_name in ("__main__", "__mp_main__") or not isinstance(module, ModuleType):
            continue
        found: object = module
        try:
            for part in name.split("."):
                found = getattr(found, part)
        except Exception as error:  # a lazy module may raise anything
            if is_interruption(error):
                raise
            continue
        if found is obj:
            return module_name
    return None
