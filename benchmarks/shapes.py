"""Further kinds of object, so that tuning serves more than the 14 workloads. All inputs are seeded."""

from __future__ import annotations

import collections
import datetime as dt
import operator
import random
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from workloads import Workload, run_as_script, word

SHAPES: dict[str, Callable[[float], Workload]] = {}


def shape(build: Callable[[float], Workload]) -> Callable[[float], Workload]:
    SHAPES[build.__name__] = build
    return build


class Sample:
    def __init__(self, key: int, rng: random.Random) -> None:
        self.key = key
        for name in ("label", "weight", "note"):
            if rng.random() < 0.5:
                setattr(self, name, rng.random())

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other)


class Cached(Sample):
    def __getstate__(self) -> dict[str, Any]:
        state = self.__dict__.copy()
        state.pop("cache", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)


class RowError(Exception):
    pass


@shape
def task_graph(scale: float) -> Workload:
    size = int(20_000 * scale)
    return Workload({("add", i, 0): (operator.add, ("load", i, 0), ("load", i + 1, 0)) for i in range(size)})


@shape
def optional(scale: float) -> Workload:
    rng = random.Random(1)
    return Workload([Sample(i, rng) for i in range(int(20_000 * scale))])


@shape
def own_state(scale: float) -> Workload:
    rng = random.Random(2)
    return Workload([Cached(i, rng) for i in range(int(20_000 * scale))])


@shape
def errors(scale: float) -> Workload:
    kinds = (RowError, ValueError, FileNotFoundError)
    failures = [kinds[i % 3](2, f"row {i}") for i in range(int(10_000 * scale))]
    return Workload(failures, lambda a, b: repr(a) == repr(b))


@shape
def sets(scale: float) -> Workload:
    rng = random.Random(3)
    return Workload(
        [{word(rng) if i % 2 else rng.randrange(10**6) for _ in range(20)} for i in range(int(5000 * scale))]
    )


@shape
def mappings(scale: float) -> Workload:
    rng = random.Random(4)
    index = collections.defaultdict(list, {word(rng): [i, i + 1] for i in range(int(15_000 * scale))})
    return Workload([index, collections.Counter(map(str.upper, index)), collections.deque(range(len(index)))])


@shape
def ordered(scale: float) -> Workload:
    rng = random.Random(5)
    return Workload(
        [collections.OrderedDict((word(rng), i) for i in range(10)) for _ in range(int(5000 * scale))]
    )


@shape
def dates(scale: float) -> Workload:
    first = dt.datetime(2024, 1, 1, tzinfo=dt.UTC)
    steps = [dt.timedelta(hours=i) for i in range(int(10_000 * scale))]
    return Workload([(first + step, (first + step).date(), step) for step in steps])


@shape
def paths(scale: float) -> Workload:
    rng = random.Random(6)
    return Workload([PurePosixPath(f"/data/{word(rng)}/{i}.jpg") for i in range(int(10_000 * scale))])


@shape
def wide_text(scale: float) -> Workload:
    rng = random.Random(7)
    alphabets = ["абвгдежзиклмн  ", "数据模型训练测试。", "abcdefghij klé ", "smile 🙂 "]
    return Workload(
        ["".join(rng.choices(alphabets[i % 4], k=rng.randint(5, 300))) for i in range(int(10_000 * scale))]
    )


@shape
def floats(scale: float) -> Workload:
    rng = random.Random(8)
    return Workload([[rng.random() for _ in range(384)] for _ in range(int(1000 * scale))])


@shape
def numpy_scalars(scale: float) -> Workload:
    import numpy as np

    return Workload([*np.arange(int(10_000 * scale)), *np.linspace(0, 1, int(10_000 * scale))])


@shape
def data_frame(scale: float) -> Workload:
    import numpy as np
    import pandas as pd

    rng, size = random.Random(9), int(100_000 * scale)
    names = pd.Series([word(rng) for _ in range(size)], dtype=object)
    return Workload(
        pd.DataFrame({"name": names, "x": np.arange(size), "y": np.ones(size)}), pd.DataFrame.equals
    )


@shape
def state_dict(scale: float) -> Workload:
    import torch

    model = torch.nn.Sequential(*[torch.nn.Linear(64, 64) for _ in range(int(200 * scale))])
    return Workload(model.state_dict(), lambda a, b: all(torch.equal(a[key], b[key]) for key in a))


@shape
def closures(scale: float) -> Workload:
    make = run_as_script("def make(k):\n    return lambda x: k * x")["make"]
    functions = [make(k) for k in range(int(500 * scale))]
    return Workload(functions, lambda a, b: [f(2) for f in a] == [f(2) for f in b], by_value=True)
