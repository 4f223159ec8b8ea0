"""Each script in ray_jobs runs once, on a cluster of its own. Each of its checks is a test here."""

import functools
import importlib.util
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import HANG_S

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs Ray")

JOBS = Path(__file__).with_name("ray_jobs")
EXAMPLES = Path(__file__).parents[2] / "examples"
CHECKS = [
    (job, check)
    for job in ("core", "two_nodes", "libraries")
    for check in re.findall(r"^def check_(\w+)", (JOBS / f"{job}.py").read_text(), re.MULTILINE)
]


def python(folder, *arguments):
    command = [sys.executable, "-B", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=HANG_S)


@pytest.fixture(scope="module")
def outcomes_of(tmp_path_factory):
    @functools.cache
    def run(job):
        record = tmp_path_factory.mktemp(job) / "outcomes.json"
        child = python(record.parent, JOBS / f"{job}.py", record)
        return json.loads(record.read_text()) if child.returncode == 0 else {}, child.stderr

    return run


@pytest.mark.parametrize(("job", "check"), CHECKS)
def test_on_a_cluster(outcomes_of, job, check):
    outcomes, errors = outcomes_of(job)
    outcome = outcomes.get(f"check_{check}", errors)
    if outcome != "ok":
        pytest.fail(outcome, pytrace=False)


@pytest.mark.parametrize(
    ("example", "failure"),
    [("graph_on_ray", "Could not serialize the argument"), ("tune_transformers", "annot pickle")],
)
def test_example_needs_only_farpickle_run(tmp_path, example, failure):
    script = EXAMPLES / f"{example}.py"
    plain = python(tmp_path, script)
    assert plain.returncode == 1
    assert failure in plain.stderr
    hooked = python(tmp_path, "-m", "farpickle", "run", script)
    assert hooked.returncode == 0, hooked.stderr
    assert "ok" in hooked.stdout.splitlines()


def test_ray_with_other_internals_is_left_alone(processes):
    processes.run("""
        import pytest, ray, farpickle
        del ray._private.serialization.SerializationContext._serialize_to_msgpack
        with pytest.warns(RuntimeWarning, match="leaves ray alone"):
            farpickle.install("ray")
        assert ray.cloudpickle.dumps is ray.cloudpickle.cloudpickle.dumps
        """)


def test_every_module_with_a_hook_is_watched():
    from farpickle import _engines

    assert set(importlib.import_module("farpickle._engines.ray").HOOKS) == set(_engines.ENGINES["ray"])
