"""argparse tells its SUPPRESS by identity, so a copy of that string would count as a value."""

import argparse
from typing import Any

from farpickle._recipes.context import Context, sends_code


class _Suppress:
    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (argparse, "SUPPRESS")


@sends_code
def holder(obj: Any, context: Context) -> Any:
    if not any(value is argparse.SUPPRESS for value in vars(obj).values()):
        return NotImplemented
    make, arguments, state, *rest = obj.__reduce_ex__(context.protocol)
    if not isinstance(state, dict):
        return NotImplemented
    state = {name: _Suppress() if value is argparse.SUPPRESS else value for name, value in state.items()}
    return make, arguments, state, *rest
