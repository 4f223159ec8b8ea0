"""The reader spares the garbage collector work, in ways that Python code cannot notice."""

import ast
import gc
import io
import pickle
import sysconfig
import types
import weakref

import pytest

import farpickle
from tests.support import round_trip


class Plain:
    pass


class Table(dict):
    pass


class Failure(Exception):
    def __init__(self):
        super().__init__("a long text " * 30)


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


class Counted:
    alive = 0

    def __del__(self):
        Counted.alive -= 1


@pytest.mark.skipif(
    bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
    reason="a free-threaded collector waits for garbage in proportion to the whole heap",
)
@pytest.mark.parametrize("size", [1, 5000])
def test_loop_that_only_loads_leaves_no_pile_of_cycles(size):
    original = Counted()
    original.links = [[original] for _ in range(size)]
    stream, loads, rounds = farpickle.dumps(original), farpickle.loads, 200_000 // size
    gc.collect()
    Counted.alive = rounds
    for _ in range(rounds):
        loads(stream)
    assert Counted.alive < rounds / 4


@pytest.mark.parametrize("dumps", [farpickle.dumps, pickle.dumps])
@pytest.mark.parametrize(
    "value", [{}, {"a": 1, "b": (2,)}, {1: 2, 3: 4}, {"a": 1, "b": []}, {1: 2, 3: []}, {"a": 1, 2: []}]
)
def test_dict_is_tracked_only_if_it_can_join_a_cycle(dumps, value):
    copy = farpickle.loads(dumps([value, "so that the stream goes on"]))[0]
    assert gc.is_tracked(copy) == (gc.is_tracked({}) or [] in value.values())


@pytest.mark.parametrize("key", ["last", 0])
def test_cycle_behind_many_plain_entries_can_be_collected(key):
    original = dict.fromkeys(map(str, range(3000)))
    original[key] = Plain()
    original[key].link = original
    reference = weakref.ref(round_trip(original)[key])
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("make", [ast.Pass, types.SimpleNamespace, Table, Failure, ValueError])
def test_graph_is_not_scanned_while_it_grows(make):
    stream = farpickle.dumps([make() for _ in range(50_000)])
    gc.collect()
    before = gc.get_stats()[0]["collections"]
    copy = farpickle.loads(stream)
    assert gc.get_stats()[0]["collections"] - before < 5
    assert type(copy[-1]) is make
