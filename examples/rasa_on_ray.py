"""Train the language model of a Rasa 3.6 assistant on Dask-on-Ray. Start it with `farpickle run`.

Each node of Rasa's graph holds a hook, which holds the training cache, which holds a SQLAlchemy 1.4 engine.
Ray alone cannot send that. `make test-rasa` installs what this needs, and runs it both ways.

Dialogue policies cannot train on Ray with any serializer. They require the domain inside the trackers to be
the very object that another node returned, and Ray gives a task its own copy of each node's result.
"""

import asyncio
import os
import sqlite3
import tempfile
from pathlib import Path
from unittest import mock

os.environ |= {"RASA_TELEMETRY_ENABLED": "false", "SQLALCHEMY_SILENCE_UBER_WARNING": "1"}

import ray
from rasa.core.agent import Agent
from rasa.model_training import train_nlu
from ray.util.dask import ray_dask_get

CONFIG = """
recipe: default.v1
assistant_id: example
language: en
pipeline:
- name: WhitespaceTokenizer
- name: CountVectorsFeaturizer
- name: LogisticRegressionClassifier
"""
DATA = """
version: "3.1"
nlu:
- {intent: greet, examples: "- hello\\n- hi there\\n- good morning\\n"}
- {intent: leave, examples: "- bye\\n- see you later\\n- good night\\n"}
"""


def main() -> None:
    Path("config.yml").write_text(CONFIG)
    Path("data.yml").write_text(DATA)
    ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=200 << 20)
    with mock.patch("dask.get", ray_dask_get):
        model = train_nlu("config.yml", "data.yml", "models")
    ray.shutdown()

    (cached,) = sqlite3.connect(".rasa/cache/cache.db").execute("SELECT count(*) FROM cache_entry").fetchone()
    assert cached > 0, "the workers write to the driver's cache"
    parsed = asyncio.run(Agent.load(model).parse_message("see you later"))
    assert parsed["intent"]["name"] == "leave", parsed
    print("ok")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
