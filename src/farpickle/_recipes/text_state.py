"""What an open text file knows but does not tell: its newline setting, and its place within a loop.

Neither is found out by moving the file, which another thread may be reading.
"""

import codecs
import gc
import io
from collections.abc import Callable
from typing import IO, Any, cast

from farpickle import _core
from farpickle._interruptions import ignoring
from farpickle._recipes.context import Refusal

_CHUNK = 1 << 20
_Text = io.TextIOWrapper
_ON_THE_WORKER = "Send its path and its place, and open it on the worker."


def _observed_newline(file: _Text) -> str | None:
    """From the objects that it holds: its encoding, the setting unless None, any decoded text, its errors."""
    parts = gc.get_referents(file)
    texts = [part for part in parts if type(part) is str][1:-1]
    if not any(type(part) is io.IncrementalNewlineDecoder for part in parts):
        return texts[0] if texts else None
    # It reads any line ending, so the setting is "" or None. At the end, the decoded text may be "" too.
    if texts == [""] and any(type(part) is tuple for part in parts) and cast(IO[bytes], file.buffer).tell():
        raise Refusal("Nothing shows its newline setting on this Python.", _ON_THE_WORKER)
    return "" if texts[:1] == [""] else None


def newline_of(file: _Text) -> str | None:
    fields = _core.text_file_fields(file)
    return _observed_newline(file) if fields is None else fields[0]


def _unread(file: _Text, rest: Any) -> int:
    """How many characters are still to come. `rest` has the bytes that the file has not taken yet."""
    if (fields := _core.text_file_fields(file)) is None:
        raise Refusal(
            "Nothing shows its place within a `for` loop on this Python.", "Read it with readline()."
        )
    count = fields[1]
    decoder: Any = codecs.getincrementaldecoder(file.encoding)(file.errors or "strict")
    if not (newline := newline_of(file)):
        decoder = io.IncrementalNewlineDecoder(decoder, newline is None)
    decoder.setstate(next(part for part in gc.get_referents(file) if type(part) is type(decoder)).getstate())
    while chunk := rest.read(_CHUNK):
        count += len(decoder.decode(chunk))
    return count + len(decoder.decode(b"", True))


def _skip(file: _Text, most: float = float("inf")) -> int:
    count = 0
    while count < most and (chunk := file.read(int(min(_CHUNK, most - count)))):
        count += len(chunk)
    return count


def place_of(file: Any, open_twin: Callable[[], Any]) -> int:
    """What tell() returns, also after next() has switched it off. The twin has the same bytes."""
    with ignoring(OSError):
        return _Text.tell(file)
    with _Text(open_twin(), file.encoding, file.errors, newline_of(file)) as twin:
        twin.buffer.seek(cast(IO[bytes], file.buffer).tell())
        unread = _unread(file, twin.buffer)
        twin.seek(0)
        length = _skip(twin)
        twin.seek(0)
        _skip(twin, length - unread)
        return twin.tell()
