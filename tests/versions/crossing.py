"""Runs many cases with one sending and one receiving process. Each case is a script of its own."""

import json
import os
import subprocess
import textwrap

from tests.support import listed_pythons

# A case leaves `sent`, the names to send. Its checks run on the sender, on arrival, and after a second trip.
_DRIVER = """
import json, pathlib, sys, traceback, warnings
import farpickle

step, failures = sys.argv[1], {}
for script in sorted(pathlib.Path().glob("case_*.py")):
    before, after = (script.with_suffix(f".{number}") for number in (int(step) - 1, step))
    try:
        if step == "0":
            names = {"__name__": "__main__"}
            exec(compile(script.read_text(), str(script.resolve()), "exec"), names)
            sent = {name: names[name] for name in names["sent"].split()}
        elif before.exists():
            sent = farpickle.loads(before.read_bytes())
        else:
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("error", farpickle.CopyWarning)
            warnings.filterwarnings("ignore", "(?s).*arrives as a (copy|new)")
            stream = farpickle.dumps(sent, portable=True)
        checks = script.with_suffix(".checks")
        exec(compile(checks.read_text(), str(checks), "exec"), {"__name__": "__main__", **sent})
        after.write_bytes(stream)
    except Exception:
        failures[script.stem] = traceback.format_exc()
print(json.dumps(failures))
"""

_HELPERS = """
import sys
def raises(kind, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except kind:
        return True
    return False
"""


def cross(python_pair, folder, cases, not_in_3_10=()):
    """Fails with every case that does not work on the sender, on the receiver, or back on the sender."""
    sender, receiver = python_pair
    if listed_pythons().get("3.10") in python_pair:
        cases = {name: case for name, case in cases.items() if name not in not_in_3_10}
    for name, (source, checks) in cases.items():
        (folder / f"case_{name}.py").write_text(textwrap.dedent(source))
        (folder / f"case_{name}.checks").write_text(_HELPERS + textwrap.dedent(checks))
    failures = []
    for step, python in enumerate((sender, receiver, sender)):
        command = [os.fspath(python), "-c", _DRIVER, str(step)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0, done.stderr
        failures += [f"{name} after {step} trips: {text}" for name, text in json.loads(done.stdout).items()]
    assert not failures, "\n".join(failures)
