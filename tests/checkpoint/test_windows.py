"""What only Windows does: refusing to open, replace or rename what is held open."""

import errno
import os
import stat
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import numpy as np
import pytest

import farpickle
from farpickle._storage import retrying
from tests.support import HANG_S

if sys.platform != "win32":
    pytest.skip("needs Windows; `make test-windows` runs it under Wine", allow_module_level=True)

import _winapi

SHARE_NOTHING, SHARE_READING = 0, 1
REFUSALS = 5


class Holder:
    """Keeps a file open, as another program would. Share modes bind the same process too."""

    def __init__(self, path, share_mode=SHARE_NOTHING):
        self.handle = _winapi.CreateFile(
            str(path), _winapi.GENERIC_READ, share_mode, _winapi.NULL, _winapi.OPEN_EXISTING, 0, _winapi.NULL
        )

    def release(self):
        if self.handle is not None:
            _winapi.CloseHandle(self.handle)
            self.handle = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.release()


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only while a retry sleeps. `wake` is called after REFUSALS sleeps."""
    clock = SimpleNamespace(sleeps=[], wake=lambda: None)

    def sleep(seconds):
        clock.sleeps.append(seconds)
        if len(clock.sleeps) == REFUSALS:
            clock.wake()

    monkeypatch.setattr(retrying, "time", SimpleNamespace(sleep=sleep, monotonic=lambda: sum(clock.sleeps)))
    return clock


@pytest.fixture
def path(tmp_path):
    farpickle.save("old", tmp_path / "model.pkl")
    return tmp_path / "model.pkl"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "old.txt").write_text("old")
    return tmp_path / "run"


def names_beside(path):
    return set(os.listdir(path.parent)) - {path.name}


def assert_names_path_and_holder(error, path):
    assert error.filename == str(path)
    assert "another process holds it open" in str(error)
    assert "antivirus" in str(error)


@pytest.mark.parametrize("share_mode", [SHARE_NOTHING, SHARE_READING])
def test_save_waits_out_a_holder(path, clock, share_mode):
    with Holder(path, share_mode) as holder:
        clock.wake = holder.release
        farpickle.save("new", path)
    assert len(clock.sleeps) >= REFUSALS
    assert farpickle.load(path) == "new"
    assert not names_beside(path)


def test_load_waits_out_a_holder(path, clock):
    with Holder(path) as holder:
        clock.wake = holder.release
        assert farpickle.load(path) == "old"
    assert len(clock.sleeps) >= REFUSALS


@pytest.mark.parametrize("share_mode", [SHARE_NOTHING, SHARE_READING])
def test_save_held_past_the_deadline_keeps_the_old_checkpoint(path, clock, share_mode):
    with Holder(path, share_mode), pytest.raises(PermissionError) as caught:
        farpickle.save("new", path)
    assert_names_path_and_holder(caught.value, path)
    assert caught.value.winerror in (5, 32)
    assert sum(clock.sleeps) >= retrying.DEADLINE_S
    assert farpickle.load(path) == "old"
    assert not names_beside(path)


def test_load_held_past_the_deadline_names_the_path(path, clock):
    with Holder(path), pytest.raises(PermissionError) as caught:
        farpickle.load(path)
    assert_names_path_and_holder(caught.value, path)
    assert sum(clock.sleeps) >= retrying.DEADLINE_S


def test_errors_that_will_not_pass_are_not_retried(tmp_path, clock):
    with pytest.raises(FileNotFoundError):
        farpickle.load(tmp_path / "absent.pkl")
    with pytest.raises(IsADirectoryError):
        farpickle.load(tmp_path)
    with pytest.raises(IsADirectoryError):
        farpickle.save(1, tmp_path)
    assert not clock.sleeps


@pytest.mark.parametrize("name", ["模型 é.pkl", "a b;[c]%d%", ".hidden"], ids=range(3))
@pytest.mark.parametrize("form", ["{folder}/{name}", "{name}", "{drive}{name}", r"\\?\{folder}\{name}"])
def test_every_form_of_path(tmp_path, monkeypatch, form, name):
    monkeypatch.chdir(tmp_path)
    given = form.format(folder=tmp_path, drive=tmp_path.drive, name=name)
    for value in (1, 2):
        farpickle.save(value, given)
        assert farpickle.load(os.fsencode(given)) == value
    assert os.listdir(tmp_path) == [name]


def test_a_mapped_load_does_not_block_a_later_save(path, clock):
    weights = np.arange(1 << 20)
    farpickle.save(weights, path)
    loaded = farpickle.load(path, mmap=True)
    farpickle.save("new", path)
    assert not clock.sleeps
    assert farpickle.load(path) == "new"
    assert np.array_equal(loaded, weights)


@pytest.mark.parametrize("mode", ["ab", "rb"])
def test_a_file_that_is_deleted_on_closing_is_opened_again(path, mode):
    with tempfile.NamedTemporaryFile(mode, dir=path.parent) as original:
        os.write(original.fileno(), b"first")
        original.seek(0)
        with pytest.warns(farpickle.CopyWarning):
            farpickle.save(original, path)
        with farpickle.load(path) as copy:
            if mode == "ab":
                copy.write(b", second")
            else:
                assert copy.read() == b"first"
        assert os.path.getsize(original.name) == len(b"first, second" if mode == "ab" else b"first")


def refuse_renames(monkeypatch, refuses, code=5):
    """Windows will not rename a folder that holds an open file. Wine does, so the fault is injected."""
    rename = os.rename

    def refusing(source, target):
        if refuses(source, target):
            raise PermissionError(errno.EACCES, "Access is denied", source, code, target)
        rename(source, target)

    monkeypatch.setattr(os, "rename", refusing)


def replace_folder(folder):
    with farpickle.atomic_directory(folder) as scratch:
        (scratch / "new.txt").write_text("new")


REFUSED_RENAMES = {
    "of the old folder": lambda source, target: target.endswith(".old"),
    "of the new folder": lambda source, target: source.endswith(".tmp"),
}


@pytest.mark.parametrize("code", [5, 32, 33])
@pytest.mark.parametrize("which", REFUSED_RENAMES)
def test_atomic_directory_waits_out_a_refused_rename(folder, clock, monkeypatch, which, code):
    held = REFUSED_RENAMES[which]
    refuse_renames(monkeypatch, lambda *names: held(*names) and len(clock.sleeps) < REFUSALS, code)
    replace_folder(folder)
    assert len(clock.sleeps) >= REFUSALS
    assert os.listdir(folder) == ["new.txt"]
    assert not names_beside(folder)


@pytest.mark.parametrize("which", REFUSED_RENAMES)
def test_atomic_directory_refused_past_the_deadline_keeps_the_old_folder(folder, clock, monkeypatch, which):
    refuse_renames(monkeypatch, REFUSED_RENAMES[which])
    with pytest.raises(PermissionError) as caught:
        replace_folder(folder)
    assert_names_path_and_holder(caught.value, folder)
    assert os.listdir(folder) == ["old.txt"]
    assert (folder / "old.txt").read_text() == "old"
    assert not names_beside(folder)


def test_atomic_directory_replaces_read_only_files(folder):
    (folder / "old.txt").chmod(stat.S_IREAD)
    replace_folder(folder)
    assert os.listdir(folder) == ["new.txt"]
    assert not names_beside(folder)


STALLED_WRITER = """
    import sys
    import farpickle

    class Stall:
        def __reduce__(self):
            print("writing", flush=True)
            sys.stdin.read()
            return str, ("stalled",)

    with farpickle.atomic_directory("run") as scratch:
        (scratch / "part.txt").write_text("part")
        farpickle.save(Stall(), "model.pkl")
    """


@pytest.fixture
def stalled_writer(processes, tmp_path):
    """A process in the middle of writing a file and a folder. It goes on when its input is closed."""
    script = processes.write("scripts/writer.py", STALLED_WRITER)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-B", script], cwd=tmp_path, text=True, **pipes) as writer:
        try:
            assert writer.stdout.readline() == "writing\n"
            yield writer
        finally:
            writer.kill()


def temporary_names(path):
    return {name for name in names_beside(path) if name.startswith(".farpickle-")}


def test_a_live_writers_files_are_kept(path, stalled_writer):
    before = temporary_names(path)
    assert len(before) == 2
    farpickle.save("new", path)
    assert temporary_names(path) == before
    stalled_writer.stdin.close()
    assert stalled_writer.wait(HANG_S) == 0
    assert farpickle.load(path) == "stalled"
    assert os.listdir(path.parent / "run") == ["part.txt"]
    assert not temporary_names(path)


def test_a_killed_writers_files_are_swept(path, stalled_writer):
    stalled_writer.kill()
    stalled_writer.wait(HANG_S)
    assert len(temporary_names(path)) == 2
    assert farpickle.load(path) == "old"
    farpickle.save("new", path)
    assert not temporary_names(path)
