"""Loads a file as people have it: a checkpoint or any pickle, packed or not."""

import contextlib
import errno
import io
import mmap
import os
import pickle
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from farpickle import _core
from farpickle._checkpoint import foreign, layout, packing, sniffing
from farpickle._checkpoint.retrying import retry
from farpickle._errors import CorruptError, ended_early
from farpickle._interruptions import ignoring, is_interruption
from farpickle.restore.omitted import loading_checkpoint

_MOST_LIBRARIES = 12


@contextlib.contextmanager
def opened(path: Any) -> Iterator[BinaryIO]:
    name = os.fsdecode(path)
    if os.path.isdir(name):  # Windows would call it a sharing violation
        raise IsADirectoryError(errno.EISDIR, "Expected the name of a file, not of a folder", name)
    with retry(lambda: open(name, "rb"), name) as file:
        yield file


class _Readable(io.RawIOBase):
    """For a file that has only read()."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _stream_from(file: Any, start: int) -> Any:
    file.seek(start)
    return packing.unpacked(file)[0]


def check(file: Any, progress: Callable[[int], object] | None = None) -> dict[str, Any] | None:
    """Reads the rest of `file`, running nothing. Returns the header, or None if there is no checksum."""
    start = file.tell()

    def report() -> None:
        if progress:
            progress(file.tell() - start)

    facts = layout.read_header(_stream_from(file, start))
    stream = _stream_from(file, start)
    if facts is not None:
        layout.require_known_format(facts)
        layout.check_trailer(stream if hasattr(stream, "readinto") else _Readable(stream), report)
    elif stream is not file:  # the codec's own checksum comes last
        while stream.read(layout.CHUNK):
            report()
    return facts


def _mapping(file: Any, start: int) -> mmap.mmap | None:
    """None where the file is copied instead. On Windows a live mapping would block the next save."""
    raw = getattr(file, "raw", file)
    if os.name == "nt" or start or not isinstance(raw, io.FileIO):
        return None
    try:
        return mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_COPY)
    except OSError as error:
        if is_interruption(error):
            raise
        return None


def _add_versions(error: Exception, facts: dict[str, Any]) -> None:
    told = " ".join([str(error), *getattr(error, "__notes__", ())])
    libraries = facts["libraries"]
    names = sorted(libraries, key=lambda name: f"'{name}" not in told)
    listed = [f"Python {facts['python']}", f"farpickle {facts['farpickle']}"]
    listed += [f"{name} {libraries[name]}" for name in names[:_MOST_LIBRARIES]]
    more = " and more, which `farpickle inspect` lists" if len(names) > _MOST_LIBRARIES else ""
    error.add_note(f"The checkpoint was saved with {ascii(', '.join(listed))[1:-1]}{more}.")


def _load_checkpoint(
    file: Any, start: int, facts: dict[str, Any], maps: bool, options: dict[str, Any]
) -> Any:
    stream = _stream_from(file, start)
    mapping = _mapping(file, start) if maps and stream is file else None
    token = loading_checkpoint.set(True)
    try:
        obj = _core.load(stream, **options) if mapping is None else _core.load_mapped(mapping, **options)
    except (ImportError, AttributeError) as error:
        _add_versions(error, facts)
        raise
    finally:
        loading_checkpoint.reset(token)
    file.seek(0, os.SEEK_END)  # past the trailer
    return obj


def refusal(name: str, cause: str) -> str:
    return f"cannot load {name}: {cause}."


def _load_pickle(file: Any, start: int, name: str, options: dict[str, Any]) -> Any:
    stream = _stream_from(file, start)
    head = stream.read(sniffing.HEAD)
    if kind := foreign.describe(head, _stream_from(file, start)):
        raise (pickle.UnpicklingError if head else ended_early)(refusal(name, kind))
    stream = _stream_from(file, start)
    try:
        return _core.load(stream, **options)
    except (pickle.UnpicklingError, EOFError, ImportError) as error:
        reached = file.tell() - start if stream is file else 1 << 30
        if kind := foreign.describe_failed(_stream_from(file, start), reached + 1):
            raise pickle.UnpicklingError(refusal(name, kind)) from None
        if type(error) is EOFError:
            raise ended_early(refusal(name, "it was cut short")) from None
        if type(error) is pickle.UnpicklingError:
            raise CorruptError(refusal(name, f"it is damaged, cut short or no pickle ({error})")) from None
        raise


def name_of(file: Any) -> str:
    name = getattr(file, "name", None)
    return repr(os.fsdecode(name)) if isinstance(name, str | bytes | os.PathLike) else "the file"


def load_seekable(file: Any, maps: bool, verify: bool, options: dict[str, Any]) -> Any:
    start, name = file.tell(), name_of(file)
    try:
        facts = check(file) if verify else layout.read_header(_stream_from(file, start))
        if facts is not None:
            layout.require_known_format(facts)
    except CorruptError as error:
        raise CorruptError(refusal(name, str(error))) from None
    if facts is None:
        return _load_pickle(file, start, name, options)
    return _load_checkpoint(file, start, facts, maps, options)


def load_path(path: Any, maps: bool, verify: bool, options: dict[str, Any]) -> Any:
    if isinstance(path, bytes) and (path[:1] == pickle.PROTO or b"\0" in path) and not os.path.exists(path):
        raise TypeError("load() takes a path or an open file. For the bytes of a pickle, use loads()")
    with opened(path) as file:
        return load_seekable(file, maps, verify, options) if file.seekable() else _core.load(file, **options)


def explain_failure(file: Any, head: bytes, error: Exception) -> None:
    """For an open file that was read as a plain pickle. Raises a better error if it knows one."""
    kind = foreign.describe(head, file) if head else None
    if not kind and head:
        with ignoring(OSError, ValueError):
            reached = file.tell()
            file.seek(max(reached - layout.CHUNK, 0))
            kind = foreign.describe_failed(file, 1)
            file.seek(reached)
    if kind:
        raise pickle.UnpicklingError(refusal(name_of(file), kind)) from None
    if type(error) is EOFError and file.tell() <= len(head):  # nothing came before it
        raise ended_early(refusal(name_of(file), "it is empty or was cut short")) from None
