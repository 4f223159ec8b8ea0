"""Says what a pickle holds, without importing or running anything from it."""

import os
from typing import Any

from farpickle._checkpoint import foreign, layout, packing, reading, sniffing
from farpickle._errors import CorruptError
from farpickle._inspect.report import Report
from farpickle._inspect.scanning import Progress, Scan, scan

_PICKLES_OF_OLD_TORCH = 5  # raw storages follow them


def rewound(file: Any) -> Any:
    file.seek(0)
    return packing.unpacked(file)[0]


def head_of(file: Any) -> bytes:
    """The first bytes after unpacking; nothing if that fails."""
    try:
        return bytes(rewound(file).read(sniffing.HEAD))
    except CorruptError:
        return b""


def most_pickles(head: bytes) -> int | None:
    return _PICKLES_OF_OLD_TORCH if foreign.is_old_torch_file(head) else None


def other_format(file: Any, head: bytes, found: Scan) -> str | None:
    """Asked only after a scan failed, because a pickle can be made to start like another kind of file."""
    if any(entry.name == "NumpyArrayWrapper" for entry in found.calls.imports):
        return "it was written by joblib.dump, with raw arrays between the opcodes. Open it with joblib.load"
    if found.pickles or not head:
        return None
    return foreign.describe(head, rewound(file))


def inspect_file(file: Any, progress: Progress = lambda _: None) -> Report:
    """Reads a seekable binary file from its start. Damage is in the report's `errors`, and is not raised."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    codec = packing.unpacked(file)[1]
    head, header, errors = head_of(file), None, []
    checksum = "bad" if sniffing.is_checkpoint(head) else "none"
    try:
        header = layout.read_header(rewound(file))
        file.seek(0)
        if reading.check(file, progress) is not None:
            checksum = "good"
    except CorruptError as error:
        errors.append(str(error))
    found = scan(file, most_pickles(head), progress)
    if not size:
        errors.append(str(foreign.describe(b"", file)))
    elif found.error and found.error not in errors:
        errors.append(other_format(file, head, found) or found.error)
    return Report(size, codec, header, checksum, found, errors)
