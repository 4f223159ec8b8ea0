"""Train a Rasa 3.6 assistant with its graph on Dask-on-Ray. Start it with `farpickle run`.

Each node of Rasa's graph holds a hook, which holds the training cache, which holds a SQLAlchemy 1.4 engine.
Ray alone cannot send that. `make test-rasa` installs what this needs, and runs it both ways.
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
from rasa.model_training import train
from ray.util.dask import ray_dask_get

CONFIG = """
recipe: default.v1
assistant_id: example
language: en
pipeline:
- name: WhitespaceTokenizer
- name: CountVectorsFeaturizer
- name: LogisticRegressionClassifier
policies:
- name: RulePolicy
"""
DOMAIN = """
version: "3.1"
intents: [greet, leave]
responses:
  utter_greet: [{text: Hello}]
  utter_leave: [{text: Goodbye}]
"""
DATA = """
version: "3.1"
nlu:
- {intent: greet, examples: "- hello\\n- hi there\\n- good morning\\n"}
- {intent: leave, examples: "- bye\\n- see you later\\n- good night\\n"}
rules:
- {rule: greet, steps: [{intent: greet}, {action: utter_greet}]}
- {rule: leave, steps: [{intent: leave}, {action: utter_leave}]}
"""


def main() -> None:
    for name, text in {"config.yml": CONFIG, "domain.yml": DOMAIN, "data.yml": DATA}.items():
        Path(name).write_text(text)
    ray.init(num_cpus=2, include_dashboard=False, object_store_memory=200 << 20)
    with mock.patch("dask.get", ray_dask_get):
        model = train("domain.yml", "config.yml", "data.yml", "models", force_training=True).model
    ray.shutdown()

    (cached,) = sqlite3.connect(".rasa/cache/cache.db").execute("SELECT count(*) FROM cache_entry").fetchone()
    assert cached > 5, "the workers write to the driver's cache"
    replies = asyncio.run(Agent.load(model).handle_text("see you later"))
    assert [reply["text"] for reply in replies] == ["Goodbye"], replies
    print("ok")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
