"""The dtypes whose own reducers write a state that NumPy 1.26 and 2 read differently."""

from typing import Any

import numpy as np

from farpickle._recipes.context import Context


def aligned_record(dtype: Any, context: Context) -> Any:
    """The sign of its flags changed: NumPy 1.26 rejects the new form, and 2 drops the old one's alignment."""
    if not dtype.isalignedstruct:
        return NotImplemented
    layout: Any = dtype.subdtype
    if layout is None:
        fields = [dtype.fields[name] for name in dtype.names]
        layout = {
            "names": list(dtype.names),
            "formats": [field[0] for field in fields],
            "offsets": [field[1] for field in fields],
            "titles": [field[2] if len(field) > 2 else None for field in fields],
            "itemsize": dtype.itemsize,
            "aligned": True,
        }
        if dtype.metadata is not None:
            layout["metadata"] = dict(dtype.metadata)
        if dtype.type is not np.void:
            layout = (dtype.type, layout)
    try:
        rebuilt = np.dtype(layout)
    except (TypeError, ValueError):
        return NotImplemented
    # Later flags, from NumPy 2.5, only say how a record may be copied.
    same_flags = not (rebuilt.flags ^ dtype.flags) & 0xFF
    is_same = rebuilt == dtype and same_flags and rebuilt.metadata == dtype.metadata
    return (np.dtype, (layout,)) if is_same else NotImplemented


def time_unit(dtype: Any, context: Context) -> Any:
    """NumPy 1.26 takes the None that NumPy 2 writes for metadata, and then raises on `dtype.metadata`."""
    try:
        metadata = dtype.metadata
    except TypeError:  # it came that way, through pickle
        metadata = None
    return NotImplemented if metadata else (np.dtype, (dtype.str,))
