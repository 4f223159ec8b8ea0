"""Read-only memory maps. Only the system knows their file."""

import functools
import os
from typing import Any

from farpickle import _core
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.parts import added_attributes, as_default_state
from farpickle.restore import files, rows
from farpickle.restore.file_identity import identity_of

_MAPS = "/proc/self/maps"
_ADVICE = "Send the file's path, and map it on the worker."


def _file_and_offset(address: int) -> tuple[str, int]:
    with open(_MAPS if os.path.exists(_MAPS) else os.devnull, "rb") as lines:
        for line in lines:
            span, _, offset, _, inode, *name = line.rstrip(b"\n").split(None, 5)
            start, end = (int(each, 16) for each in span.split(b"-"))
            path = os.fsdecode(name[0]) if name else ""
            if start <= address < end and os.path.isfile(path) and os.stat(path).st_ino == int(inode):
                return path, int(offset, 16) + address - start
    raise Refusal("This memory map has no file, or the system does not tell which.", _ADVICE)


@rebuilds
def memory_map(obj: Any, context: Context) -> Any:
    if obj.closed:
        raise Refusal("This memory map is closed.", _ADVICE)
    with memoryview(obj) as view:
        if not view.readonly:
            raise Refusal("A writable memory map belongs to one process.", "Map it with ACCESS_READ.")
    path, offset = _file_and_offset(_core.address_of(obj))
    context.reads([path])
    opener = functools.partial(files.mapped, type(obj), len(obj), offset)
    arguments = opener, path, identity_of(path), [("seek", obj.tell())]
    return context.reopens(
        f"the file {path}", (rows.reopened, arguments, as_default_state(obj, added_attributes(obj)))
    )
