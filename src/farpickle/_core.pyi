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
    code: str | None = None,
) -> Any: ...
def load(
    file: _Readable,
    *,
    fix_imports: bool = True,
    encoding: str = "ASCII",
    errors: str = "strict",
    buffers: Iterable[Any] | None = (),
    code: str | None = None,
) -> Any: ...
def load_mapped(
    data: ReadableBuffer,
    /,
    *,
    fix_imports: bool = True,
    encoding: str = "ASCII",
    errors: str = "strict",
    buffers: Iterable[Any] | None = (),
    code: str | None = None,
) -> Any: ...

class Pickler:
    _make_findings: Callable[..., object] | None
    _purpose: int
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
        code: str | None = None,
    ) -> None: ...
    def load(self) -> Any: ...
    def find_class(self, module: str, name: str, /) -> Any: ...
    def persistent_load(self, key: Any, /) -> Any: ...
    def _copy_memo(self) -> dict[int, Any]: ...
    def _set_memo(self, memo: dict[int, Any], /) -> None: ...

def configure(**hooks: object) -> None: ...
def forget_plans() -> None: ...
def code(parts: object, /) -> Any: ...
def scope(purpose: int, origin: object, /) -> object: ...
def function(namespace: object, cells: object, place: object, parts: object, /) -> Any: ...
def fill_function(function: object, scope: object, /, *labels_and_values: object) -> None: ...
def skeleton(*description: object) -> type: ...
def fill_class(cls: type, scope: object, /, *labels_and_values: object) -> None: ...
def finish_class(cls: type, scope: object, /, *labels_and_values: object) -> None: ...
def module(scope: object, name: str, namespace: dict[str, Any], /) -> Any: ...
def own_class(place: object, /) -> type | None: ...
def place_of(cls: type, purpose: int, /) -> tuple[int, object, str, bytes | None] | None: ...
def describe(code: object, /) -> tuple[tuple[str, ...], int]: ...
def reach(definition: object, /) -> tuple[dict[str, Any], list[Any]]: ...
def is_importable(obj: object, name: str | None = None, /) -> bool: ...
