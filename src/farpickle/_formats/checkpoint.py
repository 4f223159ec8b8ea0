"""A checkpoint: a header, a pickle and a trailer. docs/format.md has the layout, which is frozen."""

import contextlib
import io
import json
import mmap
import os
import pickle
import struct
import sys
from collections.abc import Iterator
from typing import IO, Any

import xxhash

from farpickle._errors import CorruptError
from farpickle._formats import MAGIC, reader_for
from farpickle._formats.opening import Opening
from farpickle._formats.scanning import skim
from farpickle._formats.sources import Source, read_up_to
from farpickle._interruptions import ignoring
from farpickle._notes import add_note, told
from farpickle._version import __version__
from farpickle.restore.omitted import loading_checkpoint

FORMAT = 1
ALIGNMENT = 64

_START = struct.Struct("<cBcB16sccI")
_TRAILER = struct.Struct("<16sQQ")
_END = b"\nfarpickle end\x1a\n"
_LARGEST_HEADER = 1 << 20
_MOST_LIBRARIES = 12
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
    fields = {
        "format": FORMAT,
        "python": sys.version.split()[0],
        "farpickle": __version__,
        "libraries": library_versions(),
    }
    text = json.dumps(fields, separators=(",", ":")).encode()
    opcodes = (pickle.SHORT_BINBYTES, len(MAGIC), MAGIC, pickle.POP, pickle.BINUNICODE)
    return _START.pack(pickle.PROTO, max(protocol, 2), *opcodes, len(text)) + text + pickle.POP


def trailer(length: int, checksum: int) -> bytes:
    return _TRAILER.pack(_END, length, checksum)


def _read_header(stream: Any, start: bytes) -> tuple[bytes, dict[str, Any]]:
    """Its bytes, and what they say. `start` has been read already."""
    length = _START.unpack(start)[-1] if len(start) == _START.size else 0
    rest = read_up_to(stream, length + len(pickle.POP)) if length <= _LARGEST_HEADER else b""
    try:
        fields = json.loads(rest[:length])
    except (ValueError, RecursionError):
        fields = None
    kinds = {"format": int, "python": str, "farpickle": str, "libraries": dict}
    if not isinstance(fields, dict) or not all(type(fields.get(key)) is kind for key, kind in kinds.items()):
        raise CorruptError("its header is damaged or cut short")
    return start + rest, fields


def _require_known_format(fields: dict[str, Any]) -> None:
    if fields["format"] > FORMAT:
        raise CorruptError(
            f"it has format {fields['format']}, from farpickle {fields['farpickle']!r:.40}, and this "
            f"farpickle reads up to format {FORMAT}. Upgrade farpickle; if that does not help, its header "
            "is damaged"
        )


class _Summing:
    """A file that adds what is taken from it to a checksum, and to `copy` if there is one."""

    def __init__(self, stream: Any, start: bytes, copy: IO[bytes] | None, opening: Opening) -> None:
        self.digest = xxhash.xxh3_64(start)
        self._stream = stream
        self._copy = copy
        self._progress = opening.progress
        if hasattr(stream, "peek"):
            self.peek = stream.peek

    def _take(self, data: Any) -> Any:
        self.digest.update(data or b"")
        if data and self._copy is not None:
            self._copy.write(data)
        self._progress()
        return data

    def read(self, size: int) -> Any:
        return self._take(self._stream.read(size))

    def readline(self) -> Any:
        return self._take(self._stream.readline())


def _verify(stream: Any, start: bytes, copy: IO[bytes] | None, opening: Opening) -> int:
    """Reads the pickle and the trailer, and not a byte more. Returns the length of the pickle."""
    summing = _Summing(stream, start, copy, opening)
    found = skim(summing, 1, trusts_frames=True)
    stored = b"" if found.fault else read_up_to(stream, _TRAILER.size)
    if found.fault != "malformed" and len(stored) < _TRAILER.size:
        raise CorruptError("it ends before its trailer does: it was cut short or damaged")
    if stored != trailer(len(start) + found.length, summing.digest.intdigest()):
        raise CorruptError("its bytes do not match its checksum: it was damaged after it was saved")
    return found.length


def _verify_following(stream: Any, opening: Opening) -> None:
    """Checkpoints that were written to one pipe follow each other."""
    while reader_for(start := read_up_to(stream, _START.size)) is sys.modules[__name__]:
        _verify(stream, _read_header(stream, start)[0], None, opening)
    opening.has_rest = bool(start)


def _mapped(file: Any, start: int) -> memoryview | None:
    """The rest of the file, or None where it is read instead. On Windows a mapping blocks the next save."""
    raw = getattr(file, "raw", file)
    # Its payloads are aligned only if it starts the file.
    if os.name != "nt" and isinstance(raw, io.FileIO) and file.tell() == start:
        with ignoring(OSError):
            return memoryview(mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_COPY))[start:]
    return None


def _add_versions(error: Exception, fields: dict[str, Any]) -> None:
    text = told(error)
    libraries = fields["libraries"]
    names = sorted(libraries, key=lambda name: f"'{name}" not in text)
    listed = [f"Python {fields['python']}", f"farpickle {fields['farpickle']}"]
    listed += [f"{name} {libraries[name]}" for name in names[:_MOST_LIBRARIES]]
    more = " and more, which `farpickle inspect` lists" if len(names) > _MOST_LIBRARIES else ""
    add_note(error, f"The checkpoint was saved with {ascii(', '.join(listed))[1:-1]}{more}.")


@contextlib.contextmanager
def _running(fields: dict[str, Any]) -> Iterator[None]:
    token = loading_checkpoint.set(True)
    try:
        yield
    except (ImportError, AttributeError) as error:
        _add_versions(error, fields)
        raise
    finally:
        loading_checkpoint.reset(token)


def unwrap(source: Source, opening: Opening) -> Source:
    opening.is_checkpoint = True
    stream, length = source.stream, None
    start, opening.header = _read_header(stream, read_up_to(stream, _START.size))
    _require_known_format(opening.header)
    opening.enter_context(_running(opening.header))
    if opening.verify and source.restart is None:
        copy = opening.spool()
        _verify(stream, start, copy, opening)
        copy.seek(0)
        return Source(copy, b"")
    if opening.verify and source.restart is not None:
        length = _verify(stream, start, None, opening)
        if opening.checks_all:
            _verify_following(stream, opening)
        if source.is_packed:
            opening.drain(stream)
        stream = source.restart()
        read_up_to(stream, len(start))
    may_map = opening.maps and source.restart and not source.is_packed
    if may_map and (mapping := _mapped(stream, len(start))) is not None:
        stream.seek(len(start) + (len(mapping) if length is None else length + _TRAILER.size))
        return Source(mapping, b"")

    def pass_trailer(failure: object, *_: object) -> None:
        if failure is None:
            read_up_to(stream, _TRAILER.size)

    opening.push(pass_trailer)
    return Source(stream, b"")
