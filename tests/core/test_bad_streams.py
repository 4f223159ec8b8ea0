"""Cut and malformed streams raise, and cost no more memory than the bytes that are there."""

import collections
import contextlib
import io
import pickle
import struct
import tracemalloc

import pytest

import farpickle
from tests.support import every_protocol

REJECTED = (pickle.UnpicklingError, EOFError)
GIGABYTE_32, GIGABYTE_64 = struct.pack("<I", 2**30), struct.pack("<Q", 2**30)

MALFORMED = {
    "unknown opcode": b"\xff.",
    "stop on an empty stack": b".",
    "stop on a mark": b"(.",
    "pop from an empty stack": b"0N.",
    "duplicate nothing": b"2.",
    "memoize nothing": b"\x94.",
    "tuple without a mark": b"Nt.",
    "tuple across a mark": b"N(N\x86.",
    "append without a list": b"Na.",
    "key without a value": b"}(Nu.",
    "dict of an odd number of items": b"(Nd.",
    "memo entry never set": b"h\x05.",
    "memo entry below one that is set": b"Nq\x09h\x05.",
    "reduce without a callable": b")R.",
    "build without an instance": b"}b.",
    "global named by numbers": b"K\x01K\x02\x93.",
    "new object of a number": b"K\x01)\x81.",
    "negative length": b"\x8b\xff\xff\xff\xff.",
    "string without quotes": b"Sabc\n.",
    "buffer that was not given": b"\x80\x05\x97.",
    "persistent id that nobody loads": b"NQ.",
    "integer that is none": b"Iabc\n.",
    "float that is none": b"Fabc\n.",
    "text that is not UTF-8": b"\x8c\x01\xff.",
}

OVERSTATED = {
    "BINBYTES": b"B" + GIGABYTE_32,
    "BINSTRING": b"T" + GIGABYTE_32,
    "BINUNICODE": b"X" + GIGABYTE_32,
    "LONG4": b"\x8b" + GIGABYTE_32,
    "BINBYTES8": b"\x8e" + GIGABYTE_64,
    "BINUNICODE8": b"\x8d" + GIGABYTE_64,
    "BYTEARRAY8": b"\x96" + GIGABYTE_64,
    "FRAME": b"\x95" + GIGABYTE_64,
    "BINBYTES8 of 2**62": b"\x8e" + struct.pack("<Q", 2**62),
}


@pytest.fixture(params=["bytes", "BytesIO", "buffered file", "raw file"])
def load(request, tmp_path):
    def from_file(data):
        path = tmp_path / "stream.pkl"
        path.write_bytes(data)
        with path.open("rb", buffering=0 if request.param == "raw file" else -1) as file:
            return farpickle.load(file)

    in_memory = {"bytes": farpickle.loads, "BytesIO": lambda data: farpickle.load(io.BytesIO(data))}
    return in_memory.get(request.param, from_file)


@contextlib.contextmanager
def allocating_little():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 16 * 2**20
    finally:
        tracemalloc.stop()


@every_protocol
def test_every_cut_of_a_stream_is_rejected(load, protocol):
    shared = ["é", b"bytes", bytearray(b"array"), 2**70, -300, 1.5, None, True]
    value = [shared, {"key": (shared,)}, {1}, frozenset([2]), collections.OrderedDict(a=1), 1j]
    data = farpickle.dumps(value, protocol)
    assert load(data) == value
    for length in range(len(data)):
        with pytest.raises(REJECTED):
            load(data[:length])


def test_every_cut_of_code_sent_by_value_is_rejected():
    class Model:
        def predict(self):
            return 1

    stream = farpickle.dumps(Model())
    for length in range(len(stream)):
        with pytest.raises(REJECTED):
            farpickle.loads(stream[:length])


def test_empty_input_is_the_end_of_file(load):
    with pytest.raises(EOFError):
        load(b"")


@pytest.mark.parametrize("case", MALFORMED)
def test_malformed_stream_is_rejected(case):
    with pytest.raises(REJECTED):
        farpickle.loads(MALFORMED[case])


@pytest.mark.parametrize("case", OVERSTATED)
def test_declared_length_is_not_allocated(load, case):
    with allocating_little(), pytest.raises(REJECTED):
        load(b"\x80\x05" + OVERSTATED[case] + b"only these bytes")


@pytest.mark.parametrize(
    "stream",
    [b"]r\x00\x00\x00\x060j\x00\x00\x00\x06.", b"]p100000000\n0g100000000\n."],
    ids=["LONG_BINPUT", "PUT"],
)
def test_large_memo_index_works_without_a_large_memo(load, stream):
    with allocating_little():
        assert load(stream) == []


def test_random_damage_never_crashes_the_reader(processes):
    processes.run("""
        import io, random
        import farpickle
        class DataOnly(farpickle.Unpickler):
            def find_class(self, module, name): raise farpickle.UnpicklingError(name)
        shared = ["text", 2**70, -300, 1.5, None, True]
        value = [shared, {"key": (shared, (1, 2, 3, 4))}, {1}, frozenset([2]), b"bytes", bytearray(3)]
        streams = [farpickle.dumps(value[: 2 if p < 5 else None], p) for p in range(6)]
        rng, loaded = random.Random(0), 0
        for _ in range(30_000):
            data = bytearray(rng.choice(streams))
            for _ in range(rng.randint(1, 3)):
                data[rng.randrange(len(data))] = rng.choice([rng.randrange(256), rng.choice(data)])
            try:
                DataOnly(io.BytesIO(data)).load()
                loaded += 1
            except (MemoryError, SystemError):
                raise AssertionError(bytes(data))
            except Exception:
                pass
        assert 0 < loaded < 30_000
        """)
