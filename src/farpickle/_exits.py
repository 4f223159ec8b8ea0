"""The end of the process waits for background saves, also for one that an exit function starts."""

import atexit
import sys

has_begun = False


def _settle() -> None:
    global has_begun
    has_begun = True
    if (background := sys.modules.get("farpickle._api.background")) is not None:
        background.settle()


def watch() -> None:
    atexit.register(_settle)
