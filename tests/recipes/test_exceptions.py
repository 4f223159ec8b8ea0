"""Exceptions of any constructor."""

import builtins
import dataclasses
import json
import subprocess

import pytest

import farpickle
from tests.support import every_protocol, round_trip


class Keywords(OSError):
    __slots__ = ("user",)

    def __init__(self, *, user):
        super().__init__(13, "denied", "file", None, "other")
        self.user = user


@dataclasses.dataclass(frozen=True)
class Frozen(Exception):
    code: int


class Group(getattr(builtins, "ExceptionGroup", Exception)):
    def __new__(cls, errors, code):
        return super().__new__(cls, f"code {code}", errors)


class Mixed(ValueError, FileNotFoundError):
    def __init__(self, first, second):
        super().__init__(first + second)

    def __getstate__(self):
        return vars(self)


class Reducing(Exception):
    def __reduce__(self):
        return str, ("its own way",)


SAMPLES = [
    Keywords(user="batch"),
    Frozen(code=3),
    Group([KeyError(1), Keywords(user="a")], 7),
    Mixed("a", "b"),
    BlockingIOError(11, "again", 5),
    OSError("only text"),
    SyntaxError("bad", ("file", 1, 2, "text")),
    UnicodeDecodeError("utf-8", b"\xff", 0, 1, "invalid"),
    ModuleNotFoundError("gone", name="gone", path="here"),
    AttributeError("none", name="x", obj=(n for n in ())),
    StopIteration(4),
    SystemExit(2),
    subprocess.CalledProcessError(returncode=1, cmd="ls"),
    json.JSONDecodeError("bad", "{", 1),
]
FIELDS = ("user", "code", "errno", "filename2", "characters_written", "lineno", "name", "value", "start")


@every_protocol
@pytest.mark.parametrize("error", SAMPLES, ids=lambda error: type(error).__name__)
def test_exception_arrives_the_same_with_its_cause(error, protocol):
    for cause in (None, KeyError("cause")):
        BaseException.__cause__.__set__(error, cause)
        copy = round_trip(error, protocol, fix_imports=False)
        assert (type(copy), str(copy), repr(copy.args)) == (type(error), str(error), repr(error.args))
        assert [getattr(copy, name, 0) for name in FIELDS] == [getattr(error, name, 0) for name in FIELDS]
        assert repr(copy.__cause__) == repr(cause)


def test_cause_that_cannot_travel_arrives_as_text():
    error, cause = ValueError("outer"), KeyError("middle")
    cause.source = (n for n in ())
    error.__cause__ = error.__context__ = cause
    cause.__cause__ = OSError("root")
    copy = round_trip(error)
    assert "KeyError: 'middle'" in str(copy.__cause__)
    assert copy.__context__ is copy.__cause__
    assert repr(copy.__cause__.__cause__) == "OSError('root')"


def test_long_and_circular_chains_travel():
    first = error = ValueError(0)
    for number in range(2000):
        error.__context__ = error = ValueError(number)
    error.__context__ = first
    link = copy = round_trip(first)
    for _ in range(2001):
        link = link.__context__
    assert link is copy


@every_protocol
def test_os_error_keeps_its_subclass(protocol):
    assert type(round_trip(FileNotFoundError(2, "missing", "name"), protocol)) is FileNotFoundError


def test_own_reducer_decides():
    assert round_trip(Reducing()) == "its own way"


def test_ordinary_exceptions_load_without_farpickle(processes):
    error = subprocess.CalledProcessError(1, "ls")
    error.__cause__ = FileNotFoundError(2, "missing", "name")
    error.__notes__ = ["note"]
    check = "assert (obj.cmd, obj.__notes__, obj.__cause__.filename) == ('ls', ['note'], 'name')"
    processes.load_without_farpickle(farpickle.dumps(error), check)
