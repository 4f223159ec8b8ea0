import pytest

import farpickle

h5py = pytest.importorskip("h5py")


@pytest.fixture
def path(tmp_path):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["group/rows"] = [1, 2, 3]
    return tmp_path / "data.h5"


def test_read_only_handles_are_reopened(processes, path):
    processes.send(
        """
        import h5py
        file = h5py.File("data.h5", rdcc_nbytes=12345)
        obj = file, file["group"], file["group/rows"], file["group"].attrs
        """,
        """
        file, group, rows, attributes = obj
        assert file.mode == "r" and file.id.get_access_plist().get_cache()[2] == 12345
        assert rows[:].tolist() == group["rows"][:].tolist() == [1, 2, 3] and dict(attributes) == {}
        """,
    )


def test_writable_and_closed_files_are_refused(path):
    with h5py.File(path, "a") as file, pytest.raises(farpickle.UnpicklableError, match="writing"):
        farpickle.dumps(file["group/rows"])
    with pytest.raises(farpickle.UnpicklableError, match="closed"):
        farpickle.dumps(file)


def test_a_different_or_missing_file_is_an_error(path):
    with h5py.File(path) as file:
        data = farpickle.dumps(file)
    with h5py.File(path, "a") as file:
        file["group/rows"][0] = 9
    with pytest.raises(OSError, match="differ"):
        farpickle.loads(data)
    path.unlink()
    with pytest.raises(FileNotFoundError):
        farpickle.loads(data)
