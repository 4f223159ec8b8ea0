"""The requests library. Streams name these functions, so they cannot change."""

from typing import Any


def fill_adapter(adapter: Any, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    attributes, pool_options = state
    adapter.__setstate__(attributes)
    adapter.poolmanager.connection_pool_kw.update(pool_options)
