"""Times fingerprint beside the hashers that caches use. They take turns, and figures are medians."""

import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import joblib
import numpy
from dask.base import tokenize
from datasets.fingerprint import Hasher

import farpickle
from shapes import SHAPES
from speed import sample, time_in_turns
from workloads import WORKLOADS

PEERS: dict[str, Callable[[Any], object]] = {"joblib": joblib.hash, "dask": tokenize, "datasets": Hasher.hash}
SMALL_OBJECTS = (
    "records",
    "vocabulary",
    "token_ids",
    "trials",
    "slots",
    "cyclic_tree",
    "orders",
    "syntax_trees",
)
SCALE, ROUNDS = 0.2, 3


def peers_for(value: object) -> dict[str, Callable[[], object]]:
    found = {}
    for name, hasher in PEERS.items():
        try:
            hasher(value)
        except Exception:
            continue
        found[name] = partial(hasher, value)
    return found


def compare(name: str, value: object, larger: object = None) -> None:
    ours = partial(farpickle.fingerprint, value)
    times = time_in_turns({"ours": ours, **peers_for(value)}, ROUNDS, collect=False)
    ratios = [f"{times[peer] / times['ours']:8.1f}x" if peer in times else "    fails" for peer in PEERS]
    growth = ""
    if larger is not None:
        both = time_in_turns({"once": ours, "ten": partial(farpickle.fingerprint, larger)}, 5, collect=False)
        growth = f"{both['ten'] / both['once']:8.1f}x"
    print(f"{name:<18}{times['ours'] * 1e3:>10.3f}{''.join(ratios)}{growth}", flush=True)


def main() -> None:
    sys.setrecursionlimit(10_000)  # for the peers
    print(f"{'shape':<18}{'ms':>10}{''.join(f'{peer:>9}' for peer in PEERS)}{'10x size':>9}")
    for name, build in (WORKLOADS | SHAPES).items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            compare(name, build(SCALE).value, build(10 * SCALE).value if name in SMALL_OBJECTS else None)
    array = numpy.random.default_rng(0).random(100_000_000)
    compare("large_array", array[:10_000_000], array)
    seconds = min(sample(partial(farpickle.fingerprint, array), 1, False) for _ in range(ROUNDS))
    tracemalloc.start()
    farpickle.fingerprint(array)
    peak = tracemalloc.get_traced_memory()[1]
    print(f"an array of 800 MB: {array.nbytes / seconds / 1e9:.1f} GB/s, with {peak / 1e3:.0f} KB of memory")


if __name__ == "__main__":
    main()
