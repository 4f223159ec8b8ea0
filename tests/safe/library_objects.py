"""What each library on the built-in list can make."""

import datetime as dt
import inspect
import warnings
import zoneinfo


def of_numpy():
    import numpy as np

    grid = np.arange(12).reshape(3, 4)
    record = np.dtype([("a", ">i2"), ("b", "f4", (2,)), ("c", "O"), (("title", "d"), "U2")], align=True)
    kinds = [*"?bBhHiIlLqQefdgFDG", ">f8", "S3", "U3", "O", "M8[D]", "m8[5ms]", "V8", "u1,f4", record]
    arrays = [grid.astype(kind) for kind in kinds]
    yield from arrays
    yield from (each[0, 1] for each in arrays)
    yield from (each.dtype for each in arrays)
    yield from (grid.T, grid[::2, ::-1], grid[:0], np.array(1.5), np.zeros((2, 3, 4)).transpose(1, 0, 2))
    yield from (
        np.ones(20_000),
        grid.astype("u1,f4").view(np.recarray),
        np.matrix(grid),
        np.float32,
        np.log1p,
    )
    yield from (np.ma.array(grid, mask=grid > 3), np.ma.masked, np.dtype("f4", metadata={"unit": "m"}))
    yield from (np.random.RandomState(1), np.random.SeedSequence(3), np.str_(""), np.dtype("M8"))
    yield from (np.dtype(("i4", [("a", "i2"), ("b", "i2")])), np.polynomial.Chebyshev([1, 2]))
    for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"):
        yield np.random.Generator(getattr(np.random, name)(1))
    if hasattr(np.dtypes, "StringDType"):
        yield np.array(["a", "bc"], np.dtypes.StringDType())


def of_scipy():
    import numpy as np
    from scipy import sparse

    for form in ("bsr", "coo", "csc", "csr", "dia", "dok", "lil"):
        for kind in ("array", "matrix"):
            yield getattr(sparse, f"{form}_{kind}")(np.eye(4, 6, k=1))
    yield from (sparse.csr_array((3, 0)), sparse.coo_array(np.arange(3)), sparse.csr_array(np.arange(3)))


def of_pandas():
    import dateutil.tz
    import numpy as np
    import pandas as pd
    import pyarrow as pa

    zones = [None, "UTC", zoneinfo.ZoneInfo("Asia/Tokyo"), dt.timezone(dt.timedelta(hours=2))]
    zones += [dateutil.tz.tzutc(), dateutil.tz.tzoffset("a", 60), dateutil.tz.gettz("Europe/Oslo")]
    zones += [__import__("pytz").timezone("Europe/Paris")]
    numbers = "int8 uint64 float32 complex128 bool object Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64"
    numbers += " Float32 Float64 boolean category Sparse[int] int64[pyarrow] double[pyarrow] m8[s]"
    indexes = [pd.Index(pd.array([0, 1, 1], dtype=kind)) for kind in numbers.split()]
    indexes += [
        pd.Index(["a", None, "c"], dtype=kind) for kind in ("str", "string[python]", "string[pyarrow]")
    ]
    indexes += [pd.date_range("2024", periods=3, tz=zone) for zone in zones]
    indexes += [pd.period_range("2024", periods=3, freq=freq) for freq in ("D", "M", "Q")]
    indexes += [
        pd.RangeIndex(3, name="r"),
        pd.interval_range(0, 3),
        pd.timedelta_range(0, periods=3, freq="h"),
    ]
    indexes += [
        pd.CategoricalIndex(pd.cut([1, 2, 3], 2)),
        pd.MultiIndex.from_arrays([[1, 1, 2], list("aba")]),
    ]
    arrow = [pa.array([[1], [], None]), pa.array([{"a": 1}] * 3), pa.array([dt.datetime(2024, 1, 1)] * 3)]
    arrow += [pa.array(list("aba")).dictionary_encode(), pa.array([1, 2, 3], pa.decimal128(5, 2))]
    for index in indexes:
        yield index
        yield index[0]
        yield pd.Series([1, 2, 3], index, name="s")
        if index.nlevels == 1:
            yield index.dtype
            yield pd.DataFrame({"a": index, "b": 1.5, "c": 2.5})
    yield from (pd.Series(pd.arrays.ArrowExtensionArray(each)) for each in arrow)
    yield from (pd.NA, pd.NaT, pd.DataFrame(), pd.DateOffset(months=2), pd.array(np.arange(2), dtype="i8"))
    yield pd.Series(pd.arrays.SparseArray([0, 1, 0], kind="block"))
    for name in pd.offsets.__all__:
        if name not in ("BaseOffset", "Tick"):
            yield getattr(pd.offsets, name)()


def of_torch():
    import torch
    from torch import nn

    for dtype in sorted({each for each in vars(torch).values() if isinstance(each, torch.dtype)}, key=str):
        yield dtype
        if (
            dtype.is_floating_point
            or dtype.is_complex
            or str(dtype).endswith(("int8", "int16", "int64", "bool"))
        ) and ".q" not in str(dtype):
            yield torch.ones(32, dtype=torch.uint8).view(dtype)
    grid, tagged = torch.arange(12.0).reshape(3, 4), nn.Parameter(torch.ones(2), requires_grad=False)
    plain = torch.ones(2, requires_grad=True)
    tagged.tag = plain.tag = "tag"
    yield from (
        grid.T,
        grid[1:, ::2],
        grid[:0],
        grid[0, 0],
        grid[0].expand(5, 4),
        torch.ones(20_000),
        tagged,
        plain,
    )
    yield from (
        torch.tensor([1j]).conj(),
        grid.to("meta"),
        torch.Size([1]),
        torch.device("cuda", 1),
        torch.strided,
    )
    yield from (grid.to_sparse(), grid.to_sparse_csr(), grid.to_sparse_csc(), grid.to_sparse_bsr((1, 2)))
    yield torch.quantize_per_tensor(grid, 0.5, 1, torch.quint8)
    yield torch.quantize_per_channel(grid, torch.ones(3), torch.zeros(3, dtype=torch.long), 0, torch.qint8)
    layer = nn.TransformerEncoderLayer(4, 2, 8)
    yield from (
        nn.LSTM(2, 2),
        nn.GRUCell(2, 2),
        nn.Transformer(4, 2, 1, 1, 8),
        layer,
        nn.ParameterList([plain]),
    )
    for cls in vars(nn).values():
        if (
            isinstance(cls, type)
            and issubclass(cls, nn.Module)
            and not any(map(cls.__name__.count, ("Lazy", "Paral")))
        ):
            needed = [
                each for each in inspect.signature(cls).parameters.values() if each.default is each.empty
            ]
            try:
                yield cls(*[2 for each in needed if each.kind is each.POSITIONAL_OR_KEYWORD])
            except (TypeError, ValueError, AssertionError, AttributeError):
                continue
    for cls in vars(torch.optim).values():
        if isinstance(cls, type) and cls is not torch.optim.Optimizer:
            yield cls([nn.Parameter(grid)])
    yield torch.optim.lr_scheduler.MultiStepLR(torch.optim.SGD([plain]), [1])


def _made(name, cls):
    from sklearn import linear_model, preprocessing, svm

    inner = linear_model.Ridge() if "Regress" in name else linear_model.LogisticRegression()
    scaler = preprocessing.StandardScaler()
    needed = {
        "estimator": svm.SVC(probability=True) if "SelfTraining" in name else inner,
        "estimators": [("a", inner)],
        "steps": [("a", scaler), ("b", inner)],
        "transformer_list": [("a", scaler)],
        "transformers": [("a", scaler, [0])],
        "param_grid": {"C": [1, 2]},
        "param_distributions": {"C": [1, 2]},
        "dictionary": __import__("numpy").eye(4),
    }
    parameters = inspect.signature(cls).parameters
    options = {key: needed[key] for key, each in parameters.items() if each.default is each.empty}
    options |= {key: needed[key] for key in ("estimator",) if "SelfTraining" in name}
    small = {"n_estimators": 3, "n_components": 2, "random_state": 0, "perplexity": 5, "k": 2}
    if "Discriminant" in name or "Biclustering" in name:
        del small["n_components"]
    return cls(**options | {key: value for key, value in small.items() if key in parameters})


def fitted_estimators():
    """Each with its name, and the data that it was fitted on."""
    import numpy as np
    from sklearn.experimental import enable_halving_search_cv, enable_iterative_imputer  # noqa: F401
    from sklearn.utils import all_estimators

    x = np.random.default_rng(0).uniform(size=(60, 4))
    y = 1 + (x[:, 0] > 0.5)
    both = np.c_[y, 3 - y] - 1
    texts, rows = ["a cat sat", "the dog ran"] * 30, [{"a": 1, "b": 2}] * 60
    inputs = [(x, y), (x, both), (texts, y), (rows, y), (x[:, 0], y), (y,), (x @ x.T, y), ([[1, 2], [2]],)]
    for name, cls in all_estimators():
        for data in inputs:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                try:
                    model = _made(name, cls)
                    if name == "FrozenEstimator":
                        model.estimator.fit(*data)
                    model.fit(*data)
                except Exception:
                    continue
            yield name, model, data[0]
            break
        else:
            raise AssertionError(f"{name} cannot be fitted")


def of_sklearn():
    """Settings that bring in further classes."""
    import numpy as np
    from sklearn import ensemble, linear_model, metrics, model_selection, neighbors, svm
    from sklearn.compose import make_column_selector
    from sklearn.gaussian_process import kernels
    from sklearn.utils import Bunch

    x = np.random.default_rng(0).uniform(size=(60, 4))
    y = np.arange(60) % 3
    for loss in ("hinge", "log_loss", "modified_huber", "squared_hinge", "huber", "epsilon_insensitive"):
        yield linear_model.SGDClassifier(loss).fit(x, y)
    for loss in ("absolute_error", "huber", "quantile"):
        yield ensemble.GradientBoostingRegressor(loss=loss, n_estimators=2).fit(x, y)
    for loss in ("absolute_error", "gamma", "poisson"):
        yield ensemble.HistGradientBoostingRegressor(loss, max_iter=2).fit(x, y + 1)
    mixed = np.c_[x, y]
    yield ensemble.HistGradientBoostingClassifier(max_iter=2, categorical_features=[4]).fit(mixed, y)
    yield ensemble.GradientBoostingClassifier(n_estimators=2).fit(x, y)
    for metric in ("manhattan", "chebyshev", "hamming", "canberra"):
        yield neighbors.KNeighborsClassifier(algorithm="ball_tree", metric=metric, leaf_size=4).fit(x, y)
    yield neighbors.BallTree(x, metric="seuclidean", V=np.ones(4))
    yield neighbors.KDTree(x, p=3, metric="minkowski")
    yield svm.SVC(probability=True).fit(__import__("scipy.sparse").sparse.csr_array(x), y)
    yield svm.SVC(kernel="precomputed").fit(x @ x.T, y)
    yield from (model_selection.StratifiedKFold(), Bunch(a=1), make_column_selector(dtype_include=np.number))
    yield kernels.RBF() * 2 + kernels.Matern() ** 2 + kernels.WhiteKernel()
    yield from map(metrics.get_scorer, metrics.get_scorer_names())


def of_boosters():
    import lightgbm
    import numpy as np
    import xgboost

    x = np.random.default_rng(0).uniform(size=(60, 4))
    y = np.arange(60) % 2
    for name in ("XGBClassifier", "XGBRegressor", "XGBRFClassifier", "XGBRFRegressor"):
        yield getattr(xgboost, name)(n_estimators=2, n_jobs=1).fit(x, y)
    yield xgboost.XGBRanker(n_estimators=2, n_jobs=1).fit(x, y, group=[60])
    for cls in (lightgbm.LGBMClassifier, lightgbm.LGBMRegressor):
        yield cls(n_estimators=2, n_jobs=1, verbose=-1).fit(x, y, eval_set=[(x, y)])
    yield lightgbm.LGBMRanker(n_estimators=2, n_jobs=1, verbose=-1).fit(x, y, group=[60])
