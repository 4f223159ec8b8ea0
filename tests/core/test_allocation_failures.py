"""Whichever allocation fails, the answer is MemoryError or the right result, and nothing leaks."""

import sys
import sysconfig
from pathlib import Path

import pytest

from tests.core.kinds import KINDS

pytest.importorskip("_testcapi")

ROOT = str(Path(__file__).parents[2])

pytestmark = pytest.mark.skipif(
    bool(sysconfig.get_config_var("Py_GIL_DISABLED")) or sys.version_info < (3, 11),
    reason="a free-threaded CPython's own PyList_New crashes when its allocation fails, and 3.10 can hang",
)


@pytest.mark.parametrize("kind", [make.__name__ for make in KINDS])
def test_every_allocation_may_fail(processes, kind):
    processes.run(f"""
        import sys
        sys.path.insert(0, {ROOT!r})
        from tests.core import starvation
        starvation.main({kind!r})
        """)


def test_every_allocation_may_fail_for_tensors(processes):
    pytest.importorskip("torch")
    processes.run(f"""
        import sys
        sys.path.insert(0, {ROOT!r})
        from tests.core import starvation
        starvation.main_for_tensors()
        """)
