"""Lets `farpickle run` show how far a long save or load has come."""

import contextlib
from collections.abc import Callable

Meter = contextlib.AbstractContextManager[Callable[[int], object]]  # it is told the bytes so far

shown: list[Callable[[str, int | None], Meter]] = []


def meter(action: str, total: int | None) -> Meter:
    return shown[0](action, total) if shown else contextlib.nullcontext(int)
