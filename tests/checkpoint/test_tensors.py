"""Tensors of every dtype, subclass and device, and map_location."""

import io
import pickle

import pytest

import farpickle
from tests.reading.files import checkpoint
from tests.support import run_as_cell

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DTYPES = sorted(
    {each for each in vars(torch).values() if isinstance(each, torch.dtype) and ".q" not in str(each)},
    key=str,
)
WRITERS = {
    "dumps": farpickle.dumps,
    "protocol 2": lambda obj: farpickle.dumps(obj, 2),
    "save": checkpoint,
    "weights": lambda obj: checkpoint(obj, compress="weights"),
}
every_writer = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)


def storage_of(tensor):
    return tensor.untyped_storage().data_ptr()


@every_writer
def test_subclass_of_every_dtype_keeps_its_bytes_and_its_sharing(write):
    tagged = run_as_cell("class Tagged(torch.Tensor): pass", torch=torch)["Tagged"]
    raw = torch.arange(1 << 17).remainder(2).to(torch.uint8)
    views = [raw.view(dtype).as_subclass(tagged) for dtype in DTYPES]
    copy, copies = farpickle.loads(write((raw, views)))
    assert torch.equal(copy, raw)
    assert [(type(each), each.dtype, each.shape) for each in copies] == [
        (tagged, v.dtype, v.shape) for v in views
    ]
    assert {storage_of(each) for each in copies} == {storage_of(copy)}


def tensors():
    base = torch.arange(100_000.0)
    return {
        "base": base,
        "view": base[2:8:2],
        "parameter": torch.nn.Parameter(torch.ones(2, dtype=torch.bfloat16)),
        "empty": torch.empty(0),
        "conjugate": torch.tensor([1j]).conj(),
    }


@pytest.mark.parametrize("write", [*WRITERS.values(), pickle.dumps], ids=[*WRITERS, "pickle"])
def test_map_location_means_what_it_does_for_torch(write):
    data = write(tensors())
    for place in ("meta", torch.device("meta"), {"cpu": "meta"}):
        for copy in (
            farpickle.loads(data, map_location=place),
            farpickle.load(io.BytesIO(data), map_location=place, keys=tensors()),
            farpickle.Unpickler(io.BytesIO(data), map_location=place).load(),
        ):
            assert {each.device.type for each in copy.values()} == {"meta"}
    seen = []
    copy = farpickle.loads(data, map_location=lambda storage, location: seen.append(location))
    assert set(seen) == {"cpu"}
    assert all(torch.equal(copy[name], each) for name, each in tensors().items())
    with pytest.raises(TypeError, match="map_location"):
        farpickle.loads(data, map_location=0)


def test_loaded_storage_can_be_resized():
    assert farpickle.loads(checkpoint(torch.ones(1 << 18))).resize_(1 << 19)[0] == 1


def test_storages_that_name_another_device(processes):
    """The sender's storages claim to be on cuda:0. That shows their path, and nothing of CUDA."""
    processes.run("""
        import farpickle, torch
        base = torch.arange(3_000_000.0)
        state = {"base": base, "view": base[2:8:2], "small": torch.ones(2), "empty": torch.empty(0)}
        state |= {"new": torch.ones(3).to(torch.float8_e4m3fn)}
        state |= {"parameter": torch.nn.Parameter(torch.ones(2))}
        torch.Tensor.is_cpu = False
        torch.UntypedStorage.device = torch.device("cuda:0")
        farpickle.save(state, "plain")
        farpickle.save(state, "weights", compress="weights", wait=False).result()
        farpickle.save(state, "old", protocol=4)
        open("stream", "wb").write(farpickle.dumps(state))
        """)
    for name in ("plain", "weights", "old", "stream"):
        path, seen = processes.folder / name, []

        def stay(storage, location, seen=seen):
            seen.append(location)
            return storage

        for place in ("cpu", {"cuda:0": "cpu", "cpu": "meta"}, stay):
            copy = farpickle.load(path, map_location=place)
            assert torch.equal(copy["base"], torch.arange(3_000_000.0))
            assert (copy["view"].tolist(), storage_of(copy["view"])) == ([2, 4, 6], storage_of(copy["base"]))
            assert (copy["new"].float().sum(), copy["parameter"].requires_grad) == (3, True)
        assert seen == ["cuda:0"] * 5
        if not torch.cuda.is_available():
            with pytest.raises(RuntimeError, match="map_location"):
                farpickle.load(path)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@every_writer
def test_cuda_tensors_keep_their_device_and_sharing(write):
    base = torch.arange(3_000_000.0, device="cuda")
    data = write([base, base[2:8:2], base.view(torch.uint16)])
    for place, device in (None, "cuda"), ("cpu", "cpu"):
        copies = farpickle.loads(data, map_location=place)
        assert torch.equal(copies[0].cuda(), base)
        assert {(each.device.type, storage_of(each)) for each in copies} == {(device, storage_of(copies[0]))}
    assert farpickle.loads(write(torch.ones(2)), map_location="cuda").is_cuda
