"""Format 2: the index, the chunks of large buffers, and their compression."""

import gzip
import importlib
import io
import os
import pickle
import random
import struct
import threading
import zipfile

import pytest
import xxhash

import farpickle
from farpickle import _core
from farpickle._formats.checkpoint import format_2
from farpickle._formats.checkpoint.packing import ZSTD
from farpickle._inspect.report import Report
from farpickle._inspect.verdicts import judge
from tests.reading.files import checkpoint
from tests.support import every_protocol

np = pytest.importorskip("numpy")
zstd = importlib.import_module(ZSTD)
every_compression = pytest.mark.parametrize("compress", [False, True, "weights"])


def contents():
    numbers = np.random.default_rng(0).normal(size=(700, 500))
    fixed = numbers[:40].copy()
    fixed.flags.writeable = False
    arrays = [numbers, numbers.T, numbers[::2, ::-1], fixed, numbers.astype("f2"), np.zeros(70_001, "u1,f4")]
    return {"arrays": arrays, "bytes": b"ab" * 40_001, "bytearray": bytearray(3 << 20), "text": "é" * 900_000}


def assert_whole(copy):
    original = contents()
    for one, other in zip(copy.pop("arrays"), original.pop("arrays"), strict=True):
        assert one.dtype == other.dtype
        assert np.array_equal(one, other)
    assert copy == original
    assert [type(each) for each in copy.values()] == [bytes, bytearray, str]


class Counting(io.BytesIO):
    taken = 0

    def read(self, size=-1):
        data = super().read(size)
        self.taken += len(data)
        return data

    readinto = None


def through_a_pipe(data, read):
    reading, writing = os.pipe()

    def feed():
        with open(writing, "wb") as file:
            file.write(data)

    feeder = threading.Thread(target=feed)
    feeder.start()
    with open(reading, "rb", buffering=0) as file:
        result = read(file)
        file.read()
    feeder.join()
    return result


def checksum_of(data):
    return xxhash.xxh3_64_intdigest(data.ljust(256, b"\0"))


def test_checksum_is_the_published_function():
    data = random.Random(0).randbytes(5 << 20)
    for size in (*range(3300), 4097, len(data)):
        assert _core.checksum(data[:size]) == checksum_of(data[:size])


def test_index_is_as_the_manual_says():
    data = checkpoint(contents())
    end, length, size, checksum = struct.unpack("<16sQQQ", data[-40:])
    index = data[length:-40]
    assert (end, len(index), checksum) == (b"\nfarpickle end\x1a\n", size, checksum_of(index))
    magic, table_size, _ = struct.unpack_from("<16sQQ", index)
    entries = list(struct.iter_unpack("<QQIIBBBB4x", index[32 : 32 + table_size]))
    assert (magic, sum(entry[2] for entry in entries)) == (b"\nfarpickle index", length)
    assert all(checksum_of(data[at : at + stored]) == sum_ for at, sum_, stored, *_ in entries)
    buffers = [(kind, item_size) for at, *_, kind, item_size, first, _ in entries if first and at % 64 == 0]
    assert buffers == [(3, 8), (3, 8), (3, 8), (4, 8), (3, 2), (3, 1), (1, 1), (2, 1)]
    assert_whole(pickle.loads(data))


@every_protocol
@every_compression
def test_every_kind_of_buffer_arrives(tmp_path, protocol, compress):
    farpickle.save(contents(), path := tmp_path / "a", compress=compress, protocol=protocol)
    for mmap in (False, True):
        copy = farpickle.load(path, mmap=mmap)
        assert [each.flags.writeable for each in copy["arrays"]] == [*[True] * 3, protocol < 5, True, True]
        assert_whole(copy)


@every_compression
def test_every_way_in_stops_behind_the_checkpoint(tmp_path, compress):
    data = checkpoint(contents(), compress=compress) * 2 + pickle.dumps("next")
    (path := tmp_path / "a").write_bytes(data)

    def read(file):
        assert_whole(farpickle.load(file, mmap=True))
        assert_whole(farpickle.Unpickler(file).load())
        assert farpickle.load(file) == "next"

    with path.open("rb") as file:
        read(file)
    read(io.BytesIO(data))
    read(io.BytesIO(gzip.compress(data, 1)))
    through_a_pipe(data, read)
    assert_whole(farpickle.loads(bytearray(data)))


@every_compression
def test_member_of_an_archive_loads(tmp_path, compress):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a", checkpoint(contents(), compress=compress))
    with zipfile.ZipFile(tmp_path / "a.zip") as archive, archive.open("a") as member:
        assert_whole(farpickle.load(member))


@every_compression
def test_file_is_read_once(compress):
    file = Counting(data := checkpoint(contents(), compress=compress))
    assert_whole(farpickle.load(file))
    assert len(data) <= file.taken < len(data) + 2000


@every_compression
def test_flipped_bit_in_any_chunk_is_found(tmp_path, compress):
    data, path, draw = checkpoint(contents(), compress=compress), tmp_path / "a", random.Random(0)
    for at in [*draw.sample(range(len(data)), 12), *draw.sample(range(len(data) - 1500, len(data)), 4)]:
        damaged = bytearray(data)
        damaged[at] ^= 1 << draw.randrange(8)
        path.write_bytes(damaged)
        for load in (
            lambda: farpickle.load(path),
            lambda: farpickle.load(path, mmap=True),
            lambda: farpickle.load(path, map_location="cpu"),
            lambda damaged=damaged: farpickle.loads(damaged),
        ):
            with pytest.raises(farpickle.CorruptError, match="cannot load"):
                load()
        assert judge(io.BytesIO(damaged), "a", False, int).is_bad


def test_many_opcodes_are_verified_before_they_run_and_are_not_held(tmp_path, monkeypatch):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    monkeypatch.setattr(format_2, "_HELD_OPCODES", 0)
    assert_whole(farpickle.loads(checkpoint(contents())))
    data = checkpoint([Marker(), "x" * (9 << 20), "last"])
    with pytest.raises(farpickle.CorruptError):
        farpickle.loads(data.replace(b"last", b"lost"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("size", range((1 << 20) - 120, (1 << 20) + 40, 7))
def test_header_of_a_buffer_may_fall_anywhere_in_a_chunk(size):
    value = ["x" * size, bytes(70_000)]
    assert farpickle.loads(checkpoint(value)) == value


@pytest.mark.parametrize("compress", [False, True])
def test_without_verifying_a_lost_index_does_not_matter(compress):
    data = checkpoint(contents(), compress=compress)
    assert_whole(farpickle.load(io.BytesIO(data[:-3] + b"???"), verify=False))


@pytest.mark.parametrize(("dtype", "most"), [("float32", 0.86), ("bfloat16", 0.71)])
def test_weights_shrink(dtype, most):
    torch = pytest.importorskip("torch")
    weights = torch.randn(1 << 21, generator=torch.Generator().manual_seed(0)).to(getattr(torch, dtype))
    data = checkpoint(torch.nn.Parameter(weights), compress="weights")
    assert len(data) <= most * weights.nbytes < len(checkpoint(weights, compress=True))
    assert torch.equal(farpickle.loads(data), weights)


def test_other_tools_cannot_unpack_weights_to_wrong_numbers():
    unpacked = zstd.decompress(checkpoint(contents(), compress="weights"))
    with pytest.raises(EOFError):
        pickle.loads(unpacked)
    with pytest.raises(pickle.UnpicklingError, match="Use the original"):
        farpickle.loads(unpacked)


def test_unknown_compression_is_refused(tmp_path):
    with pytest.raises(ValueError, match="'weights', not 'gzip'"):
        farpickle.save(1, tmp_path / "a", compress="gzip")


@every_compression
def test_inspect_lists_keys_without_reading_the_buffers(compress):
    numbers = np.random.default_rng(0).normal(size=(1000, 1000))
    file = Counting(checkpoint({"model": {"w": numbers}, "step": 3}, compress=compress))
    report = Report(file)
    assert [tuple(key.values()) for key in report.as_dict()["keys"]] == [
        ("obj['model']", "dict", None, None, 8_000_000),
        ("obj['model']['w']", "ndarray", "float64", [1000, 1000], 8_000_000),
        ("obj['step']", "int", None, None, 0),
    ]
    assert "8.0 MB  obj['model']['w'] (ndarray, float64, shape (1000, 1000))" in str(report)
    assert (report.checksum, file.taken < 50_000) == ("opcodes", True)


def test_what_was_left_out_is_not_listed():
    data = checkpoint({"a": {"patient 7": np.ones(2)}}, omit=["obj['a']"])
    assert b"patient" not in data


def test_save_takes_an_open_file(tmp_path):
    class Sips(io.RawIOBase):
        data = b""

        def writable(self):
            return True

        def write(self, data):
            self.data += bytes(data[:500_000])
            return min(len(data), 500_000)

    farpickle.save(contents(), file := Sips())
    assert not file.closed
    assert_whole(farpickle.loads(file.data))
    with open(tmp_path / "a", "w") as text, pytest.raises(TypeError, match="bytes"):
        farpickle.save(1, text)


@pytest.mark.skipif(not os.path.exists("/proc/self/status") or os.name == "nt", reason="asks Linux")
@pytest.mark.long
@every_compression
def test_memory_stays_flat(processes, compress):
    peak = """
        import farpickle, numpy as np
        def peak(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10
        """
    saving = f"array = np.ones(25 << 20); before = peak(); farpickle.save(array, 'a', compress={compress!r})"
    assert int(processes.run(peak, saving, "print(peak() - before)")) < 60
    assert int(processes.run(peak, "before = peak(); farpickle.load('a'); print(peak() - before)")) < 260
