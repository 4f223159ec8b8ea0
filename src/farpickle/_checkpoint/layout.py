"""The header and the trailer of a checkpoint. Frozen: stored files depend on them."""

import json
import pickle
import struct
import sys
from collections.abc import Callable
from typing import Any, BinaryIO

import xxhash

import farpickle
from farpickle._checkpoint.sniffing import MAGIC, is_checkpoint
from farpickle._errors import CorruptError

FORMAT = 1
ALIGNMENT = 64
CHUNK = 1 << 20  # small enough to stay in the processor's cache between the copy and the checksum

_START = struct.Struct("<cBcB16sccI")
_TRAILER = struct.Struct("<16sQQ")
_END = b"\nfarpickle end\x1a\n"
_LARGEST_HEADER = 1 << 20
_OWN_DEPENDENCIES = {"backports", "farpickle", "tqdm", "xxhash"}


def library_versions() -> dict[str, str]:
    """Of the packages imported so far. Reading their metadata instead would take longer than most saves."""
    versions = {}
    for name, module in sorted(sys.modules.copy().items()):
        if "." in name or name[:1] == "_" or name in sys.stdlib_module_names or name in _OWN_DEPENDENCIES:
            continue
        # Not getattr: a lazy module would load.
        names = object.__getattribute__(module, "__dict__") if issubclass(type(module), type(sys)) else {}
        if isinstance(version := names.get("__version__"), str):
            versions[name] = str(version)[:100]
    return versions


def header(protocol: int) -> bytes:
    facts = {
        "format": FORMAT,
        "python": sys.version.split()[0],
        "farpickle": farpickle.__version__,
        "libraries": library_versions(),
    }
    text = json.dumps(facts, separators=(",", ":")).encode()
    opcodes = (pickle.SHORT_BINBYTES, len(MAGIC), MAGIC, pickle.POP, pickle.BINUNICODE)
    return _START.pack(pickle.PROTO, max(protocol, 2), *opcodes, len(text)) + text + pickle.POP


def trailer(length: int, checksum: int) -> bytes:
    return _TRAILER.pack(_END, length, checksum)


def read_header(stream: BinaryIO) -> dict[str, Any] | None:
    """What the header says, or None for a plain pickle. Moves the stream."""
    start = stream.read(_START.size)
    if not is_checkpoint(start):
        return None
    length = _START.unpack(start)[-1] if len(start) == _START.size else 0
    try:
        facts = json.loads(stream.read(min(length, _LARGEST_HEADER)))
    except (ValueError, RecursionError):
        facts = None
    kinds = {"format": int, "python": str, "farpickle": str, "libraries": dict}
    if not isinstance(facts, dict) or not all(type(facts.get(key)) is kind for key, kind in kinds.items()):
        raise CorruptError("its header is damaged or cut short")
    return facts


def require_known_format(facts: dict[str, Any]) -> None:
    if facts["format"] > FORMAT:
        raise CorruptError(
            f"it has format {facts['format']}, from farpickle {facts['farpickle']!r:.40}, and this farpickle "
            f"reads up to format {FORMAT}. Upgrade farpickle; if that does not help, its header is damaged"
        )


def check_trailer(stream: Any, on_chunk: Callable[[], object]) -> None:
    """Reads a checkpoint from its first byte to the end, and compares it with its trailer."""
    digest, length, tail = xxhash.xxh3_64(), 0, b""
    buffer = memoryview(bytearray(CHUNK))
    while count := stream.readinto(buffer):
        length += count
        if count >= _TRAILER.size:
            digest.update(tail)
            digest.update(buffer[: count - _TRAILER.size])
            tail = bytes(buffer[count - _TRAILER.size : count])
        else:
            tail += buffer[:count]
            digest.update(tail[: -_TRAILER.size])
            tail = tail[-_TRAILER.size :]
        on_chunk()
    end, written, checksum = _TRAILER.unpack(tail.rjust(_TRAILER.size))
    if end != _END:
        raise CorruptError(f"its trailer is missing after {length:,} bytes: it was cut short or added to")
    if written != length - _TRAILER.size:
        raise CorruptError(f"it has {length:,} bytes, and its trailer says {written + _TRAILER.size:,}")
    if checksum != digest.intdigest():
        raise CorruptError("its bytes do not match its checksum: it was damaged after it was saved")
