"""What explain returns, and how it looks as text, JSON and HTML."""

import html
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from farpickle._errors import Problem
from farpickle._explain import messages
from farpickle._explain.messages import Finding, Row
from farpickle._explain.paths import Path
from farpickle._text import printable

_NEEDED = "Local modules that the receiver needs, unless you pass local_modules=True"
_CELL = "text-align:left;vertical-align:top;padding:3px 14px 3px 0"
_RED, _AMBER, _GREEN, _BLUE = "#d64545", "#b7791f", "#2f9e55", "#4c8bd9"  # legible on light and dark


class Rebuilt(NamedTuple):
    path: str
    type: str


class Heavy(NamedTuple):
    path: str
    size: int


class _Section(NamedTuple):
    title: str
    color: str
    rows: list[Row]
    hidden: int


def _section(title: str, color: str, findings: Sequence[Finding]) -> _Section:
    rows, covered = messages.folded(findings)
    return _Section(title, color, rows, len(findings) - covered)


def amount(size: float) -> str:
    if size < 1000:
        return f"{size:.0f} bytes"
    units = ["kB", "MB", "GB", "TB"]
    while size >= 999_950 and units[1:]:
        size, units = size / 1000, units[1:]
    return f"{size / 1000:.1f} {units[0]}"


def _fields(problem: Problem) -> dict[str, str]:
    return {"path": problem.path, "type": problem.type, "reason": problem.reason, "advice": problem.advice}


def _code(text: str) -> str:
    return f'<code style="overflow-wrap:anywhere">{html.escape(text)}</code>'


def _table_row(cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f'<td style="{_CELL}">{cell}</td>' for cell in cells) + "</tr>"


def _title_row(title: str, color: str) -> str:
    return f'<tr><th colspan="3" style="{_CELL};padding-top:12px;color:{color}">{title}</th></tr>'


class Report:
    """What would happen to an object if it were sent.

    ok:       whether it can be sent
    problems: a Problem for each object that cannot
    warnings: a Problem for each object that would differ on arrival
    rebuilt:  (path, type) of each object that the receiver would make anew
    size:     the length of the stream in bytes, without the objects that cannot be sent
    largest:  (path, size) of the heaviest parts, heaviest first
    local_modules: those that the receiver must have, and that are neither standard nor installed
    """

    __module__ = "farpickle"

    def __init__(
        self,
        name: str,
        problems: Sequence[Finding],
        warnings: Sequence[Finding],
        rebuilt: Sequence[Finding],
        size: int,
        largest: Sequence[tuple[Path, int]],
        local_modules: Sequence[str],
    ) -> None:
        self.local_modules = list(local_modules)
        self.ok = not problems
        self.problems = [finding.as_problem() for finding in problems]
        self.warnings = [finding.as_problem() for finding in warnings]
        self.rebuilt = [Rebuilt(finding.path.spelled(cut=True), finding.type) for finding in rebuilt]
        self.size = size
        self.largest = [Heavy(path.spelled(cut=True), size) for path, size in largest]
        self._remarks = [f"  ({printable(path.remark)})" if path.remark else "" for path, _ in largest]
        self._name = printable(name)
        sections = [
            _section("Problems", _RED, problems),
            _section("Will differ on arrival", _AMBER, warnings),
            _section("Rebuilt on arrival", "inherit", rebuilt),
        ]
        self._sections = [section for section in sections if section.rows]

    def __bool__(self) -> bool:
        return self.ok

    def as_dict(self) -> dict[str, Any]:
        """The fields as plain data, ready for JSON."""
        return {
            "ok": self.ok,
            "problems": [_fields(problem) for problem in self.problems],
            "warnings": [_fields(warning) for warning in self.warnings],
            "rebuilt": [entry._asdict() for entry in self.rebuilt],
            "size": self.size,
            "largest": [entry._asdict() for entry in self.largest],
            "local_modules": self.local_modules,
        }

    def _verdict(self) -> str:
        if self.ok:
            return f"can be sent: {amount(self.size)}"
        return f"cannot be sent: {len(self.problems):,} problem{'s' * (len(self.problems) > 1)}"

    def _share(self, part: Heavy) -> float:
        return part.size / max(self.size, 1)

    def __repr__(self) -> str:
        blocks = [f"{self._name} {self._verdict()}"]
        blocks += [f"{title}\n{messages.lines_of(rows, hidden)}" for title, _, rows, hidden in self._sections]
        if self.local_modules:
            blocks.append("\n  ".join([_NEEDED, *map(printable, self.local_modules)]))
        if self.largest:
            lines = [
                f"  {amount(part.size):>9}  {self._share(part):4.0%}  {printable(part.path)}{remark}"
                for part, remark in zip(self.largest, self._remarks, strict=True)
            ]
            blocks.append("\n".join(["Largest", *lines]))
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        rows = []
        for section in self._sections:
            rows.append(_title_row(section.title, section.color))
            for row in section.rows:
                rows.append(_table_row([_code(row.path), html.escape(row.details), html.escape(row.text)]))
            if section.hidden:
                rows.append(_table_row([f"and {section.hidden:,} more", "", ""]))
        if self.local_modules:
            rows.append(_title_row(_NEEDED, _AMBER))
            rows += [_table_row([_code(printable(name)), "", ""]) for name in self.local_modules]
        if self.largest:
            rows.append(_title_row("Largest", "inherit"))
        for part, remark in zip(self.largest, self._remarks, strict=True):
            share = self._share(part)
            bar = (
                '<div style="width:200px;margin-top:0.25em;background:rgba(128,128,128,0.2)">'
                f'<div style="width:{share:.1%};height:0.8em;background:{_BLUE}"></div></div>'
            )
            where = _code(printable(part.path)) + html.escape(remark)
            rows.append(_table_row([where, f"{amount(part.size)} ({share:.0%})", bar]))
        # The classes keep MathJax from reading the $ in a key as a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{_code(self._name)} '
            f'<strong style="color:{_GREEN if self.ok else _RED}">{self._verdict()}</strong>'
            f'<table style="border-collapse:collapse;margin-left:0">'
            f'<col style="width:40%">{"".join(rows)}</table></div>'
        )
