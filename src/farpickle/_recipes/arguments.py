"""argparse tells its SUPPRESS by identity, so a copy of that string would count as a value.

For another Python, a parser also gets the attributes that newer versions expect.
"""

import argparse
import copy
from typing import Any

from farpickle._recipes.context import Context, sends_code
from farpickle._recipes.parts import once_per_walk
from farpickle.restore.portable import unchanged

# With the values that leave the behaviour of an older parser as it was.
_NEWER_ATTRIBUTES: dict[type, dict[str, Any]] = {
    argparse.Action: {"deprecated": False},
    argparse._SubParsersAction: {"_color": False, "_deprecated": set()},
    argparse.ArgumentParser: {"color": False, "suggest_on_error": False},
}


class _Suppress:
    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (argparse, "SUPPRESS")


def _for_any_python(obj: object, state: dict[str, Any], context: Context) -> dict[str, Any]:
    for cls, defaults in _NEWER_ATTRIBUTES.items():
        if isinstance(obj, cls):
            state = copy.deepcopy(defaults) | state
    if isinstance(obj, argparse.ArgumentParser):
        state["_cached_formatter"] = None
    tables = state.get("_registries", {})
    if getattr(tables.get("type", {}).get(None), "__module__", None) == "argparse":
        # A parser and its groups share these tables.
        state["_registries"] = once_per_walk(
            context,
            (_for_any_python, id(tables)),
            lambda: tables | {"type": tables["type"] | {None: unchanged}},
        )
    return state


@sends_code
def holder(obj: Any, context: Context) -> Any:
    if not context.portable and not any(value is argparse.SUPPRESS for value in vars(obj).values()):
        return NotImplemented
    make, arguments, state, *rest = obj.__reduce_ex__(context.protocol)
    if not isinstance(state, dict):
        return NotImplemented
    state = {name: _Suppress() if value is argparse.SUPPRESS else value for name, value in state.items()}
    if context.portable:
        state = _for_any_python(obj, state, context)
    return make, arguments, state, *rest
