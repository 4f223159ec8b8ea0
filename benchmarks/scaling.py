"""Peak memory against pickle's, time per object at ten times the size, import time against cloudpickle's.

memory  Each call runs in a fresh process, after one on a small object has loaded what it needs.
        "resident" is the rise of the process's peak resident set (Linux only; not shown under 1 MB).
        "traced" is tracemalloc's peak, which counts room reserved but never touched, and misses what
        torch and scikit-learn allocate. Where code goes by value, the peer is cloudpickle.
growth  Time at ten times the scale, divided by ten times that at the scale, timed as in speed.py.
        The sizes take turns, and a figure is the median over rounds of two neighbouring turns.
import  Medians over fresh interpreters that take turns.

A figure over its target has a "!".
"""

from __future__ import annotations

import argparse
import ctypes
import gc
import importlib
import json
import multiprocessing
import re
import statistics
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

from libraries import LIBRARIES
from shapes import SHAPES
from speed import BUILDERS, SHORTEST_SAMPLE_S, sample
from workloads import WORKLOADS

ONE_SIZE = ("message", "closure", "script_class")
BY_VALUE = ("closure", "script_class", "closures")
TARGETS = {"memory": 1.1, "growth": 1.4, "import": 1.0}
SMALLEST_RESIDENT = 10**6


def marked(ratio: float, part: str) -> str:
    return f"{ratio:.2f}x" + ("!" if round(ratio, 2) > TARGETS[part] else "")


def print_row(*cells: str, header: bool = False) -> None:
    print(f"| {' | '.join(cells)} |" + ("\n|---|" + "---:|" * len(cells[1:]) if header else ""), flush=True)


def python(*arguments: str) -> str:
    return subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def resident_peak(call: Callable[[], Any]) -> int:
    if sys.platform != "linux":
        return 0

    def status(name: str) -> int:
        return 1024 * int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)  # the call could otherwise fill freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = status("VmRSS")
    kept = call()
    peak = status("VmHWM")
    del kept
    return peak - before


def traced_peak(call: Callable[[], Any]) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def print_peaks(library: str, operation: str, name: str, scale: float, file: Path) -> None:
    """The child's part. dumps leaves its stream in `file`, for loads."""
    module = importlib.import_module(library)
    small = BUILDERS[name](0.01).value
    warm = module.loads(module.dumps(small, protocol=5))  # kept, so that it leaves no holes to fill
    if operation == "dumps":
        call = partial(module.dumps, BUILDERS[name](scale).value, protocol=5)
    else:
        call = partial(module.loads, file.read_bytes())
    print(json.dumps([resident_peak(call), traced_peak(call)]))
    if operation == "dumps":
        file.write_bytes(call())
    del warm


def memory(names: list[str], scale: float) -> None:
    print("Peak memory: farpickle's MB / the peer's MB\n")
    print_row("workload", "dumps, resident", "dumps, traced", "loads, resident", "loads, traced", header=True)
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            cells = []
            for operation in ("dumps", "loads"):
                children = [
                    subprocess.Popen(
                        [sys.executable, __file__, "--child", library, operation, name, str(scale), folder],
                        stdout=subprocess.PIPE,
                    )
                    for library in ("farpickle", "cloudpickle" if name in BY_VALUE else "pickle")
                ]
                outputs = [child.communicate()[0] for child in children]
                if any(child.returncode for child in children):
                    sys.exit(f"{operation} of {name} failed")
                resident, traced = zip(*map(json.loads, outputs), strict=True)
                for (ours, theirs), smallest in ((resident, SMALLEST_RESIDENT), (traced, 0)):
                    ratio = marked(ours / max(theirs, 1), "memory")
                    text = f"{ours / 1e6:.3g} / {theirs / 1e6:.3g} = {ratio}"
                    cells.append(text if max(ours, theirs) >= smallest else "-")
            print_row(f"`{name}`", *cells)


@cache
def timed_calls(library: str, name: str, scale: float) -> list[Callable[[], float]]:
    module = importlib.import_module(library)
    dumps = partial(module.dumps, BUILDERS[name](scale).value, protocol=5)
    return [
        partial(sample, call, max(1, int(SHORTEST_SAMPLE_S / sample(call, 1, collect))), collect)
        for call, collect in ((dumps, False), (partial(module.loads, dumps()), True))
    ]


def seconds(operation: int, library: str, name: str, scale: float) -> float:
    """The child's part. The first call warms the caches that the other size has just used."""
    call = timed_calls(library, name, scale)[operation]
    call()
    return call()


def growth_of(library: str, name: str, scale: float, rounds: int) -> Iterator[float]:
    """For dumps, then loads. Each size has a process, and so a heap, of its own."""
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as small, ProcessPoolExecutor(1, spawn) as large:
        for operation in (0, 1):
            turn = partial(seconds, operation, library, name)
            yield statistics.median(
                large.submit(turn, 10 * scale).result() / (10 * small.submit(turn, scale).result())
                for _ in range(rounds)
            )


def growth(library: str, names: list[str], scale: float, rounds: int) -> None:
    print(f"Time per object of {library} at ten times the size\n")
    print_row("workload", "dumps", "loads", header=True)
    for name in names:
        if name not in ONE_SIZE:
            small = max(1, round(scale)) if name == "syntax_trees" else scale  # it grows in whole files
            ratios = growth_of(library, name, small, rounds)
            print_row(f"`{name}`", *(marked(ratio, "growth") for ratio in ratios))


def import_time() -> None:
    times: dict[str, list[float]] = {"farpickle": [], "cloudpickle": []}
    for _ in range(21):
        for library, found in times.items():
            code = f"from time import perf_counter as now; t = now(); import {library}; print(now() - t)"
            found.append(float(python("-c", code)))
    ours, theirs = (statistics.median(found) * 1e3 for found in times.values())
    print(
        f"Import: farpickle {ours:.1f} ms / cloudpickle {theirs:.1f} ms = {marked(ours / theirs, 'import')}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--only", nargs="+", choices=BUILDERS, default=list(WORKLOADS), metavar="WORKLOAD")
    parser.add_argument("--shapes", action="store_const", dest="only", const=list(SHAPES), help="shapes.py's")
    parser.add_argument("--libraries", action="store_const", dest="only", const=list(LIBRARIES))
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--library", default="farpickle", help="whose growth to measure")
    parser.add_argument("--child", nargs=5, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        library, operation, name, scale, folder = args.child
        print_peaks(library, operation, name, float(scale), Path(folder, library))
        return
    parts = {
        "memory": partial(memory, args.only, args.scale),
        "growth": partial(growth, args.library, args.only, args.scale, args.rounds),
        "import": import_time,
    }
    for part in args.parts:
        parts[part]()
        print()


if __name__ == "__main__":
    main()
