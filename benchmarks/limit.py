"""How near `loads` comes to making the same objects with no stream to read.

The objects are those that one loaded copy has and a second does not share. The stand-in makes one like
each, kind by kind, in loops that run in C and with the collector off: a shallow copy of a container, a
string from its bytes, a number from an array, an instance without a call of its class. It hashes no key
and calls no reducer. The share is the stand-in's time divided by that of `loads`.
"""

import argparse
import gc
import statistics
import sys
from array import array
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import farpickle
from speed import BUILDERS, time_in_turns

Maker = Callable[[], object]


def reachable(root: object) -> dict[int, object]:
    found, waiting = {}, [root]
    while waiting:
        each = waiting.pop()
        if id(each) in found or isinstance(each, (type, type(sys))):
            continue
        found[id(each)] = each
        waiting += gc.get_referents(each)
        if isinstance(each, dict):
            waiting += dict.keys(each)  # the collector skips keys that are strings
        elif isinstance(each, np.ndarray) and each.dtype == object:
            waiting += each.flat
    return found


def mapped(make: Callable[[Any], object], models: list[Any]) -> Maker:
    return lambda: list(map(make, models))


def maker(kind: type, objects: list[Any]) -> Maker:
    if kind is float:
        return array("d", objects).tolist
    if kind is int:
        return array("q", [number % 2**63 for number in objects]).tolist
    if kind is str:
        return mapped(bytes.decode, [text.encode(errors="replace") for text in objects])
    if kind is bytes:
        return mapped(memoryview.tobytes, list(map(memoryview, objects)))
    if kind in (tuple, frozenset):
        return mapped(kind, list(map(list if kind is tuple else set, objects)))
    if kind in (dict, list, set, bytearray, np.ndarray):
        return mapped(kind.copy, objects)  # type: ignore[attr-defined]
    if kind.__name__ == "Tensor" or kind.__name__ == "Parameter":
        return mapped(np.ndarray.copy, [tensor.detach().numpy() for tensor in objects])
    try:
        object.__new__(kind)
    except TypeError:  # a native type: a block of its size
        return mapped(memoryview.tobytes, [memoryview(bytes(max(2, kind.__basicsize__ - 33)))] * len(objects))
    return mapped(object.__new__, [kind] * len(objects))


def make_all(makers: list[Maker]) -> list[object]:
    gc.disable()
    made = [make() for make in makers]
    gc.enable()
    return made


def share(name: str, rounds: int) -> float:
    loads = partial(farpickle.loads, farpickle.dumps(BUILDERS[name](1.0).value, protocol=5))
    shared, by_kind = reachable(loads()), defaultdict(list)
    for address, each in reachable(loads()).items():
        if address not in shared:
            by_kind[type(each)].append(each)
    makers = [maker(kind, objects) for kind, objects in by_kind.items()]
    times = time_in_turns({"loads": loads, "limit": partial(make_all, makers)}, rounds, collect=False)
    return times["limit"] / times["loads"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=BUILDERS, default=list(BUILDERS), metavar="WORKLOAD")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    shares = []
    for name in args.only:
        shares.append(share(name, args.rounds))
        print(f"{name:<16}{shares[-1]:6.0%}", flush=True)
    print(f"geometric mean of {len(shares)}: {statistics.geometric_mean(shares):.0%}")


if __name__ == "__main__":
    main()
