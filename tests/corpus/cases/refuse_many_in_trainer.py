"""A large trainer with four different culprits at different depths, among things that can travel."""

import socket
import threading
import time
from types import SimpleNamespace

CULPRITS = [
    ".metrics.writers[0].flusher",
    ".metrics.writers[0].events",
    ".data['train'][2]['batches']",
    "status_link",
]


class Trainer:
    def __init__(self, tmp):
        status_link, _ = socket.socketpair()
        flusher = threading.Thread(target=time.sleep, args=(600,), daemon=True)
        flusher.start()
        batches = (n for n in range(9))
        next(batches)
        writer = SimpleNamespace(lock=threading.Lock(), flusher=flusher, events=(tmp / "run.out").open("wb"))
        self.metrics = SimpleNamespace(writers=[writer], owner=self)
        self.data = {"train": ("shard", 3, {"batches": batches})}
        self.hooks = [lambda loss: loss * 2, lambda text: status_link.sendall(text)]


def build(tmp):
    return Trainer(tmp)
