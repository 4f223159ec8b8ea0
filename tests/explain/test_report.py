"""explain and its Report."""

import os
import pickle
import queue
import threading
import time
import warnings

import pytest

import farpickle
from tests.core.test_refusals import Plain, refusal
from tests.support import Unfitted, every_protocol


class Calls:
    """Loading it makes the call."""

    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@every_protocol
def test_size_is_that_of_the_stream(protocol):
    for obj in (None, Plain(rows=[str(number) for number in range(30_000)], blob=bytes(200_000))):
        assert farpickle.explain(obj, protocol=protocol).size == len(farpickle.dumps(obj, protocol))


def test_problems_are_those_of_dumps(connection):
    obj = Plain(a=connection, b=[(row for row in ())], weights=bytes(5000))
    report = farpickle.explain(obj)
    assert not report.ok
    assert report.problems == refusal(obj).problems
    assert report.largest[0].path == "obj.weights"
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


@pytest.mark.parametrize("make", [lambda: bytes(10**6), lambda: [str(n) * 2000 for n in range(100, 150)]])
def test_largest_names_the_data_that_a_closure_captured(make):
    data = make()
    obj = Plain(name="job", hooks=[lambda: len(data)])
    report = farpickle.explain(obj, "job")
    path, size = report.largest[0]
    assert eval(path, {"job": obj}) is data
    assert size > 0.99 * report.size


def test_rebuilt_and_warnings_are_listed_and_not_emitted():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        report = farpickle.explain(Plain(lock=threading.Lock(), jobs=queue.Queue(), model=Unfitted()))
    assert report.ok
    assert [entry.path for entry in report.rebuilt] == ["obj.lock", "obj.jobs", "obj.model"]
    assert [warning.path for warning in report.warnings] == ["obj.model"]


@pytest.mark.parametrize("error", [KeyError("lost"), RecursionError("lost")])
def test_failing_reducer_is_a_problem_and_not_an_exception(error):
    class Failing:
        def __reduce__(self):
            raise error

    assert "lost" in farpickle.explain([Failing()]).problems[0].reason


def test_users_text_stays_text(connection):
    report = farpickle.explain({"<b>\x1b": connection, "<i>": bytes(1000)}, "<u>\x1b")
    for tag in ("<b>", "<i>", "<u>", "\x1b"):
        assert tag not in report._repr_html_()
    assert "\x1b" not in str(report)


def test_try_load_passes_what_loads():
    assert farpickle.explain([Plain(a=lambda: 1), Calls(print, "noise")], try_load=True).ok


@pytest.mark.parametrize(
    ("obj", "timeout", "text"),
    [
        (Calls(int, "x"), 300, "ValueError: invalid literal"),
        (Calls(os._exit, 7), 300, "exit status 7"),
        (Calls(time.sleep, 600), 0.2, "did not end"),
    ],
)
def test_try_load_reports_what_fails_there(obj, timeout, text):
    assert farpickle.explain(obj).ok
    assert text in farpickle.explain(obj, try_load=True, timeout=timeout).problems[0].reason
