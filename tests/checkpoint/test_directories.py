"""atomic_directory replaces a folder whole, or leaves it."""

import os
import stat
import subprocess
import sys

import pytest

import farpickle
from farpickle._storage import directories


@pytest.fixture(params=["exchange", "renames"])
def target(request, tmp_path, monkeypatch):
    if request.param == "renames":
        monkeypatch.setattr(directories, "_exchange", lambda first, second: False)
    (tmp_path / "run").mkdir()
    with farpickle.atomic_directory(tmp_path / "run/latest") as folder:
        (folder / "old").write_text("old")
    return tmp_path / "run/latest"


def contents(target):
    return os.listdir(target.parent), os.listdir(target)


def test_folder_is_replaced_on_exit_and_not_merged(target):
    with farpickle.atomic_directory(target) as folder:
        (folder / "shards").mkdir()
        farpickle.save(1, folder / "shards/0.pkl")
        assert os.listdir(target) == ["old"]
    assert contents(target) == (["latest"], ["shards"])
    assert farpickle.load(target / "shards/0.pkl") == 1


def test_error_leaves_the_old_folder(target):
    with pytest.raises(FileNotFoundError, match="absent"), farpickle.atomic_directory(target) as folder:
        (folder / "absent").read_text()
    assert contents(target) == (["latest"], ["old"])


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes and links")
def test_symlink_and_mode_are_kept(target, tmp_path):
    target.chmod(0o750)
    (tmp_path / "link").symlink_to(target)
    with farpickle.atomic_directory(f"{tmp_path}/link/") as folder:
        (folder / "new").touch()
    assert contents(target) == (["latest"], ["new"])
    assert stat.S_IMODE(target.stat().st_mode) == 0o750


def test_file_in_the_way_is_an_error(target):
    with pytest.raises(NotADirectoryError), farpickle.atomic_directory(target / "old"):
        pass
    assert (target / "old").read_text() == "old"


def test_old_folder_comes_back_after_a_kill_between_the_renames(target, processes):
    script = processes.write(
        "killed.py",
        f"""
        import os, farpickle
        from farpickle._storage import directories
        directories._exchange = lambda first, second: False
        rename = os.rename
        os.rename = lambda source, target: (rename(source, target), os._exit(9))
        with farpickle.atomic_directory({str(target)!r}) as folder:
            (folder / "new").touch()
        """,
    )
    assert subprocess.run([sys.executable, script]).returncode == 9
    assert not target.exists()
    with pytest.raises(ZeroDivisionError), farpickle.atomic_directory(target):
        _ = 1 / 0
    assert contents(target) == (["latest"], ["old"])
