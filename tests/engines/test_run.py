"""`farpickle run` is python with the engines hooked."""

import os
import signal
import subprocess
import sys

import pytest

FARPICKLE_RUN = [sys.executable, "-m", "farpickle", "run"]
DESCRIBE = """
    import os, sys
    print(sys.argv, sys.path, __name__, __file__, __package__, type(__loader__).__name__, sorted(globals()))
    print(sorted(os.environ.items()), getattr(sys.modules.get("sitecustomize"), "OWNER", None), input())
    """


def outcome(command, folder, **variables):
    child = subprocess.run(
        command, cwd=folder, input="typed\n", capture_output=True, text=True, env={**os.environ, **variables}
    )
    return child.returncode, child.stdout, child.stderr


@pytest.mark.parametrize("target", [["app/__main__.py"], ["-m", "app"], ["app"]], ids=" ".join)
@pytest.mark.parametrize(
    "ending",
    ["pass", "sys.exit(3)", "sys.exit('bye')", "1 / 0", "def (", "raise KeyboardInterrupt", "os.abort()"],
)
def test_script_cannot_tell_the_difference(processes, target, ending):
    processes.write("app/__main__.py", DESCRIBE, ending)
    words = [*target, "--help", "-m", "--", "two words"]
    expected = outcome([sys.executable, *words], processes.folder)
    assert expected[1] or expected[2]
    assert outcome([*FARPICKLE_RUN, *words], processes.folder) == expected


def test_users_sitecustomize_and_pythonpath_still_apply(processes):
    processes.write("site/sitecustomize.py", "OWNER = 'the user'")
    processes.write("script.py", DESCRIBE)
    path = str(processes.folder / "site")
    expected = outcome([sys.executable, "script.py"], processes.folder, PYTHONPATH=path)
    assert "the user" in expected[1]
    assert outcome([*FARPICKLE_RUN, "script.py"], processes.folder, PYTHONPATH=path) == expected


@pytest.mark.parametrize("options", [[], ["-I"], ["-O", "-X", "utf8"]], ids=" ".join)
def test_engines_are_hooked_under_interpreter_options(tmp_path, options):
    code = "import sys; print(sys.modules['farpickle._engines'].installed(), sys.flags.optimize)"
    _, output, errors = outcome([sys.executable, *options, "-m", "farpickle", "run", "-c", code], tmp_path)
    assert "'ray'" in output, errors
    assert output.split()[-1] == str(options.count("-O"))


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
def test_signal_reaches_the_script(processes):
    script = processes.write("script.py", "import time; print(flush=True); time.sleep(300)")
    with subprocess.Popen([*FARPICKLE_RUN, script], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        child.terminate()
    assert child.returncode == -signal.SIGTERM


@pytest.mark.parametrize("words", [[], ["missing.py"], ["-I", "script.py"]], ids=" ".join)
def test_wrong_use_exits_with_2(tmp_path, words):
    status, _, errors = outcome([*FARPICKLE_RUN, *words], tmp_path)
    assert status == 2
    assert errors
    assert "Traceback" not in errors
