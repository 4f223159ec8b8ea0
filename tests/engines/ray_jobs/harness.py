"""Runs a job's check_* functions on one cluster, and writes down how each ended."""

import json
import sys
import threading
import traceback
from pathlib import Path

SMALL = {"include_dashboard": False, "object_store_memory": 200 * 2**20}


class Guarded:
    """Ray's own serializer refuses it."""

    def __init__(self, value):
        self.value = value
        self.lock = threading.Lock()


def running_thread():
    thread = threading.Thread(target=threading.Event().wait, daemon=True)
    thread.start()
    return thread


def run_checks(namespace):
    outcomes = {}
    for name, check in list(namespace.items()):
        if name.startswith("check_"):
            try:
                check()
                outcomes[name] = "ok"
            except BaseException:
                outcomes[name] = traceback.format_exc()
    Path(sys.argv[1]).write_text(json.dumps(outcomes))
