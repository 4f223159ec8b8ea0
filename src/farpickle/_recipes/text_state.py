"""What an open text file knows but does not tell: its newline setting, and its place within a loop.

Neither is found out by moving the file, which another thread may be reading.
"""

import codecs
import ctypes
import functools
import gc
import io
from collections.abc import Callable
from typing import Any

from farpickle._interruptions import ignoring
from farpickle._recipes.hidden_fields import field, offset_of

_CHUNK = 1 << 20
_Text = io.TextIOWrapper


@functools.cache
def _offsets() -> tuple[int, int, int]:
    """Those of the newline setting, of the text that has been decoded, and of how much of that was read."""
    samples = [_Text(io.BytesIO(b"x" * size + b"\r\nrest"), "ascii", newline="\r\n") for size in (11, 21)]
    used = [(sample, len(next(sample))) for sample in samples]

    def address(sample: _Text, ending: str) -> tuple[_Text, int]:
        return sample, id(
            next(part for part in gc.get_referents(sample) if type(part) is str and part.endswith(ending))
        )

    texts = [[address(sample, ending) for sample in samples] for ending in ("\r\n", "rest")]
    return offset_of("newline", texts[0]), offset_of("position", texts[1]), offset_of("position", used)


def _object_at(file: _Text, offset: int) -> Any:
    return field(file, offset, ctypes.py_object).value if field(file, offset).value else None


def newline_of(file: _Text) -> str | None:
    newline: str | None = _object_at(file, _offsets()[0])
    return newline


def _unread(file: _Text, rest: Any) -> int:
    """How many characters are still to come. `rest` has the bytes that the file has not taken yet."""
    _, text, used = _offsets()
    count = len(_object_at(file, text) or "") - int(field(file, used).value)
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
        twin.buffer.seek(file.buffer.tell())
        unread = _unread(file, twin.buffer)
        twin.seek(0)
        length = _skip(twin)
        twin.seek(0)
        _skip(twin, length - unread)
        return twin.tell()
