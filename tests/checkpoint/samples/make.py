"""Writes the samples of today's format with the running Python. Existing samples are never replaced.

Run it in this folder, in a way that keeps absolute paths out of the files:

    python -c "import runpy; runpy.run_path('make.py', run_name='__main__')"
"""

import collections
import dataclasses
import enum
import functools
import queue
import sys
import threading
import typing
import warnings
import weakref
from pathlib import Path

import numpy as np

import farpickle
from farpickle._formats.checkpoint import FORMAT

T = typing.TypeVar("T")
SCALE = 3


class Stage(enum.Enum):
    TRAIN = 1
    TEST = 2


class Pair(typing.NamedTuple):
    left: int
    right: int = 2


@dataclasses.dataclass(frozen=True)
class Settings(typing.Generic[T]):
    stage: Stage
    sizes: tuple = (1, 2)


class Base:
    def predict(self, x):
        return x * SCALE


class Model(Base):
    def __init__(self):
        self.lock, self.jobs, self.itself = threading.Lock(), queue.Queue(), weakref.ref(self)
        self.jobs.put("job")

    def predict(self, x):
        return super().predict(x) + 1


class Failure(Exception):
    def __init__(self, step, *, loss):
        super().__init__(f"step {step}")
        self.loss = loss


def contents():
    offset = 5
    return {
        "data": [None, True, 2**70, 0.5, "é", b"raw", {1}, collections.OrderedDict(a=(1,))],
        "array": np.arange(20_000, dtype="<i4").reshape(100, 200) % 7,
        "closure": lambda x: x + offset,
        "cached": functools.lru_cache(lambda x: -x),
        "model": Model(),
        "settings": Settings(Stage.TEST),
        "pair": Pair(1),
        "error": Failure(3, loss=0.25),
        "omitted": (i for i in [1]),
    }


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "(?s).*signal", farpickle.CopyWarning)
    stem = "format{}-python{}.{}".format(FORMAT, *sys.version_info[:2])
    options = {"omit": ["obj['omitted']"], "portable": True}
    writers = {
        "checkpoint": lambda path: farpickle.save(contents(), path, **options),
        "compressed": lambda path: farpickle.save(contents(), path, compress=True, **options),
        "weights": lambda path: farpickle.save(contents(), path, compress="weights", **options),
        "stream": lambda path: path.write_bytes(farpickle.dumps(contents(), **options)),
    }
    for kind, write in writers.items():
        if not (path := Path(__file__).with_name(f"{stem}-{kind}.pkl")).exists():
            write(path)
