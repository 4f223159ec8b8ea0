"""Saves and loads DistilBERT's state dict with farpickle, torch.save, safetensors and joblib.

Every save goes to a new name and ends with a sync of the file and of its folder. Every load reads a file
that is in the page cache. Within a round the libraries take turns, in an order that rotates; the first
round is not timed and checks what was loaded. Figures are medians, and ratios are of the same run.

A load that maps the file has read next to nothing when it returns. So "load + read" also sums every tensor.
"""

import argparse
import gc
import os
import platform
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import safetensors.torch
import torch

import farpickle
from farpickle._storage.syncing import sync, sync_folder

MODEL = "distilbert/distilbert-base-uncased"
REVISION = "12040accade4e8a0f71eabdb258fecc2e7e948be"
MAPPED = "farpickle mmap, unverified"

State = dict[str, torch.Tensor]
Times = dict[tuple[str, str], list[float]]


class Library(NamedTuple):
    name: str
    save: Callable[[State, Path], object]
    loads: dict[str, Callable[[Path], Any]]


def synced(save: Callable[[State, Path], object]) -> Callable[[State, Path], None]:
    def save_and_sync(state: State, path: Path) -> None:
        save(state, path)
        with path.open("r+b") as file:
            sync(file.fileno())
        sync_folder(str(path.parent))

    return save_and_sync


LIBRARIES = [
    Library(
        "farpickle",
        farpickle.save,  # which makes the same two syncs itself
        {"farpickle": farpickle.load, MAPPED: partial(farpickle.load, mmap=True, verify=False)},
    ),
    Library("torch", synced(torch.save), {"torch": torch.load, "torch mmap": partial(torch.load, mmap=True)}),
    Library("safetensors", synced(safetensors.torch.save_file), {"safetensors": safetensors.torch.load_file}),
    Library("joblib", synced(joblib.dump), {"joblib": joblib.load}),
]

# The step, ours, theirs, and the highest ratio of times that meets the goal.
GOALS = [
    ("save", "farpickle", "torch", 1.0),
    ("load", "farpickle", "torch", 1.0),
    ("load", MAPPED, "safetensors", 1.5),
    ("load + read", MAPPED, "safetensors", 1.5),
]


def weights_file() -> str:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download(MODEL, "model.safetensors", revision=REVISION))


def state_dict(weights: str, scale: int) -> State:
    """`scale` copies of the model, each in memory of its own."""
    model = safetensors.torch.load_file(weights)
    return {f"{copy}.{name}": tensor.clone() for copy in range(scale) for name, tensor in model.items()}


def time_library(library: Library, state: State, path: Path, checks: bool) -> dict[tuple[str, str], float]:
    gc.collect()
    start = time.perf_counter()
    library.save(state, path)
    times = {("save", library.name): time.perf_counter() - start}
    for name, load in library.loads.items():
        gc.collect()
        start = time.perf_counter()
        loaded = load(path)
        times["load", name] = time.perf_counter() - start
        sum(float(tensor.sum()) for tensor in loaded.values())
        times["load + read", name] = time.perf_counter() - start
        if checks and (loaded.keys() != state.keys() or not all(loaded[k].equal(state[k]) for k in state)):
            raise SystemExit(f"{name} loaded something other than what was saved")
        del loaded
    path.unlink()
    sync_folder(str(path.parent))  # or the next save would pay for freeing the blocks
    return times


def measure(state: State, folder: Path, rounds: int) -> Times:
    times: Times = defaultdict(list)
    for number in range(rounds + 1):
        first = number % len(LIBRARIES)
        for library in LIBRARIES[first:] + LIBRARIES[:first]:
            taken = time_library(library, state, folder / f"{library.name}-{number}", checks=not number)
            for key, seconds in taken.items() if number else ():
                times[key].append(seconds)
    return times


def report(times: Times) -> None:
    medians = {key: statistics.median(values) for key, values in times.items()}
    steps = ["save", "load", "load + read"]
    print(f"| ms, median (min to max) | {' | '.join(steps)} |\n|---|{'---:|' * len(steps)}")
    for name in (name for library in LIBRARIES for name in library.loads):
        cells = [
            f"{medians[key] * 1e3:,.1f} ({min(times[key]) * 1e3:,.1f} to {max(times[key]) * 1e3:,.1f})"
            if (key := (step, name)) in medians
            else ""
            for step in steps
        ]
        print(f"| {name} | {' | '.join(cells)} |")
    print()
    for step, ours, theirs, most in GOALS:
        ratio = medians[step, ours] / medians[step, theirs]
        verdict = "met" if ratio <= most else "MISSED"
        print(f"{step}: {ours} takes {ratio:.2f}x the time of {theirs} (goal {most}x: {verdict})", flush=True)


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return number


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scales", type=positive, nargs="+", default=[1, 10], help="copies of the model")
    parser.add_argument("--rounds", type=positive, default=7)
    parser.add_argument("--folder", default=".", help="a folder on the disk to measure")
    parser.add_argument("--weights", help=f"a safetensors file to use instead of {MODEL}")
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # or the sums would time torch's thread pool
    weights = arguments.weights or weights_file()
    versions = ", ".join(f"{name} {version(name)}" for name in ("torch", "safetensors", "joblib"))
    print(f"Python {platform.python_version()}, farpickle {farpickle.__version__}, {versions}")
    print(f"{platform.platform()}, {os.cpu_count()} cores, {arguments.rounds} rounds")
    for scale in arguments.scales:
        state = state_dict(weights, scale)
        size = sum(tensor.nbytes for tensor in state.values())
        print(f"\n{scale}x: {len(state):,} tensors, {size / 1e6:,.0f} MB\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="bench-checkpoints-", dir=arguments.folder) as folder:
            report(measure(state, Path(folder), arguments.rounds))
        del state


if __name__ == "__main__":
    main()
