"""Failures rewritten from public bug reports. Each is sent to a fresh process, or refused by path."""

import pytest

from tests.corpus import run

CASES = sorted((run.HERE.parent / "cases").glob("*.py"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
@pytest.mark.parametrize("flags", [[], ["--standalone"]], ids=["plain", "standalone"])
def test_case(case, flags):
    status, detail = run.run_case(run.make_parser().parse_args(["farpickle", "--timeout=300", *flags]), case)
    if status == "skipped":
        pytest.skip(detail)
    assert status == "pass", detail
