"""Times safe loads beside plain ones. The two take turns, and figures are medians."""

import gc
import pickle
import statistics
import tempfile
import time
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy
import torch

import farpickle

ROUNDS = 15


def compare(what: str, ours: Callable[[], object], theirs: Callable[[], object], most: float) -> None:
    times: list[list[float]] = [[], []]
    for _ in range(ROUNDS):
        for load, taken in zip((ours, theirs), times, strict=True):
            gc.collect()
            start = time.perf_counter()
            loaded = load()
            taken.append(time.perf_counter() - start)
            del loaded
    ratio = statistics.median(times[0]) / statistics.median(times[1])
    print(f"{what}: {ratio:.2f}x (goal {most}x: {'met' if ratio <= most else 'MISSED'})", flush=True)


def main() -> None:
    rows = [{"values": numpy.full(8, row), "share": Fraction(row, 7)} for row in range(30_000)]
    for dumps in (farpickle.dumps, pickle.dumps, partial(pickle.dumps, protocol=5)):
        data = dumps(rows)
        writer = "farpickle" if dumps is farpickle.dumps else "pickle"
        what = f"safe_loads against loads, protocol {data[1]} of {writer}"
        compare(what, partial(farpickle.safe_loads, data), partial(farpickle.loads, data), 1.3)
    with tempfile.TemporaryDirectory() as folder:
        for count, size in (100, 1_000_000), (2000, 100):
            torch.save({str(key): torch.randn(size) for key in range(count)}, path := Path(folder, "a.pt"))
            what = f"safe_load against torch.load, {count:,} tensors of {size:,} floats"
            compare(what, partial(farpickle.safe_load, path), partial(torch.load, path), 1.0)


if __name__ == "__main__":
    main()
