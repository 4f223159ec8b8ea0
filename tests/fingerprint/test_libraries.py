"""Arrays, frames and models count by their values, however those lie in memory."""

import tracemalloc

import pytest

from farpickle import fingerprint

np = pytest.importorskip("numpy")


def count(*values):
    return len(set(map(fingerprint, values)))


@pytest.mark.parametrize("dtype", ["u1", "f8", ">i4", "U3", "M8[s]", "O", "g", np.dtype("u1,f8", align=True)])
@pytest.mark.parametrize("size", [6, 120_000])
def test_layout_of_an_array_does_not_count(dtype, size):
    array = (np.arange(size) % 100).astype(dtype).reshape(2, -1)
    frozen = array.copy()
    frozen.flags.writeable = False
    assert count(array, np.asfortranarray(array), array.repeat(2, 1)[:, ::2], frozen) == 1
    changed = array.copy()
    changed[1, -1] = array[0, 0]
    assert count(array, changed, array.reshape(-1, 2), array.ravel(), array[:0], array[:, :0]) == 6


def test_subclasses_count_with_their_attributes():
    class Lengths(np.ndarray):
        pass

    metres, miles = np.ones(2).view(Lengths), np.ones(2).view(Lengths)
    miles.unit = "mile"
    masked = [np.ma.array([1, 2], mask=mask) for mask in ([0, 1], [1, 0])]
    assert count(np.ones(2), metres, miles, *masked, np.float64(1), np.float32(1), np.array(1.0)) == 8


@pytest.mark.parametrize("order", "CF")
def test_memory_does_not_grow_with_an_array(order):
    array = np.zeros((2000, 4000), order=order)
    fingerprint(array[:2])
    tracemalloc.start()
    try:
        fingerprint(array)
        assert tracemalloc.get_traced_memory()[1] < array.nbytes / 50
    finally:
        tracemalloc.stop()


def test_frames():
    pd = pytest.importorskip("pandas")

    def frame(**changes):
        columns = {
            "a": [1.0, 2.0],
            "b": [3.0, 4.0],
            "text": ["x", None],
            "kind": pd.Categorical(["u", "v"]),
            "day": pd.to_datetime(["2020-01-01", "2020-01-02"], utc=True),
            "count": pd.array([1, None], "Int64"),
        }
        return pd.DataFrame(columns | changes)

    by_column = pd.DataFrame(index=range(2))
    for name, column in frame().items():
        by_column[name] = column
    by_rows = pd.concat([frame()[:1], frame()[1:]]).reset_index(drop=True)
    used = frame()
    used.describe(include="all"), used.loc[1], used.columns.is_unique, used.day.dt.year
    assert count(frame(), by_column, by_rows, used, pd.concat([frame()] * 2)[2:].reset_index(drop=True)) == 1
    noted = frame()
    noted.attrs["unit"] = "m"
    changed = [frame(text=[None, "x"]), frame(text=["x", ""]), frame(count=pd.array([None, 1], "Int64"))]
    changed += [
        frame(kind=pd.Categorical(["u", "v"], ordered=True)),
        frame(day=frame().day.dt.tz_convert("CET")),
    ]
    changed += [frame(a=[1, 2]), frame().set_axis([5, 6]), frame().rename(columns={"a": "c"}), noted]
    assert count(frame(), *changed, frame().a, frame().a.rename("b")) == len(changed) + 3


def test_arrow():
    pa = pytest.importorskip("pyarrow")
    for rows in (
        [1, None, 3],
        ["a", None, "bc"],
        [[1], None, [2, 3]],
        [{"a": 1}, None, {"a": 2}],
        [True, None, False],
    ):
        whole = pa.table({"x": rows})
        assert count(whole, pa.concat_tables([whole[:1], whole[1:]]), pa.table({"x": rows * 2})[3:]) == 1
        assert count(whole, pa.table({"x": rows[::-1]}), pa.table({"y": rows})) == 3
    assert count(pa.array(["ab", "c"]), pa.array(["a", "bc"])) == 2


def test_tensors():
    torch = pytest.importorskip("torch")
    tensor = torch.arange(6.0).reshape(2, 3)
    assert count(tensor, tensor.T.contiguous().T, torch.arange(-2.0, 9)[2:8].reshape(2, 3)) == 1
    others = [
        tensor.bfloat16(),
        tensor.half(),
        tensor.view(torch.int32),
        tensor.T,
        tensor.clone().requires_grad_(),
    ]
    others += [
        torch.nn.Parameter(tensor),
        tensor.to_sparse(),
        (tensor + 1).to_sparse(),
        tensor * 1j,
        (tensor * 1j).conj(),
    ]
    assert count(tensor, *others, torch.tensor(1), torch.tensor([1])) == len(others) + 3
    tied, loose = (
        torch.nn.Sequential(torch.nn.Linear(1, 1, False), torch.nn.Linear(1, 1, False)) for _ in "ab"
    )
    tied[1].weight = tied[0].weight
    loose.load_state_dict(tied.state_dict())
    assert count(tied, loose) == 2


def test_libraries_objects_are_equal_in_every_process(processes):
    for name in ("attrs", "pandas", "pydantic", "sklearn", "torch"):
        pytest.importorskip(name)
    script = """
        import attrs, farpickle, numpy, pandas, pydantic, torch
        from sklearn import ensemble, feature_extraction, pipeline
        class Settings(pydantic.BaseModel):
            rate: float = 0.1
            tags: set[str] = {"a", "b", "c"}
        @attrs.frozen
        class Point:
            x: int = 1
        torch.manual_seed(0)
        words = feature_extraction.text.TfidfVectorizer(stop_words="english")
        model = pipeline.make_pipeline(words, ensemble.RandomForestClassifier(2, random_state=0))
        net = torch.nn.TransformerEncoderLayer(4, 2)
        index = pandas.MultiIndex.from_product([["a", "b"], pandas.date_range("2020", periods=2)])
        for each in Settings(rate=1), Point(), model[1].fit([[0], [1]],
            [0, 1]), words, net, index, torch.optim.Adam(net.parameters()):
            print(farpickle.fingerprint(each))
        """
    first, second = (processes.run(script, env={"PYTHONHASHSEED": seed}).split() for seed in "12")
    assert first == second
