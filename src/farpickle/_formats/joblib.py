"""joblib.dump puts the raw bytes of each array between the opcodes, behind an object that describes it."""

import importlib
import io
import math
import re
from collections.abc import Iterator
from pickle import UnpicklingError
from typing import Any, NoReturn

from farpickle import _core
from farpickle._errors import CorruptError
from farpickle._formats.opening import Foreign, Opening
from farpickle._formats.sources import CHUNK, Copying, Source, of_memory, read_up_to
from farpickle._load.gates import Survey
from farpickle._trust.entries import is_sizes, is_unknown
from farpickle._trust.of_numpy import holds_objects, is_dtype

CAUSE = "it was written by joblib.dump before version 0.10. Open it with joblib.load"
_CUT = "an array of this joblib file was cut short"


def cause_of_marker(module: object) -> str | None:
    """scikit-learn has had a copy of joblib."""
    return CAUSE if isinstance(module, str) and "joblib.numpy_pickle" in module else None


def unwrap(source: Source, opening: Opening) -> NoReturn:
    raise Foreign(CAUSE)


def _item_size(dtype: Any) -> int:
    """Also for the Placeholder of a dry run."""
    if not is_unknown(dtype):
        return int(dtype.itemsize)
    match dtype.args, dtype.state:
        case _, (_, _, _, _, _, int(size), *_) if size >= 0:
            return size
        case (str(text), *_), _ if found := re.fullmatch(r"[a-zA-Z](\d{1,2})", text):
            return int(found[1])
    raise CorruptError("the dtype of an array in this joblib file is damaged")


def _take(file: Any, size: int, target: memoryview | None) -> None:
    done = 0
    while done < size:
        if not (data := file.read(min(size - done, CHUNK))):
            raise CorruptError(_CUT)
        if target is not None:
            target[done : done + len(data)] = data
        done += len(data)


def _read(file: Any, state: dict[str, Any], gate: Any, *options: Any) -> Any:
    shape, dtype, is_dry = state["shape"], state["dtype"], gate is not None and gate.is_dry
    if holds_objects(dtype):
        array = _core.run(file, gate, None, *options)
    else:
        if state.get("numpy_array_alignment_bytes") is not None:
            _take(file, int.from_bytes(read_up_to(file, 1), "little"), None)
        size = math.prod(shape) * _item_size(dtype)
        if gate is not None and gate.is_safe:
            gate.charge(size)
        if is_dry or is_unknown(dtype):
            _take(file, size, None)
            return _core.Placeholder("numpy.ndarray")
        numpy = importlib.import_module("numpy")
        memory = numpy.empty(size, numpy.uint8)
        _take(file, size, memoryview(memory))
        array = numpy.ndarray(shape, dtype, memory, order="F" if state.get("order") == "F" else "C")
    if is_dry or is_unknown(dtype) or dtype.newbyteorder("=") == dtype:
        return array
    # As joblib.load does, unless the fields have orders of their own.
    orders = {field[0].byteorder for field in dtype.fields.values()} if dtype.fields else {dtype.byteorder}
    return array.byteswap().view(dtype.newbyteorder("=")) if orders in ({"<"}, {">"}) else array


def raw_array(state: Any, rest: Any, position: int, gate: Any, *options: Any) -> tuple[Any, int]:
    """_contract.py says what this is given."""
    is_sound = type(state) is dict and is_sizes(state.get("shape")) and len(state["shape"]) <= 64
    if not is_sound or not is_dtype(state.get("dtype")):
        raise UnpicklingError("the description of an array in this joblib file is damaged")
    taken = 0

    def count(data: bytes) -> None:
        nonlocal taken
        taken += len(data)

    stream = of_memory(rest, b"").stream if isinstance(rest, memoryview) else rest
    array = _read(Copying(stream, count), state, gate, *options)
    if isinstance(gate, Survey):
        gate.arrays.append((position, taken))
    return array, taken


def without_arrays(stream: Any, arrays: list[tuple[int, int]]) -> Iterator[bytes]:
    """The stream as a plain pickle, given the places of its arrays that a Survey has found."""
    position = 0
    for start, size in arrays:
        if start >= position:  # else it is inside another
            yield read_up_to(stream, start - position)
            _take(stream, size, None)
            position = start + size
    yield from iter(lambda: stream.read(io.DEFAULT_BUFFER_SIZE), b"")
