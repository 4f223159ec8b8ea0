"""Whether a file is whole, for `farpickle verify`."""

import os
import pickle
from dataclasses import dataclass
from typing import Any

from farpickle._checkpoint import foreign, reading
from farpickle._errors import CorruptError
from farpickle._inspect import head_of, most_pickles, other_format
from farpickle._inspect.scanning import Progress, scan, skim

GOOD, NO_CHECKSUM, SKIPPED = "ok", "no checksum", "skipped"
DAMAGED, NO_PICKLE, UNREADABLE = "DAMAGED", "NOT A PICKLE", "UNREADABLE"

_ZSTD = b"\x28\xb5\x2f\xfd"
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".ckpt", ".pt", ".pth")
_OFTEN_EMPTY = (".txt", ".log", ".out", ".err", ".csv", ".json", ".jsonl", ".md", ".py", ".lock", ".typed")
_OPCODES_BY_CHANCE = 16  # text seldom reads as more


@dataclass(frozen=True)
class Verdict:
    state: str
    reason: str = ""

    @property
    def is_bad(self) -> bool:
        return self.state in (DAMAGED, NO_PICKLE, UNREADABLE)


def _starts_as_ours(head: bytes) -> bool:
    """Like a pickle of protocol 2 or later, or like a Zstandard frame that is cut or has one byte wrong."""
    if head[:1] == pickle.PROTO and head[1:2] <= bytes([pickle.HIGHEST_PROTOCOL]):
        return True
    return _ZSTD.startswith(head) or sum(a == b for a, b in zip(head, _ZSTD, strict=False)) >= 3


def _judge_empty(file: Any, name: str, in_folder: bool) -> Verdict:
    is_marker = name.startswith((".", "_")) and not name.endswith(_PICKLE_SUFFIXES)
    if in_folder and (is_marker or name.endswith(_OFTEN_EMPTY)):
        return Verdict(SKIPPED, "it is empty")
    return Verdict(DAMAGED, str(foreign.describe(b"", file)))


def judge(file: Any, name: str, in_folder: bool, progress: Progress) -> Verdict:
    """A file that was only found `in_folder` need not be a pickle; its `name` helps to tell."""
    name = name.lower()
    if not file.seek(0, os.SEEK_END):
        return _judge_empty(file, name, in_folder)
    file.seek(0)
    try:
        if reading.check(file, progress) is not None:
            return Verdict(GOOD)
    except CorruptError as error:
        return Verdict(DAMAGED, str(error))
    head = head_of(file)
    found = scan(file, most_pickles(head), progress)
    if found.too_large:
        found = skim(file, most_pickles(head), progress)
    if not found.error:
        rest = ", and data that is no pickle follows" if found.has_rest else ""
        return Verdict(NO_CHECKSUM, f"its opcodes are whole{rest}; a changed value would not show")
    kind = other_format(file, head, found)
    if not kind and (
        _starts_as_ours(head) or found.opcodes > _OPCODES_BY_CHANCE or name.endswith(_PICKLE_SUFFIXES)
    ):
        return Verdict(DAMAGED, found.error)
    if in_folder:
        return Verdict(SKIPPED, kind or "it is no pickle")
    return (
        Verdict(NO_PICKLE, kind) if kind else Verdict(DAMAGED, f"{found.error}; it may be no pickle at all")
    )
