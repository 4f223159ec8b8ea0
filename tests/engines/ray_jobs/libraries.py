"""Tune, Train, Data and Dask-on-Ray, imported before install()."""

import importlib
import os

import dask
import pytest
import ray
import ray.data
import ray.train
from harness import SMALL, Guarded, run_checks, running_thread
from ray import tune
from ray.util.dask import ray_dask_get

import farpickle

IS_OLD = not hasattr(tune, "RunConfig")  # Tune had Train's names, and Train was at version 1
tuning = ray.train if IS_OLD else tune
trainers = importlib.import_module(f"ray.train{'' if IS_OLD else '.v2.api'}.data_parallel_trainer")
STORAGE = os.path.abspath("results")


def tuner(trainable, **options):
    config = tuning.RunConfig(storage_path=STORAGE, verbose=0)
    return tune.Tuner(trainable, run_config=config, tune_config=tune.TuneConfig(reuse_actors=True), **options)


def check_tune_param_space_parameters_and_closure():
    captured = Guarded(1000)

    def objective(config, data):
        tuning.report({"sum": config["fixed"].value + config["varied"].value + data.value + captured.value})

    space = {"fixed": Guarded(10), "varied": tune.grid_search([Guarded(1), Guarded(2)])}
    results = tuner(tune.with_parameters(objective, data=Guarded(100)), param_space=space).fit()
    assert sorted(result.metrics["sum"] for result in results) == [1111, 1112]
    assert sorted(result.config["varied"].value for result in results) == [1, 2]
    restored = tune.Tuner.restore(results.experiment_path, objective, param_space=space).get_results()
    assert len(restored) == 2


def check_tune_refusals():
    thread = running_thread()
    with pytest.raises(farpickle.UnpicklableError, match="captured variable 'thread'"):
        tuner(lambda config: thread)
    with pytest.raises(farpickle.UnpicklableError, match=r"\['poller'\]"):
        tuner(lambda config: None, param_space={"poller": thread}).fit()


def check_train_loop_and_config():
    captured = Guarded(1)
    output = os.path.abspath("trained.txt")

    def loop(config):
        with open(output, "w") as file:
            file.write(str(config["held"].value + captured.value))

    trainers.DataParallelTrainer(
        loop,
        train_loop_config={"held": Guarded(2)},
        scaling_config=ray.train.ScalingConfig(num_workers=1),
        run_config=ray.train.RunConfig(storage_path=STORAGE),
    ).fit()
    with open(output) as file:
        assert file.read() == "3"


def check_data_functions_and_actors():
    captured = Guarded(10)

    class Scale:
        def __init__(self, factor):
            self.factor = factor

        def __call__(self, batch):
            return {"id": batch["id"] * self.factor.value}

    rows = ray.data.range(4).repartition(1).map(lambda row: {"id": row["id"] + captured.value})
    pool = ray.data.ActorPoolStrategy(size=1)
    rows = rows.materialize().map_batches(Scale, fn_constructor_args=[Guarded(2)], compute=pool)
    assert sorted(row["id"] for row in rows.take_all()) == [20, 22, 24, 26]


def check_dask_on_ray():
    doubled = dask.delayed(lambda item: Guarded(item.value * 2))(Guarded(4))
    assert doubled.compute(scheduler=ray_dask_get).value == 8


if __name__ == "__main__":
    farpickle.install()
    ray.init(address="local", num_cpus=2, **SMALL)
    try:
        run_checks(globals())
    finally:
        ray.shutdown()
