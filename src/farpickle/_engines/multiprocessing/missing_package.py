"""For a child that cannot import farpickle. This file reaches it as text, so it uses only the stdlib."""

import io
import pickle
import sys
import types
from typing import Any, NoReturn

_POOL, _EXECUTOR = ("multiprocessing.pool", "worker"), ("concurrent.futures.process", "_process_worker")


def _advice() -> ModuleNotFoundError:
    return ModuleNotFoundError(
        f"This object was sent with farpickle, which the child's Python ({sys.executable}) cannot import. "
        "Run `pip install farpickle` in that Python's environment.",
        name="farpickle",
    )


def _is_about_farpickle(error: ImportError) -> bool:
    return (error.name or "").partition(".")[0] == "farpickle"


def _refuse() -> NoReturn:
    raise _advice()


def _failing_task(reader: tuple[str, str], stream: bytes) -> object:
    """A task with the same numbers, which come first in its stream."""
    import pickletools

    numbers = (value for opcode, value, _ in pickletools.genops(stream) if opcode.name.startswith("BININT"))
    if reader == _POOL:
        return next(numbers), next(numbers), _refuse, (), {}
    return sys.modules[_EXECUTOR[0]]._CallItem(next(numbers), _refuse, (), {})


class _Missing:
    """Stands for whatever farpickle would have made. Nothing that holds one is ever run."""

    def __new__(cls, *arguments: object, **keywords: object) -> Any:
        return cls

    @staticmethod
    def __setstate__(state: object) -> None:
        pass


class _Child(pickle.Unpickler):
    lacks_something = False

    def find_class(self, module: str, name: str) -> Any:
        try:
            return super().find_class(module, name)
        except ImportError as error:
            if not _is_about_farpickle(error):
                raise
        _Child.lacks_something = True
        return _Missing


def _load_process(file: io.BufferedReader) -> object:
    """A pool would replace a worker that dies of its initializer for ever. This one refuses each task."""
    vars(sys.modules["multiprocessing.reduction"])["pickle"] = pickle
    try:
        process = _Child(file).load()
    except Exception:
        if not _Child.lacks_something:
            raise
        raise _advice() from None
    if _Child.lacks_something:
        target = getattr(process, "_target", None)
        if (getattr(target, "__module__", None), getattr(target, "__name__", None)) not in (_POOL, _EXECUTOR):
            raise _advice()
        process._args = (*process._args[:2], None, (), *process._args[4:])
    return process


def _loads(stream: bytes, /, **options: Any) -> object:
    frame = sys._getframe(1).f_back  # whoever called the queue's get()
    reader = (frame.f_globals.get("__name__", ""), frame.f_code.co_name) if frame else ("", "")
    is_task = reader in (_POOL, _EXECUTOR)
    try:
        obj = pickle.loads(stream, **options)
    except ImportError as error:
        if not _is_about_farpickle(error):
            raise
        if not is_task:
            raise _advice() from error
    else:
        if obj is None or not (is_task and _Child.lacks_something):  # None tells a worker to stop
            return obj
    return _failing_task(reader, bytes(stream))


def guard() -> None:
    """Called between the two loads with which a child starts: its settings, and its Process."""
    reduction: Any = sys.modules["multiprocessing.reduction"]
    reduction.ForkingPickler.loads = staticmethod(_loads)
    reduction.pickle = types.SimpleNamespace(**{**vars(pickle), "load": _load_process})
