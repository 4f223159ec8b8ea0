"""Loads one of our checkpoints with torch.load's `map_location` and `weights_only`."""

import functools
import io
import os
import pickle
from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import _weights_only_unpickler as torch_allowed

import farpickle
from farpickle._engines.lightning.plain_values import admitted, refusal
from farpickle._formats import loading, sources
from farpickle._formats.opening import Opening
from farpickle._load.placing import set_storage


def _set_tensor_attribute(tensor: object, name: str, value: object) -> None:
    if not isinstance(tensor, torch.Tensor) or hasattr(type(tensor), name):
        raise refusal(f"sets {name!r} on a {type(tensor).__name__}")
    setattr(tensor, name, value)


class _WeightsOnly(pickle._Unpickler):
    """Allows what torch does, our tensors and plain values. In Python, so as to check opcodes too."""

    stack: list[Any]
    metastack: list[list[Any]]
    dispatch: ClassVar[dict[int, Callable[[Any], None]]] = dict(pickle._Unpickler.dispatch)

    def __init__(self, file: Any, buffers: Any, map_location: Any) -> None:
        super().__init__(file, buffers=buffers)
        torchs: Any = torch_allowed
        self._allowed = {
            **admitted(),
            **torchs._get_user_allowed_globals(),
            **torchs._get_allowed_globals(),
            **self._placers(map_location),
            "builtins.setattr": _set_tensor_attribute,
            "functools.partial": functools.partial,
            "torch.TypedStorage": torch.TypedStorage,
            "torch.empty": torch.empty,
            "torch.nn.Parameter": torch.nn.Parameter,
            "torch.Tensor.requires_grad_": torch.Tensor.requires_grad_,
        }
        self._identities = {id(obj) for obj in self._allowed.values()}

    def _placers(self, map_location: Any) -> dict[str, Any]:
        """What takes the place of the names through which a stream makes storages and tensors."""
        place = vars(torch.serialization)["_get_restore_location"](map_location)
        storage: Any = torch.UntypedStorage

        def from_host(made: Any) -> Any:
            """One that is an argument of `place` belongs to another device."""
            below_mark = self.metastack[-1][-1:] if self.metastack else []
            return made if below_mark and below_mark[0] is place else place(made, "cpu")

        return {
            "torch.UntypedStorage.from_buffer": lambda *parts: from_host(storage.from_buffer(*parts)),
            "torch.UntypedStorage": lambda *size: from_host(storage(*size)),
            "torch.serialization.default_restore_location": place,
            "torch.Tensor.set_": set_storage,
            "torch.storage._load_from_bytes": lambda data: torch.load(
                io.BytesIO(data), map_location, weights_only=True
            ),
        }

    def find_class(self, module: str, name: str) -> Any:
        if (full := f"{module}.{name}") not in self._allowed:
            raise refusal(f"uses {full!r}")
        return self._allowed[full]

    def _build(self) -> None:
        target = self.stack[-2]
        if id(target) in self._identities or id(type(target)) not in self._identities:
            raise refusal(f"changes a {type(target).__name__}")
        vars(pickle._Unpickler)["load_build"](self)

    def _extension(self) -> None:
        raise refusal("uses copyreg's extension codes")

    dispatch[pickle.BUILD[0]] = _build
    dispatch.update(dict.fromkeys(pickle.EXT1 + pickle.EXT2 + pickle.EXT4, _extension))


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "y", "yes", "true")


def load(file: Any, map_location: Any = None, weights_only: bool | None = None) -> Any:
    if weights_only is None:
        weights_only = not _is_set("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD")
    if not (weights_only or _is_set("TORCH_FORCE_WEIGHTS_ONLY_LOAD")):
        return farpickle.load(file, map_location=map_location)
    source = sources.of_file(file, sources.read_up_to(file, sources.HEAD), is_taken=True)
    with loading.unwrapped(file, source, None, Opening(True, has_map_location=True)) as (stream, buffers):
        stream = io.BytesIO(stream) if isinstance(stream, memoryview) else stream
        return _WeightsOnly(stream, buffers, map_location).load()
