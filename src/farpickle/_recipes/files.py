"""Open files and the standard streams."""

import contextlib
import io
import os
import pkgutil
import stat
import sys
from copy import deepcopy
from functools import partial
from typing import Any

from farpickle._descriptors import open_descriptor
from farpickle._interruptions import ignoring, is_interruption
from farpickle._recipes import full_name
from farpickle._recipes.accounting import names_used_by, unfaithful
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.parts import added_attributes, with_attributes
from farpickle._recipes.text_state import newline_of, place_of
from farpickle.restore import files as restore
from farpickle.restore.file_identity import identity_of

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
    with ignoring(OSError):
        names.append(os.readlink(f"/proc/self/fd/{file.fileno()}"))
    for name in names:
        with ignoring(OSError):
            if os.path.samestat(status, os.stat(name)):
                return name
    return None


def _is_null_device(file: io.FileIO) -> bool:
    return bool(file.name == os.devnull)


def _is_redirection(file: Any) -> bool:
    """Whether sys.stdout or its like is a file of the program's own just now."""
    with ignoring(OSError, ValueError):
        raw = _raw_of(getattr(file, "buffer", file))
        return (
            raw is not None
            and raw.fileno() > len(_STANDARD) - 1
            and not _is_null_device(raw)
            and bool(_path_of(raw))
        )
    return False


def _contents(raw: io.FileIO) -> bytes:
    """Without moving the file."""
    if not hasattr(os, "pread"):
        with open(_path_of(raw) or "", "rb", opener=open_descriptor) as twin:
            return twin.read()
    data = io.BytesIO()
    while chunk := os.pread(raw.fileno(), 1 << 24, data.tell()):
        data.write(chunk)
    return data.getvalue()


class _Layers:
    """Works out the call that opens a file again, and the path that it needs."""

    def __init__(self, context: Context) -> None:
        self.path: str | None = None
        self._is_stored = context.is_stored
        self._is_temporary = type(context.owner).__module__ == "tempfile"

    def _copy_of(self, file: Any, is_text: bool) -> Any:
        """Its contents, for a text file that is being read or a temporary file that was rewound. Else None.

        A checkpoint has only the path of a file that is being read, which may be a private one.
        """
        raw = _raw_of(file)
        if raw is None or not raw.readable() or "a" in raw.mode:
            return None
        status, path = os.fstat(raw.fileno()), _path_of(raw)
        if not stat.S_ISREG(status.st_mode) or not (raw.writable() or (is_text and not self._is_stored)):
            return None
        if raw.writable():
            if path and not self._is_temporary:
                raise Refusal(*_WRITTEN)
            file.flush()
        return partial(restore.contents, _contents(raw), raw.name, None if raw.writable() else path, False)

    def source(self, file: Any) -> Any:
        if isinstance(file, io.TextIOWrapper):
            return self._text(file)
        if copy := self._copy_of(file, is_text=False):
            _require_rewound(file.tell(), copy)
            return partial(copy.func, *copy.args, file.tell())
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
        identity = identity_of(self.path)
        return partial(restore.raw, type(file), self.path, file.mode, io.FileIO.tell(file), identity)

    def _compressed(self, file: Any, base: Any) -> Any:
        if file.writable():
            raise Refusal(_WRITTEN[0], "Close it and send its path.")
        below = self.source(file.fileobj if base.__name__ == "GzipFile" else file._fp)
        options = {} if base.__name__ == "GzipFile" else dict(file._buffer.raw._decomp_args)
        return partial(restore.compressed, type(file), base, below, options, base.tell(file))

    def _text(self, file: io.TextIOWrapper) -> Any:
        if file.writable():
            io.TextIOWrapper.flush(file)
        copy = self._copy_of(file.buffer, is_text=True)
        below = copy or self.source(file.buffer)
        place = None
        if file.readable() and file.seekable():
            place = place_of(file, below if type(below) is partial else lambda: deepcopy(below))
        if copy and file.writable():
            _require_rewound(place or 0, copy)
        settings = (file.encoding, file.errors, newline_of(file), file.line_buffering, file.write_through)
        return partial(restore.text, type(file), below, settings, place)


def _require_rewound(place: int, copy: Any) -> None:
    if place == len(copy.args[0]):
        raise Refusal(_WRITTEN[0], "Rewind it with seek(0) to send what it holds.")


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
        return added_attributes(file, names_used_by(base) - {"name"})
    return added_attributes(file, ("name",) if isinstance(file, io.FileIO) else ())


@rebuilds
def stream(file: Any, context: Context) -> Any:
    if (name := _standard_name(file)) and not _is_redirection(file):
        if "stdin" in name:
            reason = "Standard input belongs to one process: the receiver's has other data, or none."
            raise unfaithful(
                file, reason, "Read it here, and send the data.", "(pkgutil.resolve_name, ('sys:stdin',))"
            )
        return pkgutil.resolve_name, (f"sys:{name}",)
    layers = _Layers(context)
    try:
        call = _closed(file) if file.closed else layers.source(file)
    except (OSError, ValueError, EOFError) as error:
        if is_interruption(error):
            raise
        reason = f"This file cannot be read from its start ({type(error).__name__})."
        raise Refusal(reason, "Send its path, and open it on the worker.") from None
    value = with_attributes(call.func, call.args, _attributes(file))
    if layers.path and file.readable():
        context.reads([layers.path])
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
    return type(wrapper), (wrapper.file, wrapper.name, False)
