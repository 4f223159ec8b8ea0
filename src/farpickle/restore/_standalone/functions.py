"""Every standalone stream with code carries this file, so it is kept small."""

import builtins
import marshal
import sys
from importlib import import_module
from importlib.util import MAGIC_NUMBER
from pickle import UnpicklingError
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

from farpickle.restore.omitted import withheld


def _checksum(blob: bytes) -> int:
    """As in src/core/wire/code_blob.h."""
    odd = 0x9E3779B97F4A7C15
    total = (int.from_bytes(blob[:4], "little") ^ len(blob) << 32) * odd % 2**64
    for at in range(12, len(blob), 8):
        total = (total ^ int.from_bytes(blob[at : at + 8], "little")) * odd % 2**64
        total ^= total >> 29
    return total


def _patched(code: Any, path: tuple[int, ...], value: object) -> Any:
    if not path:
        return value
    constants = list(code.co_consts)
    constants[path[0]] = _patched(constants[path[0]], path[1:], value)
    return code.replace(co_consts=tuple(constants))


def code(parts: Any) -> CodeType:
    blob, patches, _ = parts if type(parts) is tuple else (parts, (), None)
    if blob[:4] != MAGIC_NUMBER:
        raise UnpicklingError(f"without farpickle, this stream needs Python {blob[12]}.{blob[13]}")
    if int.from_bytes(blob[4:12], "little") != _checksum(blob):
        raise UnpicklingError("the stream is damaged")
    packed, data = iter(blob[15 + blob[14] :]), bytearray()
    for byte in packed:  # as in src/core/wire/blob_compression.h
        if byte:
            data.append(byte)
        elif (count := next(packed)) < 128:
            data += bytes(count)
        else:
            distance = next(packed) | next(packed) << 8
            for _ in range(count - 128):
                data.append(data[-distance])
    made: CodeType = marshal.loads(data)
    for path, value in patches or ():
        made = _patched(made, path, value)
    return made


def scope(purpose: int, origin: object) -> Any:
    return SimpleNamespace(purpose=purpose, code=0, filling={})


def function(namespace: dict[str, Any], cells: Any, place: object, parts: Any) -> FunctionType:
    namespace.setdefault("__builtins__", vars(builtins))
    return FunctionType(code(parts), namespace, closure=cells)


def fill_function(function: Any, scope: object, *items: Any) -> None:
    for label, value in zip(items[::2], items[1::2], strict=True):
        if type(label) is int:
            function.__closure__[label].cell_contents = value
        elif label == "!":
            function.__globals__[value] = vars(sys.modules["__main__"]).get(value, withheld(value))
        elif label == "?":
            try:  # noqa: SIM105 - contextlib would make the stream longer
                import_module(value)
            except ImportError:
                pass
        elif label[:1] == ".":
            setattr(function, label[1:], value)
        elif label:
            function.__globals__[label] = value
