"""Arrays arrive as they were, with at most one copy."""

import pickle
import tracemalloc

import numpy as np
import pytest

import farpickle
from tests.support import every_protocol, round_trip

GRID = np.arange(24.0).reshape(4, 6)

ARRAYS = {
    "matrix": GRID,
    "no dimensions": np.array(3.5),
    "empty": np.empty((0, 3), dtype=np.int16),
    "bool": np.array([True, False]),
    "half": np.array([1.5], dtype=np.float16),
    "complex": np.array([1 + 2j]),
    "text": np.array(["a", "été"]),
    "bytes": np.array([b"a", b"bcd"]),
    "dates": np.array(["2024-02-29"], dtype="datetime64[D]"),
    "records": np.array([(1, 2.5)], dtype=np.dtype([("a", "i1"), ("b", "f8")], align=True)),
    "objects": np.array([{"a": 1}, None], dtype=object),
    "strided": GRID[::2, ::3],
    "reversed": GRID[::-1],
    "broadcast": np.broadcast_to(np.arange(3), (2, 3)),
    "axes swapped": np.arange(24).reshape(2, 3, 4).swapaxes(0, 1),
    "subclass": np.rec.array([(1, 2.5)], names="a,b"),
}


@every_protocol
@pytest.mark.parametrize("case", ARRAYS)
def test_array_keeps_its_type_shape_and_values(case, protocol):
    original = ARRAYS[case]
    data = farpickle.dumps(original, protocol)
    for copy in (farpickle.loads(data), pickle.loads(data)):
        assert (type(copy), copy.dtype, copy.shape) == (type(original), original.dtype, original.shape)
        assert copy.tolist() == original.tolist()


@every_protocol
@pytest.mark.parametrize("order", ["C", "F"])
def test_array_keeps_its_order(order, protocol):
    original = np.array(GRID, order=order)
    copy = round_trip(original, protocol)
    assert (copy.strides, copy.tolist()) == (original.strides, original.tolist())


@every_protocol
@pytest.mark.parametrize("dtype", ["<i4", ">i4"])
def test_array_keeps_its_byte_order(dtype, protocol):
    copy = round_trip(np.arange(3, dtype=dtype), protocol)
    assert (copy.dtype.str, copy.tolist()) == (dtype, [0, 1, 2])


@every_protocol
@pytest.mark.parametrize("writable", [True, False])
def test_array_is_as_writable_as_with_pickle(writable, protocol):
    original = np.arange(3)
    original.flags.writeable = writable
    assert round_trip(original, protocol).flags.writeable == (writable or protocol < 5)


def test_dtype_keeps_its_metadata():
    original = np.zeros(2, dtype=np.dtype("f8", metadata={"unit": "m"}))
    assert round_trip([np.zeros(2), original])[1].dtype.metadata == {"unit": "m"}


def test_masked_array_keeps_its_mask():
    assert round_trip(np.ma.array([1, 2], mask=[False, True])).tolist() == [1, None]


def test_view_sends_only_its_own_items():
    assert len(farpickle.dumps(np.zeros(1_000_000)[::100_000])) < 1000


def test_one_array_stays_one_and_equal_arrays_stay_apart():
    shared = np.zeros(3)
    first, second, other = round_trip([shared, shared, np.zeros(3)])
    assert first is second
    assert not np.shares_memory(first, other)


@pytest.mark.parametrize("order", ["C", "F"])
def test_out_of_band_array_is_not_copied(order):
    original, buffers = np.ones((500, 400), order=order), []
    data = farpickle.dumps(original, buffer_callback=buffers.append)
    copy = farpickle.loads(data, buffers=buffers)
    assert len(data) < 1000
    assert (copy.ctypes.data, copy.strides) == (original.ctypes.data, original.strides)


def test_in_band_array_is_copied_once_on_loading():
    original = np.ones(4_000_000)
    data = farpickle.dumps(original)
    tracemalloc.start()
    try:
        farpickle.loads(data)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * original.nbytes
    finally:
        tracemalloc.stop()


def test_arrays_load_without_farpickle(processes):
    data = farpickle.dumps([GRID, GRID.T, GRID[::2], np.float32(1.5)])
    check = """
        import numpy as np
        grid = np.arange(24.0).reshape(4, 6)
        assert all(map(np.array_equal, obj, [grid, grid.T, grid[::2], 1.5]))
        """
    processes.load_without_farpickle(data, check)


def test_stream_names_no_module_that_only_one_numpy_has():
    data = farpickle.dumps([GRID, GRID.T, GRID[::2]])
    assert b"numpy._core" not in data
    assert b"numpy.core" not in data


@pytest.mark.parametrize("in_band", [True, False], ids=["in band", "out of band"])
def test_many_arrays_in_one_stream_keep_their_values_and_flags(in_band):
    cube = np.arange(120, dtype="i2").reshape(2, 3, 4, 5)
    originals, buffers = [*ARRAYS.values(), cube, cube.copy(), cube[:, ::-1, 1:, ::2], GRID.T, GRID[:0]], []
    data = farpickle.dumps(originals, buffer_callback=None if in_band else buffers.append)
    for copy, original in zip(farpickle.loads(data, buffers=buffers), originals, strict=True):
        assert (copy.shape, copy.dtype, copy.tolist()) == (original.shape, original.dtype, original.tolist())
        assert copy.flags.writeable == pickle.loads(pickle.dumps(original, 5)).flags.writeable


def test_copy_that_two_threads_share_is_whole():
    data = np.random.default_rng(1).bytes(17 * 2**20 + 3)
    array = np.frombuffer(bytearray(data), np.uint8)
    copy = farpickle.loads(farpickle.dumps([data, array], 5))
    assert copy[0] == data
    assert copy[1].tobytes() == data
