"""Dask's tokens, its local schedulers and dask-ml."""

import os
import sqlite3
import subprocess
import sys
import threading
import traceback
import types
from pathlib import Path

import pytest

import farpickle
from tests.support import HANG_S

tokens = pytest.importorskip("dask.tokenize")
pytestmark = pytest.mark.filterwarnings("error::farpickle.CopyWarning")

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "dask_grid_search.py")


def token(obj):
    return tokens.tokenize(obj, ensure_deterministic=True)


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
    with pytest.raises(tokens.TokenizationError) as caught:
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
    with pytest.raises(tokens.TokenizationError):
        token(threading.Lock())


def test_local_processes_and_a_local_cluster(processes):
    pytest.importorskip("distributed")
    processes.run(
        """
        import threading, farpickle
        farpickle.install("dask")
        import dask, distributed

        class Counter:
            def __init__(self, count):
                self.lock, self.count = threading.Lock(), count

        if __name__ == "__main__":
            task = dask.delayed(lambda counter: Counter(counter.count + 1))(Counter(1))
            made = task.compute(scheduler="processes", num_workers=1)
            assert (type(made), made.count) == (Counter, 2)
            unsendable = dask.delayed(lambda: [threading.current_thread()])()
            try:
                unsendable.compute(scheduler="processes", num_workers=1)
            except farpickle.UnpicklableError as error:
                assert "[0]  (threading." in str(error)
            else:
                raise AssertionError("a thread came back")
            loopback = dict(host="127.0.0.1", protocol="tcp", dashboard_address=None)
            with distributed.Client(n_workers=1, **loopback) as client:
                assert type(task.compute()) is Counter
                client.restart()
                assert task.compute().count == 2
        """
    )


@pytest.mark.parametrize(("prefix", "succeeds"), [([], False), (["-m", "farpickle", "run"], True)])
def test_the_grid_search_example_needs_farpickle(prefix, succeeds, tmp_path):
    pytest.importorskip("dask_ml")
    command = [sys.executable, *prefix, EXAMPLE]
    child = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=HANG_S)
    assert (child.returncode == 0, child.stdout == "ok\n") == (succeeds, succeeds), child.stderr
    assert succeeds or "Could not serialize" in child.stderr
