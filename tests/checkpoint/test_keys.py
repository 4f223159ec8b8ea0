"""load(keys=...) gives what a whole load gives, and touches nothing else."""

import collections
import io
import pickle
import random
import types

import pytest

import farpickle
from tests.checkpoint.test_chunks import Counting, every_compression
from tests.reading.files import checkpoint
from tests.support import every_protocol


def load(data, keys):
    return farpickle.load(io.BytesIO(data), keys=keys)


class Node:
    pass


class Slots:
    __slots__ = ("held",)


class WithSetter:
    def __reduce__(self):
        return WithSetter, (), vars(self), None, None, set_state


def set_state(obj, state):
    vars(obj).update(state)


def graph(draw, protocol):
    kinds = [list, dict, Node, WithSetter, collections.OrderedDict, collections.deque, types.SimpleNamespace]
    holders = [draw.choice(kinds + [Slots] * (protocol >= 2))() for _ in range(14)]
    values = [*holders, "text", 2**70, 0.5, None, len, range(3), draw.randbytes(70_000), frozenset({1})]
    for _ in range(4):
        values.append(tuple(draw.choices(values, k=draw.randrange(6))))
    for holder in holders:
        for number in range(draw.randrange(3)):
            value = draw.choice(values)
            if isinstance(holder, dict):
                holder[number] = value
            elif hasattr(holder, "append"):
                holder.append(value)
            else:
                holder.held = value
    return {key: draw.choice(values) for key in ("a", "text", 1, (2, "b"), None, "last")}


@every_protocol
@pytest.mark.filterwarnings("ignore::farpickle.CopyWarning")
def test_any_keys_of_any_graph_keep_their_sharing_and_cycles(protocol):
    draw = random.Random(protocol)
    for _ in range(40):
        obj = graph(draw, protocol)
        data, keys = checkpoint(obj, protocol=protocol), draw.sample(list(obj), draw.randrange(4))
        whole = farpickle.loads(data)
        assert farpickle.dumps(load(data, keys)) == farpickle.dumps({key: whole[key] for key in keys})


@every_compression
@pytest.mark.parametrize("kind", [dict, collections.OrderedDict])
def test_other_buffers_are_not_read_and_what_is_read_is_verified(compress, kind):
    small, large = (random.Random(size).randbytes(size) for size in (100_000, 5_000_000))
    data = checkpoint(kind(large=[large, small], small=small), compress=compress)
    assert farpickle.load(file := Counting(data), keys=["small"]) == {"small": small}
    assert file.taken < 120_000
    assert load(data.replace(large[500:520], bytes(20)), "small") == {"small": small}
    with pytest.raises(farpickle.CorruptError):
        load(data.replace(small[500:520], bytes(20)), ["small"])


@pytest.mark.parametrize("options", ["", "standalone=True", "protocol=2"])
def test_nothing_of_another_key_is_imported_or_called(processes, options):
    library = processes.write("optimizers.py", "class Adam: pass")
    processes.run(f"""
        import dataclasses, enum, os, sqlite3, threading, farpickle, optimizers
        SCALE, NAMES = 3, ["a"]
        class Kind(enum.Enum): A = 1
        @dataclasses.dataclass
        class Model:
            kind: Kind
            def __call__(self, x): return helper(x), NAMES
        def helper(x): return SCALE * x
        def other(): return optimizers.Adam(), helper(1)
        class Marker:
            def __reduce__(self): return os.mkdir, ("ran",)
        model = Model(Kind.A)
        model.lock, model.db = threading.Lock(), sqlite3.connect(":memory:")
        first = [optimizers.Adam(), Marker(), other, helper, Kind, model, NAMES]
        farpickle.save({{"first": first, "model": model}}, "a", {options})
        """)
    library.unlink()
    check = """
        import os, farpickle
        (model,) = farpickle.load("a", keys=["model"]).values()
        assert model(2) == (6, ["a"]) and model.kind.name == "A" and model.lock.acquire(False)
        assert model.db.execute("SELECT 1").fetchone() == (1,) and not os.path.exists("ran")
        """
    processes.run(check, name="other.py")


def test_source_that_came_with_another_key_is_there(processes):
    module = processes.write("own.py", "def one(): return 1\ndef two(): return 2")
    processes.run("import farpickle, own; farpickle.save({1: own.one, 2: own.two}, 'a', local_modules=True)")
    module.unlink()
    processes.run("import farpickle; assert farpickle.load('a', keys=[2])[2]() == 2", name="other.py")


def test_value_that_leads_back_to_the_dict_has_all_of_it():
    obj = {"other": 1}
    obj["child"] = {"parent": obj}
    copy = load(checkpoint(obj), ["child"])
    assert (list(copy), list(copy["child"]["parent"])) == (["child"], ["other", "child"])


@pytest.mark.parametrize("write", [checkpoint, pickle.dumps])
@pytest.mark.parametrize(
    "kind", [dict, collections.Counter, lambda items: collections.defaultdict(int, items)]
)
def test_any_file_of_a_dict_gives_its_keys_and_lists_them(write, kind):
    data = write(kind({"model": 1, 2: 3}))
    assert load(data, iter([2])) == {2: 3}
    with pytest.raises(KeyError, match=r"no key 'modle'\. It has 'model', 2"):
        load(data, ["modle", 2])


def test_what_is_no_dict_is_named():
    with pytest.raises(TypeError, match="holds a list"):
        load(checkpoint([1]), [0])
    with pytest.raises(KeyError, match="empty"):
        load(checkpoint({}), [0])
