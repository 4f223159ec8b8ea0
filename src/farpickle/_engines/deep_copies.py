"""copy.deepcopy for the places where an engine copies the user's object, which no pickler hook reaches."""

from __future__ import annotations

import copy
import io
from types import FunctionType, ModuleType
from typing import Any, TypeVar

from farpickle._api.picklers import Unpickler
from farpickle._engines.patches import Patches
from farpickle._engines.tasks import Pickler
from farpickle._interruptions import is_interruption
from farpickle._send import SendPolicy
from farpickle.restore._definitions import purposes

T = TypeVar("T")


def _findings_at_home(*arguments: Any) -> Any:
    from farpickle._send.findings import Findings

    findings = Findings(*arguments)
    findings.has_other_party = False
    return findings


class _AtHome(Pickler):
    send_policy = SendPolicy(purposes.TASK, _findings_at_home)


def round_trip(obj: T) -> T:
    """A copy made by dumping and loading. Functions, classes and modules keep their identity."""
    kept: list[object] = []

    def keep(item: object) -> int | None:
        if not issubclass(type(item), (type, FunctionType, ModuleType)):
            return None
        kept.append(item)
        return len(kept) - 1

    stream = io.BytesIO()
    pickler: Any = _AtHome(stream, 5)
    pickler.persistent_id = keep
    pickler.dump(obj)
    stream.seek(0)
    unpickler: Any = Unpickler(stream)
    unpickler.persistent_load = kept.__getitem__
    result: T = unpickler.load()
    return result


def deepcopy(obj: T, memo: dict[int, Any] | None = None) -> T:
    """copy.deepcopy, or a round trip where that fails. What neither can copy raises UnpicklableError."""
    known = len(memo or ())
    try:
        return copy.deepcopy(obj, memo)
    except Exception as error:
        if is_interruption(error):
            raise
        for key in list(memo or ())[known:]:  # half-built copies, and the list that keeps originals alive
            del (memo or {})[key]
    result = round_trip(obj)
    if memo is not None:
        memo[id(obj)] = result
        memo.setdefault(id(memo), []).append(obj)
    return result


class CopyModule:
    """Stands in for the global `copy` of an engine's module."""

    deepcopy = staticmethod(deepcopy)

    def __getattr__(self, name: str) -> Any:
        return getattr(copy, name)


def hook_copy_module(module: ModuleType, patches: Patches) -> None:
    """The hook for a module that calls `copy.deepcopy`. Several engines may share one."""
    if not isinstance(module.copy, CopyModule):
        patches.replace(module, "copy", CopyModule())
