"""Bytecode that would crash the interpreter is never loaded."""

import importlib.util
import pickle
import pickletools
import sys

import pytest

import farpickle
from tests.support import run_as_cell

MAGIC = importlib.util.MAGIC_NUMBER
MAGIC_OF_3_9 = (3425).to_bytes(2, "little") + b"\r\n"
THIS_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
SOURCE = "def objective(x): return x * 2 + 1"


@pytest.fixture
def stream():
    return farpickle.dumps(run_as_cell(SOURCE)["objective"])


def code_span(stream):
    """Where the code lies: 4 bytes of magic number, 8 of checksum, then the marshalled code."""
    values = [value for _, value, _ in pickletools.genops(stream) if isinstance(value, bytes)]
    (blob,) = [value for value in values if value.startswith(MAGIC)]
    start = stream.index(blob)
    return start, start + len(blob)


@pytest.mark.parametrize("loader", [farpickle, pickle], ids=["farpickle", "pickle"])
def test_foreign_magic_number_is_refused_with_the_functions_name(stream, loader):
    start, _ = code_span(stream)
    with pytest.raises(farpickle.PythonVersionError) as caught:
        loader.loads(stream[:start] + MAGIC_OF_3_9 + stream[start + 4 :])
    assert "objective" in str(caught.value)
    assert THIS_VERSION in str(caught.value)


def test_damage_to_any_byte_of_the_code_is_noticed(stream):
    assert farpickle.loads(stream)(1) == 3
    start, end = code_span(stream)
    for position in range(start + len(MAGIC), end):
        damaged = bytearray(stream)
        damaged[position] ^= 1 << position % 8
        with pytest.raises(farpickle.CorruptError):
            farpickle.loads(damaged)


def test_both_errors_are_caught_as_unpickling_errors():
    assert issubclass(farpickle.PythonVersionError, pickle.UnpicklingError)
    assert issubclass(farpickle.CorruptError, pickle.UnpicklingError)


def test_function_from_another_python_is_refused_with_both_versions(processes, other_python):
    version = processes.run("import sys; print(*sys.version_info[:2], sep='.')", python=other_python).strip()
    data = processes.dump(f"{SOURCE}\nobj = objective", python=other_python)
    with pytest.raises(farpickle.PythonVersionError) as caught:
        farpickle.loads(data)
    for part in ("objective", version, THIS_VERSION):
        assert part in str(caught.value)


def test_data_crosses_python_versions(processes, other_python):
    processes.send(
        "obj = {'a': [1, 2.5, {b'c'}]}", "assert obj == {'a': [1, 2.5, {b'c'}]}", sender=other_python
    )
