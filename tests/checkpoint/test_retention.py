"""Checkpoints: the last and the best, and resuming."""

import math
import os
import random

import pytest

import farpickle

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.fixture(params=["disk", "memory"])
def folder(request, tmp_path):
    if request.param == "disk":
        return tmp_path / "new" / "run"
    pytest.importorskip("fsspec")
    return f"memory://{tmp_path.name}/run"


@pytest.mark.parametrize("wait", [True, False])
@pytest.mark.parametrize(("mode", "steps", "best"), [("min", [2, 3, 6, 7], 2), ("max", [1, 4, 6, 7], 4)])
def test_it_keeps_the_last_and_the_best(folder, wait, mode, steps, best):
    for step, metric in enumerate([math.nan, 5, 0, 0, math.inf, 3, None, math.nan]):
        # A new object each time, as after a restart.
        run = farpickle.Checkpoints(folder, keep=2, keep_best=2, mode=mode, compress=True)
        future = run.save(step, {"step": step, "other": 1}, metric=metric, wait=wait)
        assert (future is None) == wait
    assert (run.steps, run.best) == (steps, best)
    assert (run.load(keys=["step"]), run.load(best)["step"]) == ({"step": 7}, best)
    assert farpickle.load(run.path(6))["step"] == 6
    with pytest.raises(FileNotFoundError, match=r"6, 7\]"):
        run.load(5)


def test_empty_folder_has_nothing(folder):
    run = farpickle.Checkpoints(folder)
    assert (run.steps, run.best) == ([], None)
    with pytest.raises(FileNotFoundError, match="no intact checkpoint"):
        run.load()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-9],
        lambda data: data.replace(b"step 3", b"step 4"),
        lambda _: b"",
        lambda _: b"<html>",
    ],
)
def test_damaged_one_is_passed_over_and_costs_no_intact_one(tmp_path, damage):
    run = farpickle.Checkpoints(tmp_path, keep=2)
    for step in (10, 20, 30):
        run.save(step, f"step {step // 10}")
    run.path(30).write_bytes(damage(run.path(30).read_bytes()))
    with pytest.warns(farpickle.CopyWarning, match="step 30"):
        assert run.load() == "step 2"
    with pytest.raises(farpickle.UnpicklingError):
        run.load(30)
    run.save(25, "again")
    assert run.steps == [20, 25, 30]


def test_error_of_an_intact_one_is_not_hidden(tmp_path):
    class Fails:
        def __reduce__(self):
            return farpickle.loads, (b"\x80\x05damaged",)

    run = farpickle.Checkpoints(tmp_path)
    run.save(1, 1)
    run.save(2, Fails())
    with pytest.raises(farpickle.CorruptError):
        run.load()


def test_it_removes_only_its_own_files_and_only_after_a_save(tmp_path):
    run = farpickle.Checkpoints(tmp_path, keep=1)
    farpickle.save("someone's", run.path(1))
    run.path(2).write_text("notes")
    run.save(3, 3)
    os.link(run.path(3), tmp_path / "best.pkl")
    with pytest.raises(farpickle.UnpicklableError):
        run.save(4, (i for i in "a"))
    assert run.load() == 3
    run.save(5, 5)
    assert (run.steps, farpickle.load(tmp_path / "best.pkl")) == ([1, 2, 5], 3)


@pytest.mark.parametrize("options", [{"keep": 0}, {"keep": -1}, {"keep_best": -1}, {"mode": "best"}])
def test_senseless_settings_are_refused(tmp_path, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        farpickle.Checkpoints(tmp_path, **options)


@needs_fork
def test_full_disk_keeps_the_old_one(processes):
    processes.run("""
        import errno, os, resource, signal, farpickle
        run = farpickle.Checkpoints("run", keep=1)
        run.save(1, "old")
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        for step in (1, 2):
            assert run.save(step, os.urandom(1 << 22), wait=False).exception().errno == errno.EFBIG
        assert (run.load(), len(os.listdir("run"))) == ("old", 1)
        """)


@needs_fork
@pytest.mark.long
def test_200_kills_leave_the_newest_complete_checkpoint(processes):
    delays = [random.Random(number).uniform(0, 0.04) for number in range(200)]
    processes.run(f"""
        import itertools, os, signal, time, warnings, farpickle
        warnings.simplefilter("error", farpickle.CopyWarning)
        def state(step): return {{"step": step, "weights": bytes([step % 251]) * (3 << 19)}}
        farpickle.Checkpoints("run").save(0, state(0))
        newest = 0
        for number, delay in enumerate({delays}):
            run = farpickle.Checkpoints("run", keep=1, keep_best=1, compress=number % 3 == 0)
            reading, writing = os.pipe()
            if not (child := os.fork()):
                for step in itertools.count(newest + 1):
                    def tell(_=None, step=step): os.write(writing, b"%d " % step)
                    future = run.save(step, state(step), metric=step % 17, wait=number % 2 == 0)
                    future.add_done_callback(tell) if future else tell()
            os.close(writing)
            time.sleep(delay)
            os.kill(child, signal.SIGKILL)
            assert os.waitpid(child, 0)[1] == signal.SIGKILL
            with open(reading) as told:
                durable = max([newest, *map(int, told.read().split())])
            newest = run.steps[-1]
            assert newest >= durable and all(run.load(step) == state(step) for step in run.steps)
            assert run.load() == state(newest)
        assert newest > 50
        """)
