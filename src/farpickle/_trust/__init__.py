"""The built-in list of a safe load. docs/safety.md says how to add to it.

A library's file imports that library only inside its functions: a name is judged before anything is imported.
It has NAMES, and may have `state_for(cls)` for the classes that a stream gets without naming them.
"""

import functools
import importlib
from typing import Any

from farpickle._load import moves
from farpickle._trust.entries import Entry, State, is_unknown

# A top-level package -> its file. Any other is looked for among the standard library's values.
LIBRARIES = {
    "dateutil": "time_zones",
    "lightgbm": "lightgbm",
    "numpy": "numpy",
    "pandas": "pandas",
    "pyarrow": "pyarrow",
    "pytz": "time_zones",
    "scipy": "scipy",
    "sklearn": "sklearn",
    "torch": "torch",
    "xgboost": "xgboost",
}


def _file_for(module: str) -> Any:
    return importlib.import_module(f"{__name__}.of_{LIBRARIES.get(module.partition('.')[0], 'python')}")


@functools.cache
def _by_package(file: Any) -> dict[tuple[str, str], list[tuple[str, Entry]]]:
    """A class may be defined in another module than the one that files name."""
    found: dict[tuple[str, str], list[tuple[str, Entry]]] = {}
    for (module, name), entry in file.NAMES.items():
        found.setdefault((module.partition(".")[0], name), []).append((module, entry))
    return found


def entry_for(module: str, name: str) -> tuple[tuple[str, str], Entry] | None:
    """With the module and the name under which it is on the list."""
    for home in ((module, name), *moves.new_homes(module, name)):
        file = _file_for(home[0])
        if (entry := file.NAMES.get(home)) is not None:
            return home, entry
        if home[0].count(".") == 1 and home != (module, name):  # a public package stands for its modules
            for inner, entry in _by_package(file).get((home[0].partition(".")[0], home[1]), ()):
                if inner.startswith(f"{home[0]}."):
                    return (inner, home[1]), entry
    return None


def drop_caches(results: list[Any]) -> None:
    """Of a dry run. pandas stores caches that may hold its classes, and the real run leaves them out."""
    for made in filter(is_unknown, results):
        if made.name.startswith("pandas.") and type(made.state) is dict:
            made.state.pop("_cache", None)


def state_for(cls: type) -> State | None:
    module = str(cls.__module__)
    file = _file_for(module)
    if (state := getattr(file, "state_for", lambda _: None)(cls)) is not None:
        return state  # type: ignore[no-any-return]
    entry = file.NAMES.get((module, cls.__qualname__))
    return None if entry is None else entry.state
