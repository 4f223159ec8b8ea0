"""Each way to install gives a working package outside the checkout.

The sdist and the git URL hold what is committed; the wheel holds the work tree.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]

pytestmark = pytest.mark.packaging
needs_git = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")


def call(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def build(kind, folder):
    call(sys.executable, "-m", "build", f"--{kind}", "--outdir", folder / "dist", ROOT, cwd=folder)
    (product,) = (folder / "dist").iterdir()
    return product


def assert_installs(requirement, processes):
    home = processes.folder / "env"
    venv.create(home, symlinks=os.name != "nt")
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    call(sys.executable, "-m", "pip", "--python", python, "install", requirement, cwd=processes.folder)
    processes.send(
        "offset = 2; obj = lambda x: x + offset",
        """
        import importlib.util, pathlib, sys
        import farpickle

        assert obj(40) == 42
        package = pathlib.Path(farpickle.__file__).resolve().parent
        assert package.is_relative_to(pathlib.Path(sys.prefix).resolve())
        assert (package / "py.typed").is_file()
        assert list(package.glob("*.pyi"))
        for name in ("cloudpickle", "numpy", "torch"):
            assert importlib.util.find_spec(name) is None, name
        """,
        sender=python,
        receiver=python,
    )


def test_wheel_installs(processes):
    assert_installs(build("wheel", processes.folder), processes)


@needs_git
def test_sdist_installs(processes):
    assert_installs(build("sdist", processes.folder), processes)


@needs_git
def test_git_url_installs(processes):
    assert_installs(f"git+{ROOT.as_uri()}", processes)


def test_build_lists_every_c_file():
    # One that is missing would show only at import, as an undefined symbol.
    listed = (ROOT / "meson.build").read_text(encoding="utf-8")
    sources = [path.relative_to(ROOT).as_posix() for path in ROOT.glob("src/core/**/*.c")]
    assert [source for source in sources if f"'{source}'" not in listed] == []
