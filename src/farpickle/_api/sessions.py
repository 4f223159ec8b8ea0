"""save_session() and load_session(): the variables of a script or a notebook, in a checkpoint."""

from __future__ import annotations

import pickle
import sys
import types
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from farpickle import _core
from farpickle._api.saving import Saver, target_of
from farpickle._by_value.calls import Call
from farpickle._explain.paths import Node
from farpickle._send import privacy
from farpickle._text import printable
from farpickle.restore import sessions as restore
from farpickle.restore._definitions import programs
from farpickle.restore.omitted import Omitted

if TYPE_CHECKING:
    from concurrent.futures import Future

_START = "__session__"


def _variables(namespace: dict[str, Any]) -> dict[str, Any]:
    """IPython lists its own names, such as In, Out and _1, with the values that it gave them."""
    shell = namespace["get_ipython"]() if "get_ipython" in namespace and "_ih" in namespace else None
    of_the_shell = getattr(shell, "user_ns_hidden", {})
    return {
        name: value
        for name, value in list(namespace.items())
        if isinstance(name, str)
        and not (name.startswith("__") and name.endswith("__"))
        and not (name in of_the_shell and of_the_shell[name] is value)
    }


def _submodules(values: Iterable[object]) -> list[str]:
    packages = tuple(
        f"{value.__name__}."
        for value in values
        if type(value) is types.ModuleType and "__path__" in vars(value)
    )
    return [name for name in list(sys.modules) if name.startswith(packages) and "._" not in name]


class _Unfit(Exception):
    """Ends a walk that has found variables which cannot travel."""


class _Session(privacy.Stored):
    """A culprit is reported once, so a walk is repeated until no other variable leads to one."""

    root: dict[str, Any]

    def __init__(self, left_out: dict[str, str], *arguments: Any) -> None:
        super().__init__(*arguments)
        self._left_out = left_out

    def _stores(self, name: str, value: object) -> bool:
        return name in self.root or super()._stores(name, value)

    def _variable_of(self, node: Node) -> object:
        while node[0] is not None and node[0][0] is not None:
            node = node[0]
        return node[1]

    def finish(self) -> None:
        holders = {id(self._variable_of(node)): reason for node, reason, _ in self._culprits.values()}
        unfit = {name: holders[id(value)] for name, value in self.root.items() if id(value) in holders}
        if unfit:
            self._first_error = self._kept_error = None
            self._left_out |= unfit
            raise _Unfit
        super().finish()

    def remarks(self) -> list[str]:
        lines = [f"  {printable(name)}: {printable(reason)}" for name, reason in self._left_out.items()]
        heading = ["These variables cannot travel, and are stored as Omitted:"] if lines else []
        return [*heading, *lines, *super().remarks()]


def save_session(
    path: Any, *, wait: bool = True, storage_options: dict[str, Any] | None = None, **options: Any
) -> Future[None] | None:
    """Save the variables of the script or notebook, with the keywords of save().

    One that cannot travel is stored as Omitted, and one warning names them all.
    """
    namespace = programs.live_globals()
    variables = _variables(namespace)
    origin = programs.origin_of(namespace)
    start = Call(restore.begin, origin and origin[1], _submodules(variables.values()))
    left_out: dict[str, str] = {}
    saver = Saver(lambda *arguments: _Session(left_out, *arguments), **options)
    target = target_of(path, storage_options, not wait)
    while True:
        stand_ins = {name: Omitted(name, "could not be saved with the session") for name in left_out}
        session = {_START: start, **variables, **stand_ins}
        try:
            if hasattr(path, "write"):  # it cannot take back what a failed walk has written
                saver.rehearse(session)
            return saver.save(session, target, wait)
        except _Unfit:
            continue


def load_session(path: Any, **options: Any) -> None:
    """Bind the variables of a saved session in the script or notebook. It takes the keywords of load().

    Restored functions see that namespace as their globals. If the load fails, nothing is changed.
    """
    if refused := {"code", "keys"} & options.keys():
        raise TypeError(f"load_session() takes no {' or '.join(sorted(refused))}: use load() for a part")
    namespace = programs.live_globals()
    before = dict(namespace)
    token = restore.inherited.set([None])
    try:
        session = _core.load(path, **options)
    finally:
        restore.inherited.reset(token)
        # Functions have bound the globals that they read, since a __setstate__ may need them.
        for name in namespace.keys() - before.keys():
            del namespace[name]
        namespace.update(before)
    if type(session) is not dict or session.pop(_START, Omitted) is Omitted:
        raise pickle.UnpicklingError(
            "this file holds no session: save_session writes one, and load reads others"
        )
    namespace.update(session)
