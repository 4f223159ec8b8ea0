"""Compression: Zstandard for writing, and whatever people have for reading."""

import importlib
import io
import os
import sys
from typing import Any

from farpickle._checkpoint import sniffing
from farpickle._errors import CorruptError
from farpickle._interruptions import is_interruption

_LEVEL = 1  # weights are mostly noise, so higher levels cost time and gain little
_MOST_THREADS = 4  # each holds some 10 MB


def _zstd() -> Any:
    return importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


def compressor() -> Any:
    zstd = _zstd()
    setting = zstd.CompressionParameter
    threads = min(os.cpu_count() or 1, _MOST_THREADS, setting.nb_workers.bounds()[1])
    return zstd.ZstdCompressor(
        options={setting.compression_level: _LEVEL, setting.checksum_flag: 1, setting.nb_workers: threads}
    )


class _Unpacking(io.RawIOBase):
    """Each codec has errors of its own for damaged input. Here they are all CorruptError."""

    def __init__(self, file: Any, codec: str) -> None:
        module = _zstd() if codec == "zstd" else importlib.import_module("lzma" if codec == "xz" else codec)
        self._stream = module.open(file, "rb")
        self._codec = codec

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")[: 1 << 20]  # the codecs copy what they are asked for
        try:
            return int(self._stream.readinto(view))
        except MemoryError:
            if self._codec not in ("xz", "lzma"):  # their header can claim 4 GB
                raise
            problem = "is damaged, or asks for more memory than is free"
            raise CorruptError(f"its {self._codec} data {problem}") from None
        except Exception as error:
            if is_interruption(error) or isinstance(error, TimeoutError) or getattr(error, "errno", None):
                raise
            raise CorruptError(f"its {self._codec} data is damaged or cut short ({error})") from None


def unpacked(file: Any) -> tuple[Any, str | None]:
    """A stream of what the seekable `file` holds from here on, and the name of its codec if any."""
    codec = sniffing.codec_of(sniffing.head_of(file) or b"")
    return (io.BufferedReader(_Unpacking(file, codec)) if codec else file), codec
