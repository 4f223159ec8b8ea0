from collections.abc import Callable, Iterable
from pickle import PickleBuffer
from typing import Any, Protocol, TypeAlias

from _typeshed import ReadableBuffer, SupportsWrite

_BufferCallback: TypeAlias = Callable[[PickleBuffer], object] | None

class _Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...
    def readline(self) -> bytes: ...

def dumps(
    obj: object,
    protocol: int | None = None,
    buffer_callback: _BufferCallback = None,
    *,
    fix_imports: bool = True,
    by_value: bool = True,
    rebuild: bool = True,
    omit: Iterable[type | str] = (),
    portable: bool = False,
) -> bytes: ...
def dump(
    obj: object,
    file: SupportsWrite[bytes],
    protocol: int | None = None,
    buffer_callback: _BufferCallback = None,
    *,
    fix_imports: bool = True,
    by_value: bool = True,
    rebuild: bool = True,
    omit: Iterable[type | str] = (),
    portable: bool = False,
) -> None: ...
def loads(
    data: ReadableBuffer,
    /,
    *,
    fix_imports: bool = True,
    encoding: str = "ASCII",
    errors: str = "strict",
    buffers: Iterable[Any] | None = (),
) -> Any: ...
def load(
    file: _Readable,
    *,
    fix_imports: bool = True,
    encoding: str = "ASCII",
    errors: str = "strict",
    buffers: Iterable[Any] | None = (),
) -> Any: ...
def load_mapped(
    data: ReadableBuffer,
    /,
    *,
    fix_imports: bool = True,
    encoding: str = "ASCII",
    errors: str = "strict",
    buffers: Iterable[Any] | None = (),
) -> Any: ...

class Pickler:
    _make_findings: Callable[..., object] | None
    _alignment: int
    _offset: int
    fast: bool
    bin: bool
    def __init__(
        self,
        file: SupportsWrite[bytes],
        protocol: int | None = None,
        fix_imports: bool = True,
        buffer_callback: _BufferCallback = None,
        *,
        by_value: bool = True,
        rebuild: bool = True,
        omit: Iterable[type | str] = (),
        portable: bool = False,
    ) -> None: ...
    def dump(self, obj: object, /) -> None: ...
    def clear_memo(self) -> None: ...
    def reducer_override(self, obj: Any, /) -> Any: ...
    def persistent_id(self, obj: Any, /) -> Any: ...
    def _copy_memo(self) -> dict[int, tuple[int, Any]]: ...
    def _set_memo(self, memo: dict[int, tuple[int, Any]], /) -> None: ...

class Unpickler:
    def __init__(
        self,
        file: _Readable,
        *,
        fix_imports: bool = True,
        encoding: str = "ASCII",
        errors: str = "strict",
        buffers: Iterable[Any] | None = (),
    ) -> None: ...
    def load(self) -> Any: ...
    def find_class(self, module: str, name: str, /) -> Any: ...
    def persistent_load(self, key: Any, /) -> Any: ...
    def _copy_memo(self) -> dict[int, Any]: ...
    def _set_memo(self, memo: dict[int, Any], /) -> None: ...

def configure(**hooks: object) -> None: ...
def forget_plans() -> None: ...
def code(parts: object, /) -> Any: ...
def function(namespace: object, cells: object, origin: object, parts: object, /) -> Any: ...
def fill_function(function: object, namespace: object, /, *labels_and_values: object) -> None: ...
def skeleton(*description: object) -> type: ...
def fill_class(cls: type, class_id: str, /, *labels_and_values: object) -> None: ...
def is_importable(obj: object, name: str | None = None, /) -> bool: ...
