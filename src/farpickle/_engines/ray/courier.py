"""Local modules wait for Ray's workers in the cluster's key-value store."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from typing import Any

from farpickle._engines import couriers

_NAMESPACE = b"farpickle"


def _worker() -> Any:
    return sys.modules["ray._private.worker"].global_worker


class Courier(couriers.Courier):
    def is_driver(self) -> bool:
        return bool(_worker().mode != sys.modules["ray"].WORKER_MODE)

    def places(self) -> list[Hashable]:
        """Each ray.init makes a new client."""
        return [_worker().gcs_client] if _worker().connected else []

    def publish(self, place: Any, digest: str, packed: bytes) -> None:
        place.internal_kv_put(digest.encode(), packed, False, _NAMESPACE)

    def fetch(self, digest: str) -> bytes | None:
        clients: list[Any] = self.places()
        return clients[0].internal_kv_get(digest.encode(), _NAMESPACE) if clients else None


courier = Courier()
