"""Says what a file is that is no pickle, and what to do with it."""

import zipfile
from typing import Any

from farpickle._interruptions import is_interruption

_TORCH = "it was written by torch.save. Open it with torch.load"
_JOBLIB = "it was written by joblib.dump. Open it with joblib.load"
_OLD_TORCH_MAGIC = 0x1950A86A20F9469CFC6C

_BY_START = {
    b"\x93NUMPY": "it is a NumPy .npy file. Open it with numpy.load",
    b"version https://git-lfs": "it is a Git LFS pointer, not the file itself. Run `git lfs pull`",
    b"\x89HDF\r\n": "it is an HDF5 file. Open it with h5py",
    b"PAR1": "it is a Parquet file. Open it with pyarrow or pandas",
    b"GGUF": "it is a GGUF model. Open it with a GGUF reader",
    b"SQLite format 3": "it is a SQLite database. Open it with sqlite3",
    b"\x04\x22\x4d\x18": "it is packed with LZ4, as joblib.dump can do. Open it with joblib.load or lz4",
    **dict.fromkeys(
        (b"x\x01", b"x\x5e", b"x\x9c", b"x\xda"),
        "it is packed with zlib, as joblib.dump does. Open it with joblib.load",
    ),
}


def _describe_archive(file: Any) -> str:
    try:
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
    except Exception as error:
        if is_interruption(error):
            raise
        return "it is a zip archive, as torch.save and numpy.savez write, but damaged or packed once more"
    if any(name.endswith("data.pkl") for name in names):
        return _TORCH
    if names and all(name.endswith(".npy") for name in names):
        return "it is a NumPy .npz file. Open it with numpy.load"
    return "it is a zip archive. Unpack it first"


def is_old_torch_file(head: bytes) -> bool:
    """Such a file is several pickles, and the first is only this number."""
    return _OLD_TORCH_MAGIC.to_bytes(10, "little") in head[:24] or b"L%d" % _OLD_TORCH_MAGIC in head[:32]


def describe(head: bytes, file: Any) -> str | None:
    """For a file that starts with `head`. May move `file`."""
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if not head:
        return "it is empty. Whatever wrote it did not finish; save or download it again"
    if head.startswith(b"PK\x03\x04"):
        return _describe_archive(file)
    if is_old_torch_file(head):
        return _TORCH
    if text.startswith(b"<"):
        kind = "an XML reply" if text.startswith((b"<?xml", b"<error")) else "an HTML page"
        return f"it is {kind}, most likely an error or a login page from a download. Download it again"
    if head[4:10] == b'\0\0\0\0{"':
        return "it is a safetensors file. Open it with safetensors"
    if text.startswith((b"{", b"[")):
        return "it looks like JSON. Open it with json.load"
    return next((sentence for start, sentence in _BY_START.items() if head.startswith(start)), None)


def describe_failed(stream: Any, length: int) -> str | None:
    """For a pickle that failed within `length` bytes. joblib puts raw arrays between the opcodes."""
    marks, seen = (b"joblib.numpy_pickle", b"NumpyArrayWrapper"), b""
    while length > 0 and (chunk := stream.read(1 << 20)):
        length -= len(chunk)
        seen = seen[-64:] + chunk
        if all(mark in seen for mark in marks):
            return _JOBLIB
    return None
