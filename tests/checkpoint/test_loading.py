"""load() gives the right value or says what is wrong with the file."""

import bz2
import gzip
import io
import lzma
import os
import pickle
import shutil
import sqlite3
import warnings
from pathlib import Path

import pytest

import farpickle
from farpickle._formats.checkpoint import header
from tests.reading.files import zstd

VALUE = {"step": 7, "losses": [0.5, 0.25], "name": "héllo", "raw": bytes(range(40))}
SAMPLES = Path(__file__).parent / "samples"


def damaged(data):
    yield from (data[:length] for length in range(len(data)))
    for bit in range(8 * len(data)):
        yield data[: bit // 8] + bytes([data[bit // 8] ^ 1 << bit % 8]) + data[bit // 8 + 1 :]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pkl"


@pytest.mark.parametrize("compress", [False, True, "weights"])
@pytest.mark.parametrize("source", ["path", "file", "bytes"])
def test_every_flip_and_every_cut_is_refused(path, compress, source, monkeypatch):
    monkeypatch.setattr(header, "library_versions", lambda: {"numpy": "2.0"})
    farpickle.save(VALUE, path, compress=compress)
    for data in damaged(path.read_bytes()):
        if source == "path":
            path.write_bytes(data)
        given = {"path": path, "file": io.BytesIO(data), "bytes": data}[source]
        with pytest.raises(farpickle.CorruptError):
            (farpickle.loads if source == "bytes" else farpickle.load)(given)


@pytest.mark.parametrize("compress", [False, True])
def test_nothing_runs_before_the_checksum_is_checked(path, tmp_path, compress):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    farpickle.save([Marker(), os.urandom(3_000_000)], path, compress=compress)
    data = bytearray(path.read_bytes())
    data[-10_000] ^= 1
    path.write_bytes(data)
    with pytest.raises(farpickle.CorruptError, match=r"model\.pkl.*damaged"):
        farpickle.load(path)
    assert not (tmp_path / "ran").exists()
    if not compress:
        farpickle.load(path, verify=False)
        assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd])
@pytest.mark.parametrize("kind", ["protocol 0", "protocol 5", "checkpoint"])
def test_packed_file_loads_whatever_its_name(path, pack, kind):
    farpickle.save(VALUE, path)
    path.write_bytes(pack(path.read_bytes() if kind == "checkpoint" else pickle.dumps(VALUE, int(kind[-1]))))
    with path.open("rb") as file:
        assert farpickle.load(file) == farpickle.load(path) == farpickle.load(str(path), mmap=True) == VALUE
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(farpickle.CorruptError, match=r"model\.pkl"):
        farpickle.load(path)


def test_checkpoint_after_other_pickles_is_verified(path):
    farpickle.save(VALUE, path)
    for data, expected in (path.read_bytes(), VALUE), (path.read_bytes().replace(b"step", b"stop"), None):
        file = io.BytesIO(pickle.dumps(1) + data)
        assert farpickle.load(file) == 1
        if expected is None:
            with pytest.raises(farpickle.CorruptError):
                farpickle.load(file)
        else:
            assert farpickle.load(file) == expected
            with pytest.raises(EOFError):
                farpickle.load(file)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        (b"\n<!DOCTYPE html><title>403</title>", "HTML page"),
        (b'{"error": "denied"}', "JSON"),
    ],
)
def test_failed_download_is_named(path, data, words):
    path.write_bytes(data)
    for source in (path, io.BytesIO(data)):
        with pytest.raises(pickle.UnpicklingError, match=words):
            farpickle.load(source)


@pytest.mark.parametrize(
    ("library", "write", "words"),
    [
        ("numpy", lambda numpy, file, array: numpy.save(file, array), "numpy.load"),
        ("numpy", lambda numpy, file, array: numpy.savez(file, array), "npz"),
    ],
)
def test_another_librarys_file_is_named(path, library, write, words):
    with path.open("wb") as file:
        write(pytest.importorskip(library), file, pytest.importorskip("numpy").arange(1000))
    with pytest.raises(pickle.UnpicklingError, match=words):
        farpickle.load(path)


@pytest.mark.parametrize(("today", "error"), [(None, "ModuleNotFoundError"), ("", "AttributeError")])
def test_missing_class_names_the_recorded_versions(processes, today, error):
    library = processes.write("zoo.py", "__version__ = '3.1.4'\nclass Net: pass")
    processes.run("import farpickle, zoo; farpickle.save(zoo.Net(), 'model.pkl')")
    library.unlink() if today is None else library.write_text(today)
    processes.run(f"""
        import unittest, farpickle
        with unittest.TestCase().assertRaises({error}) as caught:
            farpickle.load("model.pkl")
        assert "zoo 3.1.4" in caught.exception.__notes__[-1]
        """)


def test_later_format_is_refused(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(header, "FORMAT", header.FORMAT + 1)
        farpickle.save(VALUE, path)
    with pytest.raises(pickle.UnpicklingError, match="Upgrade farpickle"):
        farpickle.load(path)


def test_lost_files_and_databases_load_as_omitted(processes):
    (processes.folder / "work").mkdir()
    processes.run("""
        import logging, sqlite3, unittest, farpickle
        open("work/data.bin", "wb").close()
        database = sqlite3.connect("work/cache.db")
        database.execute("CREATE TABLE t (x)")
        resources = [
            open("work/train.log", "a"), open("work/data.bin", "rb"), logging.FileHandler("work/all.log"),
            database, database.cursor(),
        ]
        with unittest.TestCase().assertWarnsRegex(farpickle.CopyWarning, "train.log"):
            farpickle.save({"resources": resources, "weights": [1, 2]}, "model.pkl")
        """)
    whole = farpickle.load(processes.folder / "model.pkl")["resources"]
    assert isinstance(whole[3], sqlite3.Connection)
    assert whole[4].execute("SELECT * FROM t").fetchall() == []
    for resource in reversed(whole):
        resource.close()
    shutil.rmtree(processes.folder / "work")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        loaded = farpickle.load(processes.folder / "model.pkl")
    assert loaded["weights"] == [1, 2]
    assert [type(resource) for resource in loaded["resources"]] == [farpickle.Omitted] * 5
    assert [warning.category for warning in caught] == [farpickle.CopyWarning] * 5
    with pytest.raises(RuntimeError, match=r"obj\['resources'\]\[0\].*train\.log"):
        loaded["resources"][0].write("x")


def test_save_warns_of_a_password_without_printing_it(path):
    url = pytest.importorskip("sqlalchemy").make_url("postgresql://me:hunter2@127.0.0.1/db")
    with pytest.warns(farpickle.CopyWarning, match="password") as caught:
        farpickle.save(url, path)
    assert "hunter2" not in str(caught[0].message)


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_mapped_values_are_aligned_and_copy_on_write(path, library):
    module = pytest.importorskip(library)
    farpickle.save(["odd", module.ones(100_001), "length", module.ones(50_003)], path)
    mapped = farpickle.load(path, mmap=True)[1::2]
    for value in mapped:
        address = value.data_ptr() if library == "torch" else value.ctypes.data
        value += 1
        if os.name != "nt" and os.path.exists("/proc/self/maps"):  # Wine shows the host's /proc
            lines = [line for line in Path("/proc/self/maps").read_text().splitlines() if str(path) in line]
            ranges = [range(*(int(end, 16) for end in line.split()[0].split("-"))) for line in lines]
            assert any(address in mapping for mapping in ranges)
            assert address % 64 == 0
    assert [float(value.sum()) for value in farpickle.load(path)[1::2]] == [100_001, 50_003]
    farpickle.save(None, path)
    assert [float(value.sum()) for value in mapped] == [200_002, 100_006]


def test_what_is_built_on_a_lost_resource_does_not_stop_the_load(processes):
    for library in ("sqlalchemy", "h5py", "loguru"):
        pytest.importorskip(library)
    (processes.folder / "work").mkdir()
    processes.run("""
        import gzip, logging, tempfile, h5py, loguru, sqlalchemy, farpickle
        from sqlalchemy import orm
        engine = sqlalchemy.create_engine("sqlite:///work/a.db")
        with engine.begin() as connection:
            connection.exec_driver_sql("CREATE TABLE t (x)")
        with h5py.File("work/a.h5", "w") as file:
            file["x"] = [1]
        dataset, factory = h5py.File("work/a.h5")["x"], orm.sessionmaker(engine)
        loguru.logger.add("work/a.log")
        held = [
            engine, engine.connect(), factory, factory(), orm.scoped_session(factory), dataset, dataset.attrs,
            logging.StreamHandler(open("work/b.log", "a")), open("work/c.log", "a").write, loguru.logger,
            tempfile.NamedTemporaryFile("a", dir="work"), engine.execution_options(echo=True),
        ]
        farpickle.save({"held": held, "weights": [1, 2]}, "model.pkl")
        """)
    shutil.rmtree(processes.folder / "work")
    (processes.folder / "work").touch()  # so that nothing can make the folder again
    processes.run("import farpickle; assert farpickle.load('model.pkl')['weights'] == [1, 2]")


def test_bytes_of_a_pickle_are_not_taken_for_a_path():
    with pytest.raises(TypeError, match="use loads"):
        farpickle.load(pickle.dumps(VALUE))
