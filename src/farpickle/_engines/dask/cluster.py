"""Each client hooks its scheduler and, through a plugin, the workers: also those that join later."""

from __future__ import annotations

import asyncio
import functools
import os
import warnings
from types import ModuleType
from typing import Any

from farpickle import _engines
from farpickle._engines.dask import missing_modules
from farpickle._engines.patches import Patches
from farpickle._interruptions import is_interruption

PROCESS = os.urandom(8).hex()  # by which a scheduler or worker sees that it shares the client's process


def _streams(engines: tuple[str, ...], sender: str, home: str) -> tuple[bytes, bytes]:
    """A function for the scheduler and a plugin for the workers.

    They must load where farpickle is missing, so they are local, use no globals and go by cloudpickle.
    """
    import cloudpickle
    from distributed.diagnostics.plugin import WorkerPlugin

    guard = missing_modules.make_guard()

    def follow(is_worker: bool = False) -> None:
        import sys

        if getattr(sys.modules.get(home), "PROCESS", None) == sender:
            return  # or a worker that starts here later would undo uninstall()
        try:
            import farpickle
        except ImportError:
            pass
        else:
            farpickle.install(*engines)
        guard(is_worker)

    class Farpickle(WorkerPlugin):  # type: ignore[misc]
        def setup(self, worker: object) -> None:
            follow(is_worker=True)

    return cloudpickle.dumps(follow), cloudpickle.dumps(Farpickle())


async def _hook_cluster(client: Any) -> None:
    engines = _engines.installed()
    if not engines or client.scheduler is None:
        return
    try:
        function, plugin = _streams(engines, PROCESS, __name__)
        name = "-".join(("farpickle", *engines))
        answer = await asyncio.wait_for(client.scheduler.run_function(function=function), client._timeout)
        registering = client.scheduler.register_worker_plugin(plugin=plugin, name=name, idempotent=True)
        answers = await asyncio.wait_for(registering, client._timeout)
        reasons = [each["exception_text"] for each in (answer, *answers.values()) if each["status"] != "OK"]
    except Exception as error:
        if is_interruption(error):
            raise
        reasons = [repr(error)]
    if reasons and client.status == "running":
        warnings.warn(
            f"farpickle could not hook all of the Dask cluster ({reasons[0]}). "
            "Call farpickle.install() in a --preload script of the scheduler and the workers.",
            RuntimeWarning,
            stacklevel=1,
        )


def _hook_in_background(client: Any) -> None:
    """For a client that cannot be waited for. Its tasks are held back until the cluster is ready."""
    held: list[object] = []
    send, is_ready = client._send_to_scheduler_safe, False

    def send_when_ready(message: object) -> None:
        (send if is_ready else held.append)(message)

    async def run() -> None:
        nonlocal is_ready
        try:
            await _hook_cluster(client)
        finally:
            is_ready = True
            vars(client).pop("_send_to_scheduler_safe", None)
            for message in held:
                send(message)

    client._send_to_scheduler_safe = send_when_ready
    client.loop.add_callback(run)


def _runs_in_this_thread(client: Any) -> bool:
    try:
        return asyncio.get_running_loop() is client.loop.asyncio_loop
    except RuntimeError:
        return False


def hook(module: ModuleType, patches: Patches) -> None:
    connect = module.Client._ensure_connected

    @functools.wraps(connect)
    async def connect_and_hook(self: Any, *args: Any, **kwargs: Any) -> None:
        before = self.scheduler_comm
        await connect(self, *args, **kwargs)
        if self.scheduler_comm is not before:
            await _hook_cluster(self)

    patches.replace(module.Client, "_ensure_connected", connect_and_hook)
    for client in list(module.Client._instances):
        if client.status != "running":
            continue
        if client.asynchronous or _runs_in_this_thread(client):
            _hook_in_background(client)
        else:
            client.sync(_hook_cluster, client)
