"""The corpus cases about code and classes, between 3.11 and 3.13."""

import pytest

from tests.corpus import run
from tests.corpus import test_corpus as corpus

CASES = [case for case in corpus.CASES if case.stem.startswith(("code_", "classes_")) and not run.needs(case)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
@pytest.mark.parametrize(("sender", "receiver"), [("3.11", "3.13"), ("3.13", "3.11")])
def test_case(pythons, sender, receiver, case):
    arguments = ["farpickle", "--timeout=300", "--sender", pythons[sender], "--receiver", pythons[receiver]]
    status, detail = run.run_case(run.make_parser().parse_args(arguments), case)
    if case.stem == "classes_reloaded_module":  # it overwrites the only source of the method that it sends
        assert status == "error at loads"
        assert "PythonVersionError: the function 'Greeter.greet'" in detail
    else:
        assert status == "pass", detail
