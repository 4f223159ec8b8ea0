"""The running script, and what another process gets by importing or running it."""

from __future__ import annotations

import functools
import os
import sys
from types import FunctionType

from farpickle._interruptions import is_interruption
from farpickle.restore._definitions.programs import main_globals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from farpickle._engines.script_source import Bindings


def is_definition(value: object) -> bool:
    """Whether it is a class, a function or a decorated one, as opposed to data."""
    kind = type(value)
    return kind is FunctionType or issubclass(kind, type) or kind.__name__ == "_lru_cache_wrapper"


@functools.cache
def _bindings_of(file: str) -> Bindings | None:
    from farpickle._engines.script_source import read_bindings

    try:
        loader = main_globals().get("__loader__")
        if loader is not None and hasattr(loader, "get_data"):
            return read_bindings(loader.get_data(file))
        with open(file, "rb") as source:
            return read_bindings(source.read())
    except (OSError, SyntaxError, ValueError, RecursionError) as error:
        if is_interruption(error):
            raise
        return None


@functools.cache
def _is_imported_again(module: str | None, file: str | None) -> bool:
    """multiprocessing's rule for a spawned child."""
    if module is not None:
        return module != "__main__" and not module.endswith(".__main__")
    return file not in (None, "<stdin>") and os.path.splitext(os.path.basename(file or ""))[0] != "ipython"


def import_gives(name: str) -> bool:
    """Whether importing the script binds this global, and its main run does not bind it again."""
    main = main_globals()
    file = main.get("__file__")
    if not _is_imported_again(getattr(main.get("__spec__"), "name", None), file):
        return False
    bindings = _bindings_of(file) if file else None
    if bindings is None:
        return is_definition(main.get(name))  # frozen or compiled: as pickle assumes
    return name in bindings.imported and name not in bindings.rebound


def import_loads(module: str) -> bool:
    """Whether importing the script loads `module`, which no import statement would find."""
    loaded = sys.modules.get(module)
    return any(
        (value is loaded or (is_definition(value) and value.__module__ == module)) and import_gives(name)
        for name, value in main_globals().copy().items()
    )


def every_run_defines(name: str) -> bool:
    """Whether another run of the script, such as another rank, has this class or function."""
    main = main_globals()
    file = main.get("__file__")
    bindings = _bindings_of(file) if file else None
    return is_definition(main.get(name)) and (bindings is None or name in bindings.unconditional)
