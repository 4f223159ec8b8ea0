"""Markers that are compared by identity, so that a copy would not do."""

import dataclasses
from typing import Any

from farpickle._recipes.context import Context, sends_code


@sends_code
def dataclass_sentinel(sentinel: object, context: Context) -> Any:
    return next((name for name, value in vars(dataclasses).items() if value is sentinel), NotImplemented)
