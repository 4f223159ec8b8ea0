"""save(): one pass that writes, checksums and perhaps compresses."""

import functools
import operator
import pickle
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

import xxhash

from farpickle._formats import checkpoint, compressed
from farpickle._formats.sources import CHUNK
from farpickle._send import SendPolicy, privacy
from farpickle._send.picklers import pickler_for
from farpickle._storage.atomic_file import AnyPath, atomic_file
from farpickle.restore._definitions import purposes


class _Sink:
    def __init__(self, file: BinaryIO, compress: bool) -> None:
        self._file = file
        self._compressor = compressed.compressor() if compress else None
        self._digest = xxhash.xxh3_64()
        self._length = 0

    def _store(self, data: bytes) -> None:
        self._file.write(self._compressor.compress(data) if self._compressor else data)

    def write(self, data: bytes) -> None:
        view = memoryview(data)
        for start in range(0, len(view), CHUNK):
            # A copy: the checksum must fit the file even while another thread trains the weights.
            chunk = bytes(view[start : start + CHUNK])
            self._digest.update(chunk)
            self._store(chunk)
        self._length += len(view)

    def finish(self) -> None:
        self._store(checkpoint.trailer(self._length, self._digest.intdigest()))
        if self._compressor:
            self._file.write(self._compressor.flush())


def save(
    obj: object,
    path: AnyPath,
    *,
    compress: bool = False,
    portable: bool = True,
    script_globals: Iterable[str] | bool = (),
    secrets: bool = False,
    protocol: int | None = None,
    buffer_callback: Callable[[pickle.PickleBuffer], object] | None = None,
    fix_imports: bool = True,
    by_value: bool = True,
    rebuild: bool = True,
    omit: Iterable[type | str] = (),
    standalone: bool = False,
    local_modules: bool = False,
) -> None:
    """Write `obj` to `path` as a checksummed pickle. Whatever happens, `path` is the old file or the new.

    Text and data that the script's code only reads from its globals stay out, unless `script_globals`
    names them or is true. So does a credential that pickle would not have stored, unless `secrets` is true.
    """
    if buffer_callback is not None:
        raise ValueError("a checkpoint holds all of its buffers, so save() takes no buffer_callback")
    findings = functools.partial(privacy.Stored, privacy.chosen_globals(script_globals), secrets)
    with atomic_file(path) as file:
        sink = _Sink(file, compress)
        options: dict[str, Any] = {
            "by_value": by_value,
            "rebuild": rebuild,
            "omit": omit,
            "portable": portable,
            "standalone": standalone,
            "local_modules": local_modules,
        }
        chosen = pickle.HIGHEST_PROTOCOL if protocol is None or operator.index(protocol) < 0 else protocol
        header = checkpoint.header(min(chosen, pickle.HIGHEST_PROTOCOL))
        policy = SendPolicy(
            purposes.CHECKPOINT,
            findings,
            follows_imports=True,
            alignment=checkpoint.ALIGNMENT,
            offset=len(header),
        )
        pickler = pickler_for(policy, sink, protocol=protocol, fix_imports=fix_imports, **options)
        sink.write(header)
        pickler.dump(obj)
        sink.finish()
