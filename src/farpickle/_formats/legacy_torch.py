"""torch.save before version 1.6: five pickles, then each storage as its length and its raw items."""

import io
import sys
import traceback

from farpickle._formats.opening import Opening
from farpickle._formats.scanning import skim
from farpickle._formats.sources import HEAD, Source, read_up_to
from farpickle._formats.torch_archives import forget_sparse_tensors
from farpickle._load.torch_storages import read_legacy


def _is_read_by_torch() -> bool:
    """With pickle_module=farpickle, torch.load asks for the pickles one by one."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return any(frame.f_globals.get("__name__") == "torch.serialization" for frame in frames)


def unwrap(source: Source, opening: Opening) -> Source:
    if opening.limit is None and _is_read_by_torch():
        return Source(source.stream, b"")
    file = opening.seekable(source)
    start = file.tell()
    head = read_up_to(file, HEAD)
    if skim(io.BytesIO(head), 1).length == len(head):  # someone has pickled that very number
        return Source(io.BytesIO(head), b"")
    file.seek(start)
    opening.callback(forget_sparse_tensors)
    return opening.of_bytes(*read_legacy(file, opening.map_location))
