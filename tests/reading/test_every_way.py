"""A file gives the same value or the same error, whichever way it comes in."""

import gzip
import json
import pickle
import subprocess
import sys

import pytest

from farpickle._cli import main
from tests.reading.files import VALUE, files, joblib, legacy_torch
from tests.reading.ways import WAYS
from tests.support import HANG_S


def outcome(way, path):
    """None for the right value, or else the error's type and its cause, without the file's name."""
    try:
        assert way(path) == VALUE
    except pickle.UnpicklingError as error:
        return type(error), str(error).partition(": ")[2].rstrip(".")
    return None


def the_one_outcome(path):
    outcomes = {name: outcome(way, path) for name, way in WAYS.items()}
    assert outcomes == dict.fromkeys(WAYS, outcomes["path"])
    return outcomes["path"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pkl"


@pytest.mark.parametrize("name", files())
def test_every_way_in_agrees(path, capsys, name):
    data, words = files()[name]
    path.write_bytes(data)
    _, cause = the_one_outcome(path) or (None, None)
    assert cause is None if words is None else words in cause

    assert main(["inspect", "--json", str(path)]) == bool(words)
    errors = json.loads(capsys.readouterr().out)["errors"]
    assert errors[0].startswith(cause) if cause else errors == []
    assert main(["verify", str(path)]) == bool(words)
    assert (cause or "") in capsys.readouterr().out


@pytest.mark.parametrize("name", ["protocol 5 in xz", "checkpoint", "half of checkpoint", "page", "empty"])
@pytest.mark.parametrize("command", ["inspect", "verify"])
def test_commands_read_a_pipe_as_they_read_a_file(path, name, command):
    def run(argument, **streams):
        line = [sys.executable, "-m", "farpickle", command, argument]
        child = subprocess.run(line, capture_output=True, timeout=HANG_S, **streams)
        return child.returncode, child.stdout.removeprefix(argument.encode())

    data, words = files()[name]
    path.write_bytes(data)
    assert run("-", input=data) == run(str(path))
    assert run("-", input=data)[0] == bool(words)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_joblibs_oldest_format_is_refused_by_name(path, capsys, pack):
    path.write_bytes(pack(joblib()))
    kind, cause = the_one_outcome(path)
    assert (kind, "joblib.load" in cause) == (pickle.UnpicklingError, True)
    main(["verify", str(path)])
    assert "DAMAGED" not in capsys.readouterr().out


@pytest.mark.parametrize("missing", [1, 2000, 4010, 4060])
def test_legacy_torch_file_that_is_cut_fails_verify(path, capsys, missing):
    path.write_bytes(legacy_torch())
    assert main(["verify", str(path)]) == 0
    path.write_bytes(legacy_torch()[:-missing])
    assert main(["verify", str(path)]) == main(["verify", str(path.parent)]) == 1
    assert capsys.readouterr().out.count("DAMAGED") == 2


def test_joblib_file_loads_whole_by_every_way(path):
    np, library = pytest.importorskip("numpy"), pytest.importorskip("joblib")
    library.dump({"columns": np.array(["a", "b"], object), "weights": np.ones(3)}, path)
    assert {repr(way(path)) for way in WAYS.values()} == {repr(library.load(path))}


def test_number_that_starts_a_legacy_torch_file_can_be_pickled(path):
    path.write_bytes(pickle.dumps(number := pickle.loads(legacy_torch())))
    assert [way(path) for way in WAYS.values()] == [number] * len(WAYS)
