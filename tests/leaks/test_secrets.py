"""Credentials that pickle would not have stored stay out of a checkpoint."""

import logging.handlers

import pytest

import farpickle
from farpickle._engines import tasks
from tests.support import round_trip

SECRET = "s3cret-5be2"


def engine(url=f"postgresql+psycopg://ada:{SECRET}@127.0.0.1/runs", **options):
    pytest.importorskip("psycopg")
    return pytest.importorskip("sqlalchemy").create_engine(url, **options)


def client(**options):
    return pytest.importorskip("httpx").Client(**options)


HOLDERS = {
    "engine's URL": engine,
    "engine's query": lambda: engine(f"postgresql+psycopg://127.0.0.1/runs?sslpassword={SECRET}"),
    "engine's arguments": lambda: engine(
        "postgresql+psycopg://127.0.0.1/runs", connect_args={"password": SECRET}
    ),
    "client's login": lambda: client(auth=("ada", SECRET)),
    "client's own header": lambda: client(headers={"X-Tenant-Pass": SECRET}),
    "client's cookie": lambda: client(cookies={"id": SECRET}),
    "client's query": lambda: client(params={"key": SECRET}),
    "client's URL": lambda: client(base_url=f"http://ada:{SECRET}@127.0.0.1"),
    "mail handler": lambda: logging.handlers.SMTPHandler("127.0.0.1", "a", "b", "c", ("ada", SECRET)),
    "HTTP handler": lambda: logging.handlers.HTTPHandler("127.0.0.1", "/", credentials=("ada", SECRET)),
}
every_holder = pytest.mark.parametrize("make", HOLDERS.values(), ids=HOLDERS)


@every_holder
def test_holder_is_omitted_and_the_rest_is_whole(tmp_path, make):
    with pytest.warns(farpickle.CopyWarning, match=r"(?s)obj\['held'\].*secrets=True") as caught:
        farpickle.save({"held": make(), "weights": [1.5]}, tmp_path / "model.pkl")
    assert SECRET not in str(caught[0].message)
    assert SECRET.encode() not in (tmp_path / "model.pkl").read_bytes()
    loaded = farpickle.load(tmp_path / "model.pkl")
    assert (type(loaded["held"]), loaded["weights"]) == (farpickle.Omitted, [1.5])


@every_holder
@pytest.mark.filterwarnings("ignore::farpickle.CopyWarning")
def test_holder_travels_when_asked_and_in_messages(tmp_path, make):
    held = make()
    farpickle.save(held, tmp_path / "model.pkl", secrets=True)
    assert type(farpickle.load(tmp_path / "model.pkl")) is type(round_trip(held)) is type(held)


@pytest.mark.filterwarnings("ignore::farpickle.CopyWarning")
@pytest.mark.parametrize(
    "make", [lambda: engine("postgresql+psycopg://ada@127.0.0.1/runs"), lambda: client(timeout=3)]
)
def test_holder_without_credentials_is_stored(tmp_path, make):
    farpickle.save(held := make(), tmp_path / "model.pkl")
    assert type(farpickle.load(tmp_path / "model.pkl")) is type(held)


class Remote:
    def __init__(self):
        self.depth, self.token = 3, SECRET

    def get_params(self):
        return {"depth": self.depth}

    def fit(self):
        self.tree_ = [self.depth]
        return self

    def __getstate__(self):
        state = vars(self).copy()
        state["tree_"] = tuple(state["tree_"])
        del state["token"]
        return state


@pytest.mark.parametrize("dumps", [farpickle.dumps, tasks.dumps], ids=["message", "task"])
def test_unfitted_estimator_travels_without_what_its_getstate_removes(dumps):
    with pytest.warns(farpickle.CopyWarning, match="tree_"):
        data = dumps(Remote())
    assert SECRET.encode() not in data
    copy = farpickle.loads(data)
    assert vars(copy) == {"depth": 3}
    assert copy.fit().tree_ == [3]


class Listing(Remote):
    def __getstate__(self):
        return {"depth": self.depth, "tree_": self.tree_}


class HidingASetting(Listing):
    def get_params(self):
        return {"depth": self.depth, "token": self.token}


@pytest.mark.filterwarnings("ignore::farpickle.CopyWarning")
def test_what_a_getstate_does_not_list_goes_only_to_a_worker_that_will_fit():
    assert vars(round_trip(Listing())) == {"depth": 3}
    assert vars(farpickle.loads(tasks.dumps(Listing()))) == vars(Listing())
    assert vars(farpickle.loads(tasks.dumps(HidingASetting()))) == {"depth": 3}
