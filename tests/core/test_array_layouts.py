"""Arrays of any layout arrive, and reach buffer_callback, as they do with pickle."""

import pickle
import random

import numpy as np
import pytest

import farpickle
from tests.support import every_protocol

DTYPES = ["u1", "i4", "f8", "c8", "?", "S3", "U2", "M8[s]", "O", "i2,f4"]


def arrays(seed, count=400):
    generator = random.Random(seed)
    for _ in range(count):
        shape = [generator.choice([0, 1, 2, 3, 3, 4, 40]) for _ in range(generator.randrange(4))]
        array = np.arange(np.prod(shape, dtype=int)).astype(generator.choice(DTYPES)).reshape(shape)
        array = array.transpose(generator.sample(range(array.ndim), array.ndim))
        array = array[(*(slice(None, None, generator.choice([1, 1, 1, 2, -1])) for _ in shape), ...)]
        array.flags.writeable = generator.random() < 0.6
        yield array


def look_at(array):
    strides = [stride for stride, size in zip(array.strides, array.shape, strict=True) if size > 1]
    has_order = array.size and array.dtype.kind != "M"  # NumPy's reducer loses that of permuted dates
    has_order = (
        has_order and np.lib.NumpyVersion(np.__version__) >= "2.3.0"
    )  # and before, of any permuted axes
    return array.dtype, array.shape, array.tolist(), array.flags.writeable, strides if has_order else None


@every_protocol
def test_values_order_and_writable_flag(protocol):
    for array in arrays(protocol):
        expected = look_at(pickle.loads(pickle.dumps(array, protocol)))
        data = farpickle.dumps(array, protocol)
        assert look_at(farpickle.loads(data)) == look_at(pickle.loads(data)) == expected, repr(array)


def out_of_band(module, array):
    buffers = []
    data = module.dumps(array, 5, buffer_callback=buffers.append)
    views = [(view.shape, view.format, view.readonly, view.tobytes()) for view in map(memoryview, buffers)]
    return views, look_at(module.loads(data, buffers=buffers))


@pytest.mark.parametrize("seed", range(3))
def test_buffers_given_to_the_callback(seed):
    for array in arrays(seed):
        assert out_of_band(farpickle, array) == out_of_band(pickle, array), repr(array)
