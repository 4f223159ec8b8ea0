"""What a program that was written for pickle or cloudpickle relies on."""

import ctypes
import io
import multiprocessing
import pickle
import tracemalloc

import pytest

import farpickle
from tests.support import round_trip


def test_star_import_gives_all_of_pickles_names():
    names = {}
    exec("from farpickle import *", names)
    assert set(pickle.__all__) <= names.keys()
    assert (names["STOP"], farpickle.format_version) == (pickle.STOP, pickle.format_version)


def test_misspelled_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match=r"farpickle.*dumpz"):
        _ = farpickle.dumpz


def test_pickler_takes_both_orders_of_arguments():
    buffers = []
    farpickle.Pickler(io.BytesIO(), 5, buffers.append).dump(pickle.PickleBuffer(b"cloudpickle's"))
    farpickle.Pickler(io.BytesIO(), 5, True, buffers.append).dump(pickle.PickleBuffer(b"pickle's"))
    assert list(map(bytes, buffers)) == [b"cloudpickle's", b"pickle's"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: multiprocessing.get_context("spawn").RLock(),
        lambda: multiprocessing.get_context("spawn").SimpleQueue(),
        lambda: ctypes.pointer(ctypes.c_int(1)),
        lambda: (n for n in ()),
    ],
)
def test_refusal_is_also_of_the_type_that_pickle_raises(make):
    culprit = make()
    with pytest.raises((RuntimeError, ValueError, TypeError)) as theirs:
        pickle.dumps(culprit)
    with pytest.raises(theirs.type) as ours:
        farpickle.dumps({"held": culprit})
    assert isinstance(ours.value, farpickle.UnpicklableError)
    copy = pickle.loads(pickle.dumps(ours.value))
    assert (isinstance(copy, theirs.type), copy.problems) == (True, ours.value.problems)


class NeedsItself:
    def __reduce__(self):
        return NeedsItself, ([(self,)], self)


def test_cycle_through_a_reducers_arguments_is_refused_in_little_memory():
    tracemalloc.start()
    try:
        with pytest.raises(RecursionError):
            farpickle.dumps(NeedsItself())
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


def test_context_that_from_none_hides_stays_behind():
    error = ValueError("shown")
    error.__context__, error.__suppress_context__ = KeyError("hidden-7d"), True
    assert b"hidden-7d" not in farpickle.dumps(error)
    assert round_trip(error).__suppress_context__


class Counted:
    reductions = 0

    def __reduce__(self):
        Counted.reductions += 1
        raise TypeError("stays here")


def test_each_link_of_a_chain_is_tried_once():
    error = None
    for _ in range(300):
        cause, error = error, ValueError(Counted())
        error.__cause__ = cause
    outermost = KeyError()
    outermost.__cause__, Counted.reductions = error, 0
    farpickle.dumps(outermost)
    assert 300 <= Counted.reductions <= 900
