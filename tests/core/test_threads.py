"""Several threads at once. Without the GIL they really overlap, and `make test-races` watches them."""

import collections
import contextlib
import gc
import io
import itertools
import pickle
import sys
import sysconfig
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import farpickle
from tests.core.meddling import Empty, Meddler, Plain, Slots, check_graph, graph
from tests.support import HANG_S, round_trip, run_as_cell

needs_locks = pytest.mark.skipif(
    bool(sysconfig.get_config_var("Py_GIL_DISABLED")) and sys.version_info < (3, 14),
    reason="Python 3.13 itself changes exceptions, bytearrays and cells without a lock",
)

THREADS = 8
SLICE = 64 << 20  # longer payloads are copied piece by piece
needs_no_gil = pytest.mark.skipif(
    not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded Python"
)


def in_threads(work):
    """The results of work(0), work(1)..., run at once with as many switches as possible."""
    start = threading.Barrier(THREADS)

    def run(number):
        start.wait(HANG_S)
        return work(number)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(run, range(THREADS)))
    finally:
        sys.setswitchinterval(interval)


def test_threads_get_their_own_objects_back():
    common = graph(-1)

    def work(number):
        for turn in range(30):
            obj = graph(number), Meddler(lambda: gc.collect(0)), common
            file = io.BytesIO()
            farpickle.dump(obj, file, turn % 6)
            file.seek(0)
            for own, _, other in farpickle.load(file), round_trip(obj):
                check_graph(own, number)
                check_graph(other, -1)

    in_threads(work)
    assert gc.isenabled()


def test_threads_give_one_class_one_identity():
    for _ in range(20):
        cls = run_as_cell("class Local:\n    def twice(self): return 2 * self.x")["Local"]
        assert len(set(in_threads(lambda _, cls=cls: farpickle.dumps(cls)))) == 1
        assert in_threads(lambda _, cls=cls: type(round_trip(cls()))) == [cls] * THREADS


def test_threads_that_receive_a_class_at_once_share_it(processes):
    data = processes.dump("""
        def make(n):
            class Local:
                def __init__(self): self.x = n
                def twice(self): return 2 * self.x
            return Local()
        import farpickle
        obj = [farpickle.dumps(make(n)) for n in range(30)]
        """)
    for n, stream in enumerate(farpickle.loads(data)):

        def work(_, n=n, stream=stream):
            obj = farpickle.loads(stream)
            assert obj.twice() == 2 * n
            return type(obj)

        assert len(set(in_threads(work))) == 1


@pytest.mark.parametrize("kind", ["bytes", "bytearray", "array"])
def test_other_threads_run_while_a_long_payload_loads(kind):
    payload = bytes(range(256)) * (SLICE // 256) + b"end"
    if kind == "array":
        value = pytest.importorskip("numpy").frombuffer(payload, "u1").copy()
    else:
        value = bytearray(payload) if kind == "bytearray" else payload
    stream, go, ran = farpickle.dumps(value), threading.Event(), []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(HANG_S)  # so the thread runs only where the GIL is given up
    try:
        thread = threading.Thread(target=lambda: ran.append(go.wait(HANG_S)))
        thread.start()
        go.set()
        for _ in range(50):
            copy = farpickle.loads(stream)
            if overlapped := bool(ran):
                break
    finally:
        sys.setswitchinterval(interval)
    thread.join()
    assert overlapped
    assert bytes(copy) == payload


def test_a_busy_pickler_refuses_other_threads_and_finishes():
    file = io.BytesIO()
    pickler = farpickle.Pickler(file)

    def intrude(_):
        for call in lambda: pickler.dump(1), pickler.clear_memo, lambda: pickler.__init__(file):
            with pytest.raises(RuntimeError, match="already used"):
                call()

    pickler.dump([graph(1), Meddler(lambda: in_threads(intrude)), graph(2)])
    first, _, second = pickle.loads(file.getvalue())
    check_graph(first, 1)
    check_graph(second, 2)


@needs_no_gil
def test_the_gil_stays_off(processes):
    script = """
        import sys, farpickle
        farpickle.save([lambda: 1, bytes(1 << 20)], "file", compress=True)
        farpickle.load("file"), farpickle.fingerprint(lambda: 1), farpickle.safe_loads(b"N.")
        assert not sys._is_gil_enabled()
        """
    processes.run(script, env={"PYTHON_GIL": ""})


@pytest.mark.parametrize("compress", [False, True])
def test_the_threads_of_a_load_give_its_buffers_back(tmp_path, compress):
    weights = bytearray(range(256)) * (100 << 10)
    farpickle.save(weights, path := tmp_path / "file", compress=compress)
    data = bytearray(path.read_bytes())
    for copy in farpickle.load(path), farpickle.load(path, mmap=not compress), farpickle.loads(data):
        assert copy == weights
        copy.clear()  # raises BufferError while a view of it is counted
    data.clear()


def test_a_reducer_that_was_just_registered_is_used():
    def work(number):
        for turn in range(20):
            cls = type("Local", (), {})
            farpickle.dumps(Plain(a=cls()))
            farpickle.register(cls, lambda _, value=(number, turn): (tuple, (value,)))
            assert round_trip([Plain(), cls()])[1] == (number, turn)

    in_threads(work)


def test_threads_share_an_unpickler_without_losing_a_record():
    file = io.BytesIO()
    for number in range(400):
        farpickle.dump(number, file)
    unpickler = farpickle.Unpickler(io.BytesIO(file.getvalue()))

    def work(_):
        found = []
        with contextlib.suppress(EOFError):
            while True:
                with contextlib.suppress(RuntimeError):  # it is in use
                    found.append(unpickler.load())
                unpickler.memo.copy()
        return found

    assert sorted(itertools.chain(*in_threads(work))) == list(range(400))


def test_nothing_is_kept_alive_after_a_call():
    value = Empty()
    alive = weakref.ref(value)
    holder = Slots()
    holder.first = value
    function = run_as_cell("def get(): return value")["get"]
    function.__globals__["value"] = value
    farpickle.dumps([holder, function, Plain(a=value)])
    del value, holder, function.__globals__["value"]
    assert alive() is None


# ---- What another thread changes meanwhile ----


def copies_during(change, obj, write=farpickle.dumps, read=pickle.loads):
    """What arrives while another thread calls change(0), change(1)... An error counts as nothing."""
    done = threading.Event()

    def keep_changing():
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            change(number)

    def work(_):
        found = []
        for _ in range(200 // THREADS):
            try:
                found.append(read(write(obj)))
            except RuntimeError as error:
                if "during iteration" not in str(error) and "was deleted" not in str(error):
                    raise
        return found

    with ThreadPoolExecutor(1) as pool:
        changing = pool.submit(keep_changing)
        try:
            return list(itertools.chain(*in_threads(work)))
        finally:
            done.set()
            changing.result()


def fresh(number):
    """New objects, which die once they are replaced."""
    return [f"text {number}", (number + 0.5, {number + 1000})]


def is_fresh(value):
    return value == fresh(int(value[1][0]))


def test_plain_data_is_written_as_it_was_at_one_moment():
    items, mapping, members = [], {}, set()

    def change(number):
        items[:] = [fresh(number) for _ in range(number % 40)]
        mapping.clear()
        mapping.update({f"key {i}": fresh(number) for i in range(number % 40)})
        members.clear()
        members.update({(f"member {i}", number) for i in range(number % 40)})

    copies = copies_during(change, (items, mapping, members))
    assert len(copies) == 200
    for listed, mapped, held in copies:
        for values in listed, list(mapped.values()):
            assert not values or values == [fresh(int(values[0][1][0]))] * (int(values[0][1][0]) % 40)
        assert all(len(held) == number % 40 for _, number in held)


def set_attributes(obj, number):
    obj.first = fresh(number)
    obj.second = fresh(number)
    with contextlib.suppress(AttributeError):
        del obj.second


def fill(container, number):
    container[number % 30] = fresh(number)
    container.pop((number + 15) % 30, None)


def attributes(obj):
    return [getattr(obj, name) for name in ("first", "second") if hasattr(obj, name)]


class Keyed(Plain):
    def __hash__(self):
        return hash(self.name)


def keyed():
    obj = Keyed(name="key")
    obj.peers = {(Keyed(name="peer", owner=obj),)}
    return obj


CHANGES = {
    "attributes": (Plain, set_attributes, attributes),
    "slots": (Slots, set_attributes, attributes),
    "key in a cycle": (keyed, set_attributes, attributes),
    "exception": (
        lambda: ValueError(fresh(0)),
        lambda obj, number: setattr(obj, "args", (fresh(number),)),
        lambda obj: obj.args,
    ),
    "dict with code": (lambda: {"code": len}, fill, lambda obj: [*obj.values()][1:]),
    "defaultdict": (lambda: collections.defaultdict(list), fill, dict.values),
    "list with code": (
        lambda: [len] + [fresh(0)] * 30,
        lambda obj, number: obj.__setitem__(slice(1, None), [fresh(number)] * (number % 30)),
        lambda obj: obj[1:],
    ),
}


@pytest.mark.parametrize("protocol", [2, 5])
@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[needs_locks] * (kind == "exception")) for kind in CHANGES]
)
def test_an_object_that_changes_arrives_with_values_that_it_had(kind, protocol):
    make, change, values = CHANGES[kind]
    obj = make()
    copies = copies_during(lambda number: change(obj, number), obj, lambda _: farpickle.dumps(obj, protocol))
    assert all(is_fresh(value) for copy in [*copies, round_trip(obj)] for value in values(copy))


@needs_locks
@pytest.mark.parametrize("protocol", [4, 5])
def test_a_bytearray_that_is_resized_arrives_whole(protocol):
    data = bytearray()

    def change(number):
        data[:] = bytes([number % 200]) * (number % 200 * 50)

    copies = copies_during(change, data, lambda _: farpickle.dumps(data, protocol))
    assert len(copies) == 200
    assert all(copy == copy[:1] * (50 * copy[0]) for copy in copies if copy)


@needs_locks
def test_globals_and_cells_may_be_rebound():
    script = run_as_cell("""
        shared = None
        def make():
            own = None
            def get(): return shared, own
            return get
        """)
    function = script["make"]()

    def change(number):
        script["shared"], function.__closure__[0].cell_contents = fresh(number), fresh(number)

    change(0)
    copies = copies_during(change, function, read=lambda data: farpickle.loads(data, code="saved"))
    assert len(copies) == 200
    assert all(is_fresh(value) for copy in copies for value in copy())
    assert all(len(digest) == 32 for digest in copies_during(change, function, farpickle.fingerprint, str))
