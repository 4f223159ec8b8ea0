"""Dicts, sets and numbers that the reader fills by hand behave as those that Python makes."""

import datetime as dt
import pickle
import random
import warnings

import numpy as np
import pytest

import farpickle
from tests.core.test_direct_values import Call
from tests.support import round_trip

KEYS = {
    "tuples": lambda i: ("part", i, (i % 3, None)),
    "colliding": lambda i: i << 40,
    "mixed": lambda i: [str(i), i, i + 0.5, b"%d" % i, (i,), frozenset([i]), dt.timedelta(i)][i % 7],
}


@pytest.mark.parametrize("dumps", [farpickle.dumps, pickle.dumps])
@pytest.mark.parametrize("size", [1, 5, 6, 85, 86, 171, 1001, 22_000, 44_000])
@pytest.mark.parametrize("key", KEYS)
def test_loaded_dict_and_set_can_be_searched_and_changed(dumps, size, key):
    make = KEYS[key]
    mapping = {make(i): i for i in range(size)}
    members = set(mapping)
    loaded_mapping, loaded_members = farpickle.loads(dumps([mapping, members]))
    assert (mapping, members) == (loaded_mapping, loaded_members)
    chance = random.Random(size)
    for step in range(min(3 * size, 3000)):
        chosen = make(chance.randrange(2 * size))
        for each_mapping, each_members in (mapping, members), (loaded_mapping, loaded_members):
            if step % 3:
                each_mapping[chosen] = step
                each_members.add(chosen)
            else:
                each_mapping.pop(chosen, None)
                each_members.discard(chosen)
    assert list(loaded_mapping.items()) == list(mapping.items())
    assert loaded_members == members


def test_equal_keys_in_a_stream_are_one_entry():
    keys = [1, (1, 2), 1.0, "a", True, (1.0, 2), "a"]
    items = b"".join(pickle.dumps(key, 2)[2:-1] + b"K%c" % index for index, key in enumerate(keys))
    stream = b"\x80\x02}(" + items + b"u."
    assert repr(farpickle.loads(stream)) == repr(pickle.loads(stream)) == "{1: 4, (1, 2): 5, 'a': 6}"


def outcome(loads, stream):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            values = loads(stream)
        except Exception as error:
            return type(error)
    return [(type(value), repr(value), value == value and hash(value)) for value in values]


EDGES = [0, -1, 255, 256, 2**31 - 1, 2**31, -(2**31) - 1, 2**63 - 1, 2**63, -(2**63), True, "7"]
EDGES += [0.1, -0.0, 0.5, 1e39, 1e-46, float("inf"), float("nan")]


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int64, np.int32, np.uint8])
def test_numpy_number_is_what_its_constructor_makes(kind):
    for given in EDGES:
        stream = pickle.dumps([Call(kind, (given,)) for _ in range(3)])
        assert outcome(farpickle.loads, stream) == outcome(pickle.loads, stream), given


@pytest.mark.parametrize(
    "parts",
    [
        (0, 0, 0),
        (1, 2, 3),
        (-999_999_999, 86_399, 999_999),
        (10**9, 0, 0),
        (0, 86_400, 0),
        (0, 0, 10**6),
        (0, -1, -1),
        (1.5, 0, 0),
        (1, 2),
        (1, 2, 3, 4),
    ],
)
def test_duration_is_what_its_constructor_makes(parts):
    stream = pickle.dumps([Call(dt.timedelta, parts) for _ in range(3)])
    assert outcome(farpickle.loads, stream) == outcome(pickle.loads, stream)


class Keeper:
    def __getstate__(self):
        return {"number": self.number}

    def __setstate__(self, state):
        self.state = state


class Copier(Keeper):
    def __setstate__(self, state):
        self.number = state.pop("number")
        state["left behind"] = True


def test_state_that_an_object_keeps_is_not_used_again():
    originals = [kind() for kind in [Copier, Keeper, Copier, Copier, Keeper, Keeper] * 50]
    for number, each in enumerate(originals):
        each.number = number
    assert list(map(vars, round_trip(originals))) == list(map(vars, pickle.loads(pickle.dumps(originals))))
