"""Compression chunk by chunk, in Zstandard frames."""

import functools
import importlib
import struct
import sys
from typing import Any

from farpickle import _core
from farpickle._errors import CorruptError
from farpickle._formats import MAGIC
from farpickle._interruptions import is_interruption

ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_LEVEL = 1  # weights are mostly noise, so higher levels cost time and gain little

# The header is stored as it is, in a frame of one raw block: a frame's magic bytes and flags, its size,
# and the start of the block. No compressor chooses this window, or eight bytes for so small a size.
FIRST_FRAME = struct.Struct("<6sQ3s")
_FIRST_FLAGS = b"\x28\xb5\x2f\xfd\xc0\x51"
TELLING = FIRST_FRAME.size + 4 + len(MAGIC)  # so many bytes tell such a checkpoint from other files

# What follows starts with a skippable frame: its magic number, its size, and the size of what is stored.
PREFIX = struct.Struct("<III")
SHOWN, HIDDEN, INDEX = 0x184D2A50, 0x184D2A51, 0x184D2A52


@functools.cache
def _zstd() -> Any:
    return importlib.import_module(ZSTD)


def first_frame(header: bytes) -> bytes:
    return FIRST_FRAME.pack(_FIRST_FLAGS, len(header), (len(header) << 3 | 1).to_bytes(3, "little")) + header


def starts_checkpoint(head: bytes) -> bool:
    """One byte may be wrong. The file is then reported as damaged, and does not pass for another kind."""
    found = head[:6] + head[9:14] + head[TELLING - len(MAGIC) : TELLING]
    expected = _FIRST_FLAGS + bytes(5) + MAGIC
    return len(found) == len(expected) and sum(map(int.__ne__, found, expected)) <= 1


def prefix(magic: int, size: int) -> bytes:
    """Only the frame behind a prefix of SHOWN is one that other tools unpack."""
    return PREFIX.pack(magic, 4 if magic == SHOWN else 4 + size, size)


def packed(chunk: Any, planes: int, magic: int) -> bytes:
    frame = _zstd().compress(_core.split_planes(chunk, planes) if planes > 1 else chunk, _LEVEL)
    return prefix(magic, len(frame)) + bytes(frame)


def unpack(stored: memoryview, is_header: bool, planes: int, target: memoryview) -> None:
    decompressor = _zstd().ZstdDecompressor()
    try:
        chunk = decompressor.decompress(stored if is_header else stored[PREFIX.size :], len(target) + 1)
    except Exception as error:
        if is_interruption(error):
            raise
        chunk = b""
    if len(chunk) != len(target) or not decompressor.eof:
        raise CorruptError("its zstd data is damaged")
    _core.join_planes(target, chunk, planes)
