"""Goes through the pickles of a stream with the reader's decoder, and runs nothing."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from farpickle import _core

if TYPE_CHECKING:
    from farpickle._contract import Fault, Observer

ALL = 0  # as a number of pickles


@dataclasses.dataclass
class Scan:
    pickles: int  # whole ones
    length: int  # up to the last STOP
    protocol_bits: int
    opcodes: int
    has_rest: bool  # bytes follow that are no pickle
    fault: Fault
    fault_offset: int
    error: Exception | None
    persistent_ids: list[Any] = dataclasses.field(default_factory=list)


def skim(stream: Any, most: int, trusts_frames: bool = False) -> Scan:
    """Only cuts the stream into opcodes, which takes no memory. It stops right behind the last STOP."""
    return Scan(*_core.scan(stream, None, False, most, 0, trusts_frames))


def follow(stream: Any, most: int, observer: Observer, shares_memo: bool, most_bytes: int) -> Scan:
    return Scan(*_core.scan(stream, observer, shares_memo, most, most_bytes, False))
