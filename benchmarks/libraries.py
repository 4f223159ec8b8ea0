"""Real libraries' objects, as Ray, Dask and data loaders send them. All inputs are seeded."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Any

from workloads import Workload, word

LIBRARIES: dict[str, Callable[[float], Workload]] = {}


def library(build: Callable[[float], Workload]) -> Callable[[float], Workload]:
    LIBRARIES[build.__name__] = build
    return build


def pairwise(same: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda a, b: len(a) == len(b) and all(map(same, a, b))


def same_text(a: object, b: object) -> bool:
    return repr(a) == repr(b)


def sales(rows: int) -> Any:
    import numpy as np
    import pandas as pd

    rng, words = np.random.default_rng(1), random.Random(1)
    return pd.DataFrame(
        {
            "at": pd.date_range("2024-01-01", periods=rows, freq="min"),
            "shop": rng.integers(0, max(1, rows // 200), rows),
            "kind": pd.Categorical(rng.choice(["food", "tools", "toys"], rows)),
            "item": [word(words) for _ in range(rows)],
            "price": rng.random(rows),
        }
    )


def documents(count: int) -> list[str]:
    rng = random.Random(2)
    words = [word(rng) for _ in range(10 * count)]
    return [" ".join(rng.choices(words, k=40)) for _ in range(count)]


def increment(number: int) -> int:
    return number + 1


@library
def dask_array(scale: float) -> Workload:
    import dask.array as da

    x = da.ones((int(400 * scale), 400), chunks=10)
    return Workload(dict((2 * x + 1).mean(axis=0).__dask_graph__()), lambda a, b: list(a) == list(b))


@library
def dask_delayed(scale: float) -> Workload:
    import dask

    steps = [dask.delayed(increment, pure=True)(i) for i in range(int(3000 * scale))]
    return Workload(dict(dask.delayed(sum, pure=True)(steps).__dask_graph__()), same_text)


@library
def loader_batches(scale: float) -> Workload:
    import torch

    rows = [
        {
            "ids": torch.arange(i, i + 64),
            "mask": torch.ones(64, dtype=torch.bool),
            "label": i % 5,
            "key": f"k{i}",
        }
        for i in range(int(3200 * scale))
    ]
    batches = list(torch.utils.data.DataLoader(rows, batch_size=16))  # type: ignore[arg-type, var-annotated]
    return Workload(batches, pairwise(lambda a, b: torch.equal(a["ids"], b["ids"]) and a["key"] == b["key"]))


@library
def numpy_samples(scale: float) -> Workload:
    import numpy as np

    rng = np.random.default_rng(3)
    samples = [
        {"image": rng.integers(0, 255, (28, 28), np.uint8), "box": rng.random(4), "label": rng.integers(10)}
        for _ in range(int(3000 * scale))
    ]
    return Workload(samples, pairwise(lambda a, b: all(np.array_equal(a[key], b[key]) for key in a)))


@library
def optimizer(scale: float) -> Workload:
    import torch

    torch.manual_seed(4)
    model = torch.nn.Sequential(*[torch.nn.Linear(32, 32) for _ in range(max(1, int(100 * scale)))])
    adam = torch.optim.AdamW(model.parameters())
    model(torch.ones(32)).sum().backward()
    adam.step()
    return Workload(
        adam.state_dict(), lambda a, b: torch.equal(a["state"][0]["exp_avg"], b["state"][0]["exp_avg"])
    )


@library
def partitions(scale: float) -> Workload:
    frames = [part for _, part in sales(int(20_000 * scale)).groupby("shop")]
    return Workload(frames, pairwise(lambda a, b: a.equals(b)))


@library
def series(scale: float) -> Workload:
    rows = [row for _, row in sales(int(500 * scale)).iterrows()]
    return Workload(rows, pairwise(lambda a, b: a.equals(b)))


@library
def frame_records(scale: float) -> Workload:
    return Workload(sales(int(10_000 * scale)).to_dict("records"))


@library
def sparse_rows(scale: float) -> Workload:
    import scipy.sparse

    rows = [scipy.sparse.random(8, 500, 0.02, "csr", random_state=i) for i in range(int(1000 * scale))]
    return Workload(rows, pairwise(lambda a, b: (a != b).nnz == 0))


@library
def text_pipeline(scale: float) -> Workload:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    texts = documents(max(2, int(3000 * scale)))
    model = make_pipeline(TfidfVectorizer(), MultinomialNB()).fit(texts, [i % 2 for i in range(len(texts))])
    return Workload(
        model, lambda a, b: bool((a.predict_proba(texts[:9]) == b.predict_proba(texts[:9])).all())
    )


@library
def network(scale: float) -> Workload:
    import networkx as nx

    graph, rng = nx.gnm_random_graph(int(5000 * scale), int(20_000 * scale), seed=5), random.Random(5)
    for _, _, attributes in graph.edges(data=True):
        attributes["weight"] = rng.random()
    return Workload(graph, nx.utils.graphs_equal)


@library
def dependencies(scale: float) -> Workload:
    import dask.array as da
    from dask.core import get_deps

    x = da.ones((int(600 * scale), 600), chunks=10)
    return Workload(get_deps(dict((x + 1).sum().__dask_graph__())))


@library
def validated(scale: float) -> Workload:
    from schemas import Address, User

    rng = random.Random(6)
    return Workload(
        [
            User(id=i, name=word(rng), tags=[word(rng)], address=Address(city=word(rng), code=i))
            for i in range(int(5000 * scale))
        ]
    )


@library
def formulas(scale: float) -> Workload:
    import sympy

    x, y = sympy.symbols("x y")
    return Workload([sympy.expand((x + i * y + 1) ** 4) for i in range(1, 1 + int(100 * scale))])
