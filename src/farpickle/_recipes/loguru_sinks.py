"""loguru. A logger's own reducers work, except for files and queues."""

import copyreg
import multiprocessing.context
import os
import sys
from typing import Any

from farpickle._recipes.accounting import unfaithful
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle.restore import loguru_sinks as restore

_QUEUE_PARTS = (
    *("_queue", "_queue_lock", "_confirmation_event", "_confirmation_lock", "_owner_process_pid"),
    *("_thread", "_multiprocessing_context"),
)


@rebuilds
def file_sink(sink: Any, context: Context) -> Any:
    if chores := [
        name for name in ("rotation", "retention", "compression") if getattr(sink, f"_{name}_function")
    ]:
        reason = f"With its {' and '.join(chores)}, a copy would move or delete the file under the original."
        raise unfaithful(
            sink, reason, "Add a sink on the worker, with a file of its own.", "(type(obj), (obj._path,))"
        )
    settings = {**vars(sink), "_file": None, "_file_path": None}
    settings["_kwargs"] = {**sink._kwargs, "mode": "a"}  # never truncates what the sender wrote
    if not os.path.isabs(sink._path):
        folder = os.getcwd().replace("{", "{{").replace("}", "}}")  # the path is a format string
        settings["_path"] = os.path.join(folder, sink._path)
        settings["_glob_patterns"] = sink._make_glob_patterns(settings["_path"])
    if sink._file is None:
        return restore.file_sink, (type(sink), settings, None)
    sink._file.flush()
    value = restore.file_sink, (type(sink), settings, sink._file_path)
    return context.reopens(f"the log file {sink._file_path}", value)


@rebuilds
def handler(obj: Any, context: Context) -> Any:
    """A queue reaches only a child that is being started."""
    if not obj._enqueue or multiprocessing.context.get_spawning_popen() or obj._sink is None:
        return NotImplemented
    is_shared = type(obj._sink).__name__ == "FileSink" or getattr(obj._sink, "_stream", 0) in (
        sys.stdout,
        sys.stderr,
    )
    if not is_shared:  # any process can write to those by itself
        raise Refusal(
            "With enqueue=True its records go to a sink in this process, which a copy cannot reach.",
            "Pass the logger to Process(args=...) or a pool's initargs, or add a sink on the worker.",
        )
    state = {**obj.__getstate__(), **dict.fromkeys(_QUEUE_PARTS), "_enqueue": False, "_sink": obj._sink}
    return vars(copyreg)["__newobj__"], (type(obj),), state
