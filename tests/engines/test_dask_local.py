"""Dask's local schedulers, and dask-ml."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import HANG_S

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "dask_grid_search.py")


def test_local_processes_and_a_local_cluster(processes):
    pytest.importorskip("distributed")
    processes.run(
        """
        import threading, farpickle
        farpickle.install("dask")
        import dask, distributed

        class Counter:
            def __init__(self, count):
                self.lock, self.count = threading.Lock(), count

        if __name__ == "__main__":
            task = dask.delayed(lambda counter: Counter(counter.count + 1))(Counter(1))
            made = task.compute(scheduler="processes", num_workers=1)
            assert (type(made), made.count) == (Counter, 2)
            unsendable = dask.delayed(lambda: [threading.current_thread()])()
            try:
                unsendable.compute(scheduler="processes", num_workers=1)
            except farpickle.UnpicklableError as error:
                assert "[0]  (threading." in str(error)
            else:
                raise AssertionError("a thread came back")
            loopback = dict(host="127.0.0.1", protocol="tcp", dashboard_address=None)
            with distributed.Client(n_workers=1, **loopback) as client:
                assert type(task.compute()) is Counter
                client.restart()
                assert task.compute().count == 2
        """
    )


@pytest.mark.parametrize(("prefix", "succeeds"), [([], False), (["-m", "farpickle", "run"], True)])
def test_the_grid_search_example_needs_farpickle(prefix, succeeds, tmp_path):
    pytest.importorskip("dask_ml")
    command = [sys.executable, *prefix, EXAMPLE]
    child = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=HANG_S)
    assert (child.returncode == 0, child.stdout == "ok\n") == (succeeds, succeeds), child.stderr
    assert succeeds or "Could not serialize" in child.stderr
