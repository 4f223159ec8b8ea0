"""torch.save before version 1.6: five pickles, then each storage as its length and its raw items."""

import io
import sys
import traceback
from typing import Any

from farpickle._errors import CorruptError
from farpickle._formats.opening import Foreign, Opening
from farpickle._formats.scanning import Scan, skim
from farpickle._formats.sources import CHUNK, HEAD, Source, read_up_to
from farpickle._formats.zip_archives import TORCH

_PICKLES = 5  # a magic number, a version, the machine, the object, and the keys of its storages
_LENGTH = 8
_ITEM_SIZES = {
    f"{name}Storage": size
    for size, names in {
        2: "Half BFloat16 Short",
        4: "Float Int QInt32",
        8: "Double Long ComplexFloat",
        16: "ComplexDouble",
    }.items()
    for name in names.split()
}


def _storage_bytes(persistent_ids: list[Any]) -> int:
    sizes = {}
    for each in persistent_ids:
        match each:
            case ("storage", cls, str(key), _, int(count), *_):
                name = getattr(cls, "name", None) or ""
                sizes[key] = _LENGTH + count * _ITEM_SIZES.get(name, 1)
    return sum(sizes.values())


def _is_read_by_torch() -> bool:
    """With pickle_module=farpickle, torch.load asks for the pickles one by one."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return any(frame.f_globals.get("__name__") == "torch.serialization" for frame in frames)


def unwrap(source: Source, opening: Opening) -> Source:
    if _is_read_by_torch():
        return Source(source.stream, b"")
    head = read_up_to(source.stream, HEAD)
    if skim(io.BytesIO(head), 1).length == len(head):  # someone has pickled that very number
        return Source(io.BytesIO(head), b"")

    def check(found: Scan) -> None:
        assert source.restart is not None
        stream, size = source.restart(), 0
        while chunk := stream.read(CHUNK):
            size += len(chunk)
            opening.progress(None)
        if found.pickles < _PICKLES or size < found.length + _storage_bytes(found.persistent_ids):
            raise CorruptError("it was written by torch.save, and cut short")

    raise Foreign(TORCH, _PICKLES, check)
