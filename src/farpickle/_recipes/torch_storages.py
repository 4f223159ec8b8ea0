"""What the extension leaves to Python of tensors and their storages."""

from collections.abc import Iterator
from typing import Any

import torch

_PIECE = 4 << 20


def _on_host(storage: Any, start: int, end: int) -> bytes:
    data = bytearray(end - start)
    if data:
        torch.frombuffer(data, dtype=torch.uint8).untyped_storage().copy_(storage[start:end])
    return bytes(data)


def _pieces(storage: Any, size: int) -> Iterator[bytes]:
    for start in range(0, size, _PIECE):
        yield _on_host(storage, start, min(start + _PIECE, size))


def device_storage(storage: Any, streams: bool) -> tuple[str, Any] | None:
    if storage.device.type == "meta":
        return None
    size = storage.nbytes()
    # As torch.save names it.
    device = vars(torch.serialization)["location_tag"](storage)
    is_large = streams and size >= 64 << 10  # a smaller one would lie inside a frame
    return device, (storage, size, _pieces(storage, size)) if is_large else _on_host(storage, 0, size)


def mend_tensor(value: tuple[Any, tuple[Any, ...]]) -> Any:
    """For a newer dtype, torch's reducer gives an untyped storage to a function that needs a typed one."""
    make, arguments = value
    if make is torch._tensor._rebuild_from_type_v2 and type(arguments) is tuple and len(arguments) == 4:
        inner, cls, inner_arguments, state = arguments
        return make, (inner, cls, mend_tensor((inner, inner_arguments))[1], state)
    if make is torch._utils._rebuild_tensor_v3 and arguments and type(arguments[0]) is torch.UntypedStorage:
        typed: Any = torch.TypedStorage
        return make, (typed(wrap_storage=arguments[0], dtype=torch.uint8, _internal=True), *arguments[1:])
    return value
