"""What a reducer makes just for the walk stays out of the memo. Whatever can be met again does not."""

import io
import pickle
import pickletools
import sysconfig
import weakref

import numpy as np
import pytest

import farpickle

needs_the_gil = pytest.mark.skipif(
    bool(sysconfig.get_config_var("Py_GIL_DISABLED")), reason="goes by reference counts"
)


class Fresh:
    def __init__(self, make):
        self.make = make

    def __getstate__(self):
        return self.make()

    def __setstate__(self, state):
        self.state = state


def states(make, count=3):
    stream = farpickle.dumps([Fresh(make) for _ in range(count)], 5)
    memoized = sum(opcode.name == "MEMOIZE" for opcode, _, _ in pickletools.genops(stream))
    return [each.state for each in pickle.loads(stream)], memoized


@needs_the_gil
def test_state_that_only_the_walk_has_stays_out_of_the_memo():
    def make():
        return {"rows": [tuple(range(2)), [complex(1, 2).real]], "array": np.arange(3.0)}

    (few, few_memoized), (many, many_memoized) = states(make, 2), states(make, 3000)
    assert all(repr(state) == repr(make()) for state in few + many)
    assert many_memoized - few_memoized == 2998  # the instances alone


def test_sharing_inside_a_fresh_state_and_beyond_it_is_kept():
    common = [1]

    def make():
        twice, cycle = [2], {}
        cycle["self"] = cycle
        return [common, twice, {"again": twice}, cycle]

    (first, second, _), _ = states(make)
    assert first[0] is second[0]
    assert first[1] is not second[1]
    assert second[1] is second[2]["again"]
    assert second[3]["self"] is second[3]


def test_array_of_a_weak_cache_is_sent_once():
    cache = weakref.WeakValueDictionary()
    copies, _ = states(lambda: [np.zeros(2), cache.setdefault("array", np.ones(2))])
    assert copies[0][1] is copies[1][1] is copies[2][1]


def test_array_that_a_hook_keeps_is_sent_once():
    kept = []

    class Keeper(farpickle.Pickler):
        def reducer_override(self, obj):
            if type(obj) is np.ndarray:
                kept.append(obj)
            return NotImplemented

    Keeper(file := io.BytesIO(), 5).dump([np.zeros(2), Fresh(lambda: [np.ones(2)]), kept])
    _, fresh, arrays = pickle.loads(file.getvalue())
    assert fresh.state[0] is arrays[1]


class Keyed:
    def __hash__(self):
        return hash(self.name)


def test_fresh_dict_whose_key_has_no_state_yet_is_filled_later():
    owner = Keyed()
    owner.name, owner.holder = "a", Lazy(owner)
    copy = pickle.loads(farpickle.dumps(owner))
    assert copy.holder.table[copy] == 1


class Lazy:
    def __init__(self, key):
        self.key = key

    def __getstate__(self):
        return {"table": {self.key: 1}}


def test_bytes_of_fresh_states_depend_on_neither_buffers_nor_checks():
    def state(n):
        return {"a": [n] * (n % 7 if n % 500 else 2500), "b": (str(n), [np.full(n % 50, n)])}

    value = [Fresh(lambda n=n: state(n)) for n in range(3000)]
    first, file = farpickle.dumps(value, 5), io.BytesIO()
    farpickle.Pickler(file, 5).dump(value)
    farpickle.dumps(list(range(10**5)))
    assert first == file.getvalue() == farpickle.dumps(value, 5)
    assert first == farpickle.dumps(value, 5, omit=[Keyed])
    assert len(first) == farpickle.explain(value).size
