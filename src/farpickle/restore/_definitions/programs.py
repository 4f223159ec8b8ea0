"""Which program made a definition, and how this process stands to it.

An origin is (kind, identity, label, digest of the text or None). Streams hold these, so they are frozen.

    "script"   its real path   its file's name
    "session"  its process     "-c", or None for a notebook or a shell
    "module"   its real path   its name: a module that was imported from outside sys.path
"""

from __future__ import annotations

import functools
import os
import sys
from pickle import UnpicklingError
from types import FunctionType

from farpickle._interruptions import is_interruption
from farpickle.restore._definitions import purposes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Origin = tuple[str, str, str | None, str | None]

SCRIPT_NAMES = ("__main__", "__mp_main__")
UNRELATED, STRANGER, NAMESAKE, MAKER, HEIR = range(5)  # Relation in src/core/restore/scope.h

_FIRST_PROCESS = os.getpid()
_SESSION = os.urandom(8).hex()
_LIVE = "__farpickle_globals__"


def is_worker() -> bool:
    """Whether the script was only imported here, or inherited through a fork."""
    if os.getpid() != _FIRST_PROCESS or main_globals().get("__name__") != "__main__":
        return True
    process = sys.modules.get("multiprocessing.process")
    return process is not None and process.parent_process() is not None


def main_globals() -> dict[str, Any]:
    return getattr(sys.modules.get("__main__"), "__dict__", {})


def live_globals() -> dict[str, Any]:
    """The globals that the script's functions use. In a spawned child, __main__ is only a copy of them."""
    main = main_globals()
    if main.get("__name__") == "__mp_main__" and _LIVE not in main:
        main[_LIVE] = _globals_behind(main)
    live: dict[str, Any] = main.get(_LIVE, main)
    return live


def _globals_behind(copy: dict[str, Any]) -> dict[str, Any]:
    for value in list(copy.values()):
        is_own_class = issubclass(type(value), type) and value.__module__ == "__mp_main__"
        for member in vars(value).values() if is_own_class else (value,):
            if type(member) is FunctionType and member.__globals__.get("__name__") == "__mp_main__":
                return member.__globals__
    return copy


def _digest(text: bytes) -> str:
    import hashlib

    return hashlib.blake2b(text, digest_size=8).hexdigest()


@functools.cache
def _file(name: str) -> tuple[str, str | None]:
    """The real path and a digest of the text, as they were when they were first needed."""
    path = os.path.realpath(name)
    try:
        if os.path.isfile(path):  # reading a pipe, such as `python <(...)`, would take its data or wait
            with open(path, "rb") as file:
                return path, _digest(file.read())
    except OSError as error:
        if is_interruption(error):
            raise
    return path, None


def file_label(file: str) -> str:
    folder, name = os.path.split(file)
    return f"{os.path.basename(folder)}/{name}" if name == "__main__.py" else name


def _file_of(namespace: dict[str, Any]) -> str | None:
    # Python deletes __file__ as the script ends, before its exit handlers run.
    file = namespace.get("__file__") or getattr(namespace.get("__loader__"), "path", None)
    is_shell = namespace.get("__package__") == "_pyrepl"
    return file if isinstance(file, str) and not file.startswith("<") and not is_shell else None


def origin_of(namespace: dict[str, Any]) -> Origin | None:
    name, file = namespace.get("__name__"), _file_of(namespace)
    if file is not None:
        path, text = _file(file)
        return (
            ("script", path, file_label(file), text) if name in SCRIPT_NAMES else ("module", path, name, text)
        )
    if name not in SCRIPT_NAMES:
        return None
    if sys.argv[:1] == ["-c"] and len(sys.orig_argv) > len(sys.argv):
        return "session", _SESSION, "-c", _digest(os.fsencode(sys.orig_argv[-len(sys.argv)]))
    return "session", _SESSION, None, None


def _is_same_program(first: Origin, second: Origin | None) -> bool:
    return second is not None and (first[1] == second[1] or (first[3] is not None and first[3] == second[3]))


def is_maker(origin: Origin) -> bool:
    """Whether this process runs the program, and does not only work for it."""
    return _is_same_program(origin, origin_of(main_globals())) and not is_worker()


def _meet_module(origin: Origin) -> tuple[int, dict[str, Any] | None]:
    import importlib.util

    name = str(origin[2])
    top = name.partition(".")[0]
    if top not in sys.modules and importlib.util.find_spec(top) is None:
        return UNRELATED, None
    try:
        namespace = vars(importlib.import_module(name))
    except ImportError:  # another package of that name, or one that lacks what it needs here
        return UNRELATED, None
    return MAKER if _is_same_program(origin, origin_of(namespace)) else STRANGER, namespace


def meet(origin: Origin, purpose: int, reads_file: bool, wants_current: bool) -> tuple[int, Any]:
    """The loader's relation to the origin, and its namespace where that counts."""
    if type(origin) is not tuple or len(origin) != 4 or {type(part) for part in origin} - {str, type(None)}:
        raise UnpicklingError("the stream is damaged: it names a program in a way that is not known")
    sessions = sys.modules.get("farpickle.restore.sessions")
    if sessions and (inherited := sessions.inherited.get()) and origin[0] != "module":
        return (HEIR, live_globals()) if origin[1] in inherited else (UNRELATED, None)
    if origin[0] == "module":
        relation, namespace = _meet_module(origin)
        return MAKER if wants_current else relation, namespace
    if wants_current:
        return MAKER, live_globals()
    is_handed_over = purpose == purposes.RESULT or (purpose == purposes.MESSAGE and not reads_file)
    if purpose == purposes.TASK or (is_handed_over and is_worker()):
        return UNRELATED, None
    own = origin_of(main_globals())
    if _is_same_program(origin, own):
        return MAKER, live_globals()
    if own is None or purpose == purposes.RESULT:
        return UNRELATED, None
    return NAMESAKE if own[2] in (None, origin[2]) else STRANGER, live_globals()


def runs_file(label: object) -> bool:
    """How a stream of the first release knows its script."""
    file = main_globals().get("__file__")
    return isinstance(file, str) and file_label(file) == label and not is_worker()
