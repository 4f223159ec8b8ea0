"""Zip archives, which torch.save and numpy.savez write."""

import struct
import zipfile
from typing import NoReturn

from farpickle._errors import CorruptError
from farpickle._formats.opening import Foreign, Opening
from farpickle._formats.sources import Source

TORCH = "it was written by torch.save. Open it with torch.load"
_NAME_LENGTH, _NAME = 26, 30  # offsets in the header of the first member


def _cause(head: bytes) -> str:
    (length,) = struct.unpack_from("<H", head.ljust(_NAME), _NAME_LENGTH)
    first = head[_NAME : _NAME + length]
    if first.endswith(b"/data.pkl"):
        return TORCH
    if first.endswith(b".npy"):
        return "it is a NumPy .npz file. Open it with numpy.load"
    return "it is a zip archive. Unpack it first, or open it with the library that wrote it"


def unwrap(source: Source, opening: Opening) -> NoReturn:
    def check(_: object) -> None:
        if source.is_packed:  # its directory is at the end, where a decompressor cannot seek
            return
        try:
            zipfile.ZipFile(source.stream).close()
        except (zipfile.BadZipFile, NotImplementedError, ValueError, struct.error):
            raise CorruptError("it is a zip archive that is damaged or cut short") from None

    raise Foreign(_cause(source.head), check=check)
