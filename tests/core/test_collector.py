"""The reader's pause of the garbage collector is invisible to Python code."""

import gc
import io
import pickle
import weakref

import pytest

import farpickle
from tests.support import round_trip


class Plain:
    pass


class Call:
    def __init__(self, function):
        self.function = function

    def __reduce__(self):
        return self.function, ()


class Watcher:
    def __getstate__(self):
        return "anything"

    def __setstate__(self, state):
        self.saw = gc.isenabled()


class WatchingKey:
    def __hash__(self):
        self.saw = gc.isenabled()
        return 0


def many():
    return [[i] for i in range(50_000)]


@pytest.fixture(params=[True, False], ids=["enabled", "disabled"])
def enabled(request):
    (gc.enable if request.param else gc.disable)()
    yield request.param
    gc.enable()


def test_state_is_the_same_after_a_load(enabled):
    thresholds = gc.get_threshold()
    round_trip(many())
    assert (gc.isenabled(), gc.get_threshold()) == (enabled, thresholds)


def test_state_is_the_same_after_a_failed_load(enabled):
    with pytest.raises(pickle.UnpicklingError):
        farpickle.loads(farpickle.dumps(many())[:-1] + b"\xff")
    assert gc.isenabled() == enabled


def test_code_run_by_a_load_sees_the_users_state(enabled):
    copy = round_trip([many(), Call(gc.isenabled), many(), Watcher(), many(), {WatchingKey(): 1}])
    assert [copy[1], copy[3].saw, next(iter(copy[5])).saw] == [enabled] * 3


def test_file_read_by_a_load_sees_the_users_state(enabled):
    seen = set()

    class Source(io.RawIOBase):
        data = io.BytesIO(farpickle.dumps(many()))

        def readinto(self, buffer):
            seen.add(gc.isenabled())
            return self.data.readinto(buffer)

    farpickle.load(Source())
    assert seen == {enabled}


def test_change_made_by_loaded_code_stands(enabled):
    round_trip([many(), Call(gc.disable if enabled else gc.enable), many()])
    assert gc.isenabled() != enabled


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: [x], lambda x: (x,), lambda x: {"key": x}])
def test_loaded_cycle_can_be_collected(wrap):
    original = Plain()
    original.link = wrap(original)
    reference = weakref.ref(round_trip(original))
    gc.collect()
    assert reference() is None
