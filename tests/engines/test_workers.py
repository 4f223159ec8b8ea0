"""Each engine under `farpickle run`, with workers that lack the project, a library or farpickle itself.

`make test-older-engines` runs this file on the oldest versions too.
"""

import contextlib
import os
import shutil
import subprocess
import sys

import pytest

from tests.engines.test_dask import Cluster
from tests.support import HANG_S, join
from tests.workers.project import write_project

# An engine's part defines call(function, argument), which runs that on a worker, and size_of(obj).
COMMON = """
    import importlib, os, pathlib, sys, threading, traceback, warnings, farpickle
    warnings.filterwarnings("error", message=".*farpickle")
    warnings.filterwarnings("error", category=farpickle.CopyWarning)
    HOME = pathlib.Path(__file__).parent.parent
    sys.path += [str(HOME / "site-packages")]

    class Guarded:
        def __init__(self, value):
            self.lock, self.value = threading.Lock(), value

    def failure(*arguments):
        try:
            call(*arguments)
        except Exception:
            return traceback.format_exc()
        raise AssertionError("it did not fail")
    """
ROUND_TRIP = """
    back = call(lambda held: Guarded(lambda: held.value + 1), Guarded(41))
    assert type(back) is Guarded and back.lock.acquire(False) and back.value() == 42
    """
MISSING_LIBRARY = """
    import only_here
    for text in failure(only_here.double, 1), failure(id, only_here.Thing()):
        assert "only_here" in text and f"{sys.executable} on " in text and "Install the package" in text, text
    assert call(abs, -1) == 1
    """
PROJECT = """
    assert call(lambda name: importlib.util.find_spec(name), "shop") is None
    sys.path.append(str(HOME / "project"))
    import shop.items, shop.prices

    def late(cents):
        from shop.items import Item
        return Item(cents).price()

    assert call(late, 10) == shop.prices.Price(22)
    assert call(shop.items.Item.price, shop.items.Item(100)) == shop.prices.Price(220)
    task = (shop.items.Item.price, shop.items.Item(1), shop.prices.Price(1))
    sizes = [size_of(task) for _ in range(1000)]
    assert 0 < sizes[-1] - len(farpickle.dumps(task)) <= 200, sizes[-1]

    file = HOME / "project/shop/prices.py"
    file.write_text(file.read_text().replace("RATE = 2", "RATE = 300"))
    importlib.reload(shop.prices)
    for _ in range(4):
        assert call(shop.items.Item.price, shop.items.Item(1)) == shop.prices.Price(330)

    import reader
    text = failure(reader.read, 1)
    assert "'reader'" in text and "files beside itself" in text, text
    """


def run_job(processes, *source, env=None):
    write_project(processes, "project")
    processes.write("project/reader.py", "def read(_): return open(__file__).read()")
    processes.write("site-packages/only_here.py", "def double(x): return 2 * x\nclass Thing: pass")
    script = processes.write("driver/job.py", COMMON, *source, "print('ok')")
    command = [sys.executable, "-B", "-m", "farpickle", "run", script]
    child = subprocess.run(
        command,
        cwd=script.parent,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=HANG_S,
    )
    assert child.returncode == 0, child.stderr[-6000:]
    assert "ok" in child.stdout.splitlines()


def hiding_farpickle(processes):
    return str(
        processes.write("hidden/sitecustomize.py", "import sys; sys.modules['farpickle'] = None").parent
    )


def test_ray_on_two_nodes(processes):
    pytest.importorskip("ray")
    start = """
        import atexit, ray
        from ray.cluster_utils import Cluster
        cluster = Cluster()
        atexit.register(cluster.shutdown)
        for name in ("near", "far"):
            cluster.add_node(num_cpus=1, resources={name: 1},
                             include_dashboard=False, object_store_memory=200 << 20)
        ray.init(address=cluster.address)
        apply = ray.remote(lambda function, argument: function(argument))
        def call(function, argument):
            return ray.get(apply.options(resources={"far": 1}).remote(function, argument))
        def size_of(obj): return len(ray.cloudpickle.dumps(obj))
        """
    between_nodes = f"""
        made = apply.options(resources={{"far": 1}}).remote(shop.items.Item, 1)
        near = apply.options(resources={{"near": 1}})
        assert ray.get(near.remote(lambda item: item.price(), made)).cents == 330
        actor = ray.remote(num_cpus=0)(shop.items.Item).remote(2)
        assert type(ray.get(actor.price.remote())) is shop.prices.Price

        apply = apply.options(runtime_env={{"env_vars": {{"PYTHONPATH": {hiding_farpickle(processes)!r}}}}})
        assert ray.get(apply.remote(abs, -1)) == 1
        call = lambda *arguments: ray.get(apply.remote(*arguments))
        assert "pip install farpickle" in failure(id, Guarded(1))
        """
    run_job(processes, start, ROUND_TRIP, MISSING_LIBRARY, PROJECT, between_nodes)


@pytest.mark.parametrize("scheduler", ["apart", "in the driver"])
def test_dask_with_workers_in_another_folder(processes, scheduler):
    file = str(processes.folder / "scheduler.json")
    own = f"""
        cluster = distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", protocol="tcp", dashboard_address=None,
            scheduler_kwargs={{"scheduler_file": {file!r}}}
        )
        """
    start = f"""
        import distributed.protocol.pickle
        client = distributed.Client(scheduler_file={file!r})
        client.wait_for_workers(2)
        def call(function, argument):
            return client.submit(function, argument, pure=False, workers="first").result(60)
        def size_of(obj): return len(distributed.protocol.pickle.dumps(obj))
        """
    between_workers = """
        made = client.submit(shop.items.Item, 1, workers="first")
        assert client.submit(lambda item: item.price(), made, workers="second").result(60).cents == 330
        scattered = client.scatter(shop.prices.Price(1))
        assert client.submit(late, scattered.result().cents).result(60).cents == 330
        assert "only_here" in failure(id, client.scatter(only_here.Thing(), workers="first"))
        client.close()
        """
    with contextlib.ExitStack() as stack:
        cluster = Cluster(processes.folder, stack)
        if scheduler == "apart":
            cluster.add_scheduler()
        cluster.add_worker("first")
        cluster.add_worker("second")
        hosting = own if scheduler != "apart" else ""
        run_job(
            processes,
            "import distributed",
            hosting,
            start,
            ROUND_TRIP,
            MISSING_LIBRARY,
            PROJECT,
            between_workers,
        )


SPARK = """
    from pyspark.sql import SparkSession, functions, types
    from pyspark.serializers import CloudPickleSerializer
    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    builder.config("spark.driver.host", "127.0.0.1").config("spark.sql.shuffle.partitions", "2")
    spark = builder.config("spark.executorEnv.PYTHONPATH", os.environ.get("FOR_WORKERS", "")).getOrCreate()
    context = spark.sparkContext
    context.setLogLevel("OFF")
    def call(function, argument): return context.parallelize([argument], 1).map(function).collect()[0]
    def size_of(obj): return len(CloudPickleSerializer().dumps([obj]))
    """


def needs_spark():
    pytest.importorskip("pyspark")
    if not shutil.which("java"):
        pytest.skip("needs Java")
    return {"PYSPARK_PYTHON": sys.executable}


def test_spark(processes):
    rest = """
        import datetime, decimal
        shared, counted = context.broadcast(Guarded(shop.items.Item(1))), context.accumulator(0)
        def use(x):
            counted.add(1)
            with shared.value.lock:
                return x % 2, Guarded(shared.value.value.price().cents)
        sums = context.parallelize(range(4), 2).map(use).reduceByKey(lambda a, b: Guarded(a.value + b.value))
        assert [(type(each), each.value) for each in sums.values().collect()] == [(Guarded, 660)] * 2
        assert counted.value == 4

        held = Guarded(5)
        add = functions.udf(lambda x: x + held.value + late(0).cents, types.LongType())
        assert [row[0] for row in spark.range(2).select(add("id")).collect()] == [5, 6]

        large = Guarded(os.urandom(3 << 20))  # Spark broadcasts such a command
        assert call(lambda _: len(large.value), 0) == 3 << 20

        # The JVM reads these.
        row = (2**40, -1.5, "é" * 300, bytearray(b"raw"), None, True, [1, 2], {"a": 1},
               decimal.Decimal("1.25"), datetime.date(2020, 1, 2),
               datetime.datetime(2020, 1, 2, 3, 4, 5, 6), types.Row(x=1))
        schema = "a long, b double, c string, d binary, e int, f boolean, g array<int>, " \\
            "h map<string,int>, i decimal(5,2), j date, k timestamp, l struct<x:int>"
        frame = spark.createDataFrame(context.parallelize(range(300), 2).map(lambda _: row), schema)
        assert [tuple(each) for each in frame.collect()] == [row] * 300
        assert tuple(spark.createDataFrame([row, row], schema).collect()[1]) == row
        assert "obj[" in failure(lambda _, batches=(i for i in "ab"): next(batches), 1)
        """
    run_job(processes, SPARK, ROUND_TRIP, MISSING_LIBRARY, PROJECT, rest, env=needs_spark())


def test_spark_worker_without_farpickle_says_so(processes):
    env = needs_spark() | {"FOR_WORKERS": hiding_farpickle(processes)}
    run_job(processes, SPARK, "assert 'pip install farpickle' in failure(abs, 1)", env=env)


@pytest.fixture
def redis(tmp_path_factory):
    pytest.importorskip("celery")
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server")
    folder = tmp_path_factory.mktemp("redis")
    command = ["redis-server", "--port", "0", "--unixsocket", folder / "socket", "--save", ""]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        next(line for line in server.stdout if "ready to accept" in line.lower())
        yield folder / "socket"
        server.kill()


def test_celery(processes, redis):
    app = f"""
        import celery
        app = celery.Celery(broker="redis+socket://{redis}", backend="redis+socket://{redis}")
        app.conf.update(task_serializer="farpickle", result_serializer="farpickle")
        app.conf.update(accept_content=["farpickle"])

        @app.task(name="apply")
        def apply(function, argument):
            return function(argument)
        """
    processes.write("worker/tasks.py", app)
    call = "def call(function, argument): return apply.delay(function, argument).get(60)"
    chained = """
        steps = apply.s(lambda n: lambda held: n + held.value, argument=1) | apply.s(argument=Guarded(2))
        assert steps.delay().get(60) == 3
        """
    command = [sys.executable, "-m", "celery", "-A", "tasks", "worker", "-c", "1", "-n", "one@localhost"]
    env = os.environ | {"C_FORCE_ROOT": "1"}
    with subprocess.Popen(command, cwd=processes.folder / "worker", env=env) as worker:
        try:
            run_job(processes, app, call, ROUND_TRIP, MISSING_LIBRARY, chained)
        finally:
            worker.terminate()


@pytest.mark.parametrize("first", ["", "import farpickle; farpickle.install()"])
def test_kombu_accepts_it_only_where_the_user_says_so(processes, first):
    pytest.importorskip("celery")
    check = """
        import celery, pytest
        from kombu import exceptions, serialization
        kind, encoding, data = serialization.dumps(range(3), "farpickle")
        assert serialization.loads(data, kind, encoding, accept={kind}) == range(3)
        for accept in (None, serialization.prepare_accept_content(celery.Celery().conf.accept_content)):
            with pytest.raises(exceptions.ContentDisallowed):
                serialization.loads(data, kind, encoding, accept=accept)
        """
    processes.run(join(first, check))
