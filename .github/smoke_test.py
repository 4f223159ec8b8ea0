"""Run against each wheel: code by value, a deep graph, a checkpoint, the commands and a refusal."""

import pickle
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import farpickle

RECEIVER = """
import sys, farpickle
add, chain = farpickle.load(sys.argv[1])
depth = 0
while chain:
    chain, depth = chain[0], depth + 1
assert (add(40), depth) == (42, 100_000)
"""

data = {"text": "é", "numbers": [1, 2.5, 2**70]}
assert pickle.loads(farpickle.dumps(data)) == farpickle.loads(pickle.dumps(data)) == data

offset, chain = 2, []
for _ in range(100_000):
    chain = [chain]
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "state.pkl")
    farpickle.save((lambda x: x + offset, chain), path, compress=True)
    subprocess.run([sys.executable, "-c", RECEIVER, path], check=True)
    subprocess.run([sys.executable, "-m", "farpickle", "verify", path], check=True)

with socket.socket() as unsendable:
    assert [problem.path for problem in farpickle.explain([unsendable]).problems] == ["obj[0]"]
print("ok")
