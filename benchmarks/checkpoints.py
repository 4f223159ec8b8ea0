"""Saves and loads two states with farpickle, torch.save and safetensors.

One is 1.2 GB of float32 in tensors of 4 MB. The other is DistilBERT with the state of AdamW.

Every save goes to a new name and ends with a sync of the file and of its folder. Every load reads a file
that is in the page cache. Within a round the libraries take turns, in an order that rotates; the first
round is not timed and checks what was loaded. Figures are medians, and ratios are of the same run.

A load that maps the file has read next to nothing when it returns. So "load + read" also sums every tensor.
"""

import argparse
import gc
import io
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch

import farpickle
from farpickle._storage.syncing import sync, sync_folder

MODEL = "distilbert/distilbert-base-uncased"
REVISION = "12040accade4e8a0f71eabdb258fecc2e7e948be"
MAPPED = "farpickle mmap, unverified"
ONE_KEY = "farpickle, a key of 3%"
WEIGHTS = "farpickle weights"
BACKGROUND, COPY = "farpickle wait=False", "one copy"

State = dict[Any, Any]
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


def flat(state: State, prefix: str = "") -> dict[str, torch.Tensor]:
    found = {}
    for key, value in state.items():
        if isinstance(value, dict):
            found |= flat(value, f"{prefix}{key}/")
        elif isinstance(value, torch.Tensor):
            found[f"{prefix}{key}"] = value
    return found


LIBRARIES = [
    Library(
        "farpickle",
        farpickle.save,  # which makes the same two syncs itself
        {
            "farpickle": farpickle.load,
            MAPPED: partial(farpickle.load, mmap=True, verify=False),
            ONE_KEY: partial(farpickle.load, keys=["head"]),
        },
    ),
    Library(WEIGHTS, partial(farpickle.save, compress="weights"), {WEIGHTS: farpickle.load}),
    Library("torch", synced(torch.save), {"torch": torch.load, "torch mmap": partial(torch.load, mmap=True)}),
    Library(
        "safetensors",
        synced(lambda state, path: safetensors.torch.save_file(flat(state), path)),
        {"safetensors": safetensors.torch.load_file},
    ),
]

# The step, ours, theirs, and the highest ratio of times that meets the goal.
GOALS = [
    ("save", "farpickle", "torch", 1.0),
    ("load", "farpickle", "torch", 0.8),
    ("load", ONE_KEY, "farpickle", 0.15),
    ("load + read", MAPPED, "safetensors", 1.5),
    ("save", BACKGROUND, COPY, 1.3),
]


def weights_file() -> str:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download(MODEL, "model.safetensors", revision=REVISION))


def split_off_head(state: State) -> State:
    """Moves tensors from the end of the model to the key "head", until that has 3% of the bytes."""
    wanted, head = 0.03 * sum(tensor.nbytes for tensor in flat(state).values()), {}
    while sum(tensor.nbytes for tensor in head.values()) < wanted:
        head.update([state["model"].popitem()])
    return state | {"head": head}


def blocks(_: argparse.Namespace) -> State:
    return split_off_head({"model": {f"layer.{number}": torch.randn(1_000_000) for number in range(300)}})


def model(arguments: argparse.Namespace) -> State:
    weights = safetensors.torch.load_file(arguments.weights or weights_file())
    parameters = {name: torch.nn.Parameter(tensor.clone()) for name, tensor in weights.items()}
    optimizer = torch.optim.AdamW(parameters.values())
    for parameter in parameters.values():
        parameter.grad = torch.randn_like(parameter)
    optimizer.step()
    tensors = {name: parameter.detach() for name, parameter in parameters.items()}
    return split_off_head({"model": tensors, "optimizer": optimizer.state_dict()})


STATES = {"blocks": blocks, "model": model}


def time_background(state: State, path: Path) -> dict[tuple[str, str], float]:
    """How long the caller is held, beside one copy of the tensors."""
    tensors = flat(state).values()
    start = time.perf_counter()
    copies = [tensor.clone() for tensor in tensors]
    times = {("save", COPY): time.perf_counter() - start}
    del copies
    start = time.perf_counter()
    future = farpickle.save(state, path, wait=False)
    times["save", BACKGROUND] = time.perf_counter() - start
    future.result()
    path.unlink()
    sync_folder(str(path.parent))
    return times


def extra_megabytes(source: str) -> float:
    """The peak of a fresh process during `act`, above its size before and after."""
    script = f"""import farpickle, torch
def status(name): return int(open("/proc/self/status").read().split(name)[1].split()[0]) * 1024 / 1e6
{source.partition(";")[0]}
open("/proc/self/clear_refs", "w").write("5")
before = status("VmRSS:")
{source.partition(";")[2]}
print(status("VmHWM:") - before)"""
    return float(subprocess.check_output([sys.executable, "-c", script]))


def report_memory(state: State, path: Path) -> None:
    size = sum(tensor.nbytes for tensor in flat(state).values())
    torch.save(state, original := path.with_suffix(".pt"))
    for compress in (False, True, "weights"):
        saving = extra_megabytes(
            f"state = torch.load({str(original)!r});"
            f"farpickle.save(state, {str(path)!r}, compress={compress!r})"
        )
        loading = extra_megabytes(f";state = farpickle.load({str(path)!r})") - size / 1e6
        print(
            f"compress={compress!r}: the file is {path.stat().st_size / size:.1%} of the tensors. "
            f"Beyond them, saving takes {saving:.0f} MB and loading {loading:.0f} MB (goal: under 100)"
        )


def report_ratios() -> None:
    for dtype, most in (torch.float32, 0.86), (torch.bfloat16, 0.71):
        weights = torch.randn(1 << 24).to(dtype)
        farpickle.save(weights, file := io.BytesIO(), compress="weights")
        print(f'compress="weights" leaves {file.tell() / weights.nbytes:.1%} of {dtype} (goal {most:.0%})')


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
        sum(float(tensor.sum()) for tensor in flat(loaded).values())
        times["load + read", name] = time.perf_counter() - start
        expected = flat({"head": state["head"]} if name == ONE_KEY else state)
        if checks and not all(flat(loaded)[key].equal(each) for key, each in expected.items()):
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
        for key, seconds in time_background(state, folder / "background").items() if number else ():
            times[key].append(seconds)
    return times


def report(times: Times) -> None:
    medians = {key: statistics.median(values) for key, values in times.items()}
    steps = ["save", "load", "load + read"]
    print(f"| ms, median (min to max) | {' | '.join(steps)} |\n|---|{'---:|' * len(steps)}")
    for name in (*(name for library in LIBRARIES for name in library.loads), BACKGROUND, COPY):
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
    parser.add_argument("--only", nargs="+", choices=STATES, default=list(STATES))
    parser.add_argument("--rounds", type=positive, default=7)
    parser.add_argument("--folder", default=".", help="a folder on the disk to measure")
    parser.add_argument("--weights", help=f"a safetensors file to use instead of {MODEL}")
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # or the sums would time torch's thread pool
    versions = ", ".join(f"{name} {version(name)}" for name in ("torch", "safetensors"))
    print(f"Python {platform.python_version()}, farpickle {farpickle.__version__}, {versions}")
    print(f"{platform.platform()}, {os.cpu_count()} cores, {arguments.rounds} rounds")
    for name in arguments.only:
        state = STATES[name](arguments)
        sizes = [tensor.nbytes for tensor in flat(state).values()]
        print(f"\n{name}: {len(sizes):,} tensors, {sum(sizes) / 1e6:,.0f} MB\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="bench-checkpoints-", dir=arguments.folder) as folder:
            report(measure(state, Path(folder), arguments.rounds))
            report_memory(state, Path(folder, "memory"))
        del state
    print()
    report_ratios()


if __name__ == "__main__":
    main()
