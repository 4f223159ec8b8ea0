"""Loads a stream in a fresh interpreter, to see what fails there."""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import IO, NamedTuple, NoReturn

from farpickle import _core
from farpickle._explain.advice import described

_CHILD = (
    "import sys; _, result, *sys.path[:] = sys.argv; del sys.argv[1:]; "
    f"from {__name__} import load_and_exit; load_and_exit(result)"
)
_LOOK_AT_LOADING = (
    "Look at the __setstate__ and __reduce__ methods involved, and at what their modules import."
)


class Outcome(NamedTuple):
    reason: str  # empty if it loaded
    advice: str
    warnings: list[str]


def load_and_exit(result: str) -> NoReturn:
    """The child's side. The stream is its standard input."""
    reason = advice = ""
    with warnings.catch_warnings(record=True) as caught:
        try:
            _loaded = _core.load(sys.stdin.buffer)  # kept, so that its finalizers delete nothing
        except BaseException as error:  # noqa: BLE001 - the parent reports whatever ends this process
            reason = f"Loading it in a fresh interpreter fails. {described(error)}"
            advice = " ".join(map(str, getattr(error, "__notes__", ()))) or _LOOK_AT_LOADING
    Path(result).write_text(json.dumps([reason, advice, [str(warning.message) for warning in caught]]))
    os._exit(0)  # without waiting for threads that loading started


def try_loading(stream: IO[bytes], timeout: float) -> Outcome:
    """The child has this process's import path, as a worker of multiprocessing would."""
    stream.flush()
    stream.seek(0)
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        try:
            child = subprocess.run(
                [sys.executable, "-c", _CHILD, result, *map(str, sys.path)],
                stdin=stream,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            reason = f"Loading it in a fresh interpreter did not end within {timeout:g} seconds."
            return Outcome(reason, "Look for a __setstate__ or an import that waits, or raise timeout=.", [])
        if result.exists():
            return Outcome(*json.loads(result.read_text()))
    how = f"signal {-child.returncode}" if child.returncode < 0 else f"exit status {child.returncode}"
    return Outcome(f"Loading it ended the fresh interpreter with {how}.", _LOOK_AT_LOADING, [])
