"""torch.save since version 1.6: a zip archive with a pickle, and a member for each storage."""

import functools
import io
import struct
import sys
import zipfile
import zlib
from typing import Any

from farpickle import _core
from farpickle._errors import CorruptError
from farpickle._formats.checkpoint import places, threads
from farpickle._formats.checkpoint.index import ENTRY
from farpickle._formats.opening import Foreign, Opening
from farpickle._formats.sources import CHUNK, Source
from farpickle._load.torch_storages import Storages, new_storage

DAMAGE = (
    zipfile.BadZipFile,
    NotImplementedError,
    ValueError,
    struct.error,
    zlib.error,
    EOFError,
    RuntimeError,
)
_MISMATCH = "it was written by torch.save, and its bytes do not match their checksum: it is damaged"
_LOCAL_HEADER = struct.Struct("<26xHH")  # the sizes of a member's name and of its extra field


def _crc(data: Any, crc: int) -> int:
    fast = _core.crc32(data, crc)
    return zlib.crc32(data, crc) if fast is None else fast


class _Members:
    def __init__(self, archive: zipfile.ZipFile, file: Any, opening: Opening) -> None:
        self._archive, self._opening, self._place = archive, opening, places.of_file(file, 0)
        self._storages: dict[str, Any] | None = None

    def _copy_stored(self, member: zipfile.ZipInfo, start: int, target: memoryview | None) -> None:
        crc, scratch = 0, memoryview(bytearray(CHUNK * (target is None)))
        # torch can be told to write no checksums.
        checks = self._opening.verify and member.CRC
        for at in range(0, member.file_size, CHUNK):
            size = min(CHUNK, member.file_size - at)
            part = scratch[:size] if target is None else target[at : at + size]
            self._place.transfer(ENTRY.pack(start + at, 0, size, size, 0, 1, 0, 1), part, False)
            crc = _crc(part, crc) if checks else crc
        if checks and crc != member.CRC:
            raise CorruptError(_MISMATCH)

    def _copy_packed(self, member: zipfile.ZipInfo, target: memoryview | None) -> None:
        done = 0
        try:
            with self._archive.open(member) as file:
                while data := file.read(CHUNK):
                    if target is not None:
                        target[done : done + len(data)] = data
                    done += len(data)
        except DAMAGE:
            done = -1
        if done != member.file_size:
            raise CorruptError(_MISMATCH)

    def copy(self, members: list[tuple[zipfile.ZipInfo, memoryview | None]]) -> None:
        """Without a target, a member is only checked."""
        jobs = []
        for member, target in members:
            if member.compress_type != zipfile.ZIP_STORED:
                self._copy_packed(member, target)
                continue
            header = self._place.read(max(member.header_offset, 0), _LOCAL_HEADER.size)
            start = (
                member.header_offset
                + len(header)
                + sum(_LOCAL_HEADER.unpack(header.ljust(_LOCAL_HEADER.size)))
            )
            if not header.startswith(b"PK\x03\x04") or not 0 <= start <= self._place.size - member.file_size:
                raise CorruptError("it was written by torch.save, and is damaged or cut short")
            jobs.append(functools.partial(self._copy_stored, member, start, target))
        is_large = sum(member.file_size for member, _ in members) > 8 * CHUNK
        threads.run_all(jobs, self._place.threads * is_large, lambda: self._opening.progress(None))

    def read(self, name: str) -> bytes:
        member = self._archive.getinfo(name)
        self._require_room([member])
        self.copy([(member, target := memoryview(bytearray(member.file_size)))])
        return bytes(target)

    def _require_room(self, members: list[zipfile.ZipInfo]) -> None:
        """Before anything is allocated: deflate cannot shrink by more than about a thousand times."""
        for member in members:
            if member.file_size > self._place.size * (
                1 if member.compress_type == zipfile.ZIP_STORED else 1100
            ):
                raise CorruptError("it was written by torch.save, and the size of a member is damaged")

    def storage(self, folder: str, key: str) -> Any:
        """The first call reads them all, side by side."""
        if self._storages is None:
            members = {
                each.filename: each for each in self._archive.infolist() if each.filename.startswith(folder)
            }
            self._require_room(list(members.values()))
            made = {name: new_storage(member.file_size) for name, member in members.items()}
            self.copy([(members[name], memory) for name, (_, memory) in made.items()])
            self._storages = {name: storage for name, (storage, _) in made.items()}
        if (storage := self._storages.pop(folder + key, None)) is None:
            raise CorruptError("it was written by torch.save, and lacks a storage")
        return storage


def forget_sparse_tensors() -> None:
    """torch's function for a sparse tensor leaves it in a list, for the end of torch.load."""
    if utilities := sys.modules.get("torch._utils"):
        getattr(utilities, "_sparse_tensors_to_validate", []).clear()


def unwrap(archive: zipfile.ZipFile, file: Any, folder: str, opening: Opening) -> Source:
    names = set(archive.namelist())
    if f"{folder}constants.pkl" in names:
        raise Foreign("it is a TorchScript archive, which holds code. Open it with torch.jit.load")
    opening.allow(sum(member.file_size for member in archive.infolist()))
    opening.is_torch_archive = True
    members = _Members(archive, file, opening)
    if opening.checks == "all":
        members.copy([(member, None) for member in archive.infolist()])
    order = members.read(f"{folder}byteorder") if f"{folder}byteorder" in names else b"little"
    read = functools.partial(members.storage, f"{folder}data/")
    storages = Storages(read, opening.map_location, "big" if order == b"big" else "little")
    stream = members.read(f"{folder}data.pkl")
    opening.callback(forget_sparse_tensors)
    opening.callback(file.seek, 0, io.SEEK_END)
    return opening.of_bytes(stream, storages)
