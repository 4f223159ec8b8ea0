"""Says what a file is that has failed as a pickle. A pickle can be made to start like any of these."""

import re

from farpickle._formats import reader_for

LFS_POINTER = "it is a Git LFS pointer, not the file itself. Run `git lfs pull`"

_BY_START = {
    b"\x93NUMPY": "it is a NumPy .npy file. Open it with numpy.load",
    b"version https://git-lfs": LFS_POINTER,
    b"\x89HDF\r\n": "it is an HDF5 file. Open it with h5py",
    b"PAR1": "it is a Parquet file. Open it with pyarrow or pandas",
    b"GGUF": "it is a GGUF model. Open it with a GGUF reader",
    b"SQLite format 3": "it is a SQLite database. Open it with sqlite3",
}
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_JSON = re.compile(rb'\{\s*["}]|\[\s*([-\d"{\[\]]|true|false|null)')
_MARKUP = re.compile(rb"<[a-z!?]")


def _text_of(head: bytes) -> bytes:
    return b"" if _BINARY.search(head) else head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()


def is_text_reply(head: bytes) -> bool:
    """Whether it is what a server sends in place of a file."""
    return bool(_MARKUP.match(text := _text_of(head)) or _JSON.match(text))


def describe(head: bytes) -> str | None:
    text = _text_of(head)
    if _MARKUP.match(text):
        kind = "an XML reply" if text.startswith((b"<?xml", b"<error")) else "an HTML page"
        return f"it is {kind}, most likely an error or a login page from a download. Download it again"
    if head[4:10] == b'\0\0\0\0{"':
        return "it is a safetensors file. Open it with safetensors"
    if _JSON.match(text):
        return "it looks like JSON. Open it with json.load"
    known = next((sentence for start, sentence in _BY_START.items() if head.startswith(start)), None)
    # A container whose mark lies far in may show only now, on a file that could not be read ahead.
    return known or getattr(reader_for(head), "CAUSE", None)
