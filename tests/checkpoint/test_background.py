"""save(wait=False)."""

import io
import multiprocessing
import os
import subprocess
import sys
import threading

import pytest

import farpickle
from tests.support import HANG_S, join


class Gated(io.BytesIO):
    def __init__(self):
        super().__init__()
        self.gate = threading.Event()

    def write(self, data):
        assert self.gate.wait(HANG_S)
        return super().write(data)


@pytest.mark.parametrize("compress", [False, "weights"])
def test_it_stores_the_moment_of_the_call(compress):
    np = pytest.importorskip("numpy")
    state, file = {"weights": np.ones(1 << 18), "raw": bytearray(1 << 17), "steps": [1]}, Gated()
    future = farpickle.save(state, file, wait=False, compress=compress)
    state["weights"] += 1
    state["raw"][:] = b"changed"
    state["steps"].append(2)
    assert not future.done()
    assert not future.cancel()
    file.gate.set()
    assert future.result() is None
    copy = farpickle.loads(file.getvalue())
    assert (copy["weights"].max(), copy["raw"], copy["steps"]) == (1, bytes(1 << 17), [1])


def test_refusal_is_raised_at_once_and_takes_no_room(tmp_path):
    for _ in range(3):
        with pytest.raises(farpickle.UnpicklableError):
            farpickle.save([(i for i in "a")], tmp_path / "a", wait=False)
    assert not os.listdir(tmp_path)


def test_saves_land_in_order_and_a_third_waits():
    file, walked = Gated(), threading.Event()

    class Third:
        def __reduce__(self):
            walked.set()
            return int, (3,)

    futures = [farpickle.save(number, file, wait=False) for number in (1, 2)]
    third = threading.Thread(target=lambda: futures.append(farpickle.save(Third(), file, wait=False)))
    third.start()
    assert not walked.wait(0.2)
    file.gate.set()
    third.join()
    farpickle.save(4, file)
    file.seek(0)
    assert [farpickle.load(file) for _ in range(4)] == [1, 2, 3, 4]
    assert [future.result() for future in futures] == [None] * 3


def test_relative_path_means_the_folder_of_the_call(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    futures = [farpickle.save([bytes(1 << 22), number], "a", wait=False) for number in range(2)]
    monkeypatch.chdir(tmp_path.parent)
    futures[1].result()
    assert farpickle.load(tmp_path / "a")[1] == 1


def run(processes, *source):
    script = processes.write("job.py", "import atexit, farpickle, gc, sys", *source)
    command = [sys.executable, script]
    return subprocess.run(command, cwd=processes.folder, capture_output=True, text=True, timeout=HANG_S)


WAYS = {
    "kept": "future = SAVE",
    "dropped": "SAVE; gc.collect()",
    "before exit 0": "SAVE; sys.exit(0)",
    "in an exit function": "atexit.register(lambda: SAVE)",
    "in a thread that outlives the script": """
        import threading
        threading.Thread(target=lambda: threading.main_thread().join() or SAVE).start()
        """,
    **{
        f"in a child of {method}": f"""
            import multiprocessing
            def work(): SAVE
            if __name__ == "__main__":
                child = multiprocessing.get_context({method!r}).Process(target=work)
                child.start(), child.join(), sys.exit(child.exitcode)
            """
        for method in multiprocessing.get_all_start_methods()
    },
}


@pytest.mark.parametrize("way", WAYS)
def test_exit_waits_and_a_lost_save_is_never_silent(processes, way):
    job = join("log = open('log', 'a'); atexit.register(log.write, 'end')", WAYS[way])
    good = run(
        processes, job.replace("SAVE", "farpickle.save(bytes(1 << 23), 'a', wait=False, compress=True)")
    )
    assert (good.returncode, good.stderr) == (0, "")
    assert farpickle.load(processes.folder / "a") == bytes(1 << 23)
    (processes.folder / "log").unlink()
    lost = run(processes, job.replace("SAVE", "farpickle.save(1, 'missing/b', wait=False)"))
    assert lost.returncode == 1
    assert lost.stderr.count("the background save of") == 1
    assert "FileNotFoundError" in lost.stderr
    assert "end" in (processes.folder / "log").read_text()


def test_failure_that_was_collected_is_the_callers_business(processes):
    done = run(processes, "assert farpickle.save(1, 'missing/b', wait=False).exception().errno")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_child_does_not_wait_for_its_parents_saves(processes):
    processes.run("""
        import os, sys, threading, farpickle
        class Slow:
            gate = threading.Event()
            def write(self, data): self.gate.wait()
        futures = [farpickle.save(1, Slow(), wait=False) for _ in "ab"]
        if not (child := os.fork()):
            sys.exit(farpickle.save(2, "a", wait=False).result())
        assert os.waitpid(child, 0)[1] == 0 and farpickle.load("a") == 2
        Slow.gate.set()
        """)
