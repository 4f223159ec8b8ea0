"""fingerprint(): the writer's walk in its canonical mode, with what that asks of Python."""

from __future__ import annotations

import types
from collections.abc import Iterable
from typing import Any

from farpickle import _core
from farpickle._explain.paths import Node
from farpickle._fingerprint import contents, definitions, values
from farpickle._recipes import registry
from farpickle._recipes.context import Recipe, Refusal
from farpickle._send import SendPolicy
from farpickle._send.findings import Findings
from farpickle.restore._definitions import purposes

_ADVICE = "Leave it out with omit=, and put what tells its state into the key."


class _Findings(Findings):
    verb = "fingerprinted"
    _read: list[object]

    def describe(self, node: Node, address: tuple[str, str] | None) -> Any:
        obj = node[1]
        kind: Any = type(obj)
        if address is not None:
            return self.apply(node, lambda obj, context: definitions.of_name(obj, *address))
        if kind in registry.reducers:
            return NotImplemented
        if kind is types.FunctionType or kind is types.CodeType or issubclass(kind, type | types.ModuleType):
            return self.apply(node, definitions.describe)
        return self.apply(node, values.describer_of(kind) or (lambda obj, context: NotImplemented))

    def apply(self, node: Node, recipe: Recipe) -> Any:
        self._read = []
        value = super().apply(node, recipe)
        if self._read and isinstance(value, tuple):
            return value[0], (*value[1], tuple(self._read)), *value[2:]
        return value

    def reads(self, paths: Iterable[str], database: str | None = None) -> None:
        if not self.is_rehearsal:
            self._read += [contents.digest_of(path, database) for path in paths]

    def reads_server(self) -> None:
        raise Refusal("It stands for data on a server, which may change unseen.", _ADVICE)

    def warn(self, text: str) -> None:
        raise Refusal(f"A part of it would not count. {text}", _ADVICE)

    def substitute(self, node: Node, is_argument: bool) -> Any:
        """Not the placeholder, whose path depends on where the walk came first."""
        return None if super().substitute(node, is_argument) is None else NotImplemented


_POLICY = SendPolicy(purposes.FINGERPRINT, _Findings)
_POLICY.watches = False


def fingerprint(obj: object, *, omit: Iterable[type | str] = ()) -> str:
    """32 hexadecimal digits that are the same in every process for equal values and code.

    What cannot be fingerprinted rightly raises UnpicklableError, unless `omit` names its type or its path.
    """
    return _core.fingerprint(obj, _POLICY, omit)
