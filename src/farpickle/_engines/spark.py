"""PySpark: closures, UDFs, records and broadcast variables. Each command hooks the worker that loads it."""

from __future__ import annotations

import functools
import os
import pickle
import sys
from collections.abc import Hashable
from types import ModuleType, SimpleNamespace
from typing import Any

from farpickle import _core, _engines
from farpickle._engines import cloudpickles, couriers
from farpickle._engines.patches import Patches
from farpickle._engines.tasks import Pickler
from farpickle._send import SendPolicy
from farpickle._send.imports import text_opcode
from farpickle.restore._definitions import purposes

_CLOUDPICKLE = "pyspark.cloudpickle.cloudpickle"
_ARRIVAL = """\
try:
    import farpickle
except ImportError:
    import socket, sys
    raise ModuleNotFoundError(
        f"This job was sent with farpickle, which {sys.executable} on {socket.gethostname()} lacks. "
        "Run `pip install farpickle` on every executor.", name="farpickle") from None
farpickle.install(*%r)"""


def _context() -> Any:
    """None on a worker, and in a client of Spark Connect."""
    return getattr(getattr(sys.modules["pyspark"], "SparkContext", None), "_active_spark_context", None)


def _is_on_worker() -> bool:
    return bool(getattr(getattr(sys.modules["pyspark"], "SparkFiles", None), "_is_running_on_worker", False))


class _Courier(couriers.Courier):
    """Spark gives each executor the files that were added before a job."""

    def is_driver(self) -> bool:
        return not _is_on_worker()

    def places(self) -> list[Hashable]:
        return [] if _context() is None else [_context()._temp_dir]

    def publish(self, place: Any, digest: str, packed: bytes) -> None:
        with open(path := os.path.join(place, f"farpickle-{digest}"), "wb") as file:
            file.write(packed)
        _context().addFile(path)

    def fetch(self, digest: str) -> bytes | None:
        if not _is_on_worker():
            return None
        with open(sys.modules["pyspark"].SparkFiles.get(f"farpickle-{digest}"), "rb") as file:
            return file.read()


_courier = _Courier()


class _Pickler(Pickler):
    send_policy = SendPolicy(purposes.TASK, courier=_courier)


@functools.cache
def _arrival(engines: tuple[str, ...]) -> bytes:
    return b"cbuiltins\nexec\n(%b(dtR0" % text_opcode(_ARRIVAL % (engines,))


def _is_command(obj: Any) -> bool:
    """Records come in lists, and may be read by the JVM."""
    return callable(obj[0] if type(obj) is tuple and obj else obj)


def _hook_serializer(module: ModuleType, patches: Patches) -> None:
    own, pickler = module.cloudpickle, _Pickler.shared()

    def dumps(obj: object, protocol: int | None = None) -> Any:
        is_driver = _context() is not None
        if not (is_driver or _is_on_worker()):
            return own.dumps(obj, protocol)
        cloudpickles.follow_modules(_CLOUDPICKLE)
        stream = _core.dumps_with(pickler, obj, protocol)
        return _arrival(_engines.installed()) + stream if is_driver and _is_command(obj) else stream

    patches.replace(
        module, "cloudpickle", SimpleNamespace(**{**vars(own), "dumps": dumps, "loads": _core.loads})
    )
    patches.on_undo(lambda: cloudpickles.stop_following(_CLOUDPICKLE))
    _courier.start(patches)


def _hook_broadcast(module: ModuleType, patches: Patches) -> None:
    def dump(obj: object, file: Any, protocol: int) -> None:
        cloudpickles.follow_modules(_CLOUDPICKLE)
        _Pickler(file, protocol).dump(obj)

    patches.replace(module, "pickle", SimpleNamespace(**{**vars(pickle), "dump": dump, "load": _core.load}))


HOOKS = {
    "pyspark.serializers": _hook_serializer,
    "pyspark.broadcast": _hook_broadcast,  # before Spark 4
    "pyspark.core.broadcast": _hook_broadcast,
}
OPTIONAL = ("pyspark.broadcast", "pyspark.core.broadcast")
