"""The standard library."""

import gc
from typing import Any

from farpickle._recipes.rows import export
from farpickle._recipes.trials import native_fields
from farpickle.restore import rows as restore


def _lines_of(reader: Any) -> Any:
    lines = next(part for part in gc.get_referents(reader) if hasattr(type(part), "__next__"))
    lines = lines.lines if type(lines) is restore.Lines else lines
    return restore.Lines(reader.line_num, lines) if reader.line_num else lines


def _file_of(writer: Any) -> Any:
    write = next(part for part in gc.get_referents(writer) if callable(part) and not isinstance(part, type))
    return getattr(write, "__self__", None)


ROWS = [
    export(
        "_csv.reader",
        lambda reader: [_lines_of(reader)],
        "csv:reader",
        lambda reader: native_fields(reader.dialect),
        then=lambda reader: [(restore.skip, reader.line_num)] if reader.line_num else [],
        trial=False,
        note="at the same row, if its file or list travels",
    ),
    export(
        "_csv.writer",
        lambda writer: [_file_of(writer)],
        "csv:writer",
        lambda writer: native_fields(writer.dialect),
        refuses={"it writes to no file": lambda writer: not hasattr(_file_of(writer), "write")},
        trial=False,
        note="on the copy of its file",
    ),
    export("random.SystemRandom", carries=["gauss_next"], note="a new one"),
]
