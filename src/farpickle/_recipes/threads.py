"""The threading module."""

import threading
from typing import Any

from farpickle._recipes.context import Context, Refusal


def thread(obj: threading.Thread, context: Context) -> Any:
    if obj.is_alive():
        raise Refusal("A running thread cannot move.", "Start it on the worker.")
    return NotImplemented
