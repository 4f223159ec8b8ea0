#!/usr/bin/env python3
"""Time a serializer beside its peers, in one process, taking turns.

    speed.py farpickle [--peers pickle,cloudpickle] [--only records,closure]
                       [--shapes | --libraries] [--rounds 9] [--scale 1] [--json FILE]

A figure is the fastest peer's time divided by the subject's: above 1 the subject is ahead.
The garbage collector stays on, as it is for users. `loads` includes the first young
collection after it, so that pausing the collector gets no credit for work only put off.
Every round trip is checked before it is timed.
"""

from __future__ import annotations

import argparse
import gc
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from libraries import LIBRARIES
from shapes import SHAPES
from workloads import WORKLOADS, Workload

BUILDERS = WORKLOADS | SHAPES | LIBRARIES
SHORTEST_SAMPLE_S = 0.02


@dataclass
class Result:
    size: int
    dumps_s: float
    loads_s: float


def sample(call: Callable[[], Any], repeats: int, collect: bool) -> float:
    """Seconds per call; freeing the last result is left out."""
    gc.collect()
    start = time.perf_counter()
    for _ in range(repeats):
        kept = call()
    if collect:
        gc.collect(0)
    elapsed = time.perf_counter() - start
    del kept
    return elapsed / repeats


def time_in_turns(calls: dict[str, Callable[[], Any]], rounds: int, collect: bool) -> dict[str, float]:
    repeats = {
        name: max(1, int(SHORTEST_SAMPLE_S / sample(call, 3, collect))) for name, call in calls.items()
    }
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            times[name].append(sample(call, repeats[name], collect))
    return {name: statistics.median(values) for name, values in times.items()}


def measure(work: Workload, subject: str, modules: dict[str, ModuleType], rounds: int) -> dict[str, Result]:
    streams = {}
    for name, module in modules.items():
        if name == "pickle" and work.by_value:
            continue
        streams[name] = module.dumps(work.value, protocol=5)
        if not work.same(work.value, module.loads(streams[name])):
            if name == subject:
                raise AssertionError("the round trip changed the value")
            del streams[name]
    writers = {name: partial(modules[name].dumps, work.value, protocol=5) for name in streams}
    readers = {name: partial(modules[name].loads, data) for name, data in streams.items()}
    dumps = time_in_turns(writers, rounds, collect=False)
    loads = time_in_turns(readers, rounds, collect=True)
    return {name: Result(len(data), dumps[name], loads[name]) for name, data in streams.items()}


def compare(results: dict[str, Result], subject: str) -> dict[str, float]:
    mine = results[subject]
    peers = [result for name, result in results.items() if name != subject]
    dumps = min(peer.dumps_s for peer in peers)
    loads = min(peer.loads_s for peer in peers)
    return {
        "dumps_ms": mine.dumps_s * 1e3,
        "loads_ms": mine.loads_s * 1e3,
        "dumps": dumps / mine.dumps_s,
        "loads": loads / mine.loads_s,
        "round_trip": min(p.dumps_s + p.loads_s for p in peers) / (mine.dumps_s + mine.loads_s),
        "size": mine.size / min(peer.size for peer in peers),
    }


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("subject")
    parser.add_argument("--peers", default="pickle,cloudpickle")
    parser.add_argument("--only", default=",".join(WORKLOADS))
    parser.add_argument("--shapes", action="store_const", dest="only", const=",".join(SHAPES))
    parser.add_argument("--libraries", action="store_const", dest="only", const=",".join(LIBRARIES))
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--json", type=Path)
    args = parser.parse_args()
    modules = {name: importlib.import_module(name) for name in [args.subject, *args.peers.split(",")]}

    rows = {}
    print(f"{'workload':<14}{'dumps ms':>11}{'loads ms':>11}{'dumps':>8}{'loads':>8}{'both':>8}{'size':>7}")
    for name in args.only.split(","):
        try:
            work = BUILDERS[name](args.scale)
        except ModuleNotFoundError as missing:
            print(f"{name:<14} skipped: needs {missing.name}")
            continue
        row = rows[name] = compare(measure(work, args.subject, modules, args.rounds), args.subject)
        print(
            f"{name:<14}{row['dumps_ms']:>11.4f}{row['loads_ms']:>11.4f}{row['dumps']:>7.2f}x"
            f"{row['loads']:>7.2f}x{row['round_trip']:>7.2f}x{row['size']:>7.2f}",
            flush=True,
        )
    if not rows:
        return 1
    if args.json:
        args.json.write_text(json.dumps(rows, indent=1))
    means = {
        key: statistics.geometric_mean(row[key] for row in rows.values())
        for key in ("dumps", "loads", "round_trip", "size")
    }
    print(
        f"geometric mean of {len(rows)}: " + ", ".join(f"{key} {value:.2f}" for key, value in means.items())
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
