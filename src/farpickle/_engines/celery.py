"""Celery: a kombu serializer named "farpickle". The user chooses it in Celery's own settings."""

from __future__ import annotations

from collections.abc import Iterator
from types import ModuleType
from typing import Any

from kombu.serialization import registry

from farpickle import _core
from farpickle._engines import tasks
from farpickle._engines.patches import Patches
from farpickle._interruptions import is_interruption
from farpickle._notes import told

NAME, CONTENT_TYPE = "farpickle", "application/x-farpickle"
_TASK = b"Vtask\n0"  # pushed and popped

# kombu would accept it from anyone, unless a consumer lists what it accepts. It treats pickle so too.
registry.disable(CONTENT_TYPE)


class _Arguments(tuple[object, ...]):
    """A worker hands these to its child process with plain pickle, and stops if that fails."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _core.loads, (tasks.dumps(tuple(self)),)


class _Keywords(dict[str, object]):
    def __reduce__(self) -> tuple[Any, ...]:
        return _core.loads, (tasks.dumps(dict(self)),)


class _Unloaded:
    """Arguments that could not be loaded. Celery would drop the task, and its caller wait for ever."""

    def __init__(self, error: Exception) -> None:
        # The caller gets an error's arguments, and not its notes.
        self._kind = ModuleNotFoundError if isinstance(error, ModuleNotFoundError) else RuntimeError
        self._text = f"The task's arguments cannot be loaded: {told(error)}"

    def __iter__(self) -> Iterator[object]:
        raise self._kind(self._text)


def _dumps(obj: Any) -> bytes:
    is_task = type(obj) is tuple and len(obj) == 3 and type(obj[2]) is dict and "errbacks" in obj[2]
    return _TASK * is_task + tasks.dumps(obj)


def _loads(data: Any) -> Any:
    if data[: len(_TASK)] != _TASK:
        return _core.loads(data)
    try:
        arguments, keywords, embedded = _core.loads(data)
    except Exception as error:
        if is_interruption(error):
            raise
        return _Unloaded(error), {}, {}
    return _Arguments(arguments), _Keywords(keywords) if keywords else keywords, embedded


# What the entry point gives kombu, so that a worker needs nothing but its settings.
SERIALIZER = (_dumps, _loads, CONTENT_TYPE, "binary")


def _register(module: ModuleType, patches: Patches) -> None:
    """For a copy of farpickle that has no entry points."""
    if NAME not in registry.name_to_type:
        registry.register(NAME, *SERIALIZER)
        patches.on_undo(lambda: registry.unregister(NAME))


HOOKS = {"kombu.serialization": _register}
