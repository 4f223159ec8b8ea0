"""Paths, advice and what messages must not show."""

import collections
import ctypes
import dataclasses
import functools
import multiprocessing
import queue
import traceback
import types

import pytest

import farpickle
from tests.core.test_refusals import HIDING_PLACES, Plain, refusal
from tests.support import STRICT, Unfitted

URL = "postgresql://app:hun@ter2@db/main"


@dataclasses.dataclass(slots=True, frozen=True)
class Frozen:
    field: object


class Reducing(Plain):
    runs = 0

    def __reduce__(self):
        Reducing.runs += 1
        return Plain, (), {"renamed": [self.field]}


def hidden_in_reducer(culprit):
    return type("Local", (), {"__reduce__": lambda self: (print, (0, culprit))})()


def object_array(culprit):
    array = pytest.importorskip("numpy").empty((2, 2), object)
    array[1, 0] = culprit
    return array


PLACES = {
    **HIDING_PLACES,
    "frozenset": lambda culprit: frozenset({1, culprit}),
    "tuple key": lambda culprit: {(1, culprit): 2},
    "key with a password": lambda culprit: {URL: culprit},
    "large dict": lambda culprit: {**dict.fromkeys(range(50)), "last": culprit},
    "default dict": lambda culprit: collections.defaultdict(list, a=[culprit]),
    "default factory": lambda culprit: collections.defaultdict(lambda: culprit),
    "mapping proxy": lambda culprit: types.MappingProxyType({"a": culprit}),
    "partial argument": lambda culprit: functools.partial(print, culprit),
    "partial keyword": lambda culprit: functools.partial(print, file=culprit),
    "built-in method": lambda culprit: [culprit].append,
    "frozen dataclass": Frozen,
    "exception": lambda culprit: ValueError(0, culprit),
    "property": lambda culprit: type("Local", (), {"field": property(lambda self: culprit)}),
    "static method": lambda culprit: type("Local", (), {"field": staticmethod(lambda: culprit)}),
    "base class": lambda culprit: type("Local", (type("Base", (), {"field": culprit}),), {}),
    "reducer's state": lambda culprit: Reducing(field=culprit),
    "reducer's argument": hidden_in_reducer,
    "iterator": lambda culprit: iter([0, culprit]),
    "object array": object_array,
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("protocol", [2, 5])
def test_path_evaluates_to_the_culprit(place, protocol):
    culprit = (row for row in ())
    obj = PLACES[place](culprit)
    (problem,) = farpickle.explain(obj, "job", protocol=protocol).problems
    assert eval(problem.path, {"job": obj}) is culprit


def test_reducer_runs_once(connection):
    before = Reducing.runs
    refusal(Reducing(field=connection))
    farpickle.explain(Reducing(field=bytes(1000)))
    assert Reducing.runs == before + 2


def test_captured_variable_is_named_beside_the_type(connection):
    assert "(socket.socket, captured variable 'connection')" in str(refusal(lambda: connection))


@pytest.mark.parametrize(
    ("make", "word"), [(multiprocessing.Lock, "Manager"), (lambda: ctypes.c_void_p(1), "points to")]
)
def test_advice_fits_the_type(make, word):
    assert word in refusal([make()]).problems[0].advice


def test_common_culprit_does_not_crowd_out_a_rare_one(connection):
    obj = Plain(**{f"rows{number}": (row for row in ()) for number in range(100)}, last=connection)
    text = str(refusal(obj))
    assert "obj.last" in text
    assert "and 81 more" in text


def test_culprit_at_every_level_of_a_chain_gives_a_short_message():
    obj = None
    for _ in range(20_000):
        obj = [obj, (row for row in ())]
    error = refusal(obj)
    assert len(error.problems) == 20_000
    assert len(str(error)) < 8000


@pytest.mark.parametrize("make", [ValueError, TypeError, lambda url: OSError(2, "no", url)])
def test_password_is_not_printed(make, connection):
    class Failing:
        def __reduce__(self):
            raise make(URL) from KeyError(URL)

    obj = {URL: connection, URL.encode(): [Failing()], "host=db password=ter2": Failing()}
    with pytest.raises((ValueError, TypeError)) as caught:
        farpickle.dumps(obj)
    report = farpickle.explain(obj)
    for text in (traceback.format_exception(caught.value), report, report.as_dict(), report._repr_html_()):
        assert "ter2" not in str(text)


@pytest.mark.parametrize("options", [{"rebuild": False}, STRICT])
def test_what_would_be_rebuilt_is_refused_by_its_own_name(options):
    with pytest.raises(farpickle.UnpicklableError) as caught:
        farpickle.dumps(Plain(jobs=queue.Queue()), **options)
    (problem,) = caught.value.problems
    assert (problem.path, problem.type) == ("obj.jobs", "queue.Queue")
    assert "rebuild=True" in problem.advice


@pytest.mark.parametrize(("count", "text"), [(50, "Unfitted, 50 of them)"), (2000, "1,997 more")])
def test_many_copies_give_one_short_warning(count, text):
    with pytest.warns(farpickle.CopyWarning) as caught:
        farpickle.dumps([Unfitted() for _ in range(count)])
    (warning,) = caught
    assert warning.filename == __file__
    assert text in str(warning.message)
    assert len(str(warning.message)) < 1000
