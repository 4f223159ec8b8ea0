"""safe_load, safe_loads and untrusted."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from farpickle import _core
from farpickle._errors import UntrustedError
from farpickle._trust.gates import SafeGate, trusted_by_name
from farpickle._trust.limits import Limit


def _through_a_gate(
    load: Callable[..., Any],
    given: Any,
    trusted: Iterable[Any],
    max_bytes: int | None,
    rename: Mapping[str, Any] | None = None,
    placeholders: bool = False,
    map_location: Any = None,
    **options: Any,
) -> Any:
    placer = None
    if map_location is not None:
        from farpickle._load.placing import placer_for

        placer = placer_for(map_location)
    gate = SafeGate(trusted_by_name(trusted), Limit(max_bytes), rename, placeholders, placer)
    gate.checks_only = options.pop("checks_only", False)
    try:
        obj = load(given, map_location=placer, _gate=gate, **options)
        gate.settle()
        return obj
    finally:
        gate.close()


def safe_loads(
    data: Any,
    /,
    *,
    trusted: Iterable[Any] = (),
    max_bytes: int | None = None,
    fix_imports: bool = True,
    encoding: str = "ASCII",
    errors: str = "strict",
    buffers: Iterable[Any] | None = (),
    code: str | None = None,
    rename: Mapping[str, Any] | None = None,
    placeholders: bool = False,
    map_location: Any = None,
) -> Any:
    """As `loads`, but it runs nothing that the data chooses. `trusted` adds to the built-in list."""
    text: dict[str, Any] = {"fix_imports": fix_imports, "encoding": encoding, "errors": errors}
    if encoding == "ASCII":  # a torch file has a default of its own
        del text["encoding"]
    options = rename, placeholders, map_location
    return _through_a_gate(
        _core.loads, data, trusted, max_bytes, *options, buffers=buffers, code=code, **text
    )


def safe_load(
    file: Any,
    *,
    trusted: Iterable[Any] = (),
    max_bytes: int | None = None,
    mmap: bool = False,
    verify: bool = True,
    keys: Iterable[Any] | None = None,
    storage_options: dict[str, Any] | None = None,
    fix_imports: bool = True,
    encoding: str = "ASCII",
    errors: str = "strict",
    buffers: Iterable[Any] | None = (),
    code: str | None = None,
    rename: Mapping[str, Any] | None = None,
    placeholders: bool = False,
    map_location: Any = None,
) -> Any:
    """As `load`, but it runs nothing that the file chooses. `trusted` adds to the built-in list."""
    more = {"mmap": mmap, "verify": verify, "keys": keys, "storage_options": storage_options}
    more |= {
        "fix_imports": fix_imports,
        "encoding": encoding,
        "errors": errors,
        "buffers": buffers,
        "code": code,
    }
    if encoding == "ASCII":
        del more["encoding"]
    return _through_a_gate(_core.load, file, trusted, max_bytes, rename, placeholders, map_location, **more)


def untrusted(file: Any, *, trusted: Iterable[Any] = (), max_bytes: int | None = None) -> list[str]:
    """The names that `safe_load` would refuse, sorted. `file` may also be the data itself. Nothing is run."""
    is_data = isinstance(file, bytes | bytearray | memoryview)
    try:
        _through_a_gate(_core.loads if is_data else _core.load, file, trusted, max_bytes, checks_only=True)
    except UntrustedError as error:
        if not error.names:
            raise
        return error.names
    return []
