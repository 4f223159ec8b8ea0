"""farpickle explain, in a process of its own."""

import json
import subprocess
import sys

import pytest

from tests.support import HANG_S

SCRIPT = """
    import atexit, dataclasses, os, socket, threading, time

    print("noise")
    os.write(1, b"noise")
    atexit.register(print, "noise")

    @dataclasses.dataclass
    class Job:
        part: object

    def busy():
        thread = threading.Thread(target=time.sleep, args=(6000,))
        thread.start()
        return Job(thread)

    if __name__ == "__main__":
        raise SystemExit("the main block ran")
    """


@pytest.fixture
def command(processes):
    processes.write("job.py", SCRIPT)
    processes.write("broken.py", "x = 1\n1 / 0")
    processes.write("leaves.py", "raise SystemExit(0)")

    def run(*words):
        line = [sys.executable, "-m", "farpickle", *words]
        return subprocess.run(line, cwd=processes.folder, capture_output=True, text=True, timeout=HANG_S)

    return run


@pytest.mark.parametrize("source", ["job.py", "job"])
def test_json_is_not_spoiled_by_the_scripts_prints(command, source):
    done = command("explain", f"{source}:Job(lambda: 1)", "--json", "--try-load")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (0, True)
    assert report.keys() == {"ok", "problems", "warnings", "rebuilt", "size", "largest", "local_modules"}


def test_culprit_gives_status_1_though_its_thread_runs_on(command):
    done = command("explain", "job.py:busy()")
    assert done.returncode == 1
    assert "busy().part  (threading.Thread)" in done.stdout


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ([], "COMMAND"),
        (["explain", "job.py"], "file.py:expression"),
        (["explain", "missing.py:x"], "no file"),
        (["explain", "missing:x"], "No module named"),
        (["explain", "job.py:nothing"], "NameError"),
        (["explain", "job.py:1 +"], "not a Python expression"),
        (["explain", "broken.py:x"], "line 2. ZeroDivisionError"),
        (["explain", "leaves.py:x"], "SystemExit"),
    ],
)
def test_wrong_use_gives_status_2_and_no_traceback(command, words, text):
    done = command(*words)
    assert (done.returncode, done.stdout) == (2, "")
    assert text in done.stderr
    assert "Traceback" not in done.stderr
