"""load(). A plain pickle in an open file goes straight to the reader."""

from __future__ import annotations

import os
from pickle import UnpicklingError

from farpickle import _core
from farpickle._checkpoint import sniffing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_NO_BUFFERS = ()
_PROTO = 0x80


def load(
    file: Any,
    *,
    mmap: bool = False,
    verify: bool = True,
    fix_imports: bool = True,
    encoding: str = "ASCII",
    errors: str = "strict",
    buffers: Iterable[Any] | None = (),
    code: str | None = None,
) -> Any:
    """Return the object in a checkpoint or any pickle, from a path or an open binary file. Runs its code.

    A checkpoint's checksum is checked first, unless `verify` is false or the file cannot seek.
    With `mmap`, its large arrays and tensors are mapped copy-on-write instead of being read.
    `code` says whose definitions run: "current" for this program's, "saved" for the stored ones.
    """
    options: dict[str, Any] = {}
    if not (fix_imports is True and encoding == "ASCII" and errors == "strict" and buffers is _NO_BUFFERS):
        options = {"fix_imports": fix_imports, "encoding": encoding, "errors": errors, "buffers": buffers}
    if code is not None:
        options["code"] = code
    if not hasattr(file, "read") and isinstance(file, str | bytes | os.PathLike):
        from farpickle._checkpoint import reading

        return reading.load_path(file, mmap, verify, options)
    head = sniffing.head_of(file)
    if head and (sniffing.is_checkpoint(head) or (head[0] != _PROTO and sniffing.codec_of(head))):
        from farpickle._checkpoint import reading

        return reading.load_seekable(file, mmap, verify, options)
    try:
        return _core.load(file, **options)
    except (UnpicklingError, EOFError) as error:
        if head is not None and (head or not file.tell()):
            from farpickle._checkpoint import reading

            reading.explain_failure(file, head, error)
        raise
