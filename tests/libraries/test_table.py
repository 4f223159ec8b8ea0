"""The manual lists the rows, and every row names a class."""

import importlib
import pkgutil
import runpy
from pathlib import Path

import pytest

from farpickle._recipes import libraries, lookup


def test_page_is_up_to_date():
    tool = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "rebuilt_table.py"))
    page = tool["PAGE"].read_text(encoding="utf-8")
    assert tool["rewritten"](page) == page, "run python tools/rebuilt_table.py"


@pytest.mark.parametrize("file", sorted(set(libraries.FILES.values())))
def test_each_row_is_found_for_its_class(file):
    """httpx and httpcore have their tests in tests/recipes, and the CSV types have no names."""
    for row in importlib.import_module(f"{libraries.__name__}.{file}").ROWS:
        if not row.name.startswith(("httpx.", "httpcore.", "_csv.", "torch.", "cryptography.hazmat")):
            assert row in lookup.find(pkgutil.resolve_name(row.name)).args[0], row.name
