"""A checkpoint: a header, a pickle, and what it takes to verify them. docs/format.md has the layouts."""

import contextlib
from collections.abc import Iterator
from typing import Any

from farpickle._formats.checkpoint import format_2, header, packing
from farpickle._formats.checkpoint.header import FORMAT as FORMAT
from farpickle._formats.opening import Opening
from farpickle._formats.sources import Source, read_up_to
from farpickle.restore.omitted import loading_checkpoint


@contextlib.contextmanager
def _running(fields: dict[str, Any]) -> Iterator[None]:
    token = loading_checkpoint.set(True)
    try:
        yield
    except (ImportError, AttributeError) as error:
        header.add_versions(error, fields)
        raise
    finally:
        loading_checkpoint.reset(token)


def _header_of(stream: Any, is_packed: bool) -> tuple[bytes, dict[str, Any]]:
    """All the bytes up to the end of the header, and what they say."""
    frame = read_up_to(stream, packing.FIRST_FRAME.size * is_packed)
    taken, fields = header.read_header(stream, read_up_to(stream, header.START.size))
    header.require_known_format(fields)
    return frame + taken, fields


def unwrap(source: Source, opening: Opening, is_packed: bool = False) -> Source:
    """`is_packed` is for a checkpoint that `save` has compressed chunk by chunk."""
    opening.is_checkpoint = True
    start, opening.header = _header_of(source.stream, is_packed)
    opening.enter_context(_running(opening.header))
    if is_packed or opening.header["format"] >= 2:
        return format_2.unwrap(source, start, is_packed, opening)
    from farpickle._formats.checkpoint import format_1

    return format_1.unwrap(source, start, opening)
