"""rename=, the built-in moves and placeholders=True."""

import io
import pathlib
import pickle

import pytest

import farpickle


class Model:
    class Config:
        pass


def load_safely(data, **options):
    return farpickle.safe_loads(data, trusted=[Model, Model.Config], **options)


LOADS = [
    farpickle.loads,
    load_safely,
    lambda data, **options: farpickle.load(io.BytesIO(data), **options),
    lambda data, **options: farpickle.Unpickler(io.BytesIO(data), **options).load(),
]
OLD = b"\x80\x04cold.nets\n%b\n)\x81}Vrate\nI5\nsb."


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize(
    ("name", "rename", "cls"),
    [
        (b"Model", {"old.nets": __name__}, Model),
        (b"Net", {"old.nets.Net": f"{__name__}.Model"}, Model),
        (b"Net", {"old.nets": "wrong", "old.nets.Net": Model}, Model),
        (b"Net.Config", {"old.nets.Net": Model}, Model.Config),
    ],
)
def test_rename(load, name, rename, cls):
    obj = load(OLD % name, rename=rename)
    assert (type(obj), obj.rate) == (cls, 5)


def test_rename_of_a_package_takes_its_modules_and_no_other_that_starts_alike():
    data = b"cold.safe.test_old_files\nModel\n."
    assert farpickle.loads(data, rename={"old": "tests"}) is Model
    with pytest.raises(ModuleNotFoundError, match="'old'"):
        farpickle.loads(data, rename={"ol": "tests"})


@pytest.mark.parametrize("rename", [["a"], {1: "a"}, {"a": 1}])
def test_rename_that_is_no_mapping_of_names(rename):
    with pytest.raises(TypeError, match="rename"):
        farpickle.loads(b"N.", rename=rename)


@pytest.mark.parametrize("load", LOADS)
def test_placeholder_holds_arguments_and_state(load):
    data = b"\x80\x04(cgone\nNet\n(I1\nI2\ntR}Vweights\n]I7\nasbcgone\nTable\n)\x81(Va\nI1\nuVrest\nl."
    with pytest.warns(farpickle.CopyWarning, match=r"gone\.Net, gone\.Table") as caught:
        net, table, rest = load(data, placeholders=True)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert type(net) is type(table) is farpickle.Placeholder
    assert (net.name, net.args, net.state, rest) == ("gone.Net", (1, 2), {"weights": [7]}, "rest")
    assert dict(table.entries) == {"a": 1}
    with pytest.raises(TypeError):
        net()


def test_weights_come_out_of_a_model_whose_class_is_untrusted(tmp_path):
    torch = pytest.importorskip("torch")
    model = Model()
    model.layer = torch.nn.Linear(2, 2)
    torch.save(model, tmp_path / "model.pt")
    with pytest.warns(farpickle.CopyWarning, match="Model"):
        copy = farpickle.safe_load(tmp_path / "model.pt", placeholders=True)
    assert torch.equal(copy.state["layer"].weight, model.layer.weight)


@pytest.mark.parametrize("load", [farpickle.loads, farpickle.safe_loads])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("numpy.core.numeric _frombuffer", None),
        ("sklearn.linear_model.logistic LogisticRegression", "sklearn.linear_model"),
        ("sklearn.ensemble.forest RandomForestClassifier", "sklearn.ensemble"),
        ("sklearn.svm.classes SVC", "sklearn.svm"),
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_moves_that_are_built_in(load, old, new):
    module, name = old.split()
    if new is None:
        np = pytest.importorskip("numpy")
        data = pickle.dumps(np.arange(3), 2).replace(b"numpy._core.", b"numpy.core.")
        assert load(data).tolist() == [0, 1, 2]
    else:
        moved = getattr(pytest.importorskip(new), name)
        assert load(f"c{module}\n{name}\n.".encode()) is moved


@pytest.mark.parametrize("load", [farpickle.loads, farpickle.safe_loads])
def test_path_from_python_3_13(load):
    assert load(b"cpathlib._local\nPurePosixPath\n(Va/b\ntR.") == pathlib.PurePosixPath("a/b")


@pytest.mark.parametrize("load", [farpickle.loads, farpickle.safe_loads])
def test_index_and_timestamp_from_pandas_1(load):
    pd, np = pytest.importorskip("pandas"), pytest.importorskip("numpy")
    values = pickle.dumps(np.arange(2), 0)[:-1]
    index = (
        b"cpandas.core.indexes.base\n_new_Index\n(cpandas.core.indexes.numeric\nInt64Index\n}Vdata\n%bstR."
    )
    assert load(index % values).equals(pd.Index([0, 1]))
    zone = b"cdatetime\ntimezone\n(cdatetime\ntimedelta\n(I0\nI3600\nI0\ntRtR"
    stamp = load(b"cpandas._libs.tslibs.timestamps\nTimestamp\n(I0\nN%btR." % zone)
    assert str(stamp) == "1970-01-01 01:00:00+01:00"


def test_text_from_python_2_takes_an_encoding():
    assert farpickle.safe_loads(b"U\x01\xe9.", encoding="latin1") == "é"
    with pytest.raises(UnicodeDecodeError):
        farpickle.safe_loads(b"U\x01\xe9.")
