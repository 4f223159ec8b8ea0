"""LMDB. Its C types claim to be in builtins, so each recipe first checks that the type is LMDB's."""

import os
import sys
from typing import Any

from farpickle._recipes.accounting import account_for
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle.restore import lmdb_environments as restore

_FOR_WRITING = ("metasync", "sync", "map_async", "writemap")
_MOST_DATABASES = 1024  # each one allowed makes every transaction a little dearer


def _is_lmdbs(obj: object, *names: str) -> bool:
    module = sys.modules.get("lmdb")
    return isinstance(obj, tuple(getattr(module, name) for name in names if hasattr(module, name)))


@rebuilds
def environment(env: Any, context: Context) -> Any:
    if not _is_lmdbs(env, "Environment"):
        return NotImplemented
    try:
        flags = env.flags()
    except sys.modules["lmdb"].Error:
        raise Refusal("This LMDB environment is closed.", "Send its path, and open it there.") from None
    if not flags["readonly"]:
        raise Refusal("A writable LMDB environment cannot move.", "Open it with readonly=True.")
    path = os.path.abspath(env.path())
    if not os.path.exists(path):
        raise Refusal("It is no longer where it was opened.", "Open it again by its absolute path.")
    options = {name: flags[name] for name in ("subdir", "readahead", "meminit", "lock")}
    account_for(env, flags, {}, {*options, "readonly", *_FOR_WRITING}, "(lmdb.open, (obj.path(),))")
    options["max_readers"] = env.max_readers()
    # max_dbs cannot be read, but each named database is an entry of the main one.
    options["max_dbs"] = min(env.stat()["entries"], _MOST_DATABASES)
    restore.opened[path] = env
    context.reads([os.path.join(path, "data.mdb") if flags["subdir"] else path])
    return context.reopens(f"the LMDB database {path}", (restore.environment, (path, options)))


def handle(obj: Any, context: Context) -> Any:
    if not _is_lmdbs(obj, "Transaction", "Cursor", "_Database"):
        return NotImplemented
    raise Refusal(
        "An LMDB transaction, cursor or database handle does not tell its environment.",
        "Keep only the environment, and call begin() or open_db() on the worker.",
    )
