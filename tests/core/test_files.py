"""load takes one pickle from a stream and leaves the rest."""

import io
import os
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

import farpickle
from tests.support import HANG_S, every_protocol

VALUES = [{"a": [1, "two"]}, None, "line\nbreak"]


@every_protocol
@pytest.mark.parametrize("buffering", [0, -1], ids=["raw", "buffered"])
def test_load_from_a_pipe_leaves_what_follows(protocol, buffering):
    read_end, write_end = os.pipe()
    with open(write_end, "wb") as pipe:
        for value in VALUES:
            farpickle.dump(value, pipe, protocol)
        pipe.write(b"the rest")
    with open(read_end, "rb", buffering=buffering) as pipe:
        assert [farpickle.load(pipe) for _ in VALUES] == VALUES
        assert pipe.read() == b"the rest"


@every_protocol
@pytest.mark.parametrize("buffering", [0, -1], ids=["raw", "buffered"])
def test_load_returns_while_the_sender_keeps_the_socket_open(protocol, buffering):
    sender, receiver = socket.socketpair()
    receiver.settimeout(HANG_S)
    with sender, receiver, receiver.makefile("rb", buffering) as file:
        for value in VALUES:
            sender.sendall(farpickle.dumps(value, protocol))
            assert farpickle.load(file) == value


def test_value_larger_than_a_raw_pipe_arrives_whole():
    value = [os.urandom(1_000_000), list(range(50_000))]
    read_end, write_end = os.pipe()

    def send():
        with open(write_end, "wb") as pipe:
            farpickle.dump(value, pipe)

    with ThreadPoolExecutor(1) as pool, open(read_end, "rb", buffering=0) as pipe:
        pool.submit(send)
        assert farpickle.load(pipe) == value


@every_protocol
def test_file_position_is_right_after_stop(tmp_path, protocol):
    data = farpickle.dumps(list(range(30_000)), protocol)
    path = tmp_path / "stream.pkl"
    path.write_bytes(data + b"the rest")
    with path.open("rb") as file:
        farpickle.load(file)
        assert file.tell() == len(data)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_loads_takes_any_buffer_and_ignores_what_follows(kind):
    assert farpickle.loads(kind(farpickle.dumps(VALUES) + b"the rest")) == VALUES


def test_errors_of_the_file_reach_the_caller():
    class Failing(io.RawIOBase):
        def write(self, data):
            raise OSError("disk full")

        def readinto(self, buffer):
            raise OSError("bad sector")

    with pytest.raises(OSError, match="disk full"):
        farpickle.dump(VALUES, Failing())
    with pytest.raises(OSError, match="bad sector"):
        farpickle.load(Failing())
