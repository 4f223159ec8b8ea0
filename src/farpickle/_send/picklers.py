"""Picklers for farpickle's own walks."""

from typing import Any

from farpickle import _core
from farpickle._send import SendPolicy


class _Nowhere:
    def write(self, data: bytes) -> None:
        pass


class _Pickler(_core.Pickler):
    """Its instances take attributes, and so hooks."""


def pickler_for(
    policy: SendPolicy, file: Any = None, hooks: dict[str, object] | None = None, **options: Any
) -> _core.Pickler:
    """Without a file the stream is dropped. `hooks` are attributes such as reducer_override."""
    pickler = _Pickler(_Nowhere() if file is None else file, **options)
    vars(pickler).update({name: hook for name, hook in (hooks or {}).items() if hook is not None})
    _core.set_policy(pickler, policy)
    return pickler
