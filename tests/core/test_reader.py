"""The reader's short cuts build exactly what pickle builds."""

import collections
import contextlib
import dataclasses
import gc
import io
import pickle
import sys
import tracemalloc
import uuid

import pytest

import farpickle
from tests.support import every_protocol

Point = collections.namedtuple("Point", "x y")


class Plain:
    pass


class Failure(Exception):
    pass


@dataclasses.dataclass(slots=True)
class Slotted:
    a: object
    b: object


class Doubling(Point):
    def __new__(cls, x, y):
        return super().__new__(cls, 2 * x, y)


class Trickle:
    """A file with nothing but read and readline, which gives few bytes at a time."""

    def __init__(self, data, most):
        self.file, self.most = io.BytesIO(data), most
        self.readline = self.file.readline

    def read(self, size):
        return self.file.read(min(size, self.most))


def plain(**attributes):
    obj = Plain()
    for name, value in attributes.items():
        setattr(obj, name, value)
    return obj


def text(value):
    return b"\x8c" + bytes([len(value)]) + value.encode()


def new(cls):
    return b"\x80\x04" + text(cls.__module__) + text(cls.__name__) + b"\x93)\x81"


@pytest.mark.parametrize("size", [1, 5, 6, 85, 86, 1000, 1001, 21846, 50_000])
def test_loaded_dict_finds_its_keys_and_can_change(size):
    original = {f"key é {i}": i for i in range(size)}
    copy = farpickle.loads(pickle.dumps(original))
    assert list(copy.items()) == list(original.items())
    for either in (original, copy):
        del either["key é 0"]
        either.update({f"more {i}": i for i in range(size)})
        either[1] = 1
    assert original == copy


def test_many_repeated_ints_keep_their_values():
    original = [*range(-300, 70_000)] * 3
    assert farpickle.loads(pickle.dumps(original)) == original


def test_repeated_key_keeps_its_first_place_and_last_value():
    entries = text("aa") + b"K\x01" + text("bb") + b"K\x02" + text("aa") + b"K\x03"
    assert list(farpickle.loads(b"}(" + entries + b"u.").items()) == [("aa", 3), ("bb", 2)]
    for cls in (Plain, Plain, Failure):
        obj = farpickle.loads(new(cls) + b"}(" + entries + b"ub.")
        assert list(vars(obj).items()) == [("aa", 3), ("bb", 2)]


@pytest.mark.parametrize("dumps", [pickle.dumps, farpickle.dumps])
def test_attributes_keep_their_order_whatever_other_instances_have(dumps):
    many = {f"a{i}": i for i in range(100)}
    objects = [plain(x=1, y=2), plain(y=3, x=4), plain(y=5), plain(z=6, x=7), plain(**many)] * 2
    copies = farpickle.loads(dumps([plain(**vars(obj)) for obj in objects]))
    assert [list(vars(obj).items()) for obj in copies] == [list(vars(obj).items()) for obj in objects]


def test_state_that_the_stream_uses_again_is_whole():
    stream = new(Plain) + b"}\x94(" + text("xx") + b"K\x01ubh\x00\x86."
    for _ in range(2):
        obj, state = farpickle.loads(stream)
        assert (vars(obj), state) == ({"xx": 1}, {"xx": 1})
        assert vars(obj) is not state


def test_class_changed_between_loads_is_obeyed(monkeypatch):
    stream = pickle.dumps([plain(x=1), plain(x=2)])
    farpickle.loads(stream)
    monkeypatch.setattr(Plain, "__setstate__", lambda self, state: setattr(self, "y", 3), raising=False)
    assert [vars(obj) for obj in farpickle.loads(stream)] == [{"y": 3}] * 2


def test_own_new_of_a_named_tuple_runs():
    assert farpickle.loads(pickle.dumps([Point(1, 2), Doubling(1, 2)])) == [(1, 2), (4, 2)]


def test_uuids_keep_their_safety():
    kinds = [uuid.SafeUUID.safe, uuid.SafeUUID.unknown, uuid.SafeUUID.unknown, uuid.SafeUUID.unsafe]
    copies = farpickle.loads(pickle.dumps([uuid.UUID(int=i, is_safe=k) for i, k in enumerate(kinds)]))
    assert [(copy.int, copy.is_safe) for copy in copies] == list(enumerate(kinds))


def test_text_is_decoded_as_python_decodes_it():
    edges = [0x41, 0x7F, 0x80, 0x9F, 0xA0, 0xBF, 0xC0, 0xC1, 0xC2, 0xC3, 0xC4, 0xDF, 0xE0, 0xED, 0xEF, 0xF0]
    for raw in (bytes([a, b, c]) for a in edges for b in edges for c in edges):
        stream = b"\x8c\x03" + raw + b"."
        try:
            expected = raw.decode(errors="surrogatepass")
        except UnicodeDecodeError:
            with pytest.raises(pickle.UnpicklingError):
                farpickle.loads(stream)
        else:
            copy = farpickle.loads(stream)
            assert (copy, sys.getsizeof(copy)) == (expected, sys.getsizeof(expected))


@every_protocol
@pytest.mark.parametrize("most", [3, 100_000])
def test_short_reads_are_joined(protocol, most):
    value = [1.5, "é" * 300, Point(2**70, -5), b"x" * 7 * most * 2, list(range(300))]
    file = Trickle(pickle.dumps(value, protocol) + b"rest", most)
    assert farpickle.load(file) == value
    assert file.file.read() == b"rest"


@pytest.mark.parametrize("stream", [b"}]Ns.", b"]K\x05Ns.", b")N}K\x01Ns\x86b.", b"NNa.", b"NN\x85R."])
def test_operation_that_an_object_lacks_is_an_unpickling_error(stream):
    with pytest.raises(pickle.UnpicklingError):
        farpickle.loads(stream)


def test_error_of_user_code_is_left_alone(monkeypatch):
    stream = pickle.dumps({Plain(): 1})
    monkeypatch.setattr(Plain, "__hash__", lambda self: len(self))
    with pytest.raises(TypeError) as caught:
        farpickle.loads(stream)
    assert caught.type is TypeError


def test_unpickler_refuses_to_be_entered_twice():
    class Nested(farpickle.Unpickler):
        def persistent_load(self, pid):
            return self.load()

    with pytest.raises(RuntimeError, match="already used"):
        Nested(io.BytesIO(b"NQ.N.")).load()


def test_loads_leave_nothing_behind():
    value = [plain(x=[1000], y="text"), Slotted({"k": 1.5}, (2**70,)), Point(b"b", {1}), Failure(1)]
    value += [uuid.UUID(int=2**100), uuid.UUID(int=2**101), collections.OrderedDict(a=[])]
    streams = [dumps(value, p) for dumps in (pickle.dumps, farpickle.dumps) for p in (2, 5)]
    unframed = [data[:2] + data[11:] if data[2] == pickle.FRAME[0] else data for data in streams]

    def memory_after_every_cut():
        for data in unframed:
            for length in range(len(data) + 1):
                with contextlib.suppress(pickle.UnpicklingError, EOFError):
                    farpickle.loads(data[:length])
        gc.collect()
        sys._clear_type_cache() if sys.version_info < (3, 13) else sys._clear_internal_caches()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        sizes = [memory_after_every_cut() for _ in range(4)]
    finally:
        tracemalloc.stop()
    assert min(sizes[2] - sizes[1], sizes[3] - sizes[2]) < 500


def test_every_failed_allocation_is_survived(processes):
    pytest.importorskip("_testcapi")
    processes.run("""
        import _testcapi, argparse, gc, io, pickle
        import farpickle
        value = [argparse.Namespace(x=[1000], y="é!"), {str(i): (i, 1.5) for i in range(9)}, {2**70}, b"ab"]
        failures = 0
        for data in [pickle.dumps(value, 5), farpickle.dumps(value), pickle.dumps(value[1:2], 0)]:
            for load in (farpickle.loads, lambda data: farpickle.load(io.BytesIO(data))):
                expected = load(data)
                for n in range(400):
                    _testcapi.set_nomemory(n, n + 1)
                    try:
                        copy = load(data)
                    except MemoryError:
                        copy, failures = expected, failures + 1
                    finally:
                        _testcapi.remove_mem_hooks()
                    assert copy == expected and gc.isenabled()
        assert failures > 100
        """)


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_signal_handler_runs_during_a_load(processes):
    processes.run("""
        import gc, signal
        import farpickle
        def interrupt(*_):
            raise KeyboardInterrupt(gc.isenabled())
        signal.signal(signal.SIGALRM, interrupt)
        data = b"]0" * 20_000_000 + b"\\xff"
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            farpickle.loads(data)
        except KeyboardInterrupt as error:
            assert error.args == (True,) and error.__context__ is None
        """)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reads the file instead")
def test_mapped_array_is_a_view_that_holds_the_mapping(tmp_path):
    np = pytest.importorskip("numpy")
    path = tmp_path / "arrays.pkl"
    farpickle.save([np.arange(100_000), np.ones((300, 200), order="F"), b"x" * 99_999], path)
    line, grid, raw = farpickle.load(path, mmap=True)
    with path.open("r+b") as file:  # a page that has not been written to still shows the file
        file.seek(path.read_bytes().index(line[:100].tobytes()))
        file.write(np.int64(7).tobytes())
    gc.collect()
    assert (line[0], line[-1], grid.flags.f_contiguous, type(raw)) == (7, 99_999, True, bytes)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reads the file instead")
def test_large_tensor_is_resizable_from_a_file_and_a_view_in_a_mapping(tmp_path):
    torch = pytest.importorskip("torch")
    original = torch.arange(400_000)
    path = tmp_path / "tensor.pkl"
    farpickle.save(original, path)
    assert torch.equal(farpickle.load(path).resize_(500_000)[:400_000], original)
    view = farpickle.load(path, mmap=True)
    assert torch.equal(view, original)
    assert not view.untyped_storage().resizable()
    view.zero_()
    assert torch.equal(farpickle.load(path), original)


def test_file_is_read_straight_into_the_tensor():
    np, torch = pytest.importorskip("numpy"), pytest.importorskip("torch")
    targets = []

    class Watched(io.BytesIO):
        def readinto(self, buffer):
            targets.append(np.frombuffer(buffer, "u1").ctypes.data)
            return super().readinto(buffer)

    copy = farpickle.load(Watched(farpickle.dumps(torch.ones(100_000))))
    assert copy.data_ptr() in targets
    assert copy.sum() == 100_000
