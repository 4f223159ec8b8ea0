"""save() leaves the old file or the new one, and nothing else."""

import errno
import os
import pickle
import random
import stat
import subprocess
import sys
import time

import pytest

import farpickle
from farpickle._storage.atomic_file import atomic_file
from tests.support import every_protocol

posix_only = pytest.mark.skipif(os.name == "nt", reason="POSIX modes, links and limits")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc or /dev/full")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "run").mkdir()
    farpickle.save("previous", tmp_path / "run" / "model.pkl")
    return tmp_path / "run" / "model.pkl"


def assert_untouched(path):
    assert farpickle.load(path) == "previous"
    assert os.listdir(path.parent) == [path.name]


@every_protocol
def test_checkpoint_is_a_plain_pickle(path, protocol):
    value = {"weights": bytes(100_000), "step": 3}
    farpickle.save(value, path, protocol=protocol)
    assert pickle.loads(path.read_bytes()) == farpickle.loads(path.read_bytes()) == value
    assert farpickle.load(path) == farpickle.load(path, mmap=True) == value


def test_compressed_checkpoint_unpacks_to_the_same_bytes(path):
    zstd = __import__("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd").zstd
    value = list(range(1000)) * 1000
    farpickle.save(value, path)
    plain = path.read_bytes()
    farpickle.save(value, path, compress=True)
    assert zstd.decompress(path.read_bytes()) == plain
    assert farpickle.load(path, mmap=True) == value


@pytest.mark.parametrize("compress", [False, True])
def test_unsendable_object_leaves_the_previous_checkpoint(path, compress):
    with pytest.raises(farpickle.UnpicklableError, match=r"obj\[1\]"):
        farpickle.save([bytes(3_000_000), (i for i in [1])], path, compress=compress)
    assert_untouched(path)


def test_interrupt_leaves_the_previous_checkpoint(path):
    class Interrupted:
        def __reduce__(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        farpickle.save(Interrupted(), path)
    assert_untouched(path)


@posix_only
def test_file_size_limit_leaves_the_previous_checkpoint(path, processes):
    processes.run(f"""
        import errno, resource, farpickle
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        try:
            farpickle.save(bytes(1_000_000), {str(path)!r})
        except OSError as error:
            assert (error.errno, error.filename) == (errno.EFBIG, {str(path)!r})
        else:
            raise AssertionError("saved")
        """)
    assert_untouched(path)


@linux_only
def test_full_disk_leaves_the_previous_checkpoint(processes, tmp_path):
    script = processes.write(
        "fill.py",
        """
        import errno, os, unittest, farpickle
        farpickle.save("previous", "disk/model.pkl")
        for value in bytes(3_000_000), list(range(1_000_000)):
            with unittest.TestCase().assertRaises(OSError) as caught:
                farpickle.save(value, "disk/model.pkl")
            assert (caught.exception.errno, caught.exception.filename) == (errno.ENOSPC, "disk/model.pkl")
            assert (farpickle.load("disk/model.pkl"), os.listdir("disk")) == ("previous", ["model.pkl"])
        """,
    )
    (tmp_path / "disk").mkdir()
    command = 'unshare --mount sh -c \'mount -t tmpfs -o size=1m none disk && exec "$@"\' - "$@"'
    if subprocess.run(["sh", "-c", command, "-", "true"], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("cannot mount a small disk here")
    subprocess.run(["sh", "-c", command, "-", sys.executable, script], cwd=tmp_path, check=True)


def test_kill_at_random_moments_leaves_a_whole_checkpoint(path, processes):
    script = processes.write(
        "writer.py",
        """
        import itertools, sys
        from farpickle import save
        print(flush=True)
        for step in itertools.count():
            save([step, bytes([step % 256]) * 2_000_000, step], sys.argv[1], compress=step % 3 == 2)
        """,
    )
    moments, left_behind = random.Random(0), 0
    for _ in range(20 if os.name == "nt" else 100):
        with subprocess.Popen([sys.executable, script, path], stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            time.sleep(moments.uniform(0, 0.05))
            writer.kill()
        value = farpickle.load(path)
        assert value == "previous" or value == [value[0], bytes([value[0] % 256]) * 2_000_000, value[0]]
        assert len(os.listdir(path.parent)) <= 2
        left_behind += len(os.listdir(path.parent)) - 1
    assert left_behind, "no kill came during a save"
    farpickle.save("under another name", path.with_name("next.pkl"))
    assert sorted(os.listdir(path.parent)) == ["model.pkl", "next.pkl"]


def test_live_writers_temporary_file_stays(path, processes):
    with atomic_file(path) as file:
        file.write(pickle.dumps("slow"))
        processes.run(f"import farpickle; farpickle.save('quick', {str(path)!r})")
        farpickle.save("from this process", path)
    assert farpickle.load(path) == "slow"


@posix_only
def test_symlink_is_written_through_even_if_dangling(path, tmp_path):
    link = tmp_path / "latest"
    link.symlink_to(os.path.relpath(path, tmp_path))
    for value in (1, 2):
        farpickle.save(value, link)
        assert link.is_symlink()
        assert farpickle.load(path) == value
        path.unlink()


@posix_only
def test_mode_is_kept_and_a_new_file_follows_the_umask(path):
    path.chmod(0o604)
    before = os.umask(0o027)
    try:
        farpickle.save(1, path)
        farpickle.save(1, path.with_name("new"))
    finally:
        os.umask(before)
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.with_name("new"))] == [0o604, 0o640]


@linux_only
@pytest.mark.parametrize("name", [b"n" * 255, b"\xff\xfe", b"two\nlines", b"-", b"*[a]"], ids=range(5))
def test_any_legal_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    farpickle.save(1, name)
    assert (os.listdir(b"."), farpickle.load(name)) == ([name], 1)


@posix_only
def test_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        farpickle.save("through", tmp_path / "pipe")
        assert farpickle.load(reader) == "through"
    assert (tmp_path / "pipe").is_fifo()


def test_errors_name_the_users_path(path):
    missing = str(path.parent / "absent" / "model.pkl")
    with pytest.raises(FileNotFoundError) as caught:
        farpickle.save(1, missing)
    assert (caught.value.errno, caught.value.filename) == (errno.ENOENT, missing)
    with pytest.raises(IsADirectoryError):
        farpickle.save(1, path.parent)
    with pytest.raises(ValueError, match="buffer_callback"):
        farpickle.save(1, path, buffer_callback=print)
    assert_untouched(path)


@linux_only
@pytest.mark.parametrize("compress", [False, True])
def test_two_gigabytes_are_streamed(processes, compress):
    pytest.importorskip("torch")
    processes.run(f"""
        import os, torch, farpickle
        def peak(): return 1024 * int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
        model = {{"large": torch.ones(2**28), "layers": [torch.ones(2**20) for _ in range(256)]}}
        before = peak()
        farpickle.save(model, os.devnull, compress={compress})
        assert peak() - before < 100e6, peak() - before
        """)
