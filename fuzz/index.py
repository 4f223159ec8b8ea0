"""Gives a sound checkpoint another index, with a checksum that fits, and reads it without running it.

The first byte picks the checkpoint. The rest is the table and the catalog, or a pickle to cut down to keys.
Any exception but the one for damage is a finding.
"""

import contextlib
import functools
import io
import pickle
import sys
from collections.abc import Iterator

_CUTS = 3  # as the first byte


@functools.cache
def _checkpoint(number: int) -> tuple[bytes, bytes, bytes]:
    """Its chunks, its table and its catalog."""
    import farpickle
    from farpickle._formats.checkpoint import index, packing

    obj = {"a": bytes(70_000), "b": [bytearray(66_000), {1: ()}], 3: "text"}
    farpickle.save(obj, file := io.BytesIO(), compress=(False, True, "weights")[number])
    data = file.getvalue()
    length = index.TRAILER.unpack(data[-index.TRAILER.size :])[1]
    rest = data[length + packing.PREFIX.size * bool(number) : -index.TRAILER.size]
    middle = index.START.size + index.START.unpack_from(rest)[1]
    return data[:length], rest[index.START.size : middle], rest[middle:]


def seeds() -> Iterator[bytes]:
    for number in range(_CUTS):
        _, table, catalog = _checkpoint(number)
        yield bytes([number, len(table) // 32]) + table + catalog
    shared = [1.5, ("a", b"b")]
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        yield bytes([_CUTS, 1]) + pickle.dumps({"a": shared, (1, 2): {3}, "c": [shared, range(2)]}, protocol)


def _cut(stream: bytes, position: int) -> None:
    from farpickle import _core
    from farpickle._formats.scanning import skim

    for positions in (None, (position % 4,)):
        try:
            found = _core.cut_to_keys(stream, positions)
        except (pickle.UnpicklingError, EOFError, IndexError):
            continue
        assert found is None or skim(io.BytesIO(found[0]), 1).length == len(found[0])


def _read(number: int, table: bytes, catalog: bytes) -> None:
    from farpickle._formats import sources
    from farpickle._formats.checkpoint import index, packing
    from farpickle._formats.opening import Opening
    from farpickle._inspect.report import Report

    chunks = _checkpoint(number)[0]
    own = index.written(table, catalog, len(chunks))
    data = chunks + packing.prefix(packing.INDEX, len(own)) * bool(number) + own
    assert str(Report(io.BytesIO(data))).replace("\n", "").isprintable()
    # With torch hidden, an index that calls a buffer a storage gives ImportError.
    with contextlib.suppress(pickle.UnpicklingError, ImportError):
        for verify in (True, False):
            with Opening(verify) as opening:
                list(opening.unwrap(sources.of_memory(data, data[: sources.HEAD])).buffers or ())


def try_one(data: bytes) -> None:
    number, count = data[:2].ljust(2, b"\0")
    if number % 4 == _CUTS:
        _cut(data[2:], count)
    else:
        _read(number % 4, data[2 : 2 + 32 * count], data[2 + 32 * count :])


def main() -> None:
    import atheris

    sys.modules["torch"] = None  # type: ignore[assignment]
    with atheris.instrument_imports(include=["farpickle"]):
        import farpickle._inspect.report  # noqa: F401
    atheris.Setup(sys.argv, try_one)
    atheris.Fuzz()
