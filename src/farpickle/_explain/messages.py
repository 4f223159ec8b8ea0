"""The text of errors and warnings. It stays short however many culprits there are, and however deep."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from farpickle._errors import Problem
from farpickle._explain.paths import Node, Path, PathFinder
from farpickle._explain.steps import parts_of
from farpickle._recipes import full_name
from farpickle._text import masked, printable

Note = tuple[Node, str, str]  # with the reason and the advice

_LONGEST_PATH = 300
_MOST_GROUPS = 20
_MOST_UNFOLDED = 3
_LONGEST_PERIOD = 8


class Finding(NamedTuple):
    path: Path
    is_made_up: bool  # by the reducer of the object at `path`
    type: str
    reason: str
    advice: str

    def as_problem(self) -> Problem:
        return Problem(self.path, self.type, self.reason, self.advice)


def type_name(obj: object) -> str:
    return full_name(type(obj)).removeprefix("builtins.")


def located(notes: Iterable[Note], finder: PathFinder) -> list[Finding]:
    findings = []
    texts: dict[tuple[int, str, str], tuple[str, str, str]] = {}
    for node, reason, advice in notes:
        key = id(type(node[1])), reason, advice
        if key not in texts:
            texts[key] = type_name(node[1]), masked(reason), masked(advice)
        _, path, passed = finder.place_of(node)
        findings.append(Finding(path, passed > 0, *texts[key]))
    return findings


class Row(NamedTuple):
    """One finding or one pattern, ready to be shown."""

    path: str
    details: str
    text: str


def _row(finding: Finding, count: int = 1) -> Row:
    path = finding.path
    details = [finding.type]
    if finding.is_made_up:
        details.append("made by this object's reducer")
    elif path.remark:
        is_itself = path.step.remark or path.step.after == ".cell_contents"
        details.append(path.remark if is_itself else f"inside {path.remark}")
    if count > 1:
        details.append(f"{count:,} of them")
    return Row(
        printable(path.spelled(as_pattern=count > 1, cut=True), _LONGEST_PATH),
        printable(", ".join(details)),
        f"{printable(finding.reason)} {printable(finding.advice)}".strip(),
    )


def folded(findings: Sequence[Finding]) -> tuple[list[Row], int]:
    """The rows to show, and how many findings they cover. Paths that differ in indexes and keys fold."""
    groups: dict[tuple[int, str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.path.shape, finding.type, finding.reason), []).append(finding)
    by_kind: dict[tuple[str, str], list[list[Finding]]] = {}
    for key, group in groups.items():
        by_kind.setdefault(key[1:], []).append(group)
    # Kinds take turns, so that a common one does not crowd out a rare one.
    kinds = list(by_kind.values())[:_MOST_GROUPS]
    turns = sorted((turn, at) for at, kind in enumerate(kinds) for turn in range(len(kind[:_MOST_GROUPS])))
    rows: list[Row] = []
    covered = 0
    for turn, at in sorted(turns[:_MOST_GROUPS], key=lambda pair: pair[1]):
        group = kinds[at][turn]
        rows += map(_row, group) if len(group) <= _MOST_UNFOLDED else [_row(group[0], len(group))]
        covered += len(group)
    return rows, covered


def lines_of(rows: Sequence[Row], hidden: int) -> str:
    lines = []
    for text, alike in itertools.groupby(rows, lambda row: row.text):
        lines += [f"  {row.path}  ({row.details})" for row in alike]
        if text:
            lines.append(f"    {text}")
    if hidden:
        lines.append(f"  and {hidden:,} more")
    return "\n".join(lines)


def listing(findings: Sequence[Finding]) -> str:
    rows, covered = folded(findings)
    return lines_of(rows, len(findings) - covered)


def examples(findings: Sequence[Finding], total: int) -> str:
    """A few out of `total` findings, not folded: the counts of their patterns are not known."""
    return lines_of([_row(finding) for finding in findings], total - len(findings))


def objects(count: int) -> str:
    return "1 object" if count == 1 else f"{count:,} objects"


def too_deep(last_objects: Sequence[object], depth: int) -> str:
    """Names what repeats at the end of a walk that does not end."""
    kinds = [type(obj) for obj in last_objects]
    period = next((n for n in range(1, _LONGEST_PERIOD) if kinds[n:] == kinds[:-n]), _LONGEST_PERIOD)
    cycle = last_objects[-period - 1 :]
    links = []
    for parent, child in itertools.pairwise(cycle):
        part = parts_of(parent, {}).get(id(child))
        name = type_name(parent)
        links.append(f"{part[1].before}{name}{part[1].pattern}" if part else name)
    return (
        f"the object is more than {depth:,} levels deep, and this step repeats: "
        f"{printable(' -> '.join(links))}. Look for a __reduce__ or __getstate__ there "
        "that returns a new object to be sent each time."
    )
