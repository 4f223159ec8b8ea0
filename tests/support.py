"""Round trips, and scripts that run as __main__ in fresh interpreters."""

import functools
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import farpickle
from farpickle import _core

HAS_PRIVATE_LAYOUTS = _core.PRIVATE_LAYOUTS
HANG_S = 300  # only ends a child that hangs; no test measures time
PROTOCOLS = range(6)
STRICT = {"by_value": False, "rebuild": False}
NO_PYTHONS = "FARPICKLE_PYTHONS lists no interpreter of another version; `make test-matrix` sets it"

needs_private_layouts = pytest.mark.skipif(
    not HAS_PRIVATE_LAYOUTS, reason="the public API refuses this, as tests/core/test_public_api.py shows"
)
needs_python_3_11 = pytest.mark.skipif(sys.version_info < (3, 11), reason="needs Python 3.11")
every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


@functools.cache
def listed_pythons():
    """The interpreters in FARPICKLE_PYTHONS, by version: {"3.11": path}."""
    ask = "import sys; print(*sys.version_info[:2], sep='.', end='')"
    paths = filter(None, os.environ.get("FARPICKLE_PYTHONS", "").split(os.pathsep))
    return {subprocess.check_output([path, "-c", ask], text=True): path for path in paths}


def round_trip(obj, protocol=None, **options):
    return farpickle.loads(farpickle.dumps(obj, protocol, **options))


def run_as_cell(source, **names):
    """The globals left by `source`, run as a notebook runs a cell: nothing in it is importable."""
    namespace = {"__name__": "__main__", **names}
    exec(compile(textwrap.dedent(source), "<cell>", "exec"), namespace)
    return namespace


class Unfitted:
    """Travels with a CopyWarning."""

    fit = get_params = None

    def __getstate__(self):
        return {"model_": self.model_}


def join(*pieces):
    return "\n".join(textwrap.dedent(piece) for piece in pieces) + "\n"


class Processes:
    """Runs scripts in one folder, which is also their working directory and first import path."""

    def __init__(self, folder: Path, standalone_too=False):
        self.folder = folder
        self.standalone_too = standalone_too

    def write(self, name, *source):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(join(*source), encoding="utf-8")
        return path

    def run(self, *source, name="script.py", python=sys.executable, env=None):
        """Run the pieces of source as one script and return its output. It must exit with 0."""
        child = subprocess.run(
            [str(python), "-B", "-X", "faulthandler", "-X", "utf8", str(self.write(name, *source))],
            cwd=self.folder,
            env={**os.environ, "PYTHONOPTIMIZE": "", **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=HANG_S,
        )
        if child.returncode != 0:
            pytest.fail(f"{name} exited with {child.returncode}\n{child.stdout}{child.stderr}", pytrace=False)
        return child.stdout

    def dump(self, source, *, name="sender.py", python=sys.executable, **options):
        """The stream for the `obj` that `source` defines. `options` go to farpickle.dump."""
        save = f"""
            import farpickle as _farpickle
            with open("stream.pkl", "wb") as _file:
                _farpickle.dump(obj, _file, **{options!r})
            """
        self.run(source, save, name=name, python=python)
        return (self.folder / "stream.pkl").read_bytes()

    def load(self, data, check, *, before="", loader="farpickle", name="receiver.py", python=sys.executable):
        """Run `before`, load `data` as `obj` with the module named `loader`, then run `check`."""
        (self.folder / "stream.pkl").write_bytes(data)
        load = f"""
            import {loader} as _loader
            with open("stream.pkl", "rb") as _file:
                obj = _loader.load(_file)
            """
        return self.run(before, load, check, name=name, python=python)

    def load_without_farpickle(self, data, check):
        hide = "import sys; sys.modules['farpickle'] = None"
        return self.load(data, check, before=hide, loader="pickle")

    def send(self, source, check, *, sender=sys.executable, receiver=sys.executable, **options):
        """Carry the `obj` of `source` to another process, where the asserts of `check` must hold."""
        if self.standalone_too and "farpickle" not in check:
            self.load_without_farpickle(self.dump(source, standalone=True, **options), check)
        return self.load(self.dump(source, python=sender, **options), check, python=receiver)
