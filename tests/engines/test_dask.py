"""Dask's client against a scheduler and workers that were started from the command line."""

import contextlib
import os
import socket
import subprocess
import sys
import threading
import traceback
import types

import pytest

import farpickle
from tests.support import HANG_S, run_as_cell

distributed = pytest.importorskip("distributed")
np = pytest.importorskip("numpy")

LOOPBACK = [
    "--host",
    "127.0.0.1",
    "--protocol",
    "tcp",
    "--no-dashboard",
    "--dashboard-address",
    "127.0.0.1:0",
]

CELL = run_as_cell(
    """
    import threading

    class Counter:
        def __init__(self, count=0):
            self.lock, self.count = threading.Lock(), count

        def bumped(self):
            with self.lock:
                return Counter(self.count + 1)

    class Poller:
        def __init__(self):
            self.thread = threading.current_thread()

    class Failure(Exception):
        def __init__(self, *, counter):
            super().__init__("failed")
            self.counter = counter

    def fail():
        raise Failure(counter=Counter(7))

    def adder(counter):
        return lambda part: part + counter.count

    def resize(pair):
        return len(pair.tensor.resize_(10_000)), pair.array.sum()

    def identity(x):
        return x
    """
)
Counter, Poller, identity = CELL["Counter"], CELL["Poller"], CELL["identity"]


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.file = str(folder / "scheduler.json")
        (folder / "hidden").mkdir()
        (folder / "hidden" / "sitecustomize.py").write_text("import sys; sys.modules['farpickle'] = None")

    def start(self, *arguments, has_farpickle=True):
        env = {**os.environ, **({} if has_farpickle else {"PYTHONPATH": str(self.folder / "hidden")})}
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", self.file, *LOOPBACK]
        process = subprocess.Popen(command, cwd=self.folder, env=env, stdin=subprocess.DEVNULL)
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)

    def add_scheduler(self, **options):
        self.start("scheduler", "--port", "0", **options)

    def add_worker(self, name, **options):
        self.start("worker", "--no-nanny", "--nthreads", "2", "--name", name, **options)

    def connect(self):
        return self.stack.enter_context(distributed.Client(scheduler_file=self.file, timeout=HANG_S))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        cluster = Cluster(tmp_path_factory.mktemp("dask"), stack)
        cluster.add_scheduler()
        cluster.add_worker("first")
        yield cluster


@pytest.fixture(scope="module")
def client(cluster):
    """It is older than install(), and so is its worker."""
    client = cluster.connect()
    client.wait_for_workers(1, timeout=HANG_S)
    farpickle.install("dask")
    yield client
    farpickle.uninstall()


def result(client, *call, **options):
    return client.submit(*call, pure=False, **options).result(HANG_S)


def shown(call, *arguments, **options):
    with pytest.raises(Exception, match=r".") as caught:
        call(*arguments, **options)
    return "".join(traceback.format_exception(caught.value))


def test_arguments_and_results_travel(client):
    bumped = result(client, Counter.bumped, Counter(1))
    assert (type(bumped), bumped.count) == (Counter, 2)


def test_scatter_and_run_travel(client):
    assert result(client, Counter.bumped, client.scatter(Counter(4))).count == 5
    assert {each.count for each in client.run(Counter(1).bumped).values()} == {2}
    assert client.run_on_scheduler(Counter(2).bumped).count == 3


def test_an_exception_keeps_its_class_and_attributes(client):
    with pytest.raises(CELL["Failure"]) as caught:
        result(client, CELL["fail"])
    assert caught.value.counter.count == 7


def test_a_deep_graph_travels(client):
    chain = None
    for _ in range(20_000):
        chain = types.SimpleNamespace(below=chain)
    chain, length = result(client, identity, chain), 0
    while chain:
        chain, length = chain.below, length + 1
    assert length == 20_000


def test_a_worker_that_joins_later_sends_to_its_peers(cluster, client):
    count = len(client.nthreads())
    cluster.add_worker("late")
    client.wait_for_workers(count + 1, timeout=HANG_S)
    made = client.submit(Counter, 10, workers=["late"])
    assert result(client, Counter.bumped, made, workers=["first"]).count == 11


def test_an_unsendable_argument_shows_its_path(client):
    assert ".thread  (threading." in shown(result, client, identity, Poller())


def test_an_unsendable_result_shows_its_path(client):
    assert "obj.thread  (threading.Thread)" in shown(result, client, Poller)
    assert result(client, abs, -1) == 1


def test_a_task_that_the_scheduler_cannot_send_on_fails(client):
    class BecomesASocket:
        def __reduce__(self):
            return socket.socket, ()

    assert "(socket.socket" in shown(result, client, identity, BecomesASocket())
    assert result(client, abs, -1) == 1


def test_dataframes_map_a_closure_with_a_lock(client):
    pd, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    table = dd.from_pandas(pd.DataFrame({"a": range(8)}), npartitions=2)
    mapped = table.map_partitions(CELL["adder"](Counter(10)))
    assert sorted(mapped.shuffle("a").a.compute()) == list(range(10, 18))
    assert mapped.persist().a.sum().compute() == 108


def test_cloudpickles_by_value_modules_are_honoured(client, monkeypatch):
    import cloudpickle

    module = types.ModuleType("only_on_the_client")
    exec("def answer(counter): return counter.count", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    cloudpickle.register_pickle_by_value(module)
    try:
        assert result(client, module.answer, Counter(42)) == 42
    finally:
        cloudpickle.unregister_pickle_by_value(module)
    result(client, abs, 1)
    assert not farpickle.list_registry_pickle_by_value()


def test_arrays_stay_out_of_band(client):
    array = np.arange(100_000)
    header, frames = distributed.protocol.serialize(types.SimpleNamespace(array=array, counter=Counter()))
    assert np.shares_memory(np.frombuffer(frames[1], array.dtype), array)
    assert (distributed.protocol.deserialize(header, frames).array == array).all()


def test_tensors_stay_resizable_beside_out_of_band_arrays(client):
    torch = pytest.importorskip("torch")
    pair = types.SimpleNamespace(tensor=torch.ones(5000), array=np.ones(5000))
    header, frames = distributed.protocol.serialize(pair)
    assert [len(bytes(frame)) for frame in frames[1:]] == [pair.array.nbytes]
    assert CELL["resize"](distributed.protocol.deserialize(header, frames)) == (10_000, 5000)


class Handle:
    def __init__(self, part):
        self.part = part


@pytest.mark.parametrize("part", [threading.Lock, threading.current_thread])
def test_dask_serialize_still_decides_where_pickle_fails(client, part):
    from distributed.protocol import dask_deserialize, dask_serialize, pickle

    dask_serialize.register(Handle)(lambda handle: ({}, []))
    dask_deserialize.register(Handle)(lambda header, frames: Handle("from dask"))
    assert pickle.loads(pickle.dumps([Handle(part())]))[0].part == "from dask"
    assert pickle.loads(pickle.dumps([Handle(1)]))[0].part == 1


def test_a_worker_without_farpickle_says_so_and_stays_alive(cluster, client):
    count = len(client.nthreads())
    cluster.add_worker("bare", has_farpickle=False)
    client.wait_for_workers(count + 1, timeout=HANG_S)
    try:
        assert "pip install farpickle" in shown(result, client, identity, Counter(), workers=["bare"])
        made = client.submit(Counter, 3, workers=["first"])
        assert "pip install farpickle" in shown(result, client, id, made, workers=["bare"])
        assert result(client, np.sum, np.ones(5000), workers=["bare"]) == 5000
    finally:
        client.retire_workers(["bare"])


def test_a_scheduler_without_farpickle_says_so_and_stays_alive(client, tmp_path):
    with contextlib.ExitStack() as stack:
        cluster = Cluster(tmp_path, stack)
        cluster.add_scheduler(has_farpickle=False)
        cluster.add_worker("only")
        other = cluster.connect()
        assert "pip install farpickle" in shown(result, other, identity, Counter())
        assert result(other, abs, -1) == 1


def test_an_asynchronous_client_that_is_older_than_install(processes):
    with contextlib.ExitStack() as stack:
        cluster = Cluster(processes.folder, stack)
        cluster.add_scheduler()
        cluster.add_worker("only")
        processes.run(
            """
            import asyncio, threading, types, distributed, farpickle

            async def main():
                async with distributed.Client(scheduler_file="scheduler.json", asynchronous=True) as client:
                    farpickle.install("dask")
                    owner = types.SimpleNamespace(lock=threading.Lock())
                    made = await client.submit(lambda each: each, owner)
                    assert made.lock.acquire()

            asyncio.run(main())
            """
        )


def test_a_class_that_was_sent_before_install_stays_one_class(client):
    Point = run_as_cell("class Point: pass")["Point"]
    farpickle.uninstall()
    client.submit(farpickle.uninstall, workers=["first"]).result(HANG_S)
    client.run_on_scheduler(farpickle.uninstall)
    client.unregister_worker_plugin("farpickle-dask")
    old = client.submit(Point, workers=["first"])
    distributed.wait(old, HANG_S)
    farpickle.install("dask")
    assert result(client, isinstance, old, Point, workers=["first"])
    assert type(result(client, identity, old, workers=["first"])) is Point
    assert result(client, Counter.bumped, Counter(), workers=["first"]).count == 1
