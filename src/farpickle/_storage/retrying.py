"""Windows refuses to open, replace or rename what another process holds open. That usually passes."""

import os
import random
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

DEADLINE_S = 10.0
_FIRST_SLEEP_S, _LONGEST_SLEEP_S = 0.001, 0.05
_SHARING_ERRORS = (5, 32, 33, None)  # open() gives no Windows code
_random = random.SystemRandom()  # seeded ranks would sleep in step, and the user's sequence would shift


def is_sharing_violation(error: OSError) -> bool:
    if os.name != "nt" or not isinstance(error, PermissionError):
        return False
    return getattr(error, "winerror", None) in _SHARING_ERRORS


def retry(call: Callable[[], T], path: str) -> T:
    deadline, longest = time.monotonic() + DEADLINE_S, _FIRST_SLEEP_S
    while True:
        try:
            return call()
        except OSError as error:
            if not is_sharing_violation(error):
                raise
            if time.monotonic() > deadline:
                text = (
                    f"Still refused after {DEADLINE_S:g} s. Most likely another process holds it open (a "
                    "reader, a memory map, antivirus, an indexer or a sync client), or it is read-only"
                )
                raise PermissionError(error.errno, text, path, getattr(error, "winerror", None)) from error
        time.sleep(_random.uniform(0, longest))
        longest = min(2 * longest, _LONGEST_SLEEP_S)
