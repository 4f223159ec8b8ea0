"""Open files and the standard streams."""

import contextlib
import io
import os
import pkgutil
import stat
import sys
from functools import partial
from typing import Any

from farpickle._recipes import full_name
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.parts import added_attributes, with_attributes
from farpickle._recipes.text_state import newline_of, place_of
from farpickle.restore import files as restore

_WRITTEN = (
    "A file that is being written cannot move.",
    "Close it and send its path, or open it for appending.",
)
_PIPE = (
    "A pipe, socket or terminal cannot move.",
    "Read it here and send the data, or open it on the worker.",
)
_NAMELESS = ("This file has no path: it is temporary, or was deleted or replaced.", "Send its contents.")
_STANDARD = ("stdin", "stdout", "stderr")
_BUFFERED = (io.BufferedReader, io.BufferedWriter, io.BufferedRandom)
_COMPRESSED = frozenset(
    {"gzip.GzipFile", "bz2.BZ2File", "lzma.LZMAFile", "compression.zstd._zstdfile.ZstdFile"}
)


def _standard_name(file: Any) -> str | None:
    for name in (*_STANDARD, "__stdin__", "__stdout__", "__stderr__"):
        stream = getattr(sys, name, None)
        for path in ("", ".buffer", ".buffer.raw"):
            with contextlib.suppress(AttributeError, ValueError):
                stream = getattr(stream, path.rpartition(".")[2]) if path else stream
                if stream is file:
                    return name + path
    is_notebooks = full_name(type(file)) == "ipykernel.iostream.OutStream"
    return file.name if is_notebooks and file.name in _STANDARD else None


def _base_among(file: object, bases: tuple[type, ...]) -> Any:
    return next((base for base in bases if isinstance(file, base)), None)


def _compressed_base(file: object) -> Any:
    return next((base for base in type(file).__mro__ if full_name(base) in _COMPRESSED), None)


def _raw_of(file: Any) -> io.FileIO | None:
    below = file.raw if isinstance(file, _BUFFERED) else file
    return below if isinstance(below, io.FileIO) else None


def _path_of(file: io.FileIO) -> str | None:
    """The absolute path, though the working directory or the file's name may have changed."""
    status = os.fstat(file.fileno())
    names = [os.path.abspath(os.fsdecode(file.name))] if not isinstance(file.name, int) else []
    # A name such as /dev/stdin means another file on the receiver.
    names = [name for name in names if not name.startswith(("/dev/fd/", "/dev/std", "/proc/self/"))]
    with contextlib.suppress(OSError):
        names.append(os.readlink(f"/proc/self/fd/{file.fileno()}"))
    for name in names:
        with contextlib.suppress(OSError):
            if os.path.samestat(status, os.stat(name)):
                return name
    return None


def _is_null_device(file: io.FileIO) -> bool:
    return bool(file.name == os.devnull)


class _Layers:
    """Works out the call that opens a file again, and the path that it needs."""

    def __init__(self, is_stored: bool) -> None:
        self.path: str | None = None
        self._is_stored = is_stored

    def brings_contents(self, file: io.TextIOWrapper) -> bool:
        """A checkpoint has only the path of a file that is being read, which may be a private one."""
        raw = _raw_of(file.buffer)
        if raw is None or not raw.readable() or "a" in raw.mode or (self._is_stored and not raw.writable()):
            return False
        return stat.S_ISREG(os.fstat(raw.fileno()).st_mode)

    def source(self, file: Any) -> Any:
        if isinstance(file, io.TextIOWrapper):
            return self._text(file)
        if isinstance(file, io.FileIO):
            return self._raw(file)
        if base := _base_among(file, _BUFFERED):
            below = self.source(file.raw)
            if file.writable():
                base.flush(file)
            offset = base.tell(file) if file.readable() and file.seekable() else None
            return partial(restore.buffered, type(file), base, below, offset)
        if base := _compressed_base(file):
            return self._compressed(file, base)
        if not file.seekable():
            raise Refusal(*_PIPE)
        return file  # such as a BytesIO, which travels by itself

    def _raw(self, file: io.FileIO) -> Any:
        if _is_null_device(file):
            return partial(restore.raw, type(file), None, file.mode.replace("x", "w"), None, None)
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise Refusal(*_PIPE)
        if file.writable() and "a" not in file.mode:
            raise Refusal(*_WRITTEN)
        self.path = _path_of(file)
        if self.path is None:
            raise Refusal(*_NAMELESS)
        if not file.readable():
            return partial(restore.raw, type(file), self.path, file.mode, None, None)
        identity = status.st_size, restore.fingerprint(self.path, status.st_size)
        return partial(restore.raw, type(file), self.path, file.mode, io.FileIO.tell(file), identity)

    def _compressed(self, file: Any, base: Any) -> Any:
        if file.writable():
            raise Refusal(_WRITTEN[0], "Close it and send its path.")
        below = self.source(file.fileobj if base.__name__ == "GzipFile" else file._fp)
        options = {} if base.__name__ == "GzipFile" else dict(file._buffer.raw._decomp_args)
        return partial(restore.compressed, type(file), base, below, options, base.tell(file))

    def _text(self, file: io.TextIOWrapper) -> Any:
        below = None if self.brings_contents(file) else self.source(file.buffer)
        place = place_of(file) if file.readable() and file.seekable() else None
        if file.writable():
            io.TextIOWrapper.flush(file)
        settings = (
            file.encoding,
            file.errors,
            newline_of(file, place),
            file.line_buffering,
            file.write_through,
        )
        return partial(restore.text, type(file), _contents(file) if below is None else below, settings, place)


def _contents(file: Any) -> Any:
    offset = file.buffer.tell()
    try:
        file.buffer.seek(0)
        data = file.buffer.read()
    finally:
        file.buffer.seek(offset)
    raw = _raw_of(file.buffer)
    path = None if raw is None or file.writable() else _path_of(raw)
    return partial(restore.contents, data, file.name, path, file.writable())


def _closed(file: Any) -> Any:
    if base := _compressed_base(file):
        return partial(restore.compressed, type(file), base, io.BytesIO(), {}, None)
    base = _base_among(file, (io.TextIOWrapper, io.FileIO, *_BUFFERED))
    raw = _raw_of(file.buffer if base is io.TextIOWrapper else file)
    mode = raw.mode.replace("x", "w") if raw else "rb+"
    settings = (file.encoding, file.errors) if base is io.TextIOWrapper else ()
    return partial(restore.closed, type(file), base, raw.name if raw else None, mode, settings)


def _attributes(file: Any) -> dict[str, Any]:
    if base := _compressed_base(file):
        internals = {*base.__init__.__code__.co_names, "crc", "size", "writebuf", "bufsize", "offset"}
        return added_attributes(file, internals - {"name"})
    return added_attributes(file, ("name",) if isinstance(file, io.FileIO) else ())


@rebuilds
def stream(file: Any, context: Context) -> Any:
    if name := _standard_name(file):
        return pkgutil.resolve_name, (f"sys:{name}",)
    layers = _Layers(context.is_stored)
    try:
        call = _closed(file) if file.closed else layers.source(file)
    except (OSError, ValueError, EOFError) as error:
        reason = f"This file cannot be read from its start ({type(error).__name__})."
        raise Refusal(reason, "Send its path, and open it on the worker.") from None
    if (
        isinstance(file, io.TextIOWrapper)
        and not file.closed
        and file.writable()
        and layers.brings_contents(file)
    ):
        context.warn("It arrives as a copy in memory: what the receiver writes does not reach the file.")
    value = with_attributes(call.func, call.args, _attributes(file))
    return context.reopens(f"the file {layers.path}", value) if layers.path else value


def other_text_stream(file: object, context: Context) -> Any:
    """Notebooks and test runners put streams of their own classes into sys."""
    return stream(file, context) if _standard_name(file) else NotImplemented


@rebuilds
def named_temporary_file(wrapper: Any, context: Context) -> Any:
    """The sender deletes the file, so the copy must not."""
    import tempfile

    if type(wrapper) is not tempfile._TemporaryFileWrapper:
        return NotImplemented
    raw = None if wrapper.file.closed else _raw_of(wrapper.file)
    if raw is not None and raw.writable() and "a" not in raw.mode:
        raise Refusal(_WRITTEN[0], "Send its name or its contents.")
    return type(wrapper), (wrapper.file, wrapper.name, False)
