"""install() before Ray is imported, on a new cluster."""

import farpickle

farpickle.install("ray")

import gc
import importlib
import io
import os
import pickle
import sys
import tempfile
import threading
import traceback
from pathlib import Path

import numpy as np
import pyarrow
import pytest
import ray
from harness import SMALL, Guarded, run_checks, running_thread

RAYS_OWN = sys.modules[ray.cloudpickle.CloudPickler.__module__]


class Point:
    def __init__(self, x):
        self.x = x
        self.lock = threading.Lock()


class Failure(Exception):
    def __init__(self, code, *, where):
        super().__init__(f"{code} in {where}")
        self.code = code
        self.lock = threading.Lock()


@ray.remote
def call(function, *arguments):
    return function(*arguments)


@ray.remote(num_cpus=0)
class Keeper:
    def __init__(self, item=None):
        self.item = item

    def get(self):
        return self.item

    def holds_point(self, other):
        return type(self.item) is type(other) is Point


def on_worker(function, *arguments):
    return ray.get(call.remote(function, *arguments))


def local_count(reference):
    gc.collect()
    counts = ray._private.worker.global_worker.core_worker.get_all_reference_counts()
    return counts[reference.hex().encode()]["local"]


def check_arguments_results_and_closures():
    captured = Guarded(1)
    task = ray.remote(lambda item: Guarded(item.value + captured.value))
    assert ray.get(task.remote(Guarded(2))).value == 3
    assert ray.get(ray.put({"a": [Guarded(4)]}))["a"][0].value == 4


def check_nested_tasks_and_generators():
    @ray.remote
    def stream():
        for number in range(2):
            yield ray.get(ray.remote(lambda item: item).remote(Guarded(number)))

    assert [ray.get(reference).value for reference in stream.remote()] == [0, 1]


def check_graph_built_with_bind():
    first = call.bind(lambda item: Guarded(item.value + 1), Guarded(1))
    assert ray.get(call.bind(lambda item: item.value, first).execute()) == 2


def check_async_actor_and_large_argument():
    @ray.remote(num_cpus=0)
    class Waiter:
        async def wrap(self, item):
            return Guarded(len(item.value))

        async def refuse(self):
            return [running_thread()]

    waiter = Waiter.remote()
    with pytest.raises(farpickle.UnpicklableError, match=r"obj\[0\]"):
        ray.get(waiter.refuse.remote())
    assert ray.get(waiter.wrap.remote(Guarded(bytes(2**22)))).value == 2**22


def check_deep_graph():
    chain = None
    for _ in range(20_000):
        chain = (Guarded, chain)
    chain, depth = on_worker(lambda item: item, chain), 0
    while chain:
        chain, depth = chain[1], depth + 1
    assert depth == 20_000


def check_one_class_with_function_actor_and_value():
    assert ray.get(ray.remote(lambda item: type(item) is Point).remote(Point(1)))
    keeper = Keeper.remote(Point(1))
    assert ray.get(keeper.holds_point.remote(ray.put(Point(2))))
    assert type(ray.get(keeper.get.remote())) is Point


def check_exception_comes_back_with_its_cause():
    def fail():
        raise Failure(7, where="here") from KeyError("first")

    for route in (fail, lambda: on_worker(fail)):
        with pytest.raises(Failure) as caught:
            on_worker(route)
        assert isinstance(caught.value, ray.exceptions.RayTaskError)
        assert type(caught.value.cause) is Failure
        assert caught.value.code == 7
        assert caught.value.cause.__cause__.args == ("first",)


def check_retry_exceptions():
    marker = Path(tempfile.mkdtemp(dir=".")).resolve() / "tried"

    @ray.remote(retry_exceptions=[Failure], max_retries=1)
    def flaky():
        if not marker.exists():
            marker.touch()
            raise Failure(1, where="first try")
        return "second try"

    assert ray.get(flaky.remote()) == "second try"


def check_unsendable_exception_keeps_its_text():
    def fail():
        raise ValueError("the real trouble", running_thread())

    with pytest.raises(ray.exceptions.RayTaskError, match=r"(?s)the real trouble.*") as caught:
        on_worker(fail)
    assert ".args[1]  (threading.Thread)" in str(caught.value.cause)


def check_refusals_are_ours_alone():
    value = {"secret": "hunter2", "jobs": [1, Guarded(running_thread())]}
    path = "obj['jobs'][1].value"
    sends = [
        (lambda: ray.put(value), path),
        (lambda: call.remote(len, value), path),
        (lambda: Keeper.remote(item=value), path),
        (lambda: ray.remote(lambda: value).remote(), "cell_contents['jobs'][1].value"),
        (lambda: ray.remote(type("Actor", (), {"held": value})).remote(), "held['jobs'][1].value"),
    ]
    for send, ending in sends:
        with pytest.raises(farpickle.UnpicklableError) as caught:
            send()
        [problem] = caught.value.problems
        assert problem.path.endswith(ending)
        shown = "".join(traceback.format_exception(caught.value))
        assert shown.count("cannot be sent") == 1
        assert "hunter2" not in shown
        assert "Checking Serializability" not in shown


def check_unsendable_result_leaves_the_actor_alive():
    keeper = Keeper.remote(5)
    with pytest.raises(farpickle.UnpicklableError, match=r"obj\['poller'\]") as caught:
        ray.get(keeper.__ray_call__.remote(lambda self: {"poller": running_thread()}))
    assert caught.value.problems[0].type == "threading.Thread"
    assert ray.get(keeper.get.remote()) == 5


def check_error_of_a_users_reducer_keeps_its_type():
    class Stubborn:
        def __reduce__(self):
            raise TypeError("stay here")

    with pytest.raises(TypeError, match="stay here") as caught:
        ray.put({"a": Stubborn()})
    assert "obj['a']" in caught.value.__notes__[0]


def check_users_own_diagnosis_still_runs():
    thread = running_thread()
    try:
        ray.put(thread)
    except TypeError:
        verdict = ray.util.inspect_serializability(thread, print_file=io.StringIO())
    assert verdict[0] is False


def check_contained_reference_outlives_its_name():
    outer = ray.put(Guarded(ray.put(np.arange(100_000))))
    gc.collect()
    assert on_worker(lambda item: int(ray.get(item.value)[-1]), outer) == 99_999


def check_references_are_counted_once():
    reference = ray.put(1)
    before = local_count(reference)
    refused = [reference, running_thread()]
    for send in (ray.put, lambda item: call.remote(len, item)):
        with pytest.raises(farpickle.UnpicklableError):
            send(refused)
    assert local_count(reference) == before
    # Ray pins a reference that a function has captured.
    assert ray.get(ray.remote(lambda: ray.get(reference)).remote()) == 1
    assert local_count(reference) == before + 1
    with pytest.raises(farpickle.UnpicklableError):
        ray.remote(lambda: refused).remote()
    assert local_count(reference) == before + 2


def check_actor_handles():
    holder = Guarded(Keeper.remote("kept"))
    assert on_worker(lambda item: ray.get(item.value.get.remote()), holder) == "kept"
    assert ray.get(ray.remote(lambda: ray.get(holder.value.get.remote())).remote()) == "kept"


def check_arrays_are_zero_copy_or_writable_as_before():
    grid = np.arange(250_000.0).reshape(500, 500)
    arrays = [grid, grid.T, grid[::2, ::2], np.arange(9).astype("datetime64[s]")]
    reference = ray.put(Guarded(arrays))
    first, second = ray.get(reference).value, ray.get(reference).value
    assert np.shares_memory(first[0], second[0])
    for sent, arrived in zip(arrays, first, strict=True):
        buffers = []
        RAYS_OWN.dumps(sent, 5, buffers.append)
        assert arrived.flags.writeable == (not buffers)
        assert np.array_equal(sent, arrived)


def check_tensors_arrive_resizable_beside_zero_copy_arrays():
    import torch

    tensor, array = ray.get(ray.put((torch.ones(100_000), np.ones(100_000))))
    assert tensor.add_(1).resize_(200_000)[0] == 2
    assert not array.flags.writeable


def check_rays_arrow_reducer_is_used():
    table = pyarrow.table({"n": np.arange(1_000_000)}).slice(5, 10)
    assert len(ray.cloudpickle.dumps(table)) < 5000
    assert on_worker(lambda item: item, table).equals(table)


def check_register_serializer_wins_and_can_be_undone():
    farpickle.register(Guarded, lambda item: (str, ("ours",)))
    ray.util.register_serializer(Guarded, serializer=lambda item: item.value, deserializer=lambda n: -n)
    assert on_worker(lambda item: item, Guarded(3)) == -3
    ray.util.deregister_serializer(Guarded)
    assert on_worker(lambda item: item, Guarded(3)) == "ours"
    farpickle.unregister(Guarded)
    assert on_worker(lambda item: item.value, Guarded(3)) == 3


def check_rays_register_pickle_by_value():
    folder = tempfile.mkdtemp(dir=".")
    Path(folder, "driver_only.py").write_text("def answer():\n    return 42\n")
    sys.path.append(folder)
    module = importlib.import_module("driver_only")

    def ask(function):
        return function(), "driver_only" in sys.modules

    ray.cloudpickle.register_pickle_by_value(module)
    assert on_worker(ask, module.answer) == (42, False)
    ray.cloudpickle.unregister_pickle_by_value(module)
    assert on_worker(ask, module.answer) == (42, True)  # now as a local module
    assert not farpickle.list_registry_pickle_by_value()


def check_dump_and_code_that_mentions_dumps():
    file = io.BytesIO()
    ray.cloudpickle.dump(Guarded(1), file)
    assert pickle.loads(file.getvalue()).value == 1
    assert pickle.loads(on_worker(ray.cloudpickle.dumps, Guarded(2))).value == 2


def check_worker_without_farpickle():
    folder = Path(tempfile.mkdtemp(dir=".")).resolve()
    (folder / "farpickle.py").write_text("raise ModuleNotFoundError('no farpickle', name='farpickle')")
    bare = {"runtime_env": {"env_vars": {"PYTHONPATH": str(folder)}}}

    @ray.remote(**bare)
    def echo(item):
        return os.getpid(), item

    pid, array = ray.get(echo.remote(np.arange(3)))
    assert list(array) == [0, 1, 2]
    with pytest.raises(ray.exceptions.RayTaskError, match="pip install farpickle"):
        ray.get(echo.remote(Point(1)))
    captured = Point(1)
    with pytest.raises(ray.exceptions.RayTaskError, match="pip install farpickle"):
        ray.get(ray.remote(lambda: captured).options(**bare).remote())
    os.kill(pid, 0)
    assert ray.get(echo.remote({1, 2}))[1] == {1, 2}

    actor = ray.remote(type("Plain", (), {"size": lambda self, item: len(item)})).options(**bare).remote()
    with pytest.raises(ray.exceptions.RayTaskError, match="pip install farpickle"):
        ray.get(actor.size.remote([captured]))
    assert ray.get(actor.size.remote((1, 2))) == 2


def check_uninstall():
    farpickle.uninstall()
    assert ray.cloudpickle.dumps is RAYS_OWN.dumps
    assert ray.cloudpickle.loads is pickle.loads
    with pytest.raises(TypeError, match="Could not serialize the put value"):
        ray.put(Guarded(1))
    assert type(ray.get(ray.remote(lambda item: item).remote(Point.__new__(Point)))) is Point


if __name__ == "__main__":
    ray.init(address="local", num_cpus=2, **SMALL)
    try:
        run_checks(globals())
    finally:
        ray.shutdown()
