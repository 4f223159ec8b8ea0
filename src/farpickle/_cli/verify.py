"""farpickle verify PATH..."""

import argparse
import os
import stat
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from farpickle._cli import WRONG_USE, UsageError, complain, files, progress
from farpickle._inspect.safety import safety_of
from farpickle._inspect.verdicts import GOOD, NO_CHECKSUM, SKIPPED, UNREADABLE, UNTRUSTED, Verdict, judge
from farpickle._text import printable

_TEMPORARY = ".farpickle-"
_LONGEST = 4096


class _Entry(NamedTuple):
    path: str
    in_folder: bool
    size: int = 0
    verdict: Verdict | None = None  # where it is clear without reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 0 if all are good, 1 if one is not, and 2 for wrong use."
    parser.add_argument("--safe", action="store_true", help="also require that safe_load admits every name")
    parser.add_argument(
        "paths", metavar="PATH", nargs="+", help="a file, a folder to search, or - for standard input"
    )


def _unreadable(error: OSError) -> Verdict:
    return Verdict(UNREADABLE, str(error.strerror or error))


def _entries(top: str) -> Iterator[_Entry]:
    """Follows links, but enters each folder once."""
    pending, entered = [top], set()
    while pending:
        path = pending.pop()
        try:
            status = files.status_of(path)
            if stat.S_ISREG(status.st_mode) or (path == top and files.is_stream(status)):
                yield _Entry(path, path != top, status.st_size)
            elif not stat.S_ISDIR(status.st_mode):
                if path == top:
                    raise UsageError(f"{path} is neither a regular file, a pipe nor a folder")
                yield _Entry(path, True, verdict=Verdict(SKIPPED, "it is not a regular file"))
            elif (real := os.path.realpath(path)) not in entered:
                entered.add(real)
                names = sorted(os.listdir(path), reverse=True)
                pending += [os.path.join(path, name) for name in names if not name.startswith(_TEMPORARY)]
        except OSError as error:
            if path == top:
                raise UsageError(f"cannot read {path}: {error.strerror or error}") from None
            yield _Entry(path, True, verdict=_unreadable(error))


def _verdict(entry: _Entry, bar: progress.Bar, must_be_safe: bool) -> Verdict:
    try:
        with files.opened(entry.path) as file:
            verdict = judge(file, os.path.basename(entry.path), entry.in_folder, bar.reach)
            if must_be_safe and verdict.state in (GOOD, NO_CHECKSUM) and (reason := safety_of(file).reason):
                return Verdict(UNTRUSTED, reason)
            return verdict
    except OSError as error:
        if entry.in_folder and isinstance(error, FileNotFoundError):  # a running job drops old checkpoints
            return Verdict(SKIPPED, "it was removed meanwhile")
        return _unreadable(error)


def run(arguments: argparse.Namespace) -> int:
    entries: list[_Entry] = []
    status = 0
    for path in arguments.paths:
        try:
            entries += _entries(path)
        except UsageError as error:
            complain("verify", error)
            status = WRONG_USE
    counts: Counter[str] = Counter()
    with progress.bar(sum(entry.size for entry in entries)) as bar:
        for entry in entries:
            verdict = entry.verdict or _verdict(entry, bar, arguments.safe)
            counts[verdict.state.lower()] += 1
            status = max(status, int(verdict.is_bad))
            reason = f": {printable(verdict.reason, _LONGEST)}" if verdict.reason else ""
            bar.finish_file(entry.size, f"{printable(entry.path, _LONGEST)}: {verdict.state}{reason}")
    if len(entries) > 1:
        progress.say(f"{len(entries):,} files: " + ", ".join(f"{n:,} {state}" for state, n in counts.items()))
    elif not entries and not status:
        progress.say("There are no files to verify.")
    return status
