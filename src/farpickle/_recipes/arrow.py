"""Arrow slices, whose own reducer sends every row of the array they were cut from.

Chunked arrays, record batches and tables reduce to their arrays, so this covers them too.
"""

from typing import Any

import pyarrow

from farpickle._recipes.context import Context

_SLACK_BYTES = 256  # padding, for which a copy is not worth making
_VIEW_TYPES = {"StringViewArray": "large_string", "BinaryViewArray": "large_binary"}


def _compacted(obj: Any) -> Any:
    held = obj.get_total_buffer_size()
    if not obj.offset and held <= _SLACK_BYTES:
        return obj
    if plain := _VIEW_TYPES.get(type(obj).__name__):
        # Concatenating alone would keep the buffers that the views point into.
        rows = _compacted(obj.cast(plain)).cast(obj.type)
        return rows if rows.get_total_buffer_size() < held else obj
    if not obj.offset and held <= obj.nbytes + _SLACK_BYTES:
        return obj
    return pyarrow.concat_arrays([obj])


def array(obj: Any, context: Context) -> Any:
    if not getattr(obj, "is_cpu", True):
        return NotImplemented
    try:
        rows = _compacted(obj)
    except pyarrow.ArrowException:  # a type that Arrow cannot measure or copy
        return NotImplemented
    return NotImplemented if rows is obj else rows.__reduce__()
