"""The running script, and what another process gets by importing or running it."""

from __future__ import annotations

import functools
import os
import sys
from types import FunctionType, ModuleType

from farpickle._registry import list_registry_pickle_by_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._engines.script_source import Bindings

NAMES = ("__main__", "__mp_main__")
_LIVE = "__farpickle_globals__"  # the extension looks here first for a global that it was not sent


def namespace() -> dict[str, Any]:
    return getattr(sys.modules.get("__main__"), "__dict__", {})


def namespaces() -> list[dict[str, Any]]:
    main = namespace()
    return [main, main[_LIVE]] if _LIVE in main else [main]


def link_live_globals() -> None:
    """In a spawned child, __main__ is a copy of the globals that the script's functions use."""
    main = namespace()
    if main.get("__name__") != "__mp_main__":
        return
    for value in list(main.values()):
        is_own_class = issubclass(type(value), type) and value.__module__ == "__mp_main__"
        for member in vars(value).values() if is_own_class else (value,):
            live = member.__globals__ if type(member) is FunctionType else main
            if live is not main and live.get("__name__") == "__mp_main__":
                main[_LIVE] = live
                return


def is_definition(value: object) -> bool:
    """Whether it is a class, a function or a decorated one, as opposed to data."""
    kind = type(value)
    return kind is FunctionType or issubclass(kind, type) or kind.__name__ == "_lru_cache_wrapper"


@functools.cache
def _bindings_of(file: str) -> Bindings | None:
    from farpickle._engines.script_source import read_bindings

    try:
        loader = namespace().get("__loader__")
        if loader is not None and hasattr(loader, "get_data"):
            return read_bindings(loader.get_data(file))
        with open(file, "rb") as source:
            return read_bindings(source.read())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None


@functools.cache
def _is_imported_again(module: str | None, file: str | None) -> bool:
    """multiprocessing's rule for a spawned child."""
    if module is not None:
        return module != "__main__" and not module.endswith(".__main__")
    return file not in (None, "<stdin>") and os.path.splitext(os.path.basename(file or ""))[0] != "ipython"


def _equals(literal: object, value: object) -> bool:
    try:
        return type(literal) is type(value) and bool(literal == value)
    except Exception:  # an array has been put into it
        return False


def is_registered_by_value(module: str) -> bool:
    return any(f"{module}.".startswith(f"{name}.") for name in list_registry_pickle_by_value())


def import_gives(name: str) -> bool:
    """Whether a spawned child's global of this name is as good as ours."""
    main = namespace()
    file = main.get("__file__")
    if not _is_imported_again(getattr(main.get("__spec__"), "name", None), file):
        return False
    bindings = _bindings_of(file) if file else None
    if bindings is None:
        return is_definition(main.get(name))  # frozen or compiled: as pickle assumes
    if name in bindings.literals and not _equals(bindings.literals[name], main.get(name)):
        return False
    if name in bindings.mutated and not (is_definition(main.get(name)) or type(main.get(name)) is ModuleType):
        return False
    return name in bindings.imported


def import_loads(module: str) -> bool:
    """Whether importing the script loads `module`, which no import statement would find."""
    loaded = sys.modules.get(module)
    return any(
        (value is loaded or (is_definition(value) and value.__module__ == module)) and import_gives(name)
        for name, value in namespace().copy().items()
    )


def every_run_defines(name: str) -> bool:
    """Whether another run of the script, such as another rank, has this class or function."""
    main = namespace()
    file = main.get("__file__")
    bindings = _bindings_of(file) if file else None
    return is_definition(main.get(name)) and (bindings is None or name in bindings.unconditional)
