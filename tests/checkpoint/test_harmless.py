"""Saving never does harm, wherever the path leads."""

import errno
import os
import socket
import sys
import time

import pytest

import farpickle
from farpickle._storage import scratch
from farpickle._storage.atomic_file import write_for_engine
from farpickle._storage.merging import merge_into

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, POSIX users and modes")


@pytest.fixture
def no_renaming(monkeypatch):
    def refuse(source, target):
        raise OSError(errno.ENOSYS, "Function not implemented", source, None, target)

    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, refuse)


@on_linux
@pytest.mark.parametrize("folder", ["/dev/fd", "/proc/self/fd", "link"])
def test_descriptor_gets_the_bytes(tmp_path, folder):
    with open(tmp_path / "held", "w+b") as held:
        (tmp_path / "link").symlink_to(f"/dev/fd/{held.fileno()}")
        farpickle.save([1], tmp_path / "link" if folder == "link" else f"{folder}/{held.fileno()}")
        assert farpickle.load(held) == [1]


@on_linux
def test_what_is_write_protected_stays(processes):
    processes.folder.chmod(0o777)
    processes.run("""
        import farpickle, os, unittest
        def replace_folder():
            with farpickle.atomic_directory("latest") as folder: farpickle.save("new", "best.pkl")
        replace_folder()
        farpickle.save("old", "best.pkl"), farpickle.load("best.pkl")
        os.chmod("best.pkl", 0o444), os.chmod("latest", 0o555)
        os.seteuid(os.geteuid() or 65534)
        for call in (lambda: farpickle.save("new", "best.pkl"), replace_folder):
            with unittest.TestCase().assertRaisesRegex(PermissionError, "write-protected"): call()
        assert farpickle.load("best.pkl") == "old"
        """)


@pytest.mark.usefixtures("no_renaming")
def test_mount_that_cannot_rename_keeps_the_old_file_and_says_why(tmp_path):
    (tmp_path / "model.pkl").write_text("old")
    with pytest.raises(OSError, match=r"renaming fails.*model\.pkl"):
        farpickle.save("new", tmp_path / "model.pkl")
    with pytest.raises(OSError, match="renaming fails"), farpickle.atomic_directory(tmp_path / "latest"):
        pass
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("model.pkl", "old")]


@pytest.mark.usefixtures("no_renaming")
def test_engine_writes_in_place_there(tmp_path):
    assert not merge_into(str(tmp_path), pytest.fail)
    write_for_engine(str(tmp_path / "model.pt"), lambda file: file.write(b"new"))
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("model.pt", "new")]


def sweep_as_another_host(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(socket, "gethostname", lambda: "another-host")
        patch.setattr(scratch, "_try_lock", lambda descriptor: True)
        farpickle.save(1, folder / "metrics.pkl")


def age(*paths):
    for path in paths:
        os.utime(path, (time.time() - 200_000,) * 2)


def test_another_host_spares_a_folder_whose_files_still_change(tmp_path, monkeypatch):
    with farpickle.atomic_directory(tmp_path / "latest") as folder:
        (folder / "shards").mkdir()
        (folder / "shards/first").touch()
        age(folder, folder / "shards")
        sweep_as_another_host(tmp_path, monkeypatch)
    assert os.listdir(tmp_path / "latest/shards") == ["first"]


@on_linux
def test_folder_that_another_host_removed_is_not_published(tmp_path, monkeypatch):
    def write():
        with farpickle.atomic_directory(tmp_path / "latest") as folder:
            (folder / "first").touch()
            age(folder, folder / "first")
            sweep_as_another_host(tmp_path, monkeypatch)
            (folder / "second").mkdir(parents=True)

    (tmp_path / "latest/old").mkdir(parents=True)
    with pytest.raises(FileNotFoundError, match="removed while"):
        write()
    assert os.listdir(tmp_path / "latest") == ["old"]


def test_names_listed_grow_with_the_number_of_files(tmp_path, monkeypatch):
    listed, own = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda folder: listed.append(len(names := own(folder))) or names)
    for number in range(2000):
        write_for_engine(str(tmp_path / str(number)), lambda file: None)
    assert 0 < sum(listed) < 2000 * 250


ARRAYS = {
    "strided": "numpy.ones(12_000_000)[::2]",
    "broadcast": "numpy.broadcast_to(numpy.arange(3000.0), (2000, 3000))",
    "recarray": "numpy.ones(6_000_000, 'i4,f4').view(numpy.recarray)",
    "matrix": "numpy.ones((3000, 2000), order='F').view(numpy.matrix)",
    "masked": "numpy.ma.masked_array(numpy.ones(6_000_000), numpy.arange(6_000_000) % 3 == 0, fill_value=7)",
    "unmasked": "numpy.ma.masked_array(numpy.ones(6_000_000))",
    "memmap": "numpy.memmap('mapped', 'f8', 'w+', shape=(3000, 4000))[:, ::2]",
    "chararray": "numpy.char.array(numpy.full(2_000_000, 'abcdef'))",
    "dates": "numpy.arange(6_000_000).astype('M8[s]').reshape(100, 200, 300).transpose(1, 0, 2)",
    "read-only": "numpy.frombuffer(bytes(48_000_000), 'M8[s]').reshape(100, 200, 300).transpose(1, 0, 2)",
    "swapped": "numpy.ones(6_000_000, '>f8')",
}


@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
def test_memory_stays_flat_for_every_kind_of_array(processes, array):
    pytest.importorskip("numpy")
    processes.run(f"""
        import farpickle, numpy, pickle, tracemalloc
        array = {array}
        farpickle.save(array[:1], "array.pkl")
        tracemalloc.start()
        farpickle.save(array, "array.pkl")
        assert tracemalloc.get_traced_memory()[1] < array.nbytes / 4
        tracemalloc.stop()
        def look_at(copy):
            return type(copy), copy.dtype, copy.shape, copy.tobytes(), copy.flags.writeable, repr(copy)
        assert look_at(farpickle.load("array.pkl")) == look_at(pickle.loads(pickle.dumps(array, 5)))
        """)


def test_checkpoint_outlives_a_dataset_on_disk(processes):
    pytest.importorskip("datasets")
    source = """
        import datasets, farpickle, shutil, warnings
        datasets.Dataset.from_dict({"a": [1, 2]}).save_to_disk("rows")
        rows = datasets.load_from_disk("rows")
        train = datasets.concatenate_datasets([rows, rows]).select([3])
        state = {"step": 3, "data": datasets.DatasetDict(train=train)}
        with warnings.catch_warnings(record=True) as told:
            warnings.simplefilter("always")
            farpickle.save(state, "state.pkl")
            assert farpickle.load("state.pkl")["data"]["train"][0] == {"a": 2}
            shutil.rmtree("rows")
            loaded = farpickle.load("state.pkl")
        assert (loaded["step"], type(loaded["data"]["train"])) == (3, farpickle.Omitted)
        assert [each.category for each in told].count(farpickle.CopyWarning) == 2
        """
    processes.run(source, env={"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"})
