"""Arrays cross between NumPy 1.26 and 2. FARPICKLE_NUMPY_1 is a folder with 1.26 for this interpreter."""

import os

import pytest

VALUES = """
    import warnings
    import numpy as np

    def layouts(array):
        frozen = array.copy()
        frozen.flags.writeable = False
        return [array, np.asfortranarray(array), array[::2, ::-1], array[:0], array[1, 1, ...], frozen]

    def values():
        grid = np.arange(12).reshape(3, 4)
        codes = "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 g c8 c16 >i4 >f8 S3 U3 >U3 M8[D] M8[ns] m8[s] O".split()
        nested = [("id", "u2"), (("A title", "point"), [("x", "f4"), ("y", ">f8")]), ("row", "i1", (2, 3))]
        kinds = "i1,f8", "i1,O", nested
        records = [np.dtype(fields, align=align) for fields in kinds for align in (False, True)]
        aligned = np.dtype("i1,f8", align=True)
        records += [np.dtype([("pair", aligned, 2)]), np.dtype((np.record, aligned))]
        dtypes = [*map(np.dtype, codes), *records, np.dtype("f4", metadata={"unit": "m"})]
        arrays = [grid.astype(dtype) for dtype in dtypes]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            subclasses = [np.matrix(grid), np.char.array(["a", "bc"]), np.rec.array([(1, 2.5), (3, 4.5)])]
        return {
            "arrays": [view for array in arrays for view in layouts(array)],
            "scalars": [array[1, 2] for array in arrays],
            "dtypes": [*dtypes, np.dtype((aligned, (2,))), np.dtype("V5")],
            "types": [dtype.type for dtype in dtypes],
            "objects": [np.array([None, "a", {"b": [1]}, (2, 3)], object)],
            "masked": [np.ma.masked_less(grid, 5), np.ma.array(grid.T, fill_value=7), np.ma.masked],
            "subclasses": subclasses,
            "functions": [np.add, np.sum, np.concatenate, np.zeros, np.median, np.linalg.norm],
        }
    """

COMPARE = """
    def facts(value):
        if isinstance(value, np.dtype):
            return value, repr(value), value.type, value.isalignedstruct, value.metadata
        if not isinstance(value, np.ndarray | np.generic):
            return value
        items = value.tolist() if value.dtype.names is None else repr(value.tolist())
        is_fortran = isinstance(value, np.ndarray) and value.flags.fnc
        fill = value.fill_value if type(value) is np.ma.MaskedArray else None
        return type(value), facts(value.dtype), value.shape, is_fortran, items, fill

    for kind, expected in values().items():
        for arrived, original in zip(obj[kind], expected, strict=True):
            assert facts(arrived) == facts(original), (kind, facts(arrived), facts(original))
    """

GENERATORS = """
    import numpy as np
    kinds = np.random.PCG64, np.random.MT19937, np.random.Philox, np.random.SFC64
    obj = [np.random.RandomState(1), *(np.random.Generator(kind(1)) for kind in kinds)]
    for generator in obj:
        generator.normal()
    """


@pytest.fixture
def run_with(processes):
    """Runs a script with NumPy 1 or 2."""
    folder = os.environ.get("FARPICKLE_NUMPY_1")
    if not folder:
        pytest.skip("FARPICKLE_NUMPY_1 is not set; `make test-matrix` sets it")

    def run(major, *source):
        start = f"import pickle, farpickle, numpy; assert numpy.__version__.startswith('{major}.')"
        return processes.run(start, *source, env={"PYTHONPATH": folder} if major == 1 else None)

    return run


WAYS = {
    **{
        f"protocol {protocol}": (
            f"with open('data', 'wb') as file: farpickle.dump(values(), file, {protocol})",
            "with open('data', 'rb') as file: obj = farpickle.load(file)",
        )
        for protocol in (2, 4, 5)
    },
    "read by pickle": (
        "with open('data', 'wb') as file: farpickle.dump(values(), file)",
        "with open('data', 'rb') as file: obj = pickle.load(file)",
    ),
    "out of band": (
        """
        buffers = []
        data = farpickle.dumps(values(), 5, buffers.append)
        with open("data", "wb") as file:
            pickle.dump((data, [bytearray(buffer.raw()) for buffer in buffers]), file)
        """,
        "data, buffers = farpickle.load('data'); obj = farpickle.loads(data, buffers=buffers)",
    ),
    "checkpoint": ("farpickle.save(values(), 'data')", "obj = farpickle.load('data', mmap=True)"),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("sender", "receiver"), [(1, 2), (2, 1)])
def test_values_arrive_the_same(run_with, sender, receiver, way):
    write, read = WAYS[way]
    run_with(sender, VALUES, write)
    run_with(receiver, VALUES, read, COMPARE)


def test_generators_of_numpy_1_give_the_same_next_numbers(run_with):
    """NumPy 1.26 cannot read the generators of NumPy 2, whatever wrote them."""
    draw = "print([generator.normal() for generator in obj])"
    expected = run_with(1, GENERATORS, "farpickle.save(obj, 'data')", draw)
    assert run_with(2, "obj = farpickle.load('data')", draw) == expected
