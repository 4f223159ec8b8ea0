"""What a load adds to opening a file: its name in errors, and the pickles that are still to come."""

import contextlib
import weakref
from collections.abc import Iterator
from pickle import UnpicklingError
from typing import Any, NamedTuple

from farpickle._errors import CorruptError
from farpickle._formats.failures import refusal
from farpickle._formats.opening import Foreign, Opening
from farpickle._formats.sources import Source
from farpickle._interruptions import ignoring


class _Unfinished(NamedTuple):
    """A packed file is read ahead, so only its decompressor knows where its next pickle starts."""

    stream: Any
    position: int  # of the file. One that stands before it has been rewound.
    forget: Any


def _position(file: Any) -> int:
    with ignoring(AttributeError, OSError):
        return int(file.tell())
    return 0


def _forget(unfinished: dict[int, _Unfinished], key: int, spools: contextlib.ExitStack) -> None:
    unfinished.pop(key, None)
    spools.close()


@contextlib.contextmanager
def _naming(given: Any) -> Iterator[None]:
    try:
        yield
    except (CorruptError, Foreign) as error:
        kind = UnpicklingError if isinstance(error, Foreign) else type(error)
        raise kind(refusal(given, str(error))) from None


def _named(given: Any, buffers: Iterator[Any]) -> Iterator[Any]:
    with _naming(given):
        yield from buffers


@contextlib.contextmanager
def unwrapped(
    given: Any, source: Source, unfinished: dict[int, _Unfinished] | None, opening: Opening
) -> Iterator[tuple[Any, Any, Any]]:
    with opening:
        with _naming(given):
            inner = opening.unwrap(source)

        def persistent(gate: Any, identity: Any) -> Any:
            with _naming(given):
                return inner.persistent and inner.persistent(gate, identity)

        yield inner.stream, inner.buffers and _named(given, inner.buffers), inner.persistent and persistent
        spools = opening.spools.pop_all()
    rest = inner.stream if inner.buffers is None and opening.codec else inner.rest
    with spools:
        with _naming(given):  # at its end, a codec compares its checksum
            has_more = hasattr(rest, "peek") and (unfinished is not None or opening.verify) and rest.peek(1)
        if unfinished is not None and has_more and type(given).__weakrefoffset__:
            forget = weakref.finalize(given, _forget, unfinished, id(given), spools.pop_all())
            unfinished[id(given)] = _Unfinished(rest, _position(given), forget)


def resumed(file: Any, unfinished: dict[int, _Unfinished]) -> Any:
    stream, position, forget = unfinished[id(file)]
    if _position(file) >= position:
        return stream
    forget()
    return None
