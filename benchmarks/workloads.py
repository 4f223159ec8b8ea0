"""What distributed Python jobs send, one builder per shape. All inputs are seeded."""

from __future__ import annotations

import ast
import datetime as dt
import decimal
import enum
import operator
import random
import sysconfig
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


@dataclass
class Workload:
    value: Any
    same: Callable[[Any, Any], bool] = operator.eq
    by_value: bool = False  # holds code that the standard pickle cannot send


WORKLOADS: dict[str, Callable[[float], Workload]] = {}


def workload(build: Callable[[float], Workload]) -> Callable[[float], Workload]:
    WORKLOADS[build.__name__] = build
    return build


@dataclass
class Config:
    lr: float
    batch_size: int
    optimizer: str


@dataclass
class Trial:
    name: str
    config: Config
    losses: list[float]
    done: bool


@dataclass(slots=True)
class Token:
    text: str
    start: int
    end: int
    score: float


@dataclass(eq=False)
class Node:
    key: int
    parent: Node | None
    children: list[Node] = field(default_factory=list)


class Status(enum.Enum):
    OPEN = 1
    PAID = 2


class Order(NamedTuple):
    key: uuid.UUID
    placed: dt.datetime
    total: decimal.Decimal
    status: Status


def word(rng: random.Random) -> str:
    return "".join(rng.choices("abcdefghijklmnopqrstuvwxyzé", k=rng.randint(3, 12)))


def run_as_script(source: str) -> dict[str, Any]:
    """Definitions made the way a script or a notebook cell makes them."""
    namespace: dict[str, Any] = {"__name__": "__main__"}
    exec(compile(source, "<cell>", "exec", dont_inherit=True), namespace)
    return namespace


@workload
def message(scale: float) -> Workload:
    return Workload(("train-17", {"lr": 0.01, "epochs": 5, "layers": [64, 64], "amp": True}))


@workload
def records(scale: float) -> Workload:
    rng = random.Random(1)
    return Workload(
        [
            {
                "id": i,
                "name": word(rng),
                "score": rng.random(),
                "tags": [word(rng), word(rng)],
                "ok": i % 3 == 0,
            }
            for i in range(int(30_000 * scale))
        ]
    )


@workload
def vocabulary(scale: float) -> Workload:
    rng = random.Random(2)
    return Workload({f"{word(rng)}{i}": i for i in range(int(150_000 * scale))})


@workload
def token_ids(scale: float) -> Workload:
    rng = random.Random(3)
    return Workload([[rng.randrange(50_000) for _ in range(128)] for _ in range(int(4_000 * scale))])


@workload
def trials(scale: float) -> Workload:
    rng = random.Random(4)
    return Workload(
        [
            Trial(
                f"trial-{i}", Config(rng.random(), 32, "adamw"), [rng.random() for _ in range(3)], i % 2 == 0
            )
            for i in range(int(15_000 * scale))
        ]
    )


@workload
def slots(scale: float) -> Workload:
    rng = random.Random(5)
    return Workload([Token(word(rng), i, i + 5, rng.random()) for i in range(int(30_000 * scale))])


@workload
def cyclic_tree(scale: float) -> Workload:
    rng = random.Random(6)
    nodes = [Node(0, None)]
    for key in range(1, int(20_000 * scale)):
        parent = rng.choice(nodes)
        parent.children.append(Node(key, parent))
        nodes.append(parent.children[-1])

    def edges(root: Node) -> list[tuple[int, int, bool]]:
        found, todo = [], [root]
        while todo:
            node = todo.pop()
            found += [(node.key, child.key, child.parent is node) for child in node.children]
            todo += node.children
        return found

    return Workload(nodes[0], lambda a, b: edges(a) == edges(b))


@workload
def orders(scale: float) -> Workload:
    rng = random.Random(7)
    first = dt.datetime(2024, 1, 1)
    return Workload(
        [
            Order(
                uuid.UUID(int=rng.getrandbits(128)),
                first + dt.timedelta(seconds=i),
                decimal.Decimal(rng.randrange(10**6)) / 100,
                Status(1 + i % 2),
            )
            for i in range(int(8_000 * scale))
        ]
    )


@workload
def syntax_trees(scale: float) -> Workload:
    folder = Path(sysconfig.get_path("stdlib"))
    names = ["argparse.py", "tarfile.py"] * max(1, round(scale))
    trees = [ast.parse((folder / name).read_bytes()) for name in names]
    return Workload(trees, lambda a, b: list(map(ast.dump, a)) == list(map(ast.dump, b)))


@workload
def closure(scale: float) -> Workload:
    script = run_as_script(
        "import math\n"
        "DECAY = 0.9\n"
        "def schedule(step, warmup=10):\n"
        "    return min(1.0, step / warmup) * DECAY ** math.sqrt(step)\n"
        "def make(lr):\n"
        "    def objective(config):\n"
        "        return sum(lr * schedule(s) for s in range(config['steps']))\n"
        "    return objective\n"
    )
    return Workload(script["make"](0.1), lambda a, b: a({"steps": 9}) == b({"steps": 9}), by_value=True)


@workload
def script_class(scale: float) -> Workload:
    methods = "".join(
        f"    def step{i}(self, batch, scale={i}):\n        return [x * scale + self.bias for x in batch]\n"
        for i in range(12)
    )
    script = run_as_script(
        "class Base:\n    def __init__(self, bias):\n        self.bias = bias\n"
        f"class Model(Base):\n    @property\n    def twice(self):\n        return 2 * self.bias\n{methods}"
    )
    return Workload(
        script["Model"](3), lambda a, b: (a.step7([1]), a.twice) == (b.step7([1]), b.twice), by_value=True
    )


@workload
def small_arrays(scale: float) -> Workload:
    import numpy as np

    rng = np.random.default_rng(8)
    arrays = [rng.random(16, dtype=np.float32) for _ in range(int(8_000 * scale))]
    return Workload(arrays, lambda a, b: len(a) == len(b) and all(map(np.array_equal, a, b)))


@workload
def forest(scale: float) -> Workload:
    from sklearn.datasets import load_digits
    from sklearn.ensemble import RandomForestClassifier

    x, y = load_digits(return_X_y=True)
    model = RandomForestClassifier(max(1, int(100 * scale)), random_state=9).fit(x, y)
    return Workload(model, lambda a, b: bool((a.predict_proba(x) == b.predict_proba(x)).all()))


@workload
def torch_model(scale: float) -> Workload:
    import torch

    torch.manual_seed(10)
    layer = torch.nn.TransformerEncoderLayer(128, 4, 512, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, max(1, int(12 * scale))).eval()
    x = torch.randn(1, 4, 128)
    return Workload(model, lambda a, b: torch.equal(a(x), b(x)))
