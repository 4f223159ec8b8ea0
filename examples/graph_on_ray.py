"""Train a graph of components with Dask-on-Ray, twice, through a SQLite cache.

From a user's report. As in Rasa, every node holds hooks, one hook holds the
training cache, and the cache holds a SQLAlchemy engine and sessionmaker. The reporter got the
graph to run by giving up the hooks; here the second run must hit what the workers wrote.

Plain Python 3.11, ray 2.54, dask 2026.8, SQLAlchemy 2.1 still fails, and Ray's diagnosis blames
Dask's Task._get_token rather than the cache:
    TypeError: Could not serialize the argument <Task 'words' ...> for a task or actor ...
    (cannot pickle 'weakref.ReferenceType' object)
"""

import hashlib
import json
import os
import tempfile
from collections import Counter
from pathlib import Path

import ray
import sqlalchemy as sa
from ray.util.dask import ray_dask_get
from sqlalchemy.orm import sessionmaker

METADATA = sa.MetaData()
ENTRIES = sa.Table(
    "entries",
    METADATA,
    sa.Column("fingerprint", sa.String, primary_key=True),
    sa.Column("output", sa.JSON, nullable=False),
    sa.Column("writer_pid", sa.Integer, nullable=False),
)


class TrainingCache:
    def __init__(self, path):
        self.engine = sa.create_engine(f"sqlite:///{path}", connect_args={"timeout": 30})
        METADATA.create_all(self.engine)
        self.sessions = sessionmaker(self.engine)

    def get(self, fingerprint):
        with self.sessions() as session:
            return session.scalar(sa.select(ENTRIES.c.output).where(ENTRIES.c.fingerprint == fingerprint))

    def put(self, fingerprint, output):
        with self.sessions.begin() as session:
            assert session.get_bind() is self.engine
            session.execute(
                ENTRIES.insert().values(fingerprint=fingerprint, output=output, writer_pid=os.getpid())
            )


class JournalHook:
    """Notes each node that really ran."""

    def __init__(self, path):
        self.path = path

    def before(self, name, inputs):
        return None

    def after(self, name, inputs, output):
        with self.path.open("a") as journal:
            print(name, file=journal)


class TrainingHook:
    """Answers from the cache when a node has seen the same inputs before."""

    def __init__(self, cache):
        self._cache = cache

    @staticmethod
    def fingerprint(name, inputs):
        return hashlib.sha256(json.dumps([name, inputs], sort_keys=True).encode()).hexdigest()

    def before(self, name, inputs):
        return self._cache.get(self.fingerprint(name, inputs))

    def after(self, name, inputs, output):
        self._cache.put(self.fingerprint(name, inputs), output)


class GraphNode:
    def __init__(self, name, component, hooks):
        self._name = name
        self._component = component
        self._hooks = hooks

    def __call__(self, *inputs):
        for hook in self._hooks:
            known = hook.before(self._name, inputs)
            if known is not None:
                return known
        output = self._component(*inputs)
        for hook in self._hooks:
            hook.after(self._name, inputs, output)
        return output


def split_words(corpus):
    return {intent: text.split() for intent, text in corpus.items()}


def count_words(words):
    return Counter(word for group in words.values() for word in group)


def pick_keywords(words, counts):
    return {intent: [word for word in group if counts[word] == 1] for intent, group in words.items()}


def train(corpus, folder):
    """Return the trained model and the names of the nodes that had to run."""
    journal = folder / "journal.txt"
    journal.write_text("")
    hooks = [JournalHook(journal), TrainingHook(TrainingCache(folder / "cache.db"))]
    graph = {
        "words": (GraphNode("words", split_words, hooks), corpus),
        "counts": (GraphNode("counts", count_words, hooks), "words"),
        "model": (GraphNode("model", pick_keywords, hooks), "words", "counts"),
    }
    return ray_dask_get(graph, "model"), journal.read_text().split()


def main():
    corpus = {"greet": "hello there friend", "leave": "goodbye friend", "thank": "thanks there"}
    ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=200 * 2**20)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        first, ran_first = train(corpus, folder)
        second, ran_second = train(corpus, folder)
        with TrainingCache(folder / "cache.db").sessions() as session:
            writers = session.scalars(sa.select(ENTRIES.c.writer_pid)).all()
    ray.shutdown()

    assert first == second == {"greet": ["hello"], "leave": ["goodbye"], "thank": ["thanks"]}
    assert ran_first == ["words", "counts", "model"], ran_first
    assert ran_second == [], f"the second run missed the cache: {ran_second}"
    assert len(writers) == 3 and os.getpid() not in writers, "workers should have written the cache"
    print("ok")


if __name__ == "__main__":
    main()
