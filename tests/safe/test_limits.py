"""max_bytes: a small file cannot ask for much memory."""

import bz2
import io
import lzma
import pickle
import tracemalloc
import zipfile

import pytest

import farpickle
from tests.safe.test_gate import Call

GB = 1 << 30


def assert_refused_at_once(data, **options):
    tracemalloc.start()
    try:
        with pytest.raises(farpickle.UntrustedError, match="max_bytes"):
            farpickle.safe_loads(data, **options)
        assert tracemalloc.get_traced_memory()[1] < 300 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("make", [bytes, bytearray])
def test_constructor_that_asks_for_gigabytes(make):
    assert_refused_at_once(pickle.dumps(Call(make, (8 * GB,))))


@pytest.mark.parametrize("call", [Call(list, (range(GB),)), Call(dict, ([range(GB)],))])
def test_range_is_never_spelled_out(call):
    with pytest.raises(farpickle.UntrustedError):
        farpickle.safe_loads(pickle.dumps(call))


def test_many_copies_of_one_value():
    block = b"x" * 100_000
    assert_refused_at_once(pickle.dumps([Call(bytearray, (block,)) for _ in range(20_000)]))


def test_array_that_asks_for_gigabytes():
    np = pytest.importorskip("numpy")
    make, (cls, _, code), _ = np.ones(1).__reduce__()
    assert_refused_at_once(pickle.dumps(Call(make, (cls, (8 * GB,), code))))
    assert_refused_at_once(pickle.dumps(Call(np.ndarray, ((8 * GB,), np.dtype("u1")))))


def test_file_that_unpacks_to_gigabytes():
    start = bz2.compress(b"\x80\x04\x8e" + (2 * GB).to_bytes(8, "little"))
    assert_refused_at_once(start + bz2.compress(bytes(1 << 24)) * 128 + bz2.compress(b"."))


def test_max_bytes_replaces_the_default_in_both_directions():
    data = lzma.compress(pickle.dumps(bytes(1 << 20)), preset=0)
    assert len(farpickle.safe_loads(data)) == 1 << 20
    assert_refused_at_once(data, max_bytes=100_000)
    large = pickle.dumps(Call(bytes, (200 << 20,)))
    assert_refused_at_once(large)
    assert len(farpickle.safe_loads(large, max_bytes=GB)) == 200 << 20
    with pytest.raises(ValueError, match="negative"):
        farpickle.safe_loads(b"N.", max_bytes=-1)


@pytest.mark.parametrize("compress", [True, "weights"])
def test_compressed_checkpoint(compress):
    farpickle.save({"a": bytes(4 << 20)}, file := io.BytesIO(), compress=compress)
    assert_refused_at_once(file.getvalue(), max_bytes=1 << 20)
    assert len(farpickle.safe_loads(file.getvalue())["a"]) == 4 << 20


def test_torch_archive_that_someone_has_deflated():
    torch = pytest.importorskip("torch")
    torch.save(torch.zeros(1 << 20), plain := io.BytesIO())
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(packed := io.BytesIO(), "w", 8) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
    assert_refused_at_once(packed.getvalue(), max_bytes=1 << 20)
    assert farpickle.safe_loads(packed.getvalue()).shape == (1 << 20,)


@pytest.mark.parametrize("nest", [b"\x85" * 200_000, b"2\x86" * 100], ids=["deep", "doubled"])
def test_key_whose_hash_would_crash_or_never_end(nest):
    with pytest.raises(pickle.UnpicklingError):
        farpickle.safe_loads(b"\x80\x04})" + nest + b"Ns.")


LINKS = 100_000
CHAINS = {
    "tuple": b"cbuiltins\ntuple\nq\x000}" + b"h\x00(" * LINKS + b")" + b"l\x85R" * LINKS + b"Ns",
    "slice": b"cbuiltins\nslice\nq\x000" + b"h\x00NN" * LINKS + b"N" + b"\x87R" * LINKS,
    "deque": b"ccollections\ndeque\nq\x000" + b"h\x00)R" * LINKS + b"N" + b"a" * LINKS,
    "defaultdict": b"ccollections\ndefaultdict\nq\x000" + b"h\x00)RN" * LINKS + b"N" + b"s" * LINKS,
    "array": b"cnumpy._core.multiarray\n_reconstruct\nq\x000(cnumpy\nndarray\nK\x00\x85Vb\ntq\x010"
    + b"cnumpy\ndtype\n(VO\ntRq\x020"
    + b"h\x00h\x01R(K\x01K\x01\x85h\x02\x89(" * LINKS
    + b"N"
    + b"ltb" * LINKS,
}


@pytest.mark.parametrize("kind", CHAINS)
def test_chain_that_would_overflow_the_stack(kind):
    pytest.importorskip("numpy")
    with pytest.raises(pickle.UnpicklingError, match=r"nest|hold more"):
        farpickle.safe_loads(b"\x80\x03" + CHAINS[kind] + b".")


def test_many_ragged_arrays_are_no_chain():
    np = pytest.importorskip("numpy")
    rows = [np.array([np.array([None]), np.ones(2)], object) for _ in range(2000)]
    assert len(farpickle.safe_loads(pickle.dumps(rows))) == 2000


def test_fill_value_of_an_empty_masked_array():
    np = pytest.importorskip("numpy")
    make, arguments, state = np.ma.array([], dtype="S1").__reduce__()
    assert_refused_at_once(pickle.dumps(Call(make, arguments, (*state[:2], np.dtype(f"S{GB}"), *state[3:]))))


def test_header_of_a_checkpoint_cannot_choose_a_codec(processes):
    processes.run("""
        import pathlib, sys, farpickle

        farpickle.save([1], "a.pkl")
        data = pathlib.Path("a.pkl").read_bytes()
        assert farpickle.safe_loads(data) == [1]
        for start in b"\\0\\0\\0{", b"\\0{\\0a", b"\\xef\\xbb\\xbf{":
            try:
                farpickle.safe_loads(data.replace(b'{"fo', start, 1))
            except farpickle.CorruptError:
                continue
            raise AssertionError(start)
        assert not {"encodings.utf_32_be", "encodings.utf_16_be", "encodings.utf_8_sig"} & set(sys.modules)
    """)
