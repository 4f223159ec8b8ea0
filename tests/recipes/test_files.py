"""Open files and log handlers."""

import bz2
import gzip
import io
import logging.handlers
import lzma
import os
import tempfile

import pytest

import farpickle
from tests.support import every_protocol, needs_private_layouts, round_trip

LINES = "".join(f"été {n}\r\n" for n in range(3000))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "data").write_bytes(LINES.encode())
    return tmp_path / "data"


@needs_private_layouts
@pytest.mark.parametrize("newline", [None, "", "\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "latin-1"])
@pytest.mark.parametrize("opener", [open, gzip.open, bz2.open, lzma.open])
def test_text_goes_on_in_the_middle_of_a_loop(path, opener, encoding, newline):
    with opener(path, "wb") as file:
        file.write(LINES.encode(encoding))
    with opener(path, "rt", encoding=encoding, errors="replace", newline=newline) as file:
        next(file)
        with round_trip(file) as copy:
            assert (copy.encoding, copy.errors) == (encoding, "replace")
            rest = list(file)
            assert list(copy) == rest
    assert (len(rest), rest[0].strip()) == (2999, "été 1")


@every_protocol
@pytest.mark.parametrize("buffering", [0, -1])
def test_binary_file_keeps_its_offset_after_a_change_of_folder(path, monkeypatch, buffering, protocol):
    monkeypatch.chdir(path.parent)
    with open("data", "rb", buffering) as file:
        file.read(7)
        data = farpickle.dumps(file, protocol)
        monkeypatch.chdir(path.parent.parent)
        with farpickle.loads(data) as copy:
            assert (type(copy), copy.read()) == (type(file), file.read())


def test_different_or_missing_file_is_an_error_but_text_brings_its_contents(path):
    with open(path, "rb") as binary, open(path, encoding="utf-8") as text:
        text.readline()
        binary, text = farpickle.dumps(binary), farpickle.dumps(text)
    path.write_bytes(LINES.upper().encode())
    with pytest.raises(OSError, match="contents differ"):
        farpickle.loads(binary)
    assert farpickle.loads(text).readline() == "été 1\n"
    path.unlink()
    with pytest.raises(FileNotFoundError):
        farpickle.loads(binary)
    assert farpickle.loads(text).readline() == "été 1\n"


@pytest.mark.parametrize("mode", ["a", "a+"])
def test_appending_keeps_what_was_written(tmp_path, mode):
    with open(tmp_path / "log", mode, encoding="utf-16", newline="\r\n") as file:
        file.write("one\n")
        with round_trip(file) as copy:
            copy.write("two\n")
    assert (tmp_path / "log").read_bytes() == "one\r\ntwo\r\n".encode("utf-16")


@pytest.mark.parametrize("mode", ["w", "wb", "r+b", "w+b"])
def test_file_being_written_is_refused(path, mode):
    with open(path, mode) as file, pytest.raises(farpickle.UnpicklableError, match="being written"):
        farpickle.dumps(file)


@pytest.mark.parametrize("opener", [open, gzip.open, bz2.open])
@pytest.mark.parametrize("mode", ["rt", "rb", "wt", "wb", "ab"])
def test_closed_file_arrives_closed_and_touches_nothing(path, opener, mode):
    with opener(path, mode) as file:
        pass
    path.write_text("kept")
    copy = round_trip(file)
    assert (type(copy), copy.closed, path.read_text()) == (type(file), True, "kept")


def test_copy_of_a_temporary_file_does_not_delete_it():
    with tempfile.NamedTemporaryFile("a") as file:
        round_trip(file).close()
        assert os.path.exists(file.name)


def test_null_device_and_memory_streams_travel():
    with open(os.devnull, "w") as null, round_trip(null) as copy:
        assert copy.write("x") == 1
    text = io.TextIOWrapper(io.BytesIO(b"a\nb\n"), "ascii")
    text.readline()
    assert round_trip(text).read() == text.read() == "b\n"


def test_standard_streams_and_their_buffers_are_the_receivers_own(processes):
    streams = "(sys.stdout, sys.stdout.buffer, sys.stderr)"
    processes.send(f"import sys; obj = {streams}", f"import sys; assert obj == {streams}")


@pytest.mark.parametrize(
    "make",
    [
        "logging.FileHandler('log', 'w')",
        "WatchedFileHandler('log', 'w')",
        "RotatingFileHandler('log')",
        "MemoryHandler(9, target=RotatingFileHandler('log', 'w'))",
        "logging.StreamHandler(open('log', 'a'))",
    ],
)
def test_handler_writes_on_without_truncating(processes, make):
    emit = "obj.handle(logging.makeLogRecord({{'msg': '{}', 'levelno': 20}}))"
    processes.send(
        f"import logging\nfrom logging.handlers import *\nobj = {make}\n{emit.format('sender')}",
        f"import logging\n{emit.format('receiver')}",
    )
    assert (processes.folder / "log").read_text().split() == ["sender", "receiver"]


def test_null_handler_needs_no_farpickle():
    assert b"farpickle" not in farpickle.dumps(logging.NullHandler())
