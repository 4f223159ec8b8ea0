"""Local modules wait for Dask's workers among the scheduler's metadata."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from farpickle._engines import couriers

_PATIENCE_S = 60


def _all(module: str, cls: str) -> list[Any]:
    instances = getattr(getattr(sys.modules.get(f"distributed.{module}"), cls, None), "_instances", ())
    return [each for each in list(instances) if "clos" not in str(each.status)]


def _clients() -> list[Any]:
    return [client for client in _all("client", "Client") if client.scheduler is not None]


def _ask(member: Any, operation: str, **arguments: Any) -> Any:
    """Asks the scheduler of a client or a worker.

    A stream is often written or read on their event loop, which cannot wait for itself.
    """
    address = member.scheduler.address
    for scheduler in _all("scheduler", "Scheduler"):
        if scheduler.listeners and scheduler.address == address:
            return getattr(scheduler, operation)(**arguments)

    async def call() -> Any:
        rpc = sys.modules["distributed.core"].rpc
        async with rpc(address, connection_args=member.connection_args) as scheduler:
            return await getattr(scheduler, operation)(**arguments)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(lambda: asyncio.run(asyncio.wait_for(call(), _PATIENCE_S))).result()


class Courier(couriers.Courier):
    def is_driver(self) -> bool:
        return any(not client.id.startswith("Client-worker-") for client in _clients())

    def places(self) -> list[Hashable]:
        return [*(client.id for client in _clients()), *(worker.id for worker in _all("worker", "Worker"))]

    def publish(self, place: Hashable, digest: str, packed: bytes) -> None:
        for member in (*_clients(), *_all("worker", "Worker")):
            if member.id == place:
                _ask(member, "set_metadata", keys=["farpickle", digest], value=packed)

    def fetch(self, digest: str) -> bytes | None:
        keys = ["farpickle", digest]
        for scheduler in _all("scheduler", "Scheduler"):
            if packed := scheduler.get_metadata(keys, None):
                return bytes(packed)
        for member in (*_all("worker", "Worker"), *_clients()):
            if packed := _ask(member, "get_metadata", keys=keys, default=None):
                return bytes(packed)
        return None


courier = Courier()
