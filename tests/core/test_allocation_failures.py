"""Whichever allocation fails, the answer is MemoryError or the right result, and nothing leaks."""

from pathlib import Path

import pytest

from tests.core.kinds import KINDS

pytest.importorskip("_testcapi")

ROOT = str(Path(__file__).parents[2])


@pytest.mark.parametrize("kind", [make.__name__ for make in KINDS])
def test_every_allocation_may_fail(processes, kind):
    processes.run(f"""
        import sys
        sys.path.insert(0, {ROOT!r})
        from tests.core import starvation
        starvation.main({kind!r})
        """)
