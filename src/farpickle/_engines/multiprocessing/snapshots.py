"""A global's value as bytes, and whether it can leave this process at all."""

import functools
import mmap
import pkgutil
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from farpickle._send.findings import Unfit, walks
from farpickle.restore._definitions.programs import SCRIPT_NAMES

Has = Callable[[str, str], bool]

LARGEST = 64 * 1024
ATOMS = (type(None), bool, int, float, complex, str, bytes)
# Their objects are nothing but their contents, so equal bytes mean an equal value.
_PLAIN_PACKAGES = frozenset(
    "argparse array builtins collections datetime decimal enum fractions numpy pathlib re types uuid".split()  # noqa: SIM905
)
_REDUCERS = ("__reduce_ex__", "__reduce__", "__getstate__", "__setstate__")


def _is_in_shared_memory(obj: Any) -> bool:
    """A copy of it would not see what other processes write, nor they what is written to the copy."""
    array = getattr(sys.modules.get("numpy"), "ndarray", memoryview)
    while issubclass(type(obj), (array, memoryview)):
        obj = obj.obj if type(obj) is memoryview else obj.base
        if issubclass(type(obj), getattr(sys.modules.get("torch"), "Tensor", ())):
            return bool(obj.is_shared())
    is_c_data = any(base.__name__ == "_CData" for base in type(obj).__mro__)
    return issubclass(type(obj), mmap.mmap) or (is_c_data and hasattr(obj, "_wrapper"))


def _unless_shared(obj: object) -> Any:
    if _is_in_shared_memory(obj):
        raise Unfit
    return NotImplemented


def _is_plain_class(cls: type) -> bool:
    for base in cls.__mro__:
        module = str(base.__module__)
        if module in SCRIPT_NAMES:
            if not vars(base).keys().isdisjoint(_REDUCERS):
                return False
        elif module.partition(".")[0] not in (*_PLAIN_PACKAGES, "abc", "typing") or "random" in module:
            return False  # a generator that each process has seeded for itself stays its own
    return True


def _only_plain(has: Has, obj: Any) -> Any:
    if (type(obj) is FunctionType or issubclass(type(obj), type)) and obj.__module__ in SCRIPT_NAMES:
        if "<" in obj.__qualname__ or not has("__main__", obj.__qualname__):
            raise Unfit
        return pkgutil.resolve_name, (f"__main__:{obj.__qualname__}",)  # as a spawned child would spell it
    if not (issubclass(type(obj), type) or _is_plain_class(type(obj))):
        raise Unfit
    return _unless_shared(obj)


class _Bytes:
    def __init__(self, limit: int | None) -> None:
        self.data = bytearray()
        self._limit = limit

    def write(self, data: bytes) -> None:
        if self._limit is not None and len(self.data) + memoryview(data).nbytes > self._limit:
            raise Unfit
        self.data += data


def _stream(value: object, limit: int | None, override: Callable[[Any], Any], **options: Any) -> bytes | None:
    file = _Bytes(limit)
    is_whole = walks(value, file=file, hooks={"reducer_override": override}, **options)
    return bytes(file.data) if is_whole else None


def of_plain_data(value: object, has: Has) -> bytes | None:
    """None unless it is small and plain. No code of the user's runs."""
    return _stream(value, LARGEST, functools.partial(_only_plain, has), by_value=False, rebuild=False)


def of_anything(value: object, has: Has, limit: int | None) -> bytes | None:
    """None if it is too large, or belongs to this process."""
    return _stream(value, limit, _unless_shared, receiver_has=has, rebuild=False)


def can_leave(value: object, has: Has, may_be_inherited: bool) -> bool:
    return walks(
        value, receiver_has=has, hooks={"reducer_override": _unless_shared if may_be_inherited else None}
    )
