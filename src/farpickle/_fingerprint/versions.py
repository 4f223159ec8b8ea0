"""An installed library counts by its name and version."""

import functools
import sys
from collections.abc import Mapping

from farpickle._by_value import local_modules
from farpickle._interruptions import ignoring
from farpickle.restore._definitions.programs import SCRIPT_NAMES
from farpickle.restore._definitions.received import spec_of
from farpickle.restore.file_identity import identity_of


@functools.cache
def _is_installed(module: str) -> bool:
    if not local_modules.is_local(module):
        # An extension may put a module into sys.modules by hand.
        return spec_of(module.partition(".")[0]) is not None
    return False


def is_installed(module: object) -> bool:
    """Whether a module of this name belongs to Python or to a library, and not to the user."""
    return isinstance(module, str) and module not in SCRIPT_NAMES and bool(module) and _is_installed(module)


@functools.cache
def _distributions() -> Mapping[str, list[str]]:
    from importlib import metadata

    return metadata.packages_distributions()


@functools.cache
def recorded_version(package: str, searches: bool = True) -> tuple[str, ...]:
    """As its installer has recorded it. Searching for a distribution of another name takes a while."""
    if package in sys.stdlib_module_names:
        return ()
    from importlib import metadata

    with ignoring(metadata.PackageNotFoundError):
        return (metadata.version(package),)
    return tuple(sorted(map(metadata.version, _distributions().get(package, ())))) if searches else ()


@functools.cache
def version_of(module: str) -> object:
    """For an imported module."""
    parts = module.split(".")
    if parts[0] in sys.stdlib_module_names:
        return None
    for depth in range(1, len(parts) + 1):
        own = getattr(sys.modules.get(".".join(parts[:depth])), "__dict__", {}).get("__version__")
        if isinstance(own, str):
            return str(own), recorded_version(parts[0], searches=False)
    return recorded_version(parts[0]) or file_of(module)


def file_of(module: str) -> object:
    """For a module that has no version, or is the user's own extension."""
    file = getattr(sys.modules.get(module), "__file__", None)
    with ignoring(OSError):
        return identity_of(file) if isinstance(file, str) else None
    return None
