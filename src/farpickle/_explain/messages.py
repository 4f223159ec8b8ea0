"""The text of errors and warnings. It stays short however many culprits there are, and however deep."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from farpickle._errors import Problem
from farpickle._explain.paths import Path, Place
from farpickle._explain.steps import parts_of
from farpickle._recipes import full_name

_LONGEST_PATH = 300
_LONGEST_TEXT = 400
_MOST_GROUPS = 20
_MOST_UNFOLDED = 3
_LONGEST_PERIOD = 8


class Finding(NamedTuple):
    place: Place
    type: str
    reason: str
    advice: str

    def as_problem(self) -> Problem:
        return Problem(self.place.path, self.type, self.reason, self.advice)


def printable(text: str, limit: int = _LONGEST_TEXT) -> str:
    """`text` cut in the middle, on one line, and with nothing that a terminal would act on."""
    if len(text) > limit:
        text = f"{text[: limit // 2]} ... {text[-limit // 2 :]}"
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def type_name(obj: object) -> str:
    return full_name(type(obj)).removeprefix("builtins.")


def _heading(finding: Finding, count: int = 1) -> str:
    path: Path = finding.place.path
    details = [finding.type]
    if count > 1:
        details.append(f"{count:,} of them")
    if finding.place.passed:
        details.append("made by this object's reducer")
    elif path.remark:
        is_itself = path.step.remark or path.step.after == ".cell_contents"
        details.append(path.remark if is_itself else f"inside {path.remark}")
    spelled = printable(path.spelled(as_pattern=count > 1), _LONGEST_PATH)
    return f"  {spelled}  ({printable(', '.join(details))})"


def listing(findings: Sequence[Finding]) -> str:
    """Each finding with its path. Those that differ only in an index or key fold into a pattern."""
    groups: dict[tuple[int, str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.place.path.shape, finding.type, finding.reason), []).append(finding)
    shown = list(groups.values())[:_MOST_GROUPS]
    lines: list[str] = []
    for group in shown:
        first = group[0]
        lines += map(_heading, group) if len(group) <= _MOST_UNFOLDED else [_heading(first, len(group))]
        lines.append(f"    {printable(first.reason)} {printable(first.advice)}".rstrip())
    if hidden := len(findings) - sum(map(len, shown)):
        lines.append(f"  and {hidden:,} more")
    return "\n".join(lines)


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
