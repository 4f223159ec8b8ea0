"""Writes the table of docs/rebuilt.md from the rows. It needs requirements/libraries.txt."""

import importlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from farpickle._recipes import libraries
from farpickle._recipes.rows import Row

PAGE = Path(__file__).parents[1] / "docs" / "rebuilt.md"
_TABLE = re.compile(r"^\| object \| kind .*?\n\n", re.MULTILINE | re.DOTALL)
_RECIPE = re.compile(r"^\|.*\| recipe \|.*\n", re.MULTILINE)
_ARRIVES = {
    "Attributes": "all its attributes",
    "Export": "equal",
    "Reopen": "opened again",
    "View": "inside the copy of its parent",
}


def _name(row: Row) -> str:
    """Without the private modules in between."""
    package, *_, name = str(row.name).split(".")
    return f"{'protobuf' if '_upb' in str(row.name) else package.lstrip('_')} `{name}`"


def _cells(row: Row) -> tuple[str, str, str]:
    kind = type(row).__name__
    refused = "; ".join(f"if {state}" for state in row.refuses)
    return kind.lower(), (row.note or _ARRIVES[kind]) + ". May be secret" * bool(row.secret), refused


def lines() -> Iterator[str]:
    for file in sorted(set(libraries.FILES.values())):
        rows = importlib.import_module(f"{libraries.__name__}.{file}").ROWS
        for cells, alike in itertools.groupby(rows, _cells):
            yield f"| {', '.join(dict.fromkeys(map(_name, alike)))} | {' | '.join(cells)} |\n"


def rewritten(page: str) -> str:
    """The lines of kind `recipe` describe code, and are kept as they are."""
    heading = "| object | kind | on arrival | refused |\n|---|---|---|---|\n"
    table = "".join([heading, *_RECIPE.findall(page), *lines(), "\n"])
    return _TABLE.sub(lambda _: table, page, count=1)


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
