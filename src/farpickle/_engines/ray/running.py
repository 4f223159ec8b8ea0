"""install() in the middle of a job: what was exported before it has hooked no worker."""

from __future__ import annotations

import gc
import pickle
import uuid

from farpickle._engines.ray.exports import Arrival
from farpickle._engines.ray.serializer import own_dumps
from farpickle._interruptions import ignoring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Exported:
    """Loads as what `stream` holds."""

    def __init__(self, stream: bytes) -> None:
        self._stream = stream

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self._stream,)


def _hook_actor(worker: Any, handle: Any, job: str) -> None:
    """Queues a call that does nothing, with an argument that hooks the actor as it loads."""
    stream = own_dumps(Arrival(pickle.dumps(id)))
    # The actor may be of another language, have a full queue, or belong to an earlier cluster.
    with ignoring(Exception):
        if getattr(handle, f"_ray_{job}") == getattr(worker, f"current_{job}"):
            handle.__ray_call__.remote(_Exported(stream))


def catch_up(ray: Any) -> None:
    """Has functions and actor classes exported again at their next use, and hooks the living actors."""
    worker = ray._private.worker.global_worker
    if not worker.connected or worker.mode != ray.SCRIPT_MODE:
        return
    function, actor_class = ray.remote_function.RemoteFunction, ray.actor._ActorClassMetadata
    handle = ray.actor.ActorHandle
    job = "cluster_and_job" if hasattr(type(worker), "current_cluster_and_job") else "session_and_job"
    for obj in gc.get_objects():  # Ray keeps no list of them
        kind = type(obj)
        if kind is function:
            obj._uuid = uuid.uuid4()  # workers cache a function under an id made from this
            setattr(obj, f"_last_export_{job}", None)
        elif kind is actor_class:
            setattr(obj, f"last_export_{job}", None)
        elif kind is handle:
            _hook_actor(worker, obj, job)
