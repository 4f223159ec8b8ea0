"""Whether a file is whole, for `farpickle verify`."""

import pickle
from dataclasses import dataclass
from typing import Any

from farpickle._formats import foreign
from farpickle._inspect.examining import Examination, Progress

GOOD, NO_CHECKSUM, SKIPPED = "ok", "no checksum", "skipped"
DAMAGED, NO_PICKLE, UNREADABLE = "DAMAGED", "NOT A PICKLE", "UNREADABLE"
UNTRUSTED = "UNTRUSTED"

_ZSTD = b"\x28\xb5\x2f\xfd"
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".ckpt", ".pt", ".pth")
_MODEL_SUFFIXES = (*_PICKLE_SUFFIXES, ".joblib", ".bin", ".safetensors", ".npy", ".npz", ".gz", ".zst")
_OFTEN_EMPTY = (".txt", ".log", ".out", ".err", ".csv", ".json", ".jsonl", ".md", ".py", ".lock", ".typed")
_OPCODES_BY_CHANCE = 16  # text seldom reads as more


@dataclass(frozen=True)
class Verdict:
    state: str
    reason: str = ""

    @property
    def is_bad(self) -> bool:
        return self.state in (DAMAGED, NO_PICKLE, UNREADABLE, UNTRUSTED)


def _starts_as_ours(head: bytes) -> bool:
    """Like a pickle of protocol 2 or later, or like a Zstandard frame that is cut or has one byte wrong."""
    if head[:1] == pickle.PROTO and head[1:2] <= bytes([pickle.HIGHEST_PROTOCOL]):
        return True
    return _ZSTD.startswith(head) or sum(a == b for a, b in zip(head, _ZSTD, strict=False)) >= 3


def _may_be_empty(name: str) -> bool:
    is_marker = name.startswith((".", "_")) and not name.endswith(_PICKLE_SUFFIXES)
    return is_marker or name.endswith(_OFTEN_EMPTY)


def _is_failed_download(found: Examination, name: str) -> bool:
    if found.other_kind == foreign.LFS_POINTER:
        return True
    return name.endswith(_MODEL_SUFFIXES) and foreign.is_text_reply(found.head)


def _may_be_another_file(found: Examination, name: str) -> bool:
    """Whether a file that has failed as a pickle shows no sign of having been one."""
    scan = found.contents.scan
    return bool(scan.fault) and not (
        _starts_as_ours(found.head) or scan.opcodes > _OPCODES_BY_CHANCE or name.endswith(_PICKLE_SUFFIXES)
    )


def judge(file: Any, name: str, in_folder: bool, progress: Progress) -> Verdict:
    """A file that was only found `in_folder` need not be a pickle; its `name` helps to tell."""
    name = name.lower()
    found = Examination(file, progress, needs_contents=False)
    if in_folder and not found.size and _may_be_empty(name):
        return Verdict(SKIPPED, "it is empty")
    if found.errors and not _may_be_another_file(found, name):
        return Verdict(DAMAGED, found.errors[0])
    if found.errors:
        doubtful = Verdict(DAMAGED, f"{found.errors[0]}; it may be no pickle at all")
        return Verdict(SKIPPED, "it is no pickle") if in_folder else doubtful
    if found.other_kind:
        is_at_home = in_folder and not _is_failed_download(found, name)
        return Verdict(SKIPPED if is_at_home else NO_PICKLE, found.other_kind)
    rest = "data that is no pickle follows" if found.has_rest else ""
    if found.checksum == "good":
        return Verdict(GOOD, rest and "other data follows it")
    return Verdict(
        NO_CHECKSUM, f"its opcodes are whole{rest and f', and {rest}'}; a changed value would not show"
    )
