"""Times farpickle beside pickle, cloudpickle, dill, pyfory, larch-pickle and msgspec: a table and a chart.

Each library runs in its own fork of the process that built the workload, so one that crashes or hangs
loses only its own cell. A round trip is checked first. The libraries then take turns, and one that has
used up its share of time sits out the later rounds. Figures are medians, timed as in speed.py.
"""

from __future__ import annotations

import argparse
import importlib
import multiprocessing
import os
import platform
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from speed import BUILDERS, SHORTEST_SAMPLE_S, sample
from workloads import Workload

SUBJECT = "farpickle"
COLORS = {
    SUBJECT: "#0072b2",
    "pickle": "#222222",
    "cloudpickle": "#e69f00",
    "dill": "#999999",
    "pyfory": "#009e73",
    "larch-pickle": "#cc79a7",
    "msgspec": "#56b4e9",
}
MARKERS = dict(zip(COLORS, "oxsv^DP", strict=True))
OPERATIONS = ("dumps", "loads")
SHARE_S = 0.8  # of timing, for one library on one workload
PATIENCE_S = 10  # for one answer


@dataclass
class Cell:
    failure: str = ""
    spent_s: float = 0
    samples: list[tuple[float, float]] = field(default_factory=list)

    def seconds(self, operation: str) -> float:
        return statistics.median(pair[OPERATIONS.index(operation)] for pair in self.samples)


Row = dict[str, Cell]


def functions(library: str) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    """Its dumps and loads, set to keep sharing and cycles and to accept any class."""
    module = importlib.import_module(library.replace("-", "."))
    if library == "pyfory":
        # Two, since one would read a class from its own table, which no receiver has.
        sender, receiver = (module.Fory(xlang=False, ref=True, strict=False) for _ in range(2))
        return sender.serialize, receiver.deserialize
    if library == "msgspec":  # it keeps neither, so it takes part only where the data has none
        return module.msgpack.encode, module.msgpack.decode
    if library == "larch-pickle":
        return module.dumps, module.loads
    return partial(module.dumps, protocol=5), module.loads


def serve(library: str, work: Workload, pipe: Connection, parents_end: Connection) -> None:
    """Answers with a failure or "", then each request with a pair of times."""
    parents_end.close()  # so that this process ends with its parent
    try:
        dumps, loads = functions(library)
        start = time.perf_counter()
        stream = dumps(work.value)
        written = time.perf_counter()
        copy = loads(stream)
        first = written - start, time.perf_counter() - written
        failure = "" if work.same(work.value, copy) else "differs"
    except Exception as error:
        if library == SUBJECT:
            raise
        print(f"        {library}: {error!r:.150}", file=sys.stderr)
        failure = "fails"
    if failure:
        pipe.send(failure)
        return
    del copy
    calls = partial(dumps, work.value), partial(loads, stream)
    repeats = [
        1 if once > 5 * SHORTEST_SAMPLE_S else max(1, int(SHORTEST_SAMPLE_S / sample(call, 3, False)))
        for call, once in zip(calls, first, strict=True)
    ]
    pipe.send("")
    while pipe.recv():
        pipe.send((sample(calls[0], repeats[0], collect=False), sample(calls[1], repeats[1], collect=True)))


class Contestant:
    def __init__(self, library: str, work: Workload) -> None:
        context = multiprocessing.get_context("fork")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(library, work, theirs, self.pipe), daemon=True)
        self.process.start()
        theirs.close()
        self.cell = Cell()
        self.cell.failure = self.answer() or self.cell.failure

    def answer(self) -> Any:
        try:
            if self.pipe.poll(PATIENCE_S):
                return self.pipe.recv()
            self.cell.failure = f"over {PATIENCE_S} s"
        except (EOFError, OSError):
            self.cell.failure = "crashes"
        self.stop()
        return None

    def take_turn(self) -> None:
        if self.cell.failure or self.cell.spent_s > SHARE_S:
            return
        start = time.perf_counter()
        self.pipe.send(True)
        if pair := self.answer():
            self.cell.samples.append(pair)
        self.cell.spent_s += time.perf_counter() - start

    def stop(self) -> None:
        self.process.kill()
        self.process.join()


def measure(work: Workload, libraries: list[str], rounds: int) -> Row:
    contestants = {library: Contestant(library, work) for library in libraries}
    for _ in range(rounds):
        for contestant in contestants.values():
            contestant.take_turn()
    for contestant in contestants.values():
        contestant.stop()
    return {library: contestant.cell for library, contestant in contestants.items()}


def lead(row: Row, operation: str, over: list[str]) -> float | None:
    """The time of the fastest of `over`, divided by farpickle's."""
    times = [row[library].seconds(operation) for library in over if not row[library].failure]
    return min(times) / row[SUBJECT].seconds(operation) if times else None


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.0f}" if value >= 99.5 else f"{value:#.3g}".rstrip(".")


def table(rows: dict[str, Row], peers: list[str]) -> str:
    columns = {peer: [peer] for peer in peers} | {"fastest peer": peers}
    lines = [["workload", f"{SUBJECT}, ms", *columns], ["---", *["---:"] * (len(columns) + 1)]]
    for name, row in rows.items():
        cells = [" / ".join(figure(row[SUBJECT].seconds(operation) * 1e3) for operation in OPERATIONS)]
        for title, over in columns.items():
            failure = row[title].failure if title in row else ""
            cells.append(failure or " / ".join(figure(lead(row, each, over)) for each in OPERATIONS))
        lines.append([f"`{name}`", *cells])

    def mean(operation: str, over: list[str]) -> str:
        leads = [ratio for row in rows.values() if (ratio := lead(row, operation, over))]
        return figure(statistics.geometric_mean(leads) if leads else None)

    means = [" / ".join(mean(operation, over) for operation in OPERATIONS) for over in columns.values()]
    lines.append(["geometric mean", "", *means])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def draw(rows: dict[str, Row], peers: list[str], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    chart = Figure(figsize=(10, 1.7 + 0.24 * len(rows)), layout="constrained")
    panels = chart.subplots(1, 2, sharey=True)
    for axes, operation in zip(panels, OPERATIONS, strict=True):
        axes.axvline(1, color=COLORS[SUBJECT], linewidth=2, label=SUBJECT)
        for index, peer in enumerate(peers):
            shift = 0.1 * (index - (len(peers) - 1) / 2)  # so that equal times do not hide each other
            leads = [lead(row, operation, [peer]) for row in rows.values()]
            xs = [ratio for ratio in leads if ratio]
            ys = [y + shift for y, ratio in enumerate(leads) if ratio]
            axes.scatter(xs, ys, s=30, color=COLORS[peer], marker=MARKERS[peer], label=peer, zorder=9 - index)
        axes.set_xscale("log")
        left, right = axes.get_xlim()
        axes.set_xlim(min(left, 0.5), right)
        axes.axvspan(min(left, 0.5), 1, color="#d55e00", alpha=0.08, linewidth=0)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if right / left > 100 else (1, 2, 5)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_title(operation, fontweight="bold")
        axes.grid(color="#e6e6e6")
        axes.tick_params(which="both", length=0)
        axes.spines[:].set_visible(False)
    panels[0].set_yticks(range(len(rows)), list(rows))
    panels[0].set_ylim(len(rows) - 0.5, -0.5)
    handles, labels = panels[0].get_legend_handles_labels()
    chart.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False)
    chart.supxlabel(
        "Time as a multiple of farpickle's. In the shade the peer is faster. No mark: no round trip.", size=10
    )
    chart.savefig(path, dpi=130)


def installed() -> dict[str, str]:
    versions = {}
    for library in COLORS:
        try:
            versions[library] = platform.python_version() if library == "pickle" else version(library)
        except PackageNotFoundError:
            if library == SUBJECT:  # built in place
                versions[library] = importlib.import_module(SUBJECT).__version__
            else:
                print(f"{library} is not installed", file=sys.stderr)
    return versions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=BUILDERS, default=list(BUILDERS), metavar="WORKLOAD")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--chart", type=Path, default=Path(__file__).parent.parent / "docs/performance.png")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    os.environ["OMP_NUM_THREADS"] = "1"  # OpenMP's threads do not survive a fork
    versions = installed()
    peers = [library for library in versions if library != SUBJECT]

    rows, start = {}, time.perf_counter()
    for name in args.only:
        print(f"{time.perf_counter() - start:4.0f} s  {name}", file=sys.stderr)
        try:
            work = BUILDERS[name](args.scale)
        except ModuleNotFoundError as missing:
            print(f"  skipped: needs {missing.name}", file=sys.stderr)
            continue
        rows[name] = measure(work, list(versions), args.rounds)
        if failure := rows[name][SUBJECT].failure:
            sys.exit(f"{SUBJECT} on {name}: {failure}")
    if not rows:
        sys.exit("no workload could be built")
    print(", ".join(f"{library} {number}" for library, number in versions.items()))
    print("Cells are dumps / loads. A peer's is its time divided by farpickle's: under 1, the peer wins.\n")
    print(table(rows, peers), flush=True)
    draw(rows, peers, args.chart)


if __name__ == "__main__":
    main()
