"""The start of a saved session. Streams name these functions, so they cannot change."""

import importlib
from contextvars import ContextVar

from farpickle._interruptions import ignoring

# Within load_session: the identities of the programs whose code becomes the loader's own.
inherited: ContextVar[list[str | None] | None] = ContextVar("inherited", default=None)


def begin(program: str, submodules: list[str]) -> str:
    """`import a.b` binds only `a`, so the submodules that the session had are imported again."""
    if (programs := inherited.get()) is not None:
        programs.append(program)
        for name in submodules:
            with ignoring(ImportError):
                importlib.import_module(name)
    return program
