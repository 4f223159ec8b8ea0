"""Why a stream could not be read, in the same words for a load and for the commands."""

from __future__ import annotations

import os
import select
from pickle import UnpicklingError
from typing import TYPE_CHECKING, Any

from farpickle._errors import CorruptError, ended_early
from farpickle._formats import foreign
from farpickle._formats.sources import HEAD
from farpickle._interruptions import ignoring
from farpickle._notes import add_note

if TYPE_CHECKING:
    from farpickle._contract import Fault

EMPTY = "it is empty. Whatever wrote it did not finish; save or download it again"
CUT = "it was cut short"
_PATIENCE_S = 0.2


def refusal(given: Any, cause: str) -> str:
    name = getattr(given, "name", None) or getattr(given, "full_name", None)  # the latter is fsspec's
    shown = repr(os.fsdecode(name)) if isinstance(name, str | bytes | os.PathLike) else "the data"
    return f"cannot load {shown}: {cause}."


def cause_of(fault: Fault, error: Exception | None) -> str:
    if fault == "cut":
        return f"{CUT} (pickle data was truncated)"
    return f"it is damaged or no pickle ({str(error).rstrip('.')})"


def _is_ready(file: Any) -> bool:
    """A sender that keeps its end open must not keep the error from being raised."""
    with ignoring(OSError, TypeError, ValueError):  # select takes only some files
        return bool(select.select([file], [], [], _PATIENCE_S)[0])
    return True


def _longer(head: bytes, rest: Any) -> bytes:
    with ignoring(OSError, ValueError):
        read = getattr(rest, "read1", rest.read)
        while len(head) < HEAD and _is_ready(rest) and (more := read(HEAD - len(head))):
            head += more
    return head


def _has_been_read(file: Any) -> bool:
    with ignoring(AttributeError, OSError):
        return bool(file.tell())
    return False


def diagnosed(
    error: Exception, given: Any, head: bytes, rest: Any, fault: Fault, cause: str | None
) -> Exception:
    if not head:
        is_empty = fault == "cut" and not _has_been_read(given)
        return ended_early(refusal(given, EMPTY)) if is_empty else error
    if cause := cause or foreign.describe(head if rest is None else _longer(head, rest)):
        return UnpicklingError(refusal(given, cause))
    # CPython's tests hold that one message to the letter.
    if fault and type(error) in (EOFError, UnpicklingError) and not str(error).startswith("persistent IDs"):
        make = ended_early if type(error) is EOFError else CorruptError
        return make(refusal(given, cause_of(fault, error)))
    if fault:  # it is also of the type that pickle raises, which a caller may catch
        add_note(error, refusal(given, "it is damaged or no pickle"))
    return error
