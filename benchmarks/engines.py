"""Tasks per second with and without farpickle.install(), on Ray, Dask, Spark, Celery and a process pool.

A task returns its argument: a small message, or a tree of 1,000 instances with links to their parents.
Workers follow their driver, so each engine is started twice, with one worker, in two drivers that take
turns. A ratio is the median over rounds of two neighbouring turns: above 1, install() is ahead.
Celery's own serializer is here its pickle. Spark needs Java, and Celery redis-server. Everything stays on
loopback.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from workloads import WORKLOADS

# For each: the workload, its scale, and the number of tasks in flight.
PAYLOADS = {"small message": ("message", 1, 100), "graph of instances": ("cyclic_tree", 0.05, 10)}

RunTasks = Callable[[Any, int], list[Any]]


def echo(value: Any) -> Any:
    return value


@contextmanager
def on_ray() -> Iterator[RunTasks]:
    import ray

    ray.init(
        address="local",
        num_cpus=1,
        include_dashboard=False,
        object_store_memory=200 * 2**20,
        logging_level="ERROR",
    )
    task = ray.remote(echo)
    try:
        yield lambda value, count: ray.get([task.remote(value) for _ in range(count)])
    finally:
        ray.shutdown()


@contextmanager
def on_dask() -> Iterator[RunTasks]:
    from distributed import Client, LocalCluster

    warnings.filterwarnings("ignore", r"Port \d+ is already in use")  # by the other driver's scheduler
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        yield lambda value, count: client.gather(
            [client.submit(echo, value, pure=False) for _ in range(count)]
        )


@contextmanager
def on_pool() -> Iterator[RunTasks]:
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield lambda value, count: list(pool.map(echo, [value] * count))


@contextmanager
def on_spark() -> Iterator[RunTasks]:
    from pyspark import SparkConf, SparkContext

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = [("spark.ui.enabled", "false"), ("spark.driver.host", "127.0.0.1")]
    with SparkContext("local[1]", "benchmark", conf=SparkConf().setAll(settings)) as context:
        context.setLogLevel("OFF")
        yield lambda value, count: context.parallelize([value] * 4, 4).map(echo).collect()


def celery_app(socket: str, serializer: str) -> Any:
    import celery

    app = celery.Celery(broker=f"redis+socket://{socket}", backend=f"redis+socket://{socket}")
    app.conf.update(task_serializer=serializer, result_serializer=serializer, accept_content=[serializer])
    app.task(name="echo")(echo)
    return app


@contextmanager
def on_celery() -> Iterator[RunTasks]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        socket, serializer = f"{folder}/socket", "farpickle" if "farpickle" in sys.modules else "pickle"
        server = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]
        options = ["worker", "-c", "1", "-n", "one@localhost"]
        start = f"import engines; engines.celery_app({socket!r}, {serializer!r}).worker_main({options})"
        os.environ["C_FORCE_ROOT"] = "1"
        for command in (server, [sys.executable, "-c", start]):
            child = subprocess.Popen(
                command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            stack.callback(stack.enter_context(child).terminate)
            while not os.path.exists(socket) and child.poll() is None:
                time.sleep(0.05)
        task = celery_app(socket, serializer).tasks["echo"]
        yield lambda value, count: [each.get(60) for each in [task.delay(value) for _ in range(count)]]


ENGINES = {"ray": on_ray, "dask": on_dask, "spark": on_spark, "celery": on_celery, "pool": on_pool}


def drive(engine: str, hooked: bool, pipe: Connection) -> None:
    """Says when it is ready, then answers each (payload, seconds) with tasks per second, until None."""
    if hooked:
        import farpickle

        farpickle.install()
    works = {payload: (WORKLOADS[name](scale), count) for payload, (name, scale, count) in PAYLOADS.items()}
    with ENGINES[engine]() as run_tasks:
        for work, count in works.values():
            if not all(work.same(work.value, copy) for copy in run_tasks(work.value, count)):
                raise AssertionError("the round trip changed the value")
        pipe.send("ready")
        for payload, seconds in iter(pipe.recv, None):
            work, count = works[payload]
            done, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < seconds:
                done += len(run_tasks(work.value, count))
            pipe.send(done / elapsed)


@contextmanager
def driver(engine: str, hooked: bool) -> Iterator[Connection]:
    ours, theirs = multiprocessing.Pipe()
    command = [sys.executable, __file__, "--child", engine, str(int(hooked)), str(theirs.fileno())]
    # A driver whose pipe closes early stops its engine as it fails.
    with subprocess.Popen(command, pass_fds=[theirs.fileno()], stdout=sys.stderr), ours:
        theirs.close()
        ours.recv()
        yield ours
        ours.send(None)


def measure(engine: str, rounds: int, seconds: float) -> None:
    with ExitStack() as stack:
        pipes = {hooked: stack.enter_context(driver(engine, hooked)) for hooked in (False, True)}
        for payload in PAYLOADS:
            rates: dict[bool, list[float]] = {False: [], True: []}
            for turn in range(rounds):
                for hooked in (False, True) if turn % 2 else (True, False):
                    pipes[hooked].send((payload, seconds))
                    rates[hooked].append(pipes[hooked].recv())
            ratios = [after / before for before, after in zip(rates[False], rates[True], strict=True)]
            before, after, ratio = map(statistics.median, (rates[False], rates[True], ratios))
            print(
                f"| {engine} | {payload} | {before:,.0f} | {after:,.0f} | {ratio:.2f}x "
                f"| {min(ratios):.2f} to {max(ratios):.2f} |",
                flush=True,
            )


def stay_on_loopback(home: Path) -> None:
    """Left alone, Ray asks cloud metadata services, and looks up a route to a public address."""
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ.update(HOME=str(home), RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of a turn")
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        engine, hooked, descriptor = args.child
        drive(engine, hooked == "1", Connection(int(descriptor)))
        return
    if args.rounds < 1 or args.seconds <= 0:
        parser.error("--rounds and --seconds must be positive")
    search = [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, search))  # workers import workloads.py
    print("| engine | payload | tasks/s without | with install() | ratio | range of rounds |")
    print("|---|---|---:|---:|---:|---:|", flush=True)
    with tempfile.TemporaryDirectory() as home:
        stay_on_loopback(Path(home))
        for engine in args.only:
            measure(engine, args.rounds, args.seconds)


if __name__ == "__main__":
    main()
