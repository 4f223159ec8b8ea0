"""Streams and checkpoints that a release stored still open, whole. make.py wrote them."""

import contextlib
import dataclasses
import io
import logging
import os
import shutil
import sqlite3
import ssl
import sys
import tempfile
import threading
import typing
from pathlib import Path

import pytest

import farpickle
from farpickle._recipes.tls_handshakes import greeting_of, protocols_in
from tests.stored.sample_files import SAMPLES, of_group, unpacked
from tests.support import needs_python_3_11

WRITTEN_FOLDER = b"/tmp/farpickle-00000000"


def samples(group):
    return pytest.mark.parametrize("path", of_group(group), ids=lambda path: path.stem)


@pytest.fixture
def folder():
    """Stands for the folder whose files the samples had open. Its name is just as long."""
    if os.name != "posix":
        pytest.skip("the samples hold POSIX paths")
    with tempfile.TemporaryDirectory(prefix="farpickle-", dir="/tmp") as name:
        yield Path(name)


def load_in(folder, path):
    return farpickle.load(io.BytesIO(unpacked(path).replace(WRITTEN_FOLDER, bytes(folder))), verify=False)


@samples("script")
def test_another_program_runs_the_stored_code(path):
    sample = farpickle.load(path)
    assert (sample["model"].predict(2), sample["function"](2), sample["lambda"](2)) == (8, 6, 9)
    assert (sample["stage"].name, dataclasses.asdict(sample["model"])) == ("TRAIN", {"bias": 2})


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("b301cd4-script-*")), ids=lambda path: path.stem)
def test_first_release_knows_its_script_by_the_file_name(processes, path):
    source = f"""
        import farpickle
        SCALE = 100
        class Model:
            def predict(self, x): return -x
        def scaled(x): return x * SCALE
        sample = farpickle.load({str(path)!r})
        assert type(sample["model"]) is Model and sample["function"] is scaled
        assert (sample["model"].bias, sample["lambda"](2)) == (2, 203)
        """
    processes.run(source, name="make.py")


@samples("standard")
def test_code_and_instances(path):
    sample = farpickle.load(path)
    assert sample["code"].co_name == "scaled"
    assert (str(sample["error"]), sample["error"].step) == ("step 3", 3)
    assert sample["refusal"].problems == [farpickle.Problem("obj.x", "socket", "why", "what")]
    assert (type(sample["layout"]).__name__, sample["layout"].pack(1, 2)) == ("Layout", b"\1\0\2\0")
    assert (type(sample["property"]).__name__, sample["property"].fget(None)) == ("Named", 8)
    assert sample["unfitted"].get_params() == {"depth": 4}
    with sample["managed"]() as value:
        assert value == "inside"
    variable, new_type, reference, field = sample["hints"]
    assert (variable.__bound__, new_type.__supertype__) == (int, int)
    assert (reference.__forward_arg__, field.name, field.default) == ("Model", "bias", 1)
    assert repr(sample["omitted"]) == "<Omitted obj.batches>"


@samples("standard")
def test_parts_of_a_process(path):
    sample = farpickle.load(path)
    assert (sample["tls"].verify_mode, sample["tls"].minimum_version) == (0, ssl.TLSVersion.TLSv1_3)
    assert sample["closed"].closed
    done, local, jobs, variable, context, pool, future = sample["threads"]
    assert (isinstance(done, threading.Thread), done.name, done.is_alive()) == (True, "done", False)
    assert (local.rank, jobs.get_nowait(), variable.get(), context[variable]) == (2, "job", 5, 6)
    with pool:
        assert (pool._max_workers, pool.submit(abs, -1).result(), future.result()) == (3, 1, 9)
    memory, closed, row = sample["sqlite"]
    with contextlib.closing(memory):
        assert memory.execute("SELECT x FROM t").fetchone()["x"] == row["x"] == 7
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        closed.execute("SELECT 1")
    assert sample["parser"].parse_args(["--name", "a"]).name == "a"


@samples("borrowed")
def test_what_the_loader_lacks(path):
    sample = farpickle.load(path)
    assert (sample["module"].size(), vars(sample["unfitted"])) == (4, {"depth": 4})
    assert isinstance(sample["module"].WORD, str if "stream" in path.stem else farpickle.Omitted)
    assert repr(sample["shell"]) == repr(sample["magic"]) == "<Omitted The IPython shell>"


@needs_python_3_11  # for the limits of a SQLite connection
@samples("settings")
def test_settings(folder, path):
    (folder / "rows.txt").write_text("first\nsecond\n")
    sample = load_in(folder, path)
    assert (sample["db"].getlimit(sqlite3.SQLITE_LIMIT_ATTACHED), sample["slot"].is_empty()) == (1, True)
    assert (sample["file"].readline(), protocols_in(greeting_of(sample["tls"]))) == (b"first\n", ["spoken"])
    for text in ("one", "two"):
        sample["handler"].handle(logging.makeLogRecord({"msg": text}))
    for key in ("db", "handler", "file"):
        sample[key].close()
    assert [(folder / name).read_text() for name in ("train.log.1", "train.log")] == ["one\n", "two\n"]


@pytest.mark.parametrize("path", of_group("attached", "checkpoint", "compressed"), ids=lambda path: path.stem)
@pytest.mark.filterwarnings("ignore")
def test_what_is_attached_to_a_connection_or_a_module(path):
    for library in ("datasets", "sqlalchemy"):
        pytest.importorskip(library)
    torch = pytest.importorskip("torch")
    sample = farpickle.load(path)
    torch.nn.init.constant_(sample["weight"], 3)
    assert (sample["layer"](torch.ones(1)).item(), type(sample["rows"])) == (3, farpickle.Omitted)
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        sample["set up"](db)
        assert db.execute("PRAGMA foreign_keys").fetchall() == [(1,)]
    for connection in (sample["connection"], sample["engine"].connect()):
        assert [
            connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("foreign_keys", "query_only")
        ] == [1, 1]


@samples("weak")
def test_weak_references(path):
    node, reference, method, dead, values, member = farpickle.load(path)
    assert (reference(), method()(), values["node"], list(member.peers)) == (node, "node", node, [member])
    with pytest.raises(ReferenceError):
        dead.name()


@samples("aliases")
def test_type_aliases(path):
    if sys.version_info < (3, 12):
        with pytest.raises(farpickle.PythonVersionError, match="type statement"):
            farpickle.load(path)
        return
    sample = farpickle.load(path)
    tree = sample["tree"]
    assert tree.__value__ == list[tree] | int
    assert typing.get_args(sample["pair"].__value__) == sample["pair"].__type_params__ * 2


@samples("files")
def test_open_files(folder, path):
    (folder / "rows.txt").write_text("first\nsecond\n")
    shutil.copy(SAMPLES / "rows.gz", folder)
    with contextlib.closing(sqlite3.connect(folder / "rows.db")) as db:
        db.executescript("CREATE TABLE t (x); INSERT INTO t VALUES (7);")
    sample = load_in(folder, path)
    assert [sample[key].read() for key in ("binary", "text", "packed")] == [
        b"second\n",
        "second\n",
        b"second\n",
    ]
    assert sample["database"].execute("SELECT x FROM t").fetchall() == [(7,)]
    sample["handler"].handle(logging.makeLogRecord({"msg": "heard"}))
    for each in sample.values():
        each.close()
    assert (folder / "train.log").read_text() == "heard\n"


@pytest.mark.parametrize("path", of_group("files", "checkpoint", "compressed"), ids=lambda path: path.stem)
def test_checkpoint_opens_without_its_files(path):
    with pytest.warns(farpickle.CopyWarning, match="could not be opened"):
        sample = farpickle.load(path)
    assert {type(sample[key]) for key in ("binary", "packed", "database")} == {farpickle.Omitted}


@samples("databases")
def test_sqlalchemy(path):
    sa = pytest.importorskip("sqlalchemy", "2.1")
    pytest.importorskip("greenlet")
    sample = farpickle.load(path)
    for session in (sample["session"], sample["factory"](), sample["made"], sample["scoped"]):
        assert [run.id for run in session.scalars(sa.select(sample["model"]))] == [7]
        session.close()
    with sample["sent on"].connect() as connection:
        assert connection.scalar(sa.text("SELECT id FROM runs")) == 7
    assert (sample["made"].autoflush, sample["async"].autoflush) == (False, False)
    assert sample["options"].get_execution_options() == {"tag": "a"}
    with sample["connection"] as connection:
        assert (connection.scalar(sa.text("SELECT 4")), connection.info) == (4, {"heard": True})


@samples("tensors")
def test_torch(path):
    torch = pytest.importorskip("torch")
    sample = farpickle.load(path)
    assert sample["layer"](torch.ones(2)).tolist() == [-2]
    sample["whole"][2] = -1
    assert sample["view"].tolist() == [-1, 3, 4, 5]
    assert sample["generator"].get_state().equal(torch.Generator().manual_seed(1).get_state())


def test_tensor_out_of_band():
    torch = pytest.importorskip("torch")
    buffer = torch.arange(6.0).numpy().tobytes()
    assert farpickle.load(SAMPLES / "b301cd4-out-of-band.pkl", buffers=[buffer]).tolist() == [
        0,
        1,
        2,
        3,
        4,
        5,
    ]


@samples("libraries")
def test_other_libraries(folder, path):
    for library in ("distributed", "h5py", "loguru", "requests"):
        pytest.importorskip(library)
    lmdb = pytest.importorskip("lmdb")
    shutil.copy(SAMPLES / "rows.h5", folder)
    with lmdb.open(str(folder / "rows.lmdb")) as store, store.begin(write=True) as transaction:
        transaction.put(b"key", b"value")
    sample = load_in(folder, path)
    assert sample["rows"][...].tolist() == [1, 2, 3]
    with sample["store"].begin() as transaction:
        assert transaction.get(b"key") == b"value"
    assert sample["adapter"].poolmanager.connection_pool_kw["source_address"] == ("127.0.0.1", 0)
    sample["logger"].info("heard")
    sample["logger"].remove()
    assert (folder / "loguru.log").read_text() == "heard\n"
    assert repr(sample["client"]).startswith("<Client of tcp://127.0.0.1:")


@samples("modules")
@pytest.mark.parametrize("loader", ["farpickle", "pickle"])
def test_local_modules(processes, path, loader):
    """The checkpoint is standalone too."""
    check = "assert (obj['item'].price(), obj['late']()) == (42, 'stored_shop.taxes')"
    processes.load(unpacked(path), check, loader=loader)
