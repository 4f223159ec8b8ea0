"""Everything that a listed library makes loads without `trusted`, from every writer, as `load` gives it."""

import array
import collections
import datetime as dt
import decimal
import fractions
import importlib
import io
import ipaddress
import pathlib
import pickle
import re
import time
import types
import uuid

import pytest

import farpickle
from farpickle import _trust
from tests.safe import library_objects

pytestmark = pytest.mark.filterwarnings("ignore")


def written_by(write):
    def dumps(obj):
        write(obj, file := io.BytesIO())
        return file.getvalue()

    return dumps


WRITERS = {
    "pickle 2": lambda obj: pickle.dumps(obj, 2),
    "pickle 5": lambda obj: pickle.dumps(obj, 5),
    "farpickle": farpickle.dumps,
    "checkpoint": written_by(farpickle.save),
    "joblib": written_by(lambda obj, file: pytest.importorskip("joblib").dump(obj, file)),
    "torch": written_by(lambda obj, file: pytest.importorskip("torch").save(obj, file, pickle_protocol=4)),
}


def described(obj):
    """Its type, and all that it shows."""
    shown = [getattr(obj, name, None) for name in ("dtype", "shape", "index", "requires_grad", "state")]
    if type(obj).__module__.startswith("scipy"):
        shown.append(obj.toarray().tolist())
    elif hasattr(obj, "state_dict"):
        shown.append(obj.state_dict())
    elif hasattr(obj, "random"):
        shown.append(obj.random())
    elif hasattr(obj, "predict") and hasattr(obj, "n_features_in_"):
        shown.append(obj.predict(importlib.import_module("numpy").eye(obj.n_features_in_)))
    try:
        return type(obj), re.sub(r"0x[0-9A-Fa-f]+", "", repr([obj, *shown]))
    except (NotImplementedError, RuntimeError):  # torch cannot print some dtypes
        return type(obj), obj.dtype, bytes(obj.untyped_storage().tolist())


def assert_same_as_load(objects, writer):
    count = 0
    for obj in objects:
        try:
            data = WRITERS[writer](obj)
            expected = farpickle.loads(data)
        except Exception:  # that writer cannot store it
            assert writer not in ("farpickle", "checkpoint")
            continue
        assert farpickle.untrusted(data) == [], obj
        assert described(farpickle.safe_loads(data)) == described(expected)
        count += 1
    assert count >= 8


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("dumps", [pickle.dumps, farpickle.dumps])
def test_values_of_the_standard_library(dumps, protocol):
    zone = dt.timezone(dt.timedelta(hours=2), "east")
    values = [
        None,
        2**80,
        1.5,
        1j,
        "é",
        b"\xff",
        bytearray(b"a"),
        {1},
        frozenset({2}),
        range(3),
        slice(1),
        ...,
    ]
    values += [dt.date(2024, 1, 2), dt.datetime(2024, 1, 2, tzinfo=zone), dt.time(1), dt.timedelta(1)]
    values += [collections.OrderedDict(a=1), collections.Counter("aab"), collections.deque([1], 3)]
    values += [collections.defaultdict(list, a=[1]), decimal.Decimal("1.10"), fractions.Fraction(1, 3)]
    values += [uuid.UUID(int=5), pathlib.PurePosixPath("a/b"), re.compile("a+", re.I), array.array("d", [1])]
    values += [types.SimpleNamespace(a=1), ipaddress.ip_network("10.0.0.0/8"), int, dict]
    values += [time.gmtime(0), slice(dt.date(2024, 1, 2), None)]
    for value in values:
        data = dumps(value, protocol)
        assert (farpickle.untrusted(data), copy := farpickle.safe_loads(data)) == ([], value)
        assert type(copy) is type(value)


def test_errors():
    error = ValueError("a", 1)
    error.where = [2]
    copy, missing = farpickle.safe_loads(pickle.dumps([error, FileNotFoundError(2, "gone", "a.txt")]))
    assert (copy.args, copy.where, missing.filename) == (("a", 1), [2], "a.txt")


def test_sharing_and_cycles_are_kept():
    shared = collections.OrderedDict()
    shared["self"] = holder = [shared, shared]
    copy = farpickle.safe_loads(pickle.dumps(holder))
    assert copy[0] is copy[1]
    assert copy[0]["self"] is copy


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    ("objects", "needs"),
    [
        (library_objects.of_numpy, "numpy"),
        (library_objects.of_scipy, "scipy"),
        (library_objects.of_pandas, "pandas pyarrow"),
        (library_objects.of_torch, "torch"),
        (library_objects.of_sklearn, "sklearn"),
        (library_objects.of_boosters, "lightgbm xgboost"),
    ],
)
def test_library(objects, needs, writer):
    for name in needs.split():
        pytest.importorskip(name)
    assert_same_as_load(objects(), writer)


def answer_of(model, data):
    for name in ("predict", "transform", "score_samples"):
        try:
            result = getattr(model, name)(data)
        except Exception:  # it has no such method, or needs other data for it
            continue
        return repr(result.toarray() if hasattr(result, "toarray") else result)
    return repr({name: value for name, value in vars(model).items() if name.endswith("_") and name[0] != "_"})


def test_every_estimator_predicts_the_same():
    sklearn = pytest.importorskip("sklearn")
    names = []
    for name, model, data in library_objects.fitted_estimators():
        for writer in ("pickle 5", "joblib", "checkpoint"):
            stream = WRITERS[writer](model)
            answers = [answer_of(load(stream), data) for load in (farpickle.safe_loads, farpickle.loads)]
            assert len({re.sub(r"0x[0-9A-Fa-f]+", "", answer) for answer in answers}) == 1, name
        names.append(name)
    assert len(names) == len(sklearn.utils.all_estimators())


@pytest.mark.parametrize("library", ["sklearn", "torch"])
def test_classes_that_are_admitted_plainly_have_no_code_that_a_load_would_run(library):
    """A new version that adds such a method fails here, until someone has read it."""
    pytest.importorskip(library)
    read = {
        # Besides object's, these only warn that the class is deprecated.
        "__new__": {"builtins", "sklearn.linear_model._passive_aggressive"}
        | {"torch.nn.modules.container", "torch.nn.modules.loss"},
        "__del__": set(),
    }
    checked = 0
    for (module, name), entry in importlib.import_module(f"{_trust.__name__}.of_{library}").NAMES.items():
        if entry.uses == _trust.entries.PLAIN.uses and (
            cls := getattr(pytest.importorskip(module), name, None)
        ):
            for method, homes in read.items():
                owner = next((base for base in cls.__mro__ if method in vars(base)), None)
                assert owner is None or owner.__module__ in homes, (cls, method)
            checked += 1
    assert checked > 100


def test_tensors_keep_their_shared_storage_and_take_a_map_location():
    torch = pytest.importorskip("torch")
    base = torch.arange(6.0)
    for writer in ("torch", "checkpoint", "farpickle"):
        data = WRITERS[writer]([base, base[2:]])
        whole, part = farpickle.safe_loads(data)
        whole[2] = 9
        assert part[0] == 9
        assert farpickle.safe_loads(data, map_location="meta")[1].is_meta
