"""What a stream is, from its first bytes. Every load() of a file comes here, so it imports nothing."""

from __future__ import annotations

from farpickle._interruptions import is_interruption

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAGIC = b"\x89farpickle\r\n\x1a\n\x00\x01"
HEAD = 64

_CODECS = {b"\x1f\x8b": "gzip", b"\xfd7zXZ\x00": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"\x5d\x00\x00": "lzma"}
_CODEC_STARTS = tuple(_CODECS)


def is_checkpoint(head: bytes) -> bool:
    """Half of the magic is enough: a damaged checkpoint must not pass for a plain pickle."""
    return head[4:12] == MAGIC[:8] or head[12:20] == MAGIC[8:]


def codec_of(head: bytes) -> str | None:
    if head.startswith(_CODEC_STARTS):
        for start, codec in _CODECS.items():
            if head.startswith(start):
                return codec
    return "bz2" if head.startswith(b"BZh") and head[4:10] == b"1AY&SY" else None


def head_of(file: Any) -> bytes | None:
    """The next bytes of a seekable file, which stays where it is. None for any other."""
    try:
        if not file.seekable():
            return None
        # Seeking back would make a compressed file start again from its beginning.
        peek = getattr(file, "peek", None)
        head = peek(HEAD)[:HEAD] if peek else b""
        if len(head) < HEAD and (not peek or b"\x80" in head[:1]):
            start = file.tell()
            head = file.read(HEAD)
            file.seek(start)
    except (AttributeError, OSError, ValueError) as error:
        if is_interruption(error):
            raise
        return None  # the reader says what is wrong with it
    return head if type(head) is bytes else None
