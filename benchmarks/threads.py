"""The work of two threads as a multiple of one's. Each thread has an object of its own.

The counts take turns, and a figure is the median over rounds. Without a free-threaded Python it is 1.
"""

import argparse
import importlib
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from speed import BUILDERS

DEFAULT = "message records vocabulary token_ids trials slots cyclic_tree orders task_graph own_state sets"
SAMPLE_S = 0.1


def calls_of(library: str, name: str, scale: float) -> list[Callable[[], object]]:
    module = importlib.import_module(library)
    dumps = partial(module.dumps, BUILDERS[name](scale).value, protocol=5)
    return [dumps, partial(module.loads, dumps())]


def rate(call: Callable[[], object], start: threading.Barrier) -> float:
    start.wait()
    count, first = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - first) < SAMPLE_S:
        call()
        count += 1
    return count / elapsed


def gains(library: str, name: str, scale: float, rounds: int) -> list[float]:
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        calls = {thread: thread.submit(calls_of, library, name, scale).result() for thread in (one, other)}

        def total(operation: int, *threads: ThreadPoolExecutor) -> float:
            start = threading.Barrier(len(threads))
            rates = [thread.submit(rate, calls[thread][operation], start) for thread in threads]
            return sum(each.result() for each in rates)

        return [
            statistics.median(total(operation, one, other) / total(operation, one) for _ in range(rounds))
            for operation in (0, 1)
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=BUILDERS, default=DEFAULT.split(), metavar="WORKLOAD")
    parser.add_argument("--library", default="farpickle")
    parser.add_argument("--scale", type=float, default=0.1)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    rows = []
    for name in args.only:
        rows.append(gains(args.library, name, args.scale, args.rounds))
        print(f"{name:<14}dumps {rows[-1][0]:.2f}x   loads {rows[-1][1]:.2f}x", flush=True)
    dumps, loads = map(statistics.geometric_mean, zip(*rows, strict=True))
    print(f"geometric mean of {len(rows)}: dumps {dumps:.2f}, loads {loads:.2f}")


if __name__ == "__main__":
    main()
