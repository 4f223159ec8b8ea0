"""A state that native code would use unchecked is refused before anything reads through it."""

import collections
import pickle

import pytest

import farpickle
from tests.safe.test_gate import Call

np = pytest.importorskip("numpy")
X = np.random.default_rng(0).uniform(size=(40, 3))
Y = np.arange(40) % 2


def assert_refused(obj, why):
    with pytest.raises(farpickle.UntrustedError, match=why):
        farpickle.safe_loads(pickle.dumps(obj))


@pytest.mark.parametrize(("field", "value"), [("left_child", 10**6), ("right_child", 0), ("feature", 3)])
def test_node_of_a_decision_tree(field, value):
    tree = pytest.importorskip("sklearn.tree").DecisionTreeClassifier().fit(X, Y).tree_
    cls, arguments, state = tree.__reduce__()
    state["nodes"] = state["nodes"].copy()
    assert farpickle.safe_loads(pickle.dumps(Call(cls, arguments, state))).node_count == tree.node_count
    state["nodes"][field][0] = value
    assert_refused(Call(cls, arguments, state), "outside")


def test_tree_that_is_wider_than_its_forests_input():
    forest = pytest.importorskip("sklearn.ensemble").RandomForestClassifier(2).fit(X, Y)
    forest.n_features_in_ = 1
    assert_refused(forest, "outside")


def test_node_of_a_histogram_tree():
    model = pytest.importorskip("sklearn.ensemble").HistGradientBoostingRegressor(max_iter=1).fit(X, X[:, 0])
    model._predictors[0][0].nodes["left"][0] = 99
    assert_refused(model, "outside")


def test_order_of_a_search_tree():
    make, arguments, state = pytest.importorskip("sklearn.neighbors").KDTree(X).__reduce__()
    assert_refused(Call(make, arguments, (state[0], np.asarray(state[1]) + 1, *state[2:])), "outside")


def test_counts_of_support_vectors():
    model = pytest.importorskip("sklearn.svm").SVC().fit(X, Y)
    model._n_support += 1
    assert_refused(model, "do not fit")


def test_index_of_a_sparse_array():
    matrix = pytest.importorskip("scipy.sparse").csr_array(X)
    matrix.indices[0] = 3
    assert_refused(matrix, "outside")


def test_codes_of_a_categorical():
    values = pytest.importorskip("pandas").Categorical(["a", "b"])
    values._ndarray[0] = 7
    assert_refused(values, "do not fit")


def test_tensor_that_reaches_outside_its_storage():
    torch = pytest.importorskip("torch")
    make, (storage, _, *rest) = torch.ones(4).__reduce_ex__(2)
    assert_refused(Call(make, (storage, 1, *rest)), "outside its storage")


def test_position_of_a_random_generator():
    make, arguments, state = np.random.RandomState(1).__reduce__()
    state["state"]["pos"] = 10**6
    with pytest.raises((farpickle.UntrustedError, ValueError), match="position"):  # NumPy 2.6 checks it too
        farpickle.safe_loads(pickle.dumps(Call(make, arguments, state)))


def test_memory_that_was_never_written_is_not_shown():
    assert_refused(Call(np.ndarray, ((100,), np.dtype("u1"))), "never written")


def test_dtype_is_made_anew_from_its_description():
    """NumPy would believe flags that hide the objects in a record."""
    make, arguments, state = np.dtype([("a", object)]).__reduce__()
    assert farpickle.safe_loads(pickle.dumps(Call(make, arguments, (*state[:7], 0)))).hasobject


def test_labels_of_neighbours():
    model = pytest.importorskip("sklearn.neighbors").KNeighborsClassifier().fit(X, Y)
    model._y += 1
    assert_refused(model, "outside")


def test_columns_of_an_isolation_forest():
    forest = pytest.importorskip("sklearn.ensemble").IsolationForest(n_estimators=2).fit(X)
    forest.estimators_features_[0] = np.arange(1)
    assert_refused(forest, "outside")


@pytest.mark.parametrize("row", [(1, None, "no date"), (2**70, None, 0), ("a", None, 0), (1, None)])
def test_record_that_does_not_fit_its_dtype(row):
    records = np.zeros(2, "i1,O,M8[D]")
    assert (farpickle.safe_loads(pickle.dumps(records)) == records).all()
    make, arguments, state = records.__reduce__()
    assert_refused(Call(make, arguments, (*state[:4], [row, state[4][1]])), "does not fit")


@pytest.mark.parametrize("index", ["Index", "CategoricalIndex"])
def test_label_cannot_give_a_series_an_address(index):
    pd = pytest.importorskip("pandas")
    labels = getattr(pd, index)
    assert_refused(pd.Series([X.__array_interface__], labels(["__array_interface__"])), "mislead")
    harmless = pd.Series([1], labels(["__index_level_0__"]))
    assert farpickle.safe_loads(pickle.dumps(harmless)).equals(harmless)


def test_dtype_of_a_pandas_array_cannot_be_text():
    """pandas would open the file that its zone names."""
    pd = pytest.importorskip("pandas")
    make, arguments, state = pd.array(pd.date_range("2020", periods=2)).__reduce__()[:3]
    assert_refused(Call(make, arguments, ("datetime64[ns, dateutil/zone]", *state[1:])), "dtype")


def test_factory_cannot_be_set_past_its_check():
    state = None, {"default_factory": np.polynomial.Polynomial([1])}
    assert_refused(Call(collections.defaultdict, (), state), "default_factory")


@pytest.mark.parametrize(
    ("cls", "name"), [(collections.UserDict, np.str_("copy")), (collections.OrderedDict, "values")]
)
def test_no_kind_of_name_hides_any_kind_of_method(cls, name):
    obj = cls()
    vars(obj)[name] = list
    assert_refused(obj, "mislead")


def test_range_is_not_spelled_out_as_a_shape():
    matrix = pytest.importorskip("scipy.sparse").csr_array(X)
    vars(matrix)["_shape"] = range(1, 3)
    assert_refused(matrix, "has no shape")
