"""Tune a small transformers model with population based training on Ray.

From a user's report. Its error, a missing pickle.PickleBuffer, belonged to
Python 3.7 and is gone: without the MetricsLog callback this search passes on plain Python.
What remains is its cause: the whole Trainer, Arrow-backed datasets and all, goes through
ray.put, so one live handle anywhere inside stops the search. Here that is a callback with an
open log file and a lock (the lock is the usual one, as in transformers issues 11249 and 17696).

Plain Python 3.11, ray 2.54, transformers 5.17, datasets 5.0:
    PicklingError: Cannot pickle files that are not opened for reading: a
"""

import json
import os
import tempfile
import threading
from pathlib import Path

import numpy as np
import ray
from datasets import Dataset
from ray import tune
from ray.tune.schedulers import PopulationBasedTraining
from transformers import (
    ElectraConfig,
    ElectraForSequenceClassification,
    Trainer,
    TrainerCallback,
    TrainingArguments,
)

TRIALS = 2
EPOCHS = 3


def make_dataset(rows, seed):
    """Sentences of eight tokens; the label says which half of the vocabulary they use."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 2, rows)
    tokens = rng.integers(1, 16, (rows, 8)) + 16 * labels[:, None]
    return Dataset.from_dict({"input_ids": tokens, "labels": labels})


def make_model():
    config = ElectraConfig(
        vocab_size=32,
        embedding_size=16,
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=8,
    )
    return ElectraForSequenceClassification(config)


def accuracy(prediction):
    return {"accuracy": float((prediction.predictions.argmax(-1) == prediction.label_ids).mean())}


class MetricsLog(TrainerCallback):
    """A small experiment tracker: one line per evaluation, in a file that stays open."""

    def __init__(self, path):
        self.file = open(path, "a", buffering=1)
        self.lock = threading.Lock()

    def on_evaluate(self, args, state, control, metrics, **kwargs):
        with self.lock:
            self.file.write(json.dumps({"pid": os.getpid(), "lr": args.learning_rate, **metrics}) + "\n")


def main(folder):
    ray.init(address="local", num_cpus=1, include_dashboard=False, object_store_memory=200 * 2**20)
    trainer = Trainer(
        model_init=make_model,
        args=TrainingArguments(
            str(folder / "trainer"),
            use_cpu=True,
            do_eval=True,
            eval_strategy="epoch",
            save_strategy="epoch",
            num_train_epochs=EPOCHS,
            per_device_train_batch_size=16,
            disable_tqdm=True,
            report_to="none",
        ),
        train_dataset=make_dataset(256, seed=0),
        eval_dataset=make_dataset(64, seed=1),
        compute_metrics=accuracy,
        callbacks=[MetricsLog(folder / "metrics.jsonl")],
    )
    scheduler = PopulationBasedTraining(
        time_attr="training_iteration",
        metric="eval_loss",
        mode="min",
        perturbation_interval=2,
        quantile_fraction=0.5,
        synch=True,
        hyperparam_mutations={"weight_decay": tune.uniform(0.0, 0.1)},
    )
    best = trainer.hyperparameter_search(
        backend="ray",
        hp_space=lambda _: {"learning_rate": tune.grid_search([1e-7, 1e-2]), "weight_decay": 0.0},
        compute_objective=lambda metrics: metrics["eval_accuracy"],
        direction="maximize",
        n_trials=1,
        scheduler=scheduler,
        reuse_actors=True,
        storage_path=str(folder / "tune"),
        verbose=0,
    )
    ray.shutdown()

    finals = [trial.last_result for trial in best.run_summary.trials]
    assert len(finals) == TRIALS and all(final["epoch"] == EPOCHS for final in finals), finals
    assert best.objective > 0.9 and best.hyperparameters["learning_rate"] == 1e-2, best
    assert all(final["eval_accuracy"] > 0.9 for final in finals), (
        "the weak trial should have copied the strong one"
    )
    lines = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    assert len(lines) >= TRIALS * EPOCHS, f"only {len(lines)} evaluations reached the log"
    assert {line["lr"] for line in lines} == {1e-7, 1e-2}
    assert os.getpid() not in {line["pid"] for line in lines}
    print("ok")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
