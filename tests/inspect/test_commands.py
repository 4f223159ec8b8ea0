"""farpickle inspect and farpickle verify, as a user runs them."""

import contextlib
import io
import json
import os
import pickle
import subprocess
import sys

import pytest

import farpickle
from farpickle._inspect.verdicts import DAMAGED, judge
from tests.support import HANG_S

FARPICKLE = [sys.executable, "-m", "farpickle"]


def command(*words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    child = subprocess.run([*FARPICKLE, *map(str, words)], text=True, timeout=HANG_S, **options)
    assert "Traceback" not in (child.stderr or "")
    return child


@pytest.fixture(params=[False, True], ids=["plain", "compressed"])
def checkpoint(request, tmp_path):
    farpickle.save({"step": range(3), "weights": bytes(300)}, tmp_path / "model", compress=request.param)
    return tmp_path / "model"


def test_inspect_reads_a_checkpoint(checkpoint):
    child = command("inspect", checkpoint, "--json")
    report = json.loads(child.stdout)
    assert (child.returncode, child.stderr, report["checksum"], report["pickles"]) == (0, "", "good", 1)
    assert report["versions"]["farpickle"] == farpickle.__version__
    assert report["largest"][0]["path"] == "obj['weights']"
    assert "  builtins.range\n" in command("inspect", checkpoint).stdout


def test_damage_is_status_1(checkpoint):
    assert command("verify", checkpoint).returncode == 0
    checkpoint.write_bytes(checkpoint.read_bytes()[:-1])
    for name in ("verify", "inspect"):
        child = command(name, checkpoint)
        assert child.returncode == 1
        assert "cut short" in child.stdout


@pytest.mark.parametrize("in_folder", [False, True])
def test_every_cut_of_a_checkpoint_is_damaged(checkpoint, in_folder):
    data = checkpoint.read_bytes()
    states = {judge(io.BytesIO(data[:n]), "model", in_folder, int).state for n in range(len(data))}
    assert states == {DAMAGED}


@pytest.mark.parametrize("in_folder", [False, True])
def test_no_flipped_bit_passes_unless_it_changes_nothing(checkpoint, in_folder):
    data, saved = checkpoint.read_bytes(), farpickle.load(checkpoint)
    for bit in [*range(8 * 40), *range(8 * 40, 8 * len(data), 7)]:
        flipped = bytearray(data)
        flipped[bit // 8] ^= 1 << bit % 8
        if not judge(io.BytesIO(flipped), "model", in_folder, int).is_bad:
            assert farpickle.load(io.BytesIO(flipped)) == saved, bit


def test_nothing_from_the_file_runs(tmp_path):
    (tmp_path / "trap.py").write_text("open('ran', 'w').close()\ndef f(): pass\n")
    (tmp_path / "a.pkl").write_bytes(b"ctrap\nf\n)R.")
    assert "trap.f" in command("inspect", "a.pkl", cwd=tmp_path).stdout
    assert "no checksum" in command("verify", "a.pkl", cwd=tmp_path).stdout
    assert not (tmp_path / "ran").exists()


def test_a_folder_is_searched(tmp_path):
    (tmp_path / "inner").mkdir()
    farpickle.save(1, tmp_path / "inner" / "good")
    files = {"old": pickle.dumps([1], 0), "notes": b"Some notes\n", "_SUCCESS": b"", ".farpickle-1": b"\x80"}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    child = command("verify", tmp_path)
    assert child.returncode == 0
    assert child.stdout.splitlines()[-1] == "4 files: 2 skipped, 1 ok, 1 no checksum"
    (tmp_path / "inner" / "cut").write_bytes(pickle.dumps([1])[:-1])
    assert command("verify", tmp_path).returncode == 1


@pytest.mark.skipif(os.name == "nt", reason="needs FIFOs and links")
def test_links_and_fifos_do_not_hang(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert command("verify", tmp_path).stdout == f"{tmp_path}/fifo: skipped: it is not a regular file\n"
    assert [command(name, tmp_path / "fifo").returncode for name in ("verify", "inspect")] == [2, 2]


@pytest.mark.parametrize("name", ["verify", "inspect"])
def test_another_kind_of_file_is_named(name, tmp_path):
    (tmp_path / "a.pkl").write_text("<html>404</html>")
    child = command(name, tmp_path / "a.pkl")
    assert child.returncode == 1
    assert "HTML page" in child.stdout


@pytest.mark.parametrize("words", [["verify"], ["verify", "absent"], ["inspect", "absent"], ["inspect", "."]])
def test_wrong_use_is_status_2(words, tmp_path):
    child = command(*words, cwd=tmp_path)
    assert (child.returncode, child.stdout) == (2, "")
    assert child.stderr


@pytest.mark.parametrize("name", ["verify", "inspect"])
def test_a_closed_pipe_is_quiet(name, checkpoint):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        child = command(name, checkpoint, stdout=closed)
    assert (child.returncode, child.stderr) == (0, "")


@pytest.mark.skipif(os.name == "nt", reason="needs a pty")
@pytest.mark.parametrize("name", ["verify", "inspect"])
def test_the_bar_shows_only_on_a_terminal(name, tmp_path):
    farpickle.save(bytes(40_000_000), tmp_path / "large")
    assert command(name, tmp_path / "large").stderr == ""
    screen, terminal = os.openpty()
    with open(terminal, "wb") as stderr:
        child = command(name, tmp_path / "large", stderr=stderr)
    shown = b""
    with open(screen, "rb", buffering=0) as file, contextlib.suppress(OSError):
        while chunk := file.read(4096):
            shown += chunk
    assert b"/40.0M" in shown
    assert child.returncode == 0
    assert "%|" not in child.stdout
