"""Tensors arrive as they were, and those that shared a storage still do."""

import pytest

import farpickle
from tests.support import every_protocol, round_trip

torch = pytest.importorskip("torch")

TENSORS = {
    "matrix": lambda: torch.arange(6.0).reshape(2, 3),
    "no dimensions": lambda: torch.tensor(3),
    "empty": lambda: torch.empty(0, 3),
    "bool": lambda: torch.tensor([True, False]),
    "bfloat16": lambda: torch.tensor([1.5], dtype=torch.bfloat16),
    "conjugate": lambda: torch.tensor([1 + 2j]).conj(),
    "transposed": lambda: torch.arange(6).reshape(2, 3).t(),
    "offset": lambda: torch.arange(10)[3:8:2],
    "expanded": lambda: torch.arange(3).expand(2, 3),
    "requires grad": lambda: torch.ones(2, requires_grad=True),
    "parameter": lambda: torch.nn.Parameter(torch.ones(2)),
    "frozen parameter": lambda: torch.nn.Parameter(torch.ones(2), requires_grad=False),
}


def traits(tensor):
    return type(tensor), tensor.dtype, tensor.shape, tensor.stride(), tensor.requires_grad, tensor.tolist()


def out_of_band(obj):
    buffers = []
    return farpickle.dumps(obj, buffer_callback=buffers.append), buffers


@every_protocol
@pytest.mark.parametrize("case", TENSORS)
def test_tensor_keeps_its_type_layout_and_values(case, protocol):
    original = TENSORS[case]()
    assert traits(round_trip(original, protocol)) == traits(original)


@pytest.mark.parametrize("case", TENSORS)
def test_out_of_band_tensor_keeps_its_type_layout_and_values(case):
    original = TENSORS[case]()
    data, buffers = out_of_band(original)
    assert traits(farpickle.loads(data, buffers=buffers)) == traits(original)


def test_sparse_and_meta_tensors_keep_their_kind():
    sparse, meta = round_trip([torch.eye(2).to_sparse(), torch.empty(3, device="meta")])
    assert (sparse.is_sparse, sparse.to_dense().tolist()) == (True, [[1, 0], [0, 1]])
    assert (meta.is_meta, meta.shape) == (True, (3,))


def test_tensor_keeps_its_attributes():
    original = torch.nn.Parameter(torch.ones(2))
    original.label = "bias"
    assert round_trip(original).label == "bias"


@pytest.mark.parametrize("in_band", [True, False], ids=["in band", "out of band"])
def test_views_of_one_storage_still_share_it(in_band):
    base = torch.zeros(100_000)
    views = [base, base[2:], base.view(2, -1)]
    data, buffers = (farpickle.dumps(views), []) if in_band else out_of_band(views)
    assert len(data) + sum(buffer.raw().nbytes for buffer in buffers) < 1.1 * base.nbytes
    whole, tail, rows = farpickle.loads(data, buffers=[bytearray(buffer.raw()) for buffer in buffers])
    whole[2] = 7
    assert (tail[0], rows[0, 2], base[2]) == (7, 7, 0)


def test_out_of_band_tensor_is_not_copied():
    original = torch.ones(100_000)
    data, buffers = out_of_band(original)
    assert len(data) < 1000
    assert farpickle.loads(data, buffers=buffers).data_ptr() == original.data_ptr()


def test_read_only_buffer_is_never_written_into():
    data, buffers = out_of_band(torch.zeros(100_000))
    (frozen,) = [bytes(buffer.raw()) for buffer in buffers]
    assert farpickle.loads(data, buffers=[frozen]).add_(1).sum() == 100_000
    assert not any(frozen)


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_large_tensor_is_whole_shared_and_its_own(protocol):
    whole = torch.arange(1_000_003, dtype=torch.int32)
    stream = bytearray(farpickle.dumps([whole, whole[5:], "after"], protocol))
    with torch.device("meta"):
        copy, view, after = farpickle.loads(stream)
    stream[:] = bytes(len(stream) // 2)
    assert (torch.equal(copy, whole), view.data_ptr(), after) == (True, copy[5:].data_ptr(), "after")
    assert copy.resize_(2_000_000)[1_000_002] == 1_000_002


def test_in_band_tensor_can_be_resized():
    assert round_trip(torch.arange(3)).resize_(1000)[:3].tolist() == [0, 1, 2]


def test_model_and_its_optimizer_go_on_training_together():
    model = torch.nn.Linear(2, 1)
    copy, optimizer = round_trip([model, torch.optim.SGD(model.parameters(), lr=1.0)])
    copy(torch.ones(2)).backward()
    optimizer.step()
    assert torch.equal(copy.weight, model.weight - 1)


def test_in_band_tensors_load_without_farpickle(processes):
    base = torch.arange(4.0)
    check = """
        whole, tail, layer = obj
        whole[2] = 7
        assert tail.tolist() == [7, 3] and layer(tail).shape == (1,)
        """
    processes.load_without_farpickle(farpickle.dumps([base, base[2:], torch.nn.Linear(2, 1)]), check)


def test_tensor_that_the_callback_keeps_in_band_needs_no_farpickle():
    data = farpickle.dumps(torch.arange(3), buffer_callback=lambda buffer: True)
    assert b"farpickle" not in data
    assert farpickle.loads(data).resize_(1000)[:3].tolist() == [0, 1, 2]


@pytest.mark.parametrize("dtype", ["float32", "float8_e4m3fn"])
def test_computed_tensor_shares_its_storage_with_its_source(dtype):
    source = torch.ones(4).to(getattr(torch, dtype)).requires_grad_()
    whole, tail = round_trip([source, source[1:]])
    assert (tail.requires_grad, tail.float().tolist()) == (True, [1, 1, 1])
    assert whole.untyped_storage().data_ptr() == tail.untyped_storage().data_ptr()


def test_tensor_attribute_may_lead_back_to_the_tensor():
    original = torch.ones(2)
    original.owners = [original]
    copy = round_trip(original)
    assert copy.owners[0] is copy


def test_tensor_left_to_torchs_reducer_still_shares_its_storage():
    source = torch.tensor([1 + 2j])
    plain, conjugate = round_trip([source, source.conj()])
    plain[0] = 3j
    assert conjugate.tolist() == [-3j]
