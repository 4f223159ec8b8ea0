"""What an open text file knows but does not tell: its newline setting, and its place within a loop."""

import codecs
import gc
import io
from typing import Any

_CHUNK = 1 << 20
_Text = io.TextIOWrapper


def _skip(file: _Text, most: float = float("inf")) -> int:
    count = 0
    while count < most and (chunk := _Text.read(file, int(min(_CHUNK, most - count)))):
        count += len(chunk)
    return count


def _check_decodes(file: Any) -> None:
    """Raises before the file is moved: it could not be put back after an error halfway."""
    decoder = codecs.getincrementaldecoder(file.encoding)(file.errors or "strict")
    offset = file.buffer.tell()
    try:
        file.buffer.seek(0)
        while chunk := file.buffer.read(_CHUNK):
            decoder.decode(chunk)
        decoder.decode(b"", final=True)
    finally:
        file.buffer.seek(offset)


def place_of(file: _Text) -> int:
    """What tell() returns, also after next() has switched it off. The file goes on where it was."""
    try:
        return _Text.tell(file)
    except OSError:
        _check_decodes(file)
    unread = _skip(file)
    _Text.seek(file, 0)
    length = _skip(file)
    _Text.seek(file, 0)
    _skip(file, length - unread)
    return _Text.tell(file)


def newline_of(file: _Text, place: int | None) -> str | None:
    """The collector lists it between the encoding and the errors, once no text is waiting there."""
    if place is not None:
        _Text.seek(file, 0)
    try:
        parts = gc.get_referents(file)
    finally:
        if place is not None:
            _Text.seek(file, place)
    start = next(index for index, part in enumerate(parts) if part is file.buffer)
    texts = [part for part in parts[start:] if type(part) is str]
    return texts[1] if len(texts) > 2 else None
