"""Nested calls, graphs that change under the walk, Ctrl-C, and objects over 4 GB."""

import collections
import contextlib
import io
import os
import pickle
import signal
import socket
from pathlib import Path

import pytest

import farpickle
from tests.core.meddling import Empty, Meddler, Plain, Slots, check_graph, graph
from tests.support import (
    HAS_PRIVATE_LAYOUTS,
    every_protocol,
    needs_python_3_11,
    round_trip,
)

SLICE = 64 << 20  # longer payloads are copied piece by piece
GIB = 1 << 30


# ---- Calls inside calls ----


class Envelope:
    def __init__(self, content):
        self.content = content

    def __reduce__(self):
        return farpickle.loads, (farpickle.dumps(self.content),)


@every_protocol
def test_dumps_inside_a_reducer(protocol):
    nodes = graph(3)
    before, (inner, innermost), after = round_trip(
        [nodes, Envelope([nodes, Envelope(nodes)]), nodes], protocol
    )
    assert before is after
    for copy in before, inner, innermost:
        check_graph(copy, 3)


def test_a_refusal_inside_a_reducer_leaves_the_outer_walk_alone():
    def fail():
        with pytest.raises(farpickle.UnpicklableError), socket.socket() as unsendable:
            farpickle.dumps([graph(0), unsendable])

    first, _, second = round_trip([graph(1), Meddler(fail), graph(2)])
    check_graph(first, 1)
    check_graph(second, 2)


# ---- Failed writes ----


@every_protocol
@pytest.mark.parametrize("culprit", [Meddler(lambda: 1 / 0), (i for i in ())], ids=["raises", "refused"])
def test_a_pickler_forgets_a_stream_that_failed(protocol, culprit):
    file = io.BytesIO()
    pickler = farpickle.Pickler(file, protocol)
    early, lost, late = ["early"], ["lost"], ["late"]
    pickler.dump(early)
    with pytest.raises((ZeroDivisionError, farpickle.UnpicklableError)):
        pickler.dump([lost, culprit])
    pickler.dump([late, lost, late, early])
    unpickler = pickle.Unpickler(io.BytesIO(file.getvalue()))
    first, second = unpickler.load(), unpickler.load()
    assert second == [late, lost, late, early]
    assert second[3] is first


@pytest.mark.skipif(os.name != "posix", reason="needs a pipe that does not block")
def test_a_full_pipe_that_does_not_block_is_an_error():
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with open(reading, "rb"), open(writing, "wb", buffering=0) as file, pytest.raises(BlockingIOError):
        farpickle.dump(bytes(4 << 20), file)


# ---- Changes during the walk ----


@every_protocol
def test_a_list_may_be_emptied_or_extended(protocol):
    items = [[1], "x" * 300]
    items += [Meddler(items.clear), [2]]
    assert round_trip(items, protocol) == [[1], "x" * 300, 0]
    items += [[1], Meddler(lambda: items.extend([i] for i in range(5000)))]
    assert round_trip(items, protocol) == [[1], 0, *([i] for i in range(5000))]


def test_the_address_of_a_freed_item_means_nothing_later():
    def replace():
        first.clear()
        second.extend(2 * [[-i] for i in range(100)])

    first, second = [[i] for i in range(100)], []
    assert round_trip([first, Meddler(replace), second]) == [[[i] for i in range(100)], 0, second]


def test_an_item_that_becomes_shared_arrives_shared():
    first, second = [[1]], []
    one, _, other = round_trip([first, Meddler(lambda: second.append(first[0])), second])
    assert one[0] is other[0]


@pytest.mark.parametrize("kind", [dict, collections.OrderedDict, lambda: collections.defaultdict(list)])
@pytest.mark.parametrize("change", [lambda d: d.clear(), lambda d: d.update(dict.fromkeys(range(99)))])
def test_a_dict_that_changes_size_is_an_error(kind, change):
    mapping = kind()
    mapping.update(a=[1], b=Meddler(lambda: change(mapping)), c=[2])
    with pytest.raises(RuntimeError, match="during iteration"):
        farpickle.dumps(mapping)


def test_a_value_may_be_replaced_while_its_key_is_written():
    key = Meddler(lambda: mapping.update({key: None, "later": [3]}))
    mapping = {key: [1], "later": [2]}
    assert round_trip(mapping) == {0: [1], "later": [3]}


def test_no_entry_is_skipped_when_a_dict_is_compacted():
    def renew_first():
        for _ in range(20):
            mapping["a"] = mapping.pop("a")

    mapping = {"a": 1, "b": Meddler(renew_first), "c": 2, "d": 3}
    with pytest.raises(RuntimeError, match="changed keys"):
        farpickle.dumps(mapping)


@needs_python_3_11  # before that, the entries stay where they are
def test_no_attribute_is_skipped_when_one_is_deleted_and_set_again():
    def renew_first():
        del obj.a
        obj.a = 1

    obj = Empty()
    obj.a, obj.b, obj.c = 1, Meddler(renew_first), 2
    with pytest.raises(RuntimeError, match="changed keys"):
        farpickle.dumps(obj)


def test_no_member_is_skipped_when_a_set_gets_a_new_table():
    class Late(Meddler):
        def __hash__(self):
            return 64 + 7

    def churn():
        members.update(range(100, 200))
        for number in range(100, 200):
            members.remove(number)

    members = {Late(churn), 1, 2}
    if HAS_PRIVATE_LAYOUTS:
        with pytest.raises(RuntimeError, match="set changed"):
            farpickle.dumps(members)
    else:  # it walks a copy of the members
        copy = round_trip(members)
        assert (len(copy), copy > {1, 2}) == (3, True)


class Mirror:
    def __getstate__(self):
        return {"seen": vars(self.owner)}


def test_attributes_stay_shared_when_a_reducer_exposes_their_dict():
    obj = Empty()
    obj.a, obj.b = Mirror(), [1]
    obj.a.owner = obj
    copy = round_trip(obj)
    assert copy.a.seen["b"] is copy.b


def test_an_instance_may_change_its_dict_and_its_class():
    def change():
        obj.__dict__ = {"a": None, "b": [2]}
        obj.__class__ = Plain

    obj = Empty()
    obj.a, obj.b = Meddler(change), [1]
    copy = round_trip(obj)
    assert (type(copy), vars(copy)) == (Empty, {"a": 0, "b": [2]})


def test_a_slot_may_be_deleted_before_its_turn():
    obj = Slots()
    obj.first, obj.second = Meddler(lambda: delattr(obj, "second")), [1]
    copy = round_trip(obj)
    assert copy.first == 0
    assert not hasattr(copy, "second")


def test_a_class_that_gains_a_reducer_uses_it_from_then_on(monkeypatch):
    def change():
        monkeypatch.setattr(Empty, "__reduce__", lambda _: (str, ("reduced",)))

    *early, _, late = round_trip([Empty(), Empty(), Meddler(change), Empty()])
    assert [type(obj) for obj in early] == [Empty, Empty]
    assert late == "reduced"


def test_finalizers_may_empty_what_is_being_written(processes):
    script = """
        import collections, contextlib, datetime, decimal, gc, pickle, farpickle

        class Plain: pass

        class Trap:
            def __del__(self):
                for part in parts:
                    part.clear()

        def items():
            obj = Plain()
            obj.x = [1.5]
            return [[1], obj, {2}, decimal.Decimal(3), datetime.date.today(), lambda: 0, b"x" * 99,
                    "\\xe9" * 20000, collections.defaultdict(list, a=[1]), 10**30, range(4), ([5],)]

        whole = 0
        for threshold in range(1, 120):
            parts = [items(), dict(enumerate(items())), items()]
            gc.collect(0)
            gc.set_threshold(threshold)
            trap = Trap()
            trap.cycle = trap
            del trap
            with contextlib.suppress(RuntimeError):  # the dict changed size
                whole += len(pickle.loads(farpickle.dumps(parts, threshold % 6))) == 3
        assert whole
        """
    processes.run(script, env={"PYTHONMALLOC": "debug"})


# ---- Long copies ----


@pytest.mark.parametrize("ending", ["", "é", "é€", "\ud800\U0001f600"])
def test_text_is_whole_across_slices(ending):
    text = "a" * (SLICE + 1) + ending * 200_001
    data = farpickle.dumps(text)
    same = pickle.loads(data) == text, farpickle.loads(data) == text  # a diff would take hours
    assert same == (True, True)


@pytest.mark.parametrize("kind", [bytes, bytearray])
def test_bytes_are_whole_across_slices(kind):
    payload = kind(range(251)) * (SLICE // 251 + 9)
    file = io.BytesIO()
    farpickle.dump(payload, file)
    same = file.getvalue() == farpickle.dumps(payload), farpickle.loads(file.getvalue()) == payload
    assert same == (True, True)


def test_an_array_view_is_whole_across_slices():
    numpy = pytest.importorskip("numpy")
    view = numpy.arange(2 * (SLICE // 8 + 9)).reshape(2, -1)[:, ::-1]
    assert numpy.array_equal(round_trip(view), view)


def require_memory(size):
    with contextlib.suppress(OSError, StopIteration):
        lines = Path("/proc/meminfo").read_text().splitlines()
        free = 1024 * int(next(line for line in lines if line.startswith("MemAvailable")).split()[1])
        with contextlib.suppress(OSError, ValueError):  # a container's limit
            free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
        if free >= size:
            return
    pytest.skip(f"needs {size / GIB:.0f} GiB of free memory, and /proc to tell")


# ---- Ctrl-C ----

INTERRUPT = """
    import io, mmap, signal, farpickle

    def resident():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * mmap.PAGESIZE

    def share_done(size, work):
        # Presses Ctrl-C once `work` has filled some memory. How much of `size` was filled by then?
        start, grown = resident(), []

        def press(*_):
            if (growth := resident() - start) > size / 50:
                grown.append(growth)
                signal.raise_signal(signal.SIGINT)
            signal.setitimer(signal.ITIMER_PROF, 0.001)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGPROF, press)
        try:
            press()
            result = work()
            press()
        except KeyboardInterrupt:
            assert farpickle.loads(farpickle.dumps([1])) == [1]
            return grown[0] / size
    """
has_timer = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")


@has_timer
@pytest.mark.parametrize(
    "source",
    [
        "obj = [0.5] * (size // 9); work = lambda: farpickle.dumps(obj)",
        "data = b'(' + b']' * (size // 80) + b'l.'; work = lambda: farpickle.loads(data)",
        "obj = 'a' * size; work = lambda: farpickle.dumps(obj, 0)",
    ],
    ids=["dumps", "loads", "escaped text"],
)
def test_ctrl_c_stops_among_many_small_steps(processes, source):
    # The public module looks for signals every 50 ms, so its work must last many times as long.
    size = 300 << 20 if HAS_PRIVATE_LAYOUTS else 1200 << 20
    require_memory(3 * size)
    processes.run(INTERRUPT, f"size = {size}", source, "assert share_done(size, work) < 0.5")


BIG = {
    "bytes": "obj = bytes(size)",
    "bytearray": "obj = bytearray(size)",
    "str": "obj = 'a' * size",
    "wide str": "obj = '\\xe9' * size",
    "array": "import numpy; obj = numpy.zeros((size >> 13, 1024))",
    "view": "import numpy; obj = numpy.zeros(size >> 3)[::-1]",
    "tensor": "import torch; obj = torch.zeros(size >> 2)",
}


def big(kind):
    for library in ("numpy", "torch"):
        if library in BIG[kind]:
            pytest.importorskip(library)
    return BIG[kind]


@pytest.mark.huge
@has_timer
@pytest.mark.parametrize("kind", BIG)
def test_ctrl_c_stops_one_long_copy(processes, kind, alone):
    require_memory(9 * GIB)
    check = """
        assert share_done(size, lambda: farpickle.dumps(obj)) < 0.5
        assert share_done(size, lambda: farpickle.dump(obj, io.BytesIO())) < 0.5
        data = farpickle.dumps(obj)
        del obj
        assert share_done(size, lambda: farpickle.loads(data)) < 0.5
        """
    processes.run(INTERRUPT, "size = 2 << 30", big(kind), check)


# ---- Over 4 GB ----


@pytest.fixture
def alone(tmp_path_factory):
    """Waits until no other worker of this run is in a huge test."""
    fcntl = pytest.importorskip("fcntl")
    with (tmp_path_factory.getbasetemp().parent / "huge.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@pytest.mark.huge
@pytest.mark.parametrize(
    ("make", "check"),
    [
        ("b'ab'.center(size, b'-')", "type(obj) is bytes and obj.find(b'ab') == size // 2 - 1"),
        ("'ab'.center(size, '-')", "type(obj) is str and obj.find('ab') == size // 2 - 1"),
        ("numpy.arange(size // 8)", "(obj[::4099] == numpy.arange(0, size // 8, 4099)).all()"),
    ],
    ids=["bytes", "str", "array"],
)
def test_an_object_over_4_gb_goes_to_memory_and_to_a_file(processes, alone, make, check):
    is_array = "numpy" in make
    if is_array:
        pytest.importorskip("numpy")
    require_memory(10 * GIB)
    script = f"""
        import farpickle{", numpy" * is_array}, tempfile
        size = (4 << 30) + (1 << 20)

        def check(obj, after):
            assert len(obj) == size // {8 if is_array else 1} and {check}
            assert obj[-1] == last and after == "after"

        obj = {make}
        last = obj[-1]
        data = farpickle.dumps([obj, "after"])
        del obj
        pair = farpickle.loads(data)
        del data
        check(*pair)
        with tempfile.TemporaryFile(dir=".") as file:
            farpickle.dump(pair, file)
            del pair
            file.seek(0)
            check(*farpickle.load(file))
        """
    processes.run(script)


@pytest.mark.huge
def test_an_old_protocol_refuses_more_than_4_gb():
    require_memory(5 * GIB)
    with pytest.raises(OverflowError, match="protocol 4"):
        farpickle.dumps(bytes(4 * GIB), 3)
