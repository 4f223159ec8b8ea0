"""Send a real job to a worker process, check its answers, and time the serializers on it.

The job is a closure over an instance of this script's own class, which holds a lock, a SQLite cache
and a random forest fitted on scikit-learn's digits. The worker is a new interpreter that never
sees this file.
"""

from __future__ import annotations

import contextlib
import pickle
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import farpickle

ROUNDS = 21
BRIGHTEST_PIXEL = 16.0
WORKER = """
import sys
import farpickle

job, images = farpickle.load(sys.stdin.buffer)
farpickle.dump(job(images), sys.stdout.buffer)
"""


@dataclass
class Prediction:
    digit: int
    confidence: float
    sure: bool


class Cache:
    def __init__(self, path: Path) -> None:
        self.lock = threading.Lock()
        self.database = sqlite3.connect(path)
        self.database.execute("CREATE TABLE answers (image BLOB PRIMARY KEY, digit INTEGER)")

    def store(self, images: np.ndarray, digits: np.ndarray) -> None:
        rows = [(image.tobytes(), int(digit)) for image, digit in zip(images, digits, strict=True)]
        with self.lock, self.database:
            self.database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", rows)

    def __len__(self) -> int:
        return int(self.database.execute("SELECT count(*) FROM answers").fetchone()[0])


class DigitReader:
    def __init__(self, images: np.ndarray, digits: np.ndarray, cache: Cache) -> None:
        self.cache = cache
        self.hooks: list[object] = []
        self.model = RandomForestClassifier(100, random_state=0).fit(images / BRIGHTEST_PIXEL, digits)

    def probabilities(self, images: np.ndarray) -> np.ndarray:
        rows = self.model.predict_proba(images / BRIGHTEST_PIXEL)
        self.cache.store(images, rows.argmax(axis=1))
        return rows


def make_job(reader: DigitReader, threshold: float) -> Callable[[np.ndarray], list[Prediction]]:
    def job(images: np.ndarray) -> list[Prediction]:
        rows = reader.probabilities(images)
        return [Prediction(int(row.argmax()), float(row.max()), bool(row.max() >= threshold)) for row in rows]

    return job


def run_on_worker(job: Callable[[np.ndarray], list[Prediction]], images: np.ndarray) -> list[Prediction]:
    request = farpickle.dumps((job, images))
    worker = subprocess.run([sys.executable, "-c", WORKER], input=request, stdout=subprocess.PIPE, check=True)
    return farpickle.loads(worker.stdout)


def median_ms(call: Callable[[], Any]) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def timing_row(module: ModuleType, value: Any) -> str:
    try:
        data = module.dumps(value, protocol=5)
    except (pickle.PicklingError, AttributeError, TypeError):
        return "  cannot send it"
    dumps = median_ms(lambda: module.dumps(value, protocol=5))
    loads = median_ms(lambda: module.loads(data))
    return f"{dumps:>10.3f}{loads:>10.3f}{len(data):>12,}"


def show_failure(module: ModuleType, value: object) -> None:
    try:
        module.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        print(f"{module.__name__}: {type(error).__name__}: {error}")


def demonstrate(cache: Cache) -> int:
    train_images, images, train_digits, digits = train_test_split(
        *load_digits(return_X_y=True), random_state=0
    )
    reader = DigitReader(train_images, train_digits, cache)
    job = make_job(reader, threshold=0.5)

    print("The job holds a lock and a SQLite cache.")
    show_failure(pickle, job)
    show_failure(cloudpickle, job)

    predictions = run_on_worker(job, images)
    print(f"\nfarpickle sent it, and the worker left {len(cache)} answers in the cache.")
    # Dataclasses are equal only within one class, so this also shows that Prediction came home.
    if predictions != job(images):
        print("The worker's predictions differ from the ones made here.", file=sys.stderr)
        return 1
    correct = sum(p.digit == digit for p, digit in zip(predictions, digits, strict=True))
    print(f"The worker read {len(digits)} digits, {correct} of them correctly.")
    print("Its predictions equal the ones made here, and are instances of this script's own class.")

    print("\nWhat cannot move, such as a socket, is named by its path.")
    with socket.socket() as connection:
        reader.hooks.append({"metrics": connection})
        show_failure(farpickle, reader)
        reader.hooks.clear()

    print(f"\nMedian of {ROUNDS} runs in this process:")
    for title, value in {"whole job": job, "model alone": reader.model, "predictions": predictions}.items():
        print(f"\n{title:<16}{'dumps ms':>10}{'loads ms':>10}{'bytes':>12}")
        for module in (farpickle, cloudpickle, pickle):
            print(f"  {module.__name__:<14}{timing_row(module, value)}")
    return 0


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        cache = Cache(Path(folder, "cache.db"))
        with contextlib.closing(cache.database):
            return demonstrate(cache)


if __name__ == "__main__":
    sys.exit(main())
