"""map_location, with the meaning that it has for torch.load."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from farpickle import _core, restore

# They take their device from a setting of the thread, since they have no storage that would tell it.
_WITH_OWN_DEVICE = (
    "_rebuild_device_tensor_from_cpu_tensor",
    "_rebuild_device_tensor_from_numpy",
    "_rebuild_wrapper_subclass",
)


def set_storage(empty: Any, storage: Any, *layout: Any) -> Any:
    """Tensor.set_, for a storage that may have gone to another device."""
    return torch.empty(0, dtype=empty.dtype, device=storage.device).set_(storage, *layout)


class Placer:
    def __init__(self, map_location: Any) -> None:
        if not (isinstance(map_location, str | bytes | dict | torch.device | None) or callable(map_location)):
            kind = type(map_location).__qualname__
            raise TypeError(f"map_location must be a device, its name, a dict or a function, not {kind}")
        serialization: Any = torch.serialization
        self._map_location = map_location
        self._place = serialization._get_restore_location(map_location)
        self._stand_ins: dict[int, Any] = {
            id(serialization.default_restore_location): self,
            id(torch.Tensor.set_): set_storage,
            id(torch.storage._load_from_bytes): self._from_bytes,
            id(restore.storage): lambda buffer: self(restore.storage(buffer), "cpu"),
        }
        for function in filter(None, map(vars(torch._utils).get, _WITH_OWN_DEVICE)):
            self._stand_ins[id(function)] = functools.partial(self._with_setting, function)

    def __call__(self, storage: Any, location: str) -> Any:
        return self._place(storage, location)

    def stand_in(self, obj: object) -> Any:
        return self._stand_ins.get(id(obj), obj)

    def _from_bytes(self, data: bytes) -> Any:
        """How pickle itself writes a storage."""
        return _core.loads(data, map_location=self)

    def _with_setting(self, function: Callable[..., Any], *arguments: Any) -> Any:
        settings = vars(torch.serialization)["_serialization_tls"]
        before, settings.map_location = settings.map_location, self._map_location
        try:
            return function(*arguments)
        finally:
            settings.map_location = before


def placer_for(map_location: Any) -> Placer:
    if map_location is None:
        return _AS_SAVED
    return map_location if type(map_location) is Placer else Placer(map_location)


_AS_SAVED = Placer(None)
