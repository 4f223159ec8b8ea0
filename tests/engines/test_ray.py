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


@pytest.mark.parametrize(
    ("part", "words", "is_hooked"),
    [
        ("ray.remote_function.pickle_dumps", "leaves ray alone", False),
        ("ray._private.serialization.SerializationContext._serialize_to_msgpack", "diagnosis", True),
    ],
)
def test_missing_part_costs_the_engine_only_if_it_is_needed(processes, part, words, is_hooked):
    processes.run(f"""
        import pytest, ray, farpickle
        own = ray.cloudpickle.dumps, ray.util.inspect_serializability
        del {part}
        with pytest.warns(RuntimeWarning) as caught:
            farpickle.install("ray")
        assert {words!r} in str(caught[-1].message)
        assert (ray.cloudpickle.dumps is not own[0]) == {is_hooked}
        assert ray.util.inspect_serializability is own[1]
        """)


def test_every_module_with_a_hook_is_watched():
    from farpickle import _engines

    assert set(importlib.import_module("farpickle._engines.ray").HOOKS) == set(_engines.ENGINES["ray"])
