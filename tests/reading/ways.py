"""Every way in. Each takes the path of a file, and returns the object."""

import contextlib
import io
import os
import threading

import farpickle


@contextlib.contextmanager
def pipe(data, buffering=-1):
    def feed():
        with contextlib.suppress(OSError), open(writing, "wb") as end:  # the reader may give up early
            end.write(data)

    reading, writing = os.pipe()
    feeder = threading.Thread(target=feed)
    feeder.start()
    try:
        with open(reading, "rb", buffering) as end:
            yield end
    finally:
        feeder.join()


class Bare:
    """All that pickle asks of a file."""

    def __init__(self, data):
        file = io.BytesIO(data)
        self.read, self.readline = file.read, file.readline


def _unpickler(file):
    return farpickle.Unpickler(file).load()


def _from(opener, load=farpickle.load):
    def way(path):
        with opener(path) as file:
            return load(file)

    return way


WAYS = {
    "path": farpickle.load,
    "mapped path": lambda path: farpickle.load(str(path), mmap=True),
    "file": _from(lambda path: open(path, "rb")),  # noqa: SIM115
    "unbuffered file": _from(lambda path: open(path, "rb", 0)),  # noqa: SIM115
    "file with a tiny buffer": _from(lambda path: open(path, "rb", 3)),  # noqa: SIM115
    "BytesIO": lambda path: farpickle.load(io.BytesIO(path.read_bytes())),
    "bare file": lambda path: farpickle.load(Bare(path.read_bytes())),
    "pipe": _from(lambda path: pipe(path.read_bytes())),
    "unbuffered pipe": _from(lambda path: pipe(path.read_bytes(), 0)),
    "loads": lambda path: farpickle.loads(path.read_bytes()),
    "loads of a view": lambda path: farpickle.loads(memoryview(bytearray(path.read_bytes()))),
    "Unpickler": _from(lambda path: open(path, "rb"), _unpickler),  # noqa: SIM115
    "Unpickler on a pipe": _from(lambda path: pipe(path.read_bytes()), _unpickler),
}
