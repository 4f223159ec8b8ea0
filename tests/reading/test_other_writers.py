"""Files of torch.save and joblib.dump, through load, safe_load, inspect and verify."""

import gzip
import io
import pickle
import random
import zipfile
import zlib

import pytest

import farpickle
from farpickle import _core
from farpickle._cli import main


def every_way(path):
    for load in (farpickle.load, farpickle.safe_load):
        yield load(path)
        with open(path, "rb") as file:
            yield load(file)
    yield farpickle.loads(path.read_bytes())
    yield (
        farpickle.safe_loads(gzip.compress(path.read_bytes()))
        if path.suffix == ".pt"
        else farpickle.load(path)
    )
    assert main(["inspect", str(path)]) == main(["verify", "--safe", str(path)]) == 0


def assert_damaged(path):
    for load in (farpickle.load, farpickle.safe_load):
        with pytest.raises((pickle.UnpicklingError, EOFError)):
            load(path)
    assert main(["verify", str(path)]) == 1


@pytest.fixture
def state():
    torch = pytest.importorskip("torch")
    base = torch.arange(3000.0)
    return {"base": base, "view": base[5::2], "half": torch.ones(2, dtype=torch.bfloat16), "step": 7}


@pytest.mark.parametrize("is_zip", [True, False])
def test_torch_file(tmp_path, state, is_zip):
    import torch

    torch.save(state, path := tmp_path / "a.pt", _use_new_zipfile_serialization=is_zip)
    for copy in every_way(path):
        torch.testing.assert_close(copy, state, rtol=0, atol=0, check_stride=True)
        assert copy["view"].data_ptr() == copy["base"].data_ptr() + 20
    assert farpickle.load(path, map_location="meta")["base"].is_meta
    assert farpickle.load(path, keys=["step"]) == {"step": 7}
    path.write_bytes(path.read_bytes()[:-200])
    assert_damaged(path)


@pytest.mark.parametrize("opcodes", [b"Lnine\n.", b"}]Ns.", b"N)R.", b"NQ.", b"\xff"])
def test_legacy_torch_file_with_a_malformed_pickle(tmp_path, opcodes):
    magic = pickle.dumps(0x1950A86A20F9469CFC6C, 2)
    (tmp_path / "a.pt").write_bytes(magic + pickle.dumps(1001, 2) + opcodes + bytes(100))
    assert_damaged(tmp_path / "a.pt")
    with pytest.raises(farpickle.CorruptError, match=r"torch\.save"):
        farpickle.load(tmp_path / "a.pt")


def test_flipped_bit_in_a_torch_archive(tmp_path, state):
    import torch

    torch.save(state, file := io.BytesIO())
    data = bytearray(file.getvalue())
    data[data.index(state["base"].numpy().tobytes()) + 99] ^= 1
    (tmp_path / "a.pt").write_bytes(data)
    assert_damaged(tmp_path / "a.pt")


def test_torch_archive_that_was_zipped_again(tmp_path, state):
    import torch

    torch.save(state, file := io.BytesIO())
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(tmp_path / "a.pt", "w", zipfile.ZIP_DEFLATED) as new:
        for name in reversed(old.namelist()):
            new.writestr(name, old.read(name))
    for copy in every_way(tmp_path / "a.pt"):
        torch.testing.assert_close(copy, state)


@pytest.mark.filterwarnings("ignore")
def test_torchscript_is_refused_by_name(tmp_path):
    torch = pytest.importorskip("torch")
    torch.jit.script(torch.nn.ReLU()).save(str(tmp_path / "a.pt"))
    with pytest.raises(pickle.UnpicklingError, match=r"torch\.jit\.load"):
        farpickle.load(tmp_path / "a.pt")


@pytest.mark.parametrize("compress", [0, "zlib", "gzip", "bz2", "xz", "lzma", "lz4"])
def test_joblib_file(tmp_path, compress):
    joblib, np = pytest.importorskip("joblib"), pytest.importorskip("numpy")
    if compress == "lz4":
        pytest.importorskip("lz4")
    grid = np.arange(60_000.0).reshape(200, 300)
    obj = [
        grid,
        "text",
        grid.T,
        grid[:0],
        np.array([{"a": grid[0]}, None]),
        np.zeros(2, "u1,>f4"),
        np.array(2),
    ]
    joblib.dump(obj, path := tmp_path / "a.joblib", compress)
    for copy in every_way(path):
        assert repr(copy) == repr(joblib.load(path))
        assert (copy[0] == grid).all()
        assert copy[2].flags.f_contiguous
        assert copy[0].flags.writeable
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert_damaged(path)


def test_crc_is_zlibs():
    data = random.Random(1).randbytes(5000)
    found = [
        (_core.crc32(data[start:end], 7), data[start:end]) for start in range(3) for end in range(0, 5000, 37)
    ]
    if all(crc is None for crc, _ in found):
        pytest.skip("this processor has no carry-less multiplication")
    assert all(crc == zlib.crc32(part, 7) for crc, part in found if crc is not None)
