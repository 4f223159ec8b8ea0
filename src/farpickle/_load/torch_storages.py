"""The storages in torch.save's files, which its pickles refer to by persistent ids."""

import importlib
import os
import struct
import sys
from collections.abc import Callable
from pickle import UnpicklingError
from typing import Any, NamedTuple

from farpickle import _core
from farpickle._errors import CorruptError
from farpickle._interruptions import is_interruption
from farpickle._load.gates import Survey

# A class of storages -> its dtype, and the size of an item.
KINDS = {
    f"{name}Storage": (dtype, int(size))
    for name, dtype, size in map(
        str.split,
        "Bool bool 1,Byte uint8 1,Char int8 1,Untyped uint8 1,QInt8 qint8 1,QUInt8 quint8 1,"  # noqa: SIM905
        "QUInt4x2 quint4x2 1,QUInt2x4 quint2x4 1,Half float16 2,BFloat16 bfloat16 2,Short int16 2,"
        "Float float32 4,Int int32 4,QInt32 qint32 4,Double float64 8,Long int64 8,"
        "ComplexFloat complex64 8,ComplexDouble complex128 16".split(","),
    )
}
CUT = "it was written by torch.save, and cut short"
_COUNT = struct.Struct("<q")


class Reference(NamedTuple):
    key: str
    dtype: str
    size: int  # in bytes
    item_size: int
    location: str
    view: Any  # in the oldest files: None, or a key, an offset and a count


def reference_in(identity: Any) -> Reference:
    match identity:
        case ("storage", cls, str(key), str(location), int(count), *view) if count >= 0:
            name = cls.spelling if type(cls) is _core.Name else getattr(cls, "__name__", "")
            if kind := KINDS.get(str(name).rpartition(".")[2]):
                return Reference(key, kind[0], count * kind[1], kind[1], location, view[0] if view else None)
    raise UnpicklingError("the stream has a persistent id that is none of torch's storages")


class Storages:
    """A persistent_load. `read` gives an untyped storage with the bytes of a key."""

    def __init__(self, read: Callable[[str], Any], map_location: Any, byte_order: str = "little") -> None:
        self._read, self._map_location, self._byte_order = read, map_location, byte_order
        self._made: dict[str, Any] = {}

    def __call__(self, gate: Any, identity: Any) -> Any:
        if type(identity) is tuple and len(identity) == 4 and identity[0] == "module":  # with its source
            return identity[1]
        found = reference_in(identity)
        if gate is not None and gate.is_dry:
            return _core.Placeholder("torch.TypedStorage")
        torch = importlib.import_module("torch")
        dtype = getattr(torch, found.dtype)
        if found.key not in self._made:
            storage = self._read(found.key)
            if storage.nbytes() < found.size:
                raise CorruptError("a storage of this torch file is smaller than its pickle says")
            if self._byte_order != sys.byteorder:
                storage.byteswap(dtype)
            place = importlib.import_module("farpickle._load.placing").placer_for(self._map_location)
            self._made[found.key] = place(storage, found.location)
        storage = self._made[found.key]
        match found.view:
            case (str(key), int(start), int(count)) if 0 <= start <= start + count:
                part = slice(start * found.item_size, (start + count) * found.item_size)
                storage = self._made.setdefault(key, storage[part])
        return torch.TypedStorage(wrap_storage=storage, dtype=dtype, _internal=True)


def new_storage(size: int) -> tuple[Any, memoryview]:
    """With a view of its memory, for filling it."""
    cls = importlib.import_module("torch").UntypedStorage
    storage, memory = _core.new_storage(cls, size) if size else (cls(), bytearray())
    return storage, memoryview(memory)  # type: ignore[arg-type]


def read_legacy(file: Any, map_location: Any) -> tuple[bytes, Storages]:
    """The pickle of the object, and its storages. The file can seek, and is left behind the last of them.

    It has five pickles: a magic number, a version, the machine, the object, and the keys of its storages.
    Then each storage follows as its number of items and their bytes.
    """
    references: dict[str, Reference] = {}

    def note(gate: Any, identity: Any) -> Any:
        if type(identity) is tuple and identity[:1] == ("module",):
            return identity[1]
        found = reference_in(identity)
        references.setdefault(found.key, found)
        return _core.Placeholder("torch.TypedStorage")

    def pass_one() -> tuple[Any, int]:
        return _core.run(file, Survey(), note, "latin1", None), file.tell()

    try:
        _, _, (_, start), (_, end), (keys, position) = (pass_one() for _ in range(5))
    except Exception as error:  # nothing of the file has run, so its bytes are to blame
        if isinstance(error, OSError) or is_interruption(error):
            raise
        raise CorruptError("it was written by torch.save, and is damaged or cut short") from error
    if (
        type(keys) is not list
        or not all(type(key) is str for key in keys)
        or sorted(keys) != sorted(references)
    ):
        raise CorruptError("it was written by torch.save, and the list of its storages is damaged")
    file.seek(0, os.SEEK_END)
    size, places = file.tell(), {}
    for key in keys:
        places[key] = position + _COUNT.size
        if places[key] + references[key].size > size:
            raise CorruptError(CUT)
        file.seek(position)
        if _COUNT.unpack(file.read(_COUNT.size))[0] * references[key].item_size != references[key].size:
            raise CorruptError("it was written by torch.save, and the size of a storage is damaged")
        position = places[key] + references[key].size
    file.seek(start)
    stream = file.read(end - start)
    file.seek(position)

    def read(key: str) -> Any:
        if key not in places:
            raise CorruptError("it was written by torch.save, and lacks a storage")
        storage, rest = new_storage(references[key].size)
        file.seek(places[key])
        while rest:
            if not (count := file.readinto(rest)):
                raise CorruptError(CUT)
            rest = rest[count:]
        file.seek(position)
        return storage

    return stream, Storages(read, map_location)
