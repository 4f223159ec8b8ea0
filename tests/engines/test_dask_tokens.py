"""Dask's tokens."""

import os
import sqlite3
import sys
import threading
import traceback
import types
from pathlib import Path

import pytest

import farpickle

tokens = pytest.importorskip("dask.base")
if not hasattr(sys.modules[tokens.tokenize.__module__], "_normalize_pickle"):
    pytest.skip("this Dask does not make tokens by pickling", allow_module_level=True)
TokenizationError = getattr(sys.modules[tokens.tokenize.__module__], "TokenizationError", RuntimeError)

pytestmark = pytest.mark.filterwarnings("error::farpickle.CopyWarning")


def token(obj):
    with sys.modules["dask"].config.set({"tokenize.ensure-deterministic": True}):
        return tokens.tokenize(obj)


@pytest.fixture
def installed():
    farpickle.install("dask")
    yield
    farpickle.uninstall()


def memory_engine():
    return pytest.importorskip("sqlalchemy").create_engine("sqlite://")


def closure_over_a_lock():
    lock = threading.Lock()
    return lambda: lock


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize(
    "make",
    [
        threading.Lock,
        threading.Event,
        memory_engine,
        closure_over_a_lock,
        lambda: sqlite3.connect(":memory:"),
    ],
)
def test_tokens_repeat_and_tell_objects_apart(make):
    one = make()
    first = token(one)
    others = {token(make()) for _ in range(5)}  # each may get the address of the one before
    assert len(others - {first}) == 5
    assert token(one) == first


@pytest.mark.usefixtures("installed")
def test_a_token_follows_the_data_beside_a_lock():
    np = pytest.importorskip("numpy")
    holder = types.SimpleNamespace(lock=threading.Lock(), array=np.zeros(5000))
    before = token(holder)
    holder.array[-1] = 1
    assert token(holder) != before


@pytest.mark.usefixtures("installed")
def test_tokenizing_touches_no_files(tmp_path):
    path = tmp_path / "log"
    with path.open("a") as log:
        holder = types.SimpleNamespace(log=log)
        before = token(holder)
        log.write("buffered")
        assert token(holder) == before
        assert path.read_text() == ""
        if os.name == "posix":
            path.unlink()
            assert token(holder) == before
            assert not path.exists()


@pytest.mark.usefixtures("installed")
def test_a_token_that_is_refused_shows_the_path():
    holder = types.SimpleNamespace(poller=threading.current_thread())
    with pytest.raises(TokenizationError) as caught:
        token(holder)
    assert "obj.poller  (threading." in "".join(traceback.format_exception(caught.value))
    assert tokens.tokenize(holder) != tokens.tokenize(holder)


def test_tokens_that_worked_stay_the_same_and_uninstall_restores_dask():
    distributed = pytest.importorskip("distributed")
    objects = [types.SimpleNamespace(a=1), lambda x: x, Path, len]
    before, dumps = token(objects), distributed.client.dumps
    farpickle.install("dask")
    try:
        assert token(objects) == before
        assert distributed.client.dumps is not dumps
    finally:
        farpickle.uninstall()
    assert distributed.client.dumps is distributed.protocol.pickle.dumps is dumps
    with pytest.raises(TokenizationError):
        token(threading.Lock())
